"""Decide which existing files `predict` and `validate` may overwrite without --force."""

import csv
import re
from collections.abc import Collection
from pathlib import Path

import pyarrow.parquet as pq

from intellicare.errors import InputError
from intellicare.io.files import read_json
from intellicare.registry.tasks import TASKS

_MAX_HEADER_LENGTH = 65_536


def _read_column_names(file: Path) -> list[str]:
    if file.suffix.lower() == ".parquet":
        return list(pq.read_schema(file).names)
    with file.open(encoding="utf-8-sig", newline="") as stream:
        return next(csv.reader([stream.readline(_MAX_HEADER_LENGTH)]))


def _is_result_file(file: Path, tasks: Collection[str]) -> bool:
    """Return whether `file` has exactly the columns or keys of a result, with none added by a user."""
    try:
        if file.suffix.lower() == ".json":
            content = read_json(file)
            return isinstance(content, dict) and content.keys() - {"input_shift"} == {"trained_on", "tasks"}
        match _read_column_names(file):
            case ["patient_id", "visit_id", *score_columns, "unseen_codes", "reason"]:
                return all(
                    name in (*TASKS, *tasks) or re.fullmatch(r"los_\d", name) for name in score_columns
                )
    except ValueError, csv.Error:
        pass
    return False


def check_output_file(
    file: Path, input_paths: Collection[Path], model_directory: Path, tasks: Collection[str], *, force: bool
) -> None:
    """Raise InputError if writing `file` would destroy anything but an earlier result."""
    if file.resolve().is_relative_to(model_directory.resolve()):
        raise InputError(f"--out {file} is inside the model directory; specify another file")
    if not file.exists():
        return
    if any(file.samefile(path) or file.resolve().is_relative_to(path.resolve()) for path in input_paths):
        raise InputError(f"--out would overwrite {file}, which is part of the input; specify another file")
    if not force and file.stat().st_size and not _is_result_file(file, tasks):
        raise InputError(
            f"--out {file} already exists and is not an earlier result of this command; "
            "specify another file, or pass --force to overwrite it"
        )
