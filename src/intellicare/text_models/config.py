"""The `text_models` section of params.yaml: a mapping from each model that runs to its settings."""

from typing import Annotated, Any, Literal, TypedDict

from pydantic import BeforeValidator, Field, StringConstraints

from intellicare.config_base import ConfigSection, PositiveInt, Seed
from intellicare.variants import TEXT_MODELS


class TextConfig(ConfigSection):
    fine_tune: bool = False
    lora_rank: PositiveInt | Literal["auto"] | None = "auto"  # null: full fine-tuning
    epochs: PositiveInt = 3
    batch_size: PositiveInt = 16
    learning_rate: Annotated[float, Field(gt=0, le=1)] | None = None  # null: depends on `lora_rank`
    seed: Seed = 0


class LlmScoreConfig(ConfigSection):
    # By task. A task that is absent gets a question from its description.
    questions: dict[str, Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]] = Field(
        default_factory=dict
    )


class _SettingsByModel(TypedDict, total=False):
    text: TextConfig
    llm_score: LlmScoreConfig


def _check_model_names(values: Any) -> Any:
    """Return `values` with null settings replaced by the defaults, since DVC runs a stage for every key."""
    if not isinstance(values, dict):
        raise ValueError("must be a mapping, such as {text: {}, llm_score: {}}, or {} for no model")
    for name in values:
        if name not in TEXT_MODELS:
            raise ValueError(f"{name!r} is not allowed; choose from {', '.join(TEXT_MODELS)}")
    return {name: {} if settings is None else settings for name, settings in values.items()}


TextModelsConfig = Annotated[_SettingsByModel, BeforeValidator(_check_model_names)]
