"""The sections of params.yaml that extraction, abstraction and finalization read."""

from pathlib import Path
from typing import Self

from intellicare.compute_config import ComputeConfig
from intellicare.llm.config import LlmConfig
from intellicare.records.review.config import ReviewSettings


class PipelineSettings(ReviewSettings):
    llm: LlmConfig
    compute: ComputeConfig

    def replace_model(self, model_directory: str | Path) -> Self:
        """Return a copy whose `llm.model` is `model_directory`. `llm.revision` pins only the base model."""
        llm = self.llm.model_copy(update={"model": str(model_directory), "revision": None})
        return self.model_copy(update={"llm": llm})
