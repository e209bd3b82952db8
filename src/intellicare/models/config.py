"""The training schedule that the `encoder` and `fusion` sections of params.yaml share."""

from typing import Annotated

from pydantic import (
    Field,
)

from intellicare.config_base import ConfigSection, PositiveInt


class TrainingSchedule(ConfigSection):
    epochs: PositiveInt
    batch_size: PositiveInt
    learning_rate: Annotated[float, Field(gt=0)]


class TrainingConfig(TrainingSchedule):
    graphcare: TrainingSchedule

    def get_schedule(self, encoder: str) -> TrainingSchedule:
        return self.graphcare if encoder == "graphcare" else self
