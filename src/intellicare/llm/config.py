"""The `llm` section of params.yaml."""

from typing import Annotated, Literal

from pydantic import (
    Field,
)

from intellicare.config_base import NonNegativeInt, PositiveInt, Seed, StoredSection, require_choice
from intellicare.registry.backends import BACKENDS


class LlmConfig(StoredSection):
    defaults_key = "llm"

    backend: Annotated[str, require_choice(("auto", *BACKENDS))]
    model: str
    revision: str | None
    dtype: Literal["auto", "float32", "bfloat16", "float16"]
    context: PositiveInt | None  # null: the model's maximum context length
    samples: NonNegativeInt
    max_tokens: PositiveInt
    temperature: Annotated[float, Field(ge=0)]
    top_p: Annotated[float, Field(gt=0, le=1)]
    seed: Seed
