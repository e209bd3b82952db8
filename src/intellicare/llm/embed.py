"""Text embedding as unit vectors, in this process or on a Ray cluster."""

import functools
from collections.abc import Iterator

import numpy as np
from tqdm import tqdm

from intellicare.compute_config import ComputeConfig
from intellicare.llm import cluster, hub
from intellicare.llm.embed_config import EmbedConfig
from intellicare.llm.embedding_model import EmbeddingModel

BATCH_CHARACTERS = 400_000  # the size of one tokenizer call, and of one Ray task


def _batch_texts(texts: list[str]) -> Iterator[list[str]]:
    start = character_count = 0
    for end, text in enumerate(texts, 1):
        character_count += len(text)
        if character_count >= BATCH_CHARACTERS or end == len(texts):
            yield texts[start:end]
            start, character_count = end, 0


class Embedder:
    def __init__(self, settings: EmbedConfig, compute: ComputeConfig) -> None:
        self.settings, self.compute = settings, compute
        self._model = None if compute.ray_address else EmbeddingModel(settings, compute)

    def _encode_batches(self, batches: list[list[str]]) -> Iterator[tuple[int, np.ndarray]]:
        if self._model:
            return enumerate(map(self._model.encode, batches))
        settings = hub.pin_revision("embed.model", self.settings)  # the workers' caches may differ
        # The pool lasts for one call, since idle replicas would reserve resources that generation needs.
        build_model = functools.partial(EmbeddingModel, settings, self.compute)
        return cluster.ReplicaPool(self.compute, build_model).map(EmbeddingModel.encode, batches)

    def encode(self, texts: list[str]) -> np.ndarray:
        """Return float32 unit vectors [texts, D]. Duplicates are embedded once, and no text is truncated."""
        # If `texts` is empty, an empty string is embedded to obtain the dimension D.
        distinct_texts = sorted(dict.fromkeys(texts), key=len) or [""]
        batches = list(_batch_texts(distinct_texts))
        vectors_by_batch = {}
        total_characters = sum(map(len, distinct_texts))
        with tqdm(
            total=total_characters, desc="Embedding", unit="char", unit_scale=True, delay=1, leave=False
        ) as progress:
            for batch_index, batch_vectors in self._encode_batches(batches):
                vectors_by_batch[batch_index] = batch_vectors
                progress.update(sum(map(len, batches[batch_index])))
        row_by_text = {text: row for row, text in enumerate(distinct_texts)}
        vectors = np.concatenate([vectors_by_batch.pop(batch_index) for batch_index in range(len(batches))])
        return vectors[[row_by_text[text] for text in texts]]
