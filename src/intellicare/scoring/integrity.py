"""Detecting missing, truncated and modified files in a model directory."""

from collections.abc import Iterable, Mapping
from pathlib import Path

from safetensors import SafetensorError, safe_open

from intellicare.errors import InputError
from intellicare.io.files import read_json
from intellicare.io.hashing import hash_file
from intellicare.tables import CODE_KINDS

_MAX_LISTED_FILES = 3


def compute_checksums(directory: Path) -> dict[str, str]:
    """Return the SHA-256 of each file under `directory`, by relative path."""
    files = sorted(file for file in directory.rglob("*") if file.is_file())
    return {file.relative_to(directory).as_posix(): hash_file(file) for file in files}


def _is_complete(file: Path) -> bool:
    """Return whether `file` ends where its format requires."""
    try:
        if file.suffix == ".json":
            values = read_json(file)
            if not isinstance(values, dict):
                return False
            if file.name == "codes.json":
                return all(isinstance(values.get(kind), dict) for kind in CODE_KINDS) and any(values.values())
            return bool(values)
        if file.suffix == ".safetensors":
            with safe_open(file, "np"):
                return True
    except ValueError, SafetensorError:
        return False
    return b"\nend of trees" in file.read_bytes()  # LightGBM's text format


def verify_files(directory: Path, required_files: Iterable[Path], checksums: Mapping[str, str]) -> None:
    """Raise InputError unless each file matches its checksum, and each required file with none parses."""
    errors = []
    for name in sorted({*checksums, *(file.relative_to(directory).as_posix() for file in required_files)}):
        file = directory / name
        if not file.is_file():
            errors.append(f"{name} is missing")
        elif name in checksums:
            if hash_file(file) != checksums[name]:
                errors.append(f"{name} fails its checksum")
        elif not _is_complete(file):
            errors.append(f"{name} is truncated or corrupt")
    if errors:
        if len(errors) > _MAX_LISTED_FILES:
            errors[_MAX_LISTED_FILES:] = [f"and {len(errors) - _MAX_LISTED_FILES} more"]
        raise InputError(
            f"the model directory {directory} is incomplete or modified ({'; '.join(errors)}); "
            "run `dvc repro` in the study, then export or copy it again"
        )
