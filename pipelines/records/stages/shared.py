"""Paths and the entry point of this pipeline's stages. Import it before any other project module."""

import sys
from collections.abc import Callable
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[3] / "stages"))

import common

WORKSPACE = common.WORKSPACE
STUDY = WORKSPACE.parents[1]
ARTIFACTS = common.ARTIFACTS
TRAINING_EXAMPLES_FILE = ARTIFACTS / "lessons.jsonl"
TUNED_MODEL_DIRECTORY = ARTIFACTS / "tuned"
WINDOWS_DIRECTORY = ARTIFACTS / "windows"  # the tagger's training set
TAGGER_DIRECTORY = ARTIFACTS / "tagger"
MODEL_DIRECTORY = ARTIFACTS / "model"  # the tuned weights and their confidence model


# By default, glibc returns each step's activation memory to the OS, causing page faults in the next step.
MALLOC_ENVIRONMENT = {
    "MALLOC_TRIM_THRESHOLD_": str(2**33),
    "MALLOC_MMAP_THRESHOLD_": str(2**32),
    "GLIBC_TUNABLES": "glibc.malloc.hugetlb=1",
}


def run_stage(stage: Callable[..., None], load_params: Callable[[Path, Path], object]) -> None:
    common.run_stage(stage, load_params, STUDY)
