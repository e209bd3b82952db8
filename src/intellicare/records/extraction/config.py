"""The `extraction` section of params.yaml."""

from typing import Annotated, Literal

from pydantic import Field

from intellicare.config_base import ConfigSection, PositiveInt, Seed


class ExtractionConfig(ConfigSection):
    method: Literal["tagger", "generative"]
    model: str  # the tagger's pretrained encoder
    revision: str | None
    epochs: dict[str, Annotated[float, Field(ge=0)]]  # passes over each corpus
    steps: PositiveInt | None  # an upper limit
    batch_tokens: PositiveInt
    learning_rate: Annotated[float, Field(gt=0)]
    seed: Seed
