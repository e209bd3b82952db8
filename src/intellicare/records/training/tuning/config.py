"""The `tuning` section of params.yaml."""

from typing import Annotated

from pydantic import Field

from intellicare.config_base import ConfigSection, NonNegativeInt, PositiveInt, Seed
from intellicare.records.config_file import Rate

EpochCount = Annotated[float, Field(ge=0)]


class TuningConfig(ConfigSection):
    mix: dict[str, dict[str, EpochCount]]  # corpus -> task, or `all` as the default -> epochs
    rare_below: NonNegativeInt
    rare_factor: Annotated[float, Field(ge=1)]
    steps: PositiveInt | None  # null: train on the entire mix
    batch_tokens: PositiveInt
    learning_rate: Annotated[float, Field(gt=0)]
    warmup: Rate
    label_smoothing: Annotated[float, Field(ge=0, lt=1)]
    lora_rank: PositiveInt | None  # null: full fine-tuning
    frozen: Annotated[float, Field(ge=0, lt=1)]  # the fraction of layers to freeze, from the input side
    compact: bool
    processes: PositiveInt
    seed: Seed
