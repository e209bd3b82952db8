"""The `data`, `split` and `task_definitions` sections of params.yaml."""

import datetime
import math
import re
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import (
    AfterValidator,
    Field,
    ValidationInfo,
    field_validator,
)

from intellicare.config_base import (
    ConfigSection,
    Distinct,
    NonNegativeInt,
    PositiveInt,
    Proportion,
    Seed,
    StoredSection,
    require_choice,
)
from intellicare.registry.sources import SOURCES
from intellicare.registry.tasks import TASKS

MAX_DAYS = 36_500


class DataConfig(StoredSection):
    defaults_key = "data"

    source: Annotated[str, require_choice(SOURCES)]
    path: Path | None
    code_maps: Path | None
    rules: Literal["corrected", "paper"]
    min_age: NonNegativeInt
    max_visits: PositiveInt | None
    end_date: datetime.date | None
    min_codes: PositiveInt | None
    max_codes: PositiveInt | None
    visit_ids: Path | None
    synthetic_stays: PositiveInt
    columns: dict[str, str]  # source column name -> canonical column name
    split_on_comma: bool | None  # null: an ambiguous comma in a cell of codes is an error
    date_order: Literal["day_first", "month_first"] | None
    encoding: str
    sheet: str | None
    features: Annotated[list[str], Distinct]
    events: Path | None
    prediction_time: Literal["discharge"] | float  # hours after admission
    measurements: bool
    history_days: Annotated[NonNegativeInt, Field(le=MAX_DAYS)] | None
    labels: dict[str, Path]  # task name -> MEDS label file
    filter: str | None

    @property
    def prediction_hours(self) -> float | None:
        """The hours from admission to the prediction time, or None for a prediction at discharge."""
        return None if self.prediction_time == "discharge" else float(self.prediction_time)

    @field_validator("prediction_time", mode="before")
    @classmethod
    def _check_prediction_time(cls, value: Any) -> Any:
        if value == "discharge" or (type(value) in (int, float) and 0 <= value <= 24 * MAX_DAYS):
            return value
        raise ValueError(
            f"expected discharge or a number of hours after admission, such as 24, not {value!r}"
        )

    @field_validator("prediction_time")
    @classmethod
    def _check_rules(cls, value: str | float, info: ValidationInfo) -> str | float:
        if value != "discharge" and info.data.get("rules") == "paper":
            raise ValueError(
                "must be discharge when data.rules is paper, which selects stays by billing codes"
            )
        return value

    @field_validator("path")
    @classmethod
    def _check_path(cls, path: Path | None, info: ValidationInfo) -> Path | None:
        source = info.data.get("source")
        if source not in (None, "synthetic") and path is None:
            raise ValueError(f"required when data.source is {source}")
        if source == "synthetic" and path is not None:
            raise ValueError("must be null when data.source is synthetic; set data.source to read this path")
        return path


class SplitConfig(ConfigSection):
    train: Proportion
    valid: Proportion
    test: Proportion
    seed: Seed
    by: Literal["patient", "time", "column"]
    column: str | None
    folds: Annotated[int, Field(ge=2, le=100, strict=True)] | None
    fold: NonNegativeInt | None
    max_train_stays: PositiveInt | None

    @field_validator("column")
    @classmethod
    def _check_column(cls, column: str | None, info: ValidationInfo) -> str | None:
        if column is None and info.data.get("by") == "column":
            raise ValueError("required when split.by is column")
        if column is not None and info.data.get("by") == "patient":
            raise ValueError("has no effect when split.by is patient; set split.by to column or time")
        return column

    @field_validator("fold")
    @classmethod
    def _check_fold(cls, fold: int | None, info: ValidationInfo) -> int | None:
        if "folds" not in info.data:
            return fold
        folds = info.data["folds"]
        if (fold is None) != (folds is None):
            raise ValueError("split.folds and split.fold must both be set or both be null")
        if fold is not None and fold >= folds:
            raise ValueError(f"must be from 0 to {folds - 1} when split.folds is {folds}, not {fold}")
        if fold is not None and info.data.get("by") == "time":
            raise ValueError("must be null when split.by is time, because a time split has no folds")
        return fold

    @field_validator("test")
    @classmethod
    def _check_sum(cls, test: float, info: ValidationInfo) -> float:
        if {"train", "valid"} <= info.data.keys():
            total = info.data["train"] + info.data["valid"] + test
            if not math.isclose(total, 1):
                raise ValueError(f"split.train, split.valid and split.test must add up to 1, not {total:g}")
        return test


class TaskDefinition(ConfigSection):
    outcome: Literal["readmission", "death", "readmission_or_death"]
    horizon_days: Annotated[PositiveInt, Field(le=MAX_DAYS)]


def _check_task_names(definitions: dict[str, TaskDefinition]) -> dict[str, TaskDefinition]:
    for name in definitions:
        if name in TASKS:
            raise ValueError(f"{name!r} is a built-in task; choose another name, such as {name}_90")
        if not re.fullmatch(r"[a-z][a-z0-9_]*", name):
            raise ValueError(f"{name!r} is not allowed; use lower-case letters, digits and underscores")
    return definitions


TaskDefinitions = Annotated[dict[str, TaskDefinition], AfterValidator(_check_task_names)]
