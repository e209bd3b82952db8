"""Positions from principal components of the features, for studies whose stays have no codes."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from intellicare.features.matrix import FeatureMatrix
from intellicare.features.scaling import FeatureScaler, fit_scaler

_BATCH_SIZE = 4096


class FeatureProjection(NamedTuple):
    scaler: FeatureScaler
    origin: np.ndarray  # [dimensions]: the projected training mean
    axes: np.ndarray  # [scaler outputs, dimensions]

    def transform(self, values: np.ndarray) -> np.ndarray:
        """Return the positions [stays, dimensions] of the feature `values`."""
        # A sparse product sums each row independently; a dense product's rounding depends on the batch.
        blocks = [
            sparse.csr_array(self.scaler.transform(block)) @ self.axes
            for block in np.array_split(values, len(values) // _BATCH_SIZE + 1)
        ]
        return (np.vstack(blocks) - self.origin).astype(np.float32)


def fit_feature_projection(features: FeatureMatrix, dimensions: int, seed: int) -> FeatureProjection:
    from sklearn.utils.extmath import randomized_svd  # prediction does not need this slow import

    scaler = fit_scaler(features.values, features.columns)
    outputs = scaler.transform(features.values)
    mean = outputs.mean(axis=0)
    components = randomized_svd(outputs - mean, min(dimensions, *outputs.shape), random_state=seed)[2]
    axes = np.zeros((outputs.shape[1], dimensions))
    axes[:, : len(components)] = components.T
    return FeatureProjection(scaler, mean @ axes, axes)
