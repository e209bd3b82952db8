"""The `evaluation` section of params.yaml."""

from typing import Literal

from intellicare.config_base import ConfigSection, NonNegativeInt, PositiveInt
from intellicare.records.pipeline_config import PipelineSettings
from intellicare.records.training.corpora.config import CorporaConfig


class EvaluationConfig(ConfigSection):
    split: Literal["valid", "test"]
    limit: PositiveInt | None
    untuned_limit: NonNegativeInt
    histories: PositiveInt
    benchmarks: list[str]  # an empty list selects all


class EvaluationSettings(PipelineSettings):
    """The sections that the benchmarks read."""

    corpora: CorporaConfig
    evaluation: EvaluationConfig
