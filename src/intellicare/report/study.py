"""The inputs of the report, all of which are aggregates."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from intellicare.config import Params
from intellicare.evaluation.config import EvaluationConfig
from intellicare.evaluation.disclosure import WITHHELD
from intellicare.evaluation.writer import StudyMetrics


class Study(NamedTuple):
    metrics: StudyMetrics
    settings: EvaluationConfig
    provenance: Mapping[str, str]  # rows of the reproducibility table, such as the commit
    params: Params | None = None  # None for the external validation of a trained model
    usage: Mapping[str, dict[str, Any]] = {}  # by prompt
    disagreement: Mapping[str, dict[str, float | None]] = {}  # by prompt, and "difference"
    density: np.ndarray | None = None
    cross_validation: dict[str, Any] | None = None  # the pooled results of `intellicare cross-validate`
    training_size: dict[str, Any] | None = None  # the results of `intellicare sweep`
    # By prompt: `seconds` and `is_scaled`, or None if no time was recorded.
    generation_times: Mapping[str, dict[str, Any] | None] = {}

    @property
    def data(self) -> dict[str, Any]:
        return self.metrics.data

    @property
    def tasks(self) -> list[str]:
        return list(self.metrics.models)

    @property
    def model_names(self) -> list[str]:
        return list(dict.fromkeys(name for models in self.metrics.models.values() for name in models))

    @property
    def min_count(self) -> int:
        return self.settings.min_count

    @property
    def is_synthetic(self) -> bool:
        return self.data["source"] == "synthetic"

    @property
    def is_external(self) -> bool:
        return self.params is None

    @property
    def generated_tokens(self) -> int:
        return sum(prompt_usage["generated_tokens"] for prompt_usage in self.usage.values())

    def is_redacted(self, task: str) -> bool:
        """Return whether the test metrics of `task` are withheld because they would reveal a count."""
        return self.metrics.differences[task]["declared"]["difference"] == WITHHELD

    def get_pair(self, task: str, model: str, reference: str) -> dict[str, Any]:
        """Return `model` minus `reference`, or {} if they were not compared."""
        return self.metrics.differences[task]["pairs"].get(model, {}).get(reference, {})

    def get_featured(self, task: str) -> dict[str, Any]:
        return self.metrics.differences[task]["featured"]

    def has_missing_scores(self, task: str, model: str) -> bool:
        return bool(self.get_comparators(task).get(model, {}).get("missing"))

    def get_comparators(self, task: str) -> dict[str, dict[str, Any]]:
        return self.metrics.details[task]["comparators"]
