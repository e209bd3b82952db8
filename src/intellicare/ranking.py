"""The pair counts that define AUROC, shared by epoch selection and by evaluation.

A ranking metric changes only at the score of a positive sample, so samples are binned between consecutive
positive scores and each running total has one row per distinct positive score, not one per sample.
"""

from typing import NamedTuple

import numpy as np


class ScoreBins(NamedTuple):
    indices: np.ndarray  # for each sample, the highest threshold that is at or below its score
    bin_count: int
    masks: tuple[np.ndarray, np.ndarray, np.ndarray]  # positives, all samples, negatives tied with a positive


class PairCounts(NamedTuple):
    """AUROC is `1 - discordant / (positives * negatives)`."""

    positives: np.ndarray
    negatives: np.ndarray
    discordant: np.ndarray  # pairs in which the negative outranks the positive; a tie counts one half


def bin_scores(is_positive: np.ndarray, scores: np.ndarray) -> ScoreBins:
    """Assign each sample to a bin, using the positive scores as thresholds in descending order."""
    thresholds = np.unique(-scores[is_positive])
    indices = np.searchsorted(thresholds, -scores)
    is_tied = np.append(thresholds, np.nan)[indices] == -scores
    masks = (is_positive, np.ones_like(is_positive), is_tied & ~is_positive)
    return ScoreBins(indices, len(thresholds) + 1, masks)


def count_pairs(
    positives: np.ndarray,
    true_positives: np.ndarray,
    predicted_positives: np.ndarray,
    ties: np.ndarray | None,
) -> PairCounts:
    """Count the pairs of each replicate from sample weights of shape [bins, replicates].

    `positives` and `ties` are per bin; `true_positives` and `predicted_positives` are the cumulative weights
    of the positives and of all samples. `ties` may be None if no negative ties with a positive.
    """
    false_positives = predicted_positives - true_positives
    if ties is not None:
        false_positives -= ties / 2
    return PairCounts(
        true_positives[-1],
        predicted_positives[-1] - true_positives[-1],
        np.einsum("cr,cr->r", positives, false_positives),
    )


def count_unweighted_pairs(is_positive: np.ndarray, scores: np.ndarray) -> PairCounts:
    """Count the pairs of a single replicate in which every sample has weight 1."""
    bins = bin_scores(is_positive, scores)
    positives, samples, ties = (
        np.bincount(bins.indices, mask, bins.bin_count)[:, None] for mask in bins.masks
    )
    return count_pairs(positives, positives.cumsum(0), samples.cumsum(0), ties)
