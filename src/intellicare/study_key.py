"""The key that ties a cross-validation or a sweep to a study's parameters, data and code. No slow imports."""

import json
from pathlib import Path
from typing import Any

from intellicare.config import parse_params
from intellicare.errors import InputError
from intellicare.io.files import read_json
from intellicare.io.formats import check_format_version
from intellicare.io.hashing import hash_file, hash_to_hex
from intellicare.yaml_loader import read_yaml_mapping

CROSS_VALIDATION_FILE = "cross-validation.json"
CROSS_VALIDATION_FORMAT = 1
TRAINING_SIZE_FILE = "training-size.json"
TRAINING_SIZE_FORMAT = 1
_MODEL_PACKAGES = (
    "baselines",
    "cohorts",
    "ehr",
    "features",
    "llm",
    "models",
    "prompts",
    "terminology",
    "text_models",
)
# The keys that cannot change the pooled results.
_IGNORED_KEYS: dict[str, Any] = {
    "compute": True,
    "check": True,
    "split": {"folds", "fold"},
    "evaluation": {"subgroups", "thresholds", "comparison"},
}
_SWEEP_IGNORED_KEYS: dict[str, Any] = {
    "split": {"max_train_stays"},
    "evaluation": {"subgroups", "thresholds"},
}


def compute_study_key(root: Path, *, for_size_sweep: bool = False) -> str:
    """Return a hash of the parameters, input fingerprints and model code of the study at `root`.

    With `for_size_sweep`, it omits split.max_train_stays instead of the folds.
    """
    params = parse_params(read_yaml_mapping(root / "params.yaml"))
    files = [file for name in _MODEL_PACKAGES for file in (root / "src" / "intellicare" / name).rglob("*.py")]
    files += (root / "artifacts" / "sources").rglob("*.json")
    digests = {file.relative_to(root).as_posix(): hash_file(file) for file in files}
    ignored_keys = _IGNORED_KEYS | (_SWEEP_IGNORED_KEYS if for_size_sweep else {})
    values = params.model_dump(mode="json", exclude=ignored_keys)
    return hash_to_hex(json.dumps([values, digests], sort_keys=True))


def _read_summary(file: Path, format_version: int, study_key: str, command: str) -> dict[str, Any] | None:
    """Return the content of `file`, `{"is_stale": True}` if its key differs, or None if it does not exist."""
    if not file.exists():
        return None
    try:
        summary = read_json(file)
        check_format_version(summary["format"], format_version, file)
        return summary if summary["study_key"] == study_key else {"is_stale": True}
    except json.JSONDecodeError, KeyError, TypeError:
        raise InputError(f"{file} is damaged; delete it, or run `intellicare {command}` again") from None


def read_cross_validation(root: Path, study_key: str) -> dict[str, Any] | None:
    return _read_summary(root / CROSS_VALIDATION_FILE, CROSS_VALIDATION_FORMAT, study_key, "cross-validate")


def read_size_sweep(root: Path, study_key: str) -> dict[str, Any] | None:
    return _read_summary(root / TRAINING_SIZE_FILE, TRAINING_SIZE_FORMAT, study_key, "sweep")
