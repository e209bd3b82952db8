"""Rank-based normalization, which is robust to skew and to recording errors."""

from statistics import NormalDist
from typing import NamedTuple, Self

import numpy as np

_KNOT_SCORES = np.linspace(-3, 3, 25)
_KNOT_QUANTILES = np.array([NormalDist().cdf(score) for score in _KNOT_SCORES])


class NormalScores(NamedTuple):
    """A piecewise-linear map from the quantiles of the training values to those of N(0, 1)."""

    knots: list[float]
    scores: list[float]

    @classmethod
    def fit(cls, values: np.ndarray) -> Self:
        """Fit on the finite `values`. If there is none, every value maps to 0."""
        values = values[np.isfinite(values)].astype(np.float64)
        if not len(values):
            return cls([0.0], [0.0])
        quantiles = np.quantile(values, _KNOT_QUANTILES, method="inverted_cdf")
        knots, knot_indices = np.unique(quantiles, return_inverse=True)
        # A tied value takes the mean score of its quantiles, weighted by the normal density.
        weights = np.exp(-(_KNOT_SCORES**2) / 2)
        scores = np.bincount(knot_indices, weights * _KNOT_SCORES) / np.bincount(knot_indices, weights)
        return cls(knots.tolist(), scores.tolist())

    def transform(self, values: np.ndarray) -> np.ndarray:
        """Return scores in [-3, 3]; NaN where `values` is NaN."""
        return np.where(np.isnan(values), np.nan, np.interp(values, self.knots, self.scores))
