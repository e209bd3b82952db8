"""The `features` section of params.yaml."""

from typing import Annotated

from pydantic import Field

from intellicare.config_base import ConfigSection, Distinct, PositiveInt, require_choice

STATISTICS = (
    "count",
    "recency",
    "first",
    "last",
    "minimum",
    "maximum",
    "mean",
    "sum",
    "trend",
    "deviation",
    "change",
    "lower_quartile",
    "median",
    "upper_quartile",
)


class FeaturesConfig(ConfigSection):
    window_hours: Annotated[list[Annotated[float, Field(gt=0)]], Field(max_length=20), Distinct]
    statistics: Annotated[list[Annotated[str, require_choice(STATISTICS)]], Distinct]
    min_stays: PositiveInt
    max_columns: PositiveInt
