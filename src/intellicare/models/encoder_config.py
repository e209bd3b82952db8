"""The `encoder` section of params.yaml."""

from typing import Annotated

from pydantic import (
    Field,
)

from intellicare.config_base import NonNegativeInt, PositiveInt
from intellicare.models.config import TrainingConfig


class Encoder(TrainingConfig):
    history: NonNegativeInt  # the maximum number of earlier stays in an input sequence
    embedding: PositiveInt
    width: Annotated[int, Field(ge=4, multiple_of=4)]  # split over four attention heads
    dropout: Annotated[float, Field(ge=0, lt=1)]
    ordinal: bool  # whether a task with more than two classes has ordered classes
    predictors: bool  # whether the encoders read the `feature:` columns
    series_codes: NonNegativeInt  # the maximum number of measurement codes; 0 disables the series channel
    series_bins: PositiveInt  # the maximum number of time steps
