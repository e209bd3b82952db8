"""A trained `text` or `llm_score` model of one task, and its serialization."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

import numpy as np

from intellicare.features.cutoff import VisibleEvents
from intellicare.io import serialization
from intellicare.text_models.head import LinearHead

_EMBEDDER_PREFIX = "embedder."


@dataclass(frozen=True)
class TextModel:
    head: LinearHead
    reads_events: bool  # false if training had no events, or if they reveal the task's label
    # Only `llm_score`:
    question: str = ""
    answers: list[str] = field(default_factory=list)
    # Only a fine-tuned `text`:
    lora_rank: int | None = None
    embedder_weights: dict[str, np.ndarray] = field(default_factory=dict)  # the trained ones, by name

    def select_events(self, events: VisibleEvents) -> VisibleEvents:
        return events if self.reads_events else VisibleEvents.empty()

    def save(self, directory: Path) -> None:
        settings = {key: getattr(self, key) for key in ("reads_events", "question", "answers", "lora_rank")}
        weights = {_EMBEDDER_PREFIX + name: array for name, array in self.embedder_weights.items()}
        serialization.write_model(directory, settings, self.head.get_arrays() | weights)

    @classmethod
    def load(cls, directory: Path) -> Self:
        settings, arrays = serialization.read_model(directory)
        weights = {
            name.removeprefix(_EMBEDDER_PREFIX): array
            for name, array in arrays.items()
            if name.startswith(_EMBEDDER_PREFIX)
        }
        return cls(LinearHead.from_arrays(arrays), **settings, embedder_weights=weights)
