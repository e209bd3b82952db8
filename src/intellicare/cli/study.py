"""Locate the study that contains the working directory, and run subprocesses in it."""

import os
import subprocess
import sys
import time
from pathlib import Path
from typing import TYPE_CHECKING, TextIO

from intellicare.errors import InputError

if TYPE_CHECKING:
    from intellicare.config import Params


def find_study_root() -> Path:
    for directory in (Path.cwd(), *Path.cwd().parents):
        is_records_pipeline = directory.match("pipelines/records")  # it also has both files
        if (
            (directory / "dvc.yaml").is_file()
            and (directory / "params.yaml").is_file()
            and not is_records_pipeline
        ):
            return directory
    raise InputError("not inside a study (no dvc.yaml and params.yaml); create one with `intellicare init`")


def load_study_params() -> Params:
    from intellicare import config

    root = find_study_root()
    return config.load_params(root / "params.yaml", root)


def locate_study_model() -> Path:
    return find_study_root() / "artifacts" / "model"


def create_run_name(prefix: str) -> str:
    return f"{prefix}-{time.strftime('%Y%m%d-%H%M%S')}"


def run_python(*arguments: str, stdout: TextIO | None = None) -> None:
    """Run this interpreter with `arguments` in the study root, and exit if it fails.

    The interpreter's directory is prepended to PATH, so that DVC stages use it too.
    """
    search_path = os.pathsep.join([str(Path(sys.executable).parent), *os.get_exec_path()])
    command = [sys.executable, *arguments]
    if exit_status := subprocess.run(
        command, cwd=find_study_root(), env=os.environ | {"PATH": search_path}, stdout=stdout
    ).returncode:
        sys.exit(exit_status)
