"""The smallest AUROC gain that a test split can detect, from its labels alone."""

import numpy as np
from scipy import special

ASSUMED_AUROC = 0.75
POWER = 0.8
_CONFIDENCE = 0.95  # of the verdict's two-sided interval


def _compute_placement_covariance(correlation: float) -> float:
    """Return the covariance of two models' DeLong placement values, for normally distributed scores."""
    slope = np.sqrt((2 - correlation) / (2 + correlation))
    return ASSUMED_AUROC * (1 - ASSUMED_AUROC) - 2 * special.owens_t(special.ndtri(ASSUMED_AUROC), slope)


def compute_detectable_gain(labels: np.ndarray, correlation: float) -> float:
    """Return the AUROC difference that a paired comparison on `labels` detects with probability POWER.

    `correlation` is that of the two models' scores within a class, and `labels` has at least two classes.
    Stays are assumed independent, and so are the per-class AUROCs, which are averaged by support.
    """
    counts = np.unique(labels, return_counts=True)[1]
    class_factors = 1 / counts + 1 / (len(labels) - counts)
    factor = class_factors[0] if len(counts) == 2 else class_factors @ (counts / len(labels)) ** 2
    variance = 2 * (_compute_placement_covariance(1) - _compute_placement_covariance(correlation)) * factor
    return float((special.ndtri((1 + _CONFIDENCE) / 2) + special.ndtri(POWER)) * np.sqrt(variance))
