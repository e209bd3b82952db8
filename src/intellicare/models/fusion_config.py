"""The `fusion` section of params.yaml."""

from typing import Annotated

from intellicare.config_base import Distinct, PositiveInt
from intellicare.models.config import TrainingConfig
from intellicare.variants import VariantOrPromptName


class FusionConfig(TrainingConfig):
    variants: Annotated[list[VariantOrPromptName], Distinct]
    analyses: PositiveInt | None  # null: all analyses
    width: PositiveInt
    tune: bool  # false: the paper's head and schedule
