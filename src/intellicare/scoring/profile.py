"""Aggregates of the training inputs, against which scoring checks, explains and compares new inputs."""

from typing import Any

from intellicare.config_base import ConfigSection
from intellicare.tables import FEATURE_PREFIX

HISTORY_PREDICTORS = tuple(
    FEATURE_PREFIX + name
    for name in ("prior_stays", "prior_stays_last_year", "days_since_last_discharge", "last_stay_days")
)
PRIOR_STAYS = HISTORY_PREDICTORS[0]


class PredictorProfile(ConfigSection):
    is_derived: bool  # computed from earlier stays instead of read from the input
    is_constant: bool
    missing_fraction: float
    categories: list[str] | None  # None for a number; rare categories are omitted
    rare_fraction: float  # the fraction of the values that are not in `categories`
    typical_value: float | str | None  # the rounded median or the mode; None if few patients have a value


class MeasurementProfile(ConfigSection):
    label: str
    stay_fraction: float
    typical_value: float | None  # the rounded median of the stays' last values


class InputProfile(ConfigSection):
    """Each fraction is of the training stays."""

    has_label_times: bool  # MEDS label files gave the prediction times
    diagnosed_fraction: float
    codeless_fraction: float
    predictors: dict[str, PredictorProfile]  # by column, in the order of training
    measurement_keys: list[str]  # `get_code_key` of every measurement code
    measurements: dict[str, MeasurementProfile]  # by code, most frequent first; rare codes are omitted
    unmeasured_fraction: float  # with no measurement between the admission and the prediction time
    measurements_per_stay: float  # the mean number of distinct codes
    history_fraction: float  # with an earlier stay
    condition_groups: dict[str, str]  # the title of each of the most frequent groups
    distribution: dict[str, Any]  # the result of `shift.describe_inputs`

    @property
    def source_predictors(self) -> list[str]:
        return [name for name, predictor in self.predictors.items() if not predictor.is_derived]
