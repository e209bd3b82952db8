"""Embeddings of code titles, and per-stay features pooled from them."""

from typing import NamedTuple, Protocol

import numpy as np
import pandas as pd

from intellicare.features import multi_hot
from intellicare.tables import TITLE_COLUMNS

_MAX_COMPONENTS = 256
_RANDOM_FEATURE_COUNT = 512
# Scaled so that one ridge penalty suits both the sum-pooled and the max-pooled features.
_SUM_POOL_SCALE, _MAX_POOL_SCALE = 2.0, 6 / _RANDOM_FEATURE_COUNT**0.5
_FIRST_CONDITION_COMPONENTS, _FIRST_CONDITION_SCALE = 128, 1.5
_BATCH_SIZE = 256


class TextEncoder(Protocol):
    def encode(self, texts: list[str]) -> np.ndarray: ...


def embed_titles(visits: pd.DataFrame, embedder: TextEncoder) -> pd.DataFrame:
    """Return one TITLES row per unique title in `visits`."""
    titles = _collect_unique_titles(visits)
    return pd.DataFrame({"title": titles, "vector": list(embedder.encode(titles))})


class TitleProjection(NamedTuple):
    """The principal components (`axes`) of the training titles and random projections (`detectors`)."""

    kinds: np.ndarray  # indices of the TITLE_COLUMNS that are non-empty in training
    origin: np.ndarray  # [D]
    axes: np.ndarray  # [D, axes]
    detectors: np.ndarray  # [axes, detectors]

    def transform(self, visits: pd.DataFrame, titles: pd.DataFrame) -> np.ndarray:
        """Return the scaled sum of title vectors per kind, the first condition, and max-pooled projections.

        The sum represents the predominant titles. The maximum detects the presence of a single title,
        such as one severe diagnosis among many mild ones.
        """
        names = _collect_unique_titles(visits)
        points = (
            _lookup_vectors(titles, names).reshape(len(names), len(self.origin)) - self.origin
        ) @ self.axes
        points /= np.maximum(np.linalg.norm(points, axis=1, keepdims=True), 1e-6)
        activations = np.maximum(points @ self.detectors - 1, 0).astype(np.float32) * _MAX_POOL_SCALE

        summed_vectors, max_activations = [], np.zeros((len(visits), activations.shape[1]), np.float32)
        for kind in self.kinds:
            indicators = multi_hot.encode_multi_hot(visits, {TITLE_COLUMNS[kind]: names})
            lengths = np.diff(indicators.indptr)
            summed_vectors.append(
                indicators
                @ points.astype(np.float32)
                * (_SUM_POOL_SCALE / np.sqrt(lengths + 0.1))[:, None].astype(np.float32)
            )
            for start in range(0, len(visits), _BATCH_SIZE):
                batch_lengths = lengths[start : start + _BATCH_SIZE]
                for position in range(batch_lengths.max()):
                    rows = start + np.flatnonzero(batch_lengths > position)
                    max_activations[rows] = np.maximum(
                        max_activations[rows],
                        activations[indicators.indices[indicators.indptr[rows] + position]],
                    )
        first_conditions = visits[TITLE_COLUMNS[0]].map(lambda stay: stay[:1]).to_frame()
        first_vectors = multi_hot.encode_multi_hot(first_conditions, {TITLE_COLUMNS[0]: names}) @ points[
            :, :_FIRST_CONDITION_COMPONENTS
        ].astype(np.float32)
        return np.hstack([*summed_vectors, first_vectors * _FIRST_CONDITION_SCALE, max_activations])


def fit_title_projection(training_visits: pd.DataFrame, titles: pd.DataFrame) -> TitleProjection:
    vectors = _lookup_vectors(titles, _collect_unique_titles(training_visits))
    mean_vector = vectors.mean(axis=0)
    # Embedding variance differs between models; centring and normalization remove the difference.
    components = np.linalg.svd(vectors - mean_vector, full_matrices=False)[2][
        : min(_MAX_COMPONENTS, len(vectors) - 1)
    ].T
    random_directions = np.random.default_rng(0).normal(size=(components.shape[1], _RANDOM_FEATURE_COUNT))
    return TitleProjection(
        np.flatnonzero(multi_hot.count_items(training_visits, TITLE_COLUMNS).any(axis=0)),
        mean_vector,
        components,
        random_directions,
    )


def _collect_unique_titles(visits: pd.DataFrame) -> list[str]:
    return sorted(set().union(*multi_hot.build_vocabulary(visits, TITLE_COLUMNS).values()))


def _lookup_vectors(titles: pd.DataFrame, names: list[str]) -> np.ndarray:
    return np.array(titles.set_index("title")["vector"].loc[names].tolist(), np.float64)
