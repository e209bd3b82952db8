"""Benchmark the time and peak memory of each stage of a synthetic study, from raw files to the report.

INTELLICARE_BENCH_STUDY_STAYS sets the number of stays; MIMIC-IV has 546000. Without it, nothing runs.
"""

import os
import shlex

import pytest
import support
import tiny
import yaml
from process_benchmark import create_study, measure_process
from synthetic_mimic import write_raw_tables

from intellicare.terminology import icd

STAY_COUNT = int(os.environ.get("INTELLICARE_BENCH_STUDY_STAYS", "0"))
MAX_PEAK_GB = 16
EMBEDDING_WIDTH = 384  # of the default embedder
# A stage's memory does not depend on the number of seeds or epochs.
OVERRIDES = {
    "data.source": "mimic3",
    "data.path": "data/raw",
    "tasks": ["readmission"],
    "encoders": ["stagenet"],
    "seeds": [0],
    "prompts": ["brief"],
    "llm.model": "data/language-model",
    "llm.max_tokens": 8,
    "embed.model": "data/embedder",
    "encoder.epochs": 1,
    "fusion.epochs": 1,
}

pytestmark = pytest.mark.skipif(not STAY_COUNT, reason="INTELLICARE_BENCH_STUDY_STAYS is not set")


def list_commands():
    """Return the arguments of each stage's interpreter under OVERRIDES, in the order of dvc.yaml."""
    items = {"task": "readmission", "encoder": "stagenet", "seed": "0", "variant": "brief"}
    commands = []
    for stage in yaml.safe_load((support.ROOT / "dvc.yaml").read_text())["stages"].values():
        command = stage["cmd"]
        for name, value in items.items():
            command = command.replace(f"${{item.{name}}}", value)
        if "${" not in command:  # otherwise its matrix is empty
            commands.append(shlex.split(command)[1:])
    return commands


@pytest.fixture(scope="module")
def study_directory(tmp_path_factory):
    """A study whose language model and embedder are untrained stand-ins, which take little time."""
    directory = create_study(tmp_path_factory.mktemp("large-study"), OVERRIDES)
    write_raw_tables(directory / OVERRIDES["data.path"], STAY_COUNT)
    texts = [(directory / "prompts/brief.jinja").read_text(), *icd.load_titles("ICD9CM").values()]
    tiny.save_language_model(directory / OVERRIDES["llm.model"], texts)
    tiny.save_embedder(directory / OVERRIDES["embed.model"], hidden_size=EMBEDDING_WIDTH, num_hidden_layers=0)
    return directory


@pytest.mark.benchmark(group="large study")
@pytest.mark.parametrize("arguments", list_commands(), ids=" ".join)
def test_stage_memory_is_within_the_limit(benchmark, study_directory, arguments):
    """Each case reads the outputs of the earlier cases."""
    assert measure_process(benchmark, study_directory, arguments, rounds=1) < MAX_PEAK_GB
