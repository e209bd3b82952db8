"""The settings of an external validation: the study's, with the caller's overrides."""

import logging
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from intellicare import tables
from intellicare.config_base import DEFAULTS_FILE, validate_config
from intellicare.ehr.attributes import list_descriptive_columns, normalize_name
from intellicare.ehr.config import DataConfig
from intellicare.ehr.filter_syntax import parse_filter
from intellicare.errors import InputError
from intellicare.evaluation.config import EvaluationConfig
from intellicare.privacy import DEFAULT_MIN_COUNT
from intellicare.scoring.bundle import BundleManifest
from intellicare.scoring.reading import ScoringInput
from intellicare.yaml_loader import read_yaml_mapping

RESULTS_FILE = "external-validation.json"  # in a report directory, which it also identifies as one

_LOG = logging.getLogger("intellicare.api")


class ValidationSettings(NamedTuple):
    data: DataConfig
    evaluation: EvaluationConfig

    def list_used_columns(self) -> list[str]:
        filter_columns = parse_filter(self.data.filter).list_columns() if self.data.filter else []
        return [*self.evaluation.subgroups, *self.evaluation.comparators, *filter_columns]


def resolve_validation_settings(
    manifest: BundleManifest, source: ScoringInput, condition: str | None, overrides: Mapping[str, Any]
) -> ValidationSettings:
    """`condition` replaces data.filter, and each of `overrides` an `evaluation` key, unless it is None."""
    if condition is None and manifest.is_filter_withheld:
        raise InputError(
            "the study's data.filter names ids, so the model does not store it; "
            "pass --filter with a condition, or --filter '' for none"
        )
    condition = manifest.data.filter if condition is None else condition.strip() or None
    data = manifest.data.model_copy(update={"source": source.source, "path": None, "filter": condition})

    values = (
        manifest.evaluation.model_dump()
        if manifest.evaluation
        else read_yaml_mapping(DEFAULTS_FILE)["evaluation"]
    )
    # A study of public data may have turned masking off, but the external data may be restricted.
    values["min_count"] = max(values["min_count"], DEFAULT_MIN_COUNT)
    names = source.stays.column_names
    available_names = ["age", "sex", *list_descriptive_columns(names), *tables.list_feature_columns(names)]
    available_names += manifest.inputs.predictors if manifest.inputs else ()
    normalized_names = set(map(normalize_name, available_names))
    for key in ("subgroups", "comparators"):
        absent_names = [name for name in values[key] if normalize_name(name) not in normalized_names]
        if absent_names and overrides[key] is None:
            _LOG.warning(
                f"The input lacks these {key} of the study, so they are omitted: {', '.join(absent_names)}."
            )
            values[key] = [name for name in values[key] if name not in absent_names]
    values |= {key: value for key, value in overrides.items() if value is not None}
    return ValidationSettings(data, validate_config(EvaluationConfig, values, "validate"))


def check_report_directory(directory: Path, model_directory: Path) -> None:
    """Raise InputError if writing a report to `directory` could destroy anything but an earlier one."""
    if directory.resolve().is_relative_to(model_directory.resolve()):
        raise InputError(f"--report {directory} is inside the model directory; specify another directory")
    is_occupied = directory.exists() and (directory.is_file() or any(directory.iterdir()))
    if is_occupied and not (directory / RESULTS_FILE).is_file():
        raise InputError(
            f"--report {directory} already exists and is not an earlier report of this command; "
            "specify a new or empty directory"
        )
