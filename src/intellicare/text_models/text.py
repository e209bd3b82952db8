"""The model `text`: a head on the embedded record. The embedder is frozen or fine-tuned."""

from functools import cached_property

import numpy as np
import pandas as pd

from intellicare import tables
from intellicare.compute_config import ComputeConfig
from intellicare.features.cutoff import VisibleEvents
from intellicare.llm.embed import Embedder
from intellicare.llm.embed_config import EmbedConfig
from intellicare.prompts.build import format_records
from intellicare.text_models.config import TextConfig
from intellicare.text_models.fine_tuning import LabelledTexts, TunableEmbedder, fine_tune_embedder
from intellicare.text_models.head import fit_head
from intellicare.text_models.model import TextModel


class RecordEmbedder:
    """Embeds records for every task. It holds one embedder at a time, since a large one fills a GPU."""

    def __init__(self, settings: EmbedConfig, compute: ComputeConfig) -> None:
        self.settings, self.compute = settings, compute
        self._vectors_by_text: dict[str, np.ndarray] = {}  # those of the last call with the frozen embedder
        self._tuned: tuple[TextModel, TunableEmbedder] | None = None

    @cached_property
    def _frozen_embedder(self) -> Embedder:
        return Embedder(self.settings, self.compute)

    def embed_frozen(self, texts: list[str]) -> np.ndarray:
        """Return vectors [texts, D]. Consecutive tasks share most records, which are embedded once."""
        vectors = {text: self._vectors_by_text[text] for text in texts if text in self._vectors_by_text}
        if new_texts := [text for text in dict.fromkeys(texts) if text not in vectors]:
            vectors |= zip(new_texts, self._frozen_embedder.encode(new_texts), strict=True)
            self._vectors_by_text = vectors
        return np.stack([vectors[text] for text in texts])

    def predict(self, model: TextModel, visits: pd.DataFrame, events: VisibleEvents) -> np.ndarray:
        """Return the probabilities [stays, classes] of `model`."""
        texts = format_records(visits, model.select_events(events))
        if not model.embedder_weights:
            return model.head.predict(self.embed_frozen(texts))
        if self._tuned is None or self._tuned[0] is not model:
            self._tuned = None  # released before the next one is loaded
            embedder = TunableEmbedder(self.settings, self.compute, model.lora_rank)
            embedder.load_weights(model.embedder_weights)
            self._tuned = model, embedder
        return model.head.predict(self._tuned[1].encode(texts))


def fit_text(
    embedder: RecordEmbedder, visits: pd.DataFrame, events: VisibleEvents, task: str, config: TextConfig
) -> tuple[TextModel, np.ndarray]:
    """Return the model and the probabilities [stays, classes], for `visits` that all have a label.

    A fine-tuned embedder has seen every training label, so the training stays then get NaN.
    """
    texts = format_records(visits, events)
    if not config.fine_tune:
        head, probabilities = fit_head(embedder.embed_frozen(texts), visits, task)
        return TextModel(head, not events.is_empty), probabilities

    labels, splits = tables.get_labels(visits, task), visits["split"].to_numpy()
    training, validation = (
        LabelledTexts([texts[row] for row in np.flatnonzero(splits == split)], labels[splits == split])
        for split in ("train", "valid")
    )
    tunable = TunableEmbedder(embedder.settings, embedder.compute, config.lora_rank, config.seed)
    head, _ = fit_head(tunable.encode(training.texts), visits[splits == "train"], task)
    head = fine_tune_embedder(tunable, head, training, validation, config)
    evaluation_rows = np.flatnonzero(splits != "train")
    probabilities = np.full((len(visits), len(head.intercepts)), np.nan)
    probabilities[evaluation_rows] = head.predict(tunable.encode([texts[row] for row in evaluation_rows]))
    weights = tunable.copy_weights()
    model = TextModel(head, not events.is_empty, lora_rank=tunable.lora_rank, embedder_weights=weights)
    return model, probabilities
