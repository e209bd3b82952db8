"""The points at which a model's ranking of the stays is cut, such that no count between two is small."""

import bisect
import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from intellicare.evaluation.confusion import ConfusionBounds, bound_count
from intellicare.evaluation.disclosure import has_small_cell
from intellicare.evaluation.metrics import NET_BENEFIT_THRESHOLD
from intellicare.evaluation.predictions import AlignedPredictions, count_events

MIN_BIN_SIZE = 11  # a smaller bin is too noisy to plot, regardless of `min_count`
_FIRST_LONG_STAY_CLASS = 8  # the first class of `los` over 7 days
THRESHOLDS = (0.01, 0.02, 0.03, 0.05, 0.075, 0.1, 0.15, 0.2, 0.25, 0.3, 0.4, 0.5, 0.6)
# Bin ends as fractions of the stays in descending risk order; denser at the top, for rare outcomes.
_CURVE_FRACTIONS = (0.002, 0.005, 0.01, 0.02, 0.03, 0.05, 0.075, 0.1, 0.15, *np.arange(2, 10) / 10)
_CALIBRATION_FRACTIONS = (0.02, 0.05, *np.arange(1, 10) / 10)


class Cuts(NamedTuple):
    curve_ends: np.ndarray
    calibration_ends: np.ndarray
    thresholds: list[float]  # with exact counts
    bounds: dict[float, ConfusionBounds]  # of each other threshold


def binarize_predictions(task: str, test: AlignedPredictions) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    """Return the 0/1 outcome and each model's risks as [seeds, stays]. `los` is binarized at 7 days."""
    first_positive_class = _FIRST_LONG_STAY_CLASS if task == "los" else 1
    risks = {name: rows[:, :, first_positive_class:].sum(2) for name, rows in test.models.items()}
    return (test.labels >= first_positive_class).astype(int), risks


def has_enough_events(outcome: np.ndarray, min_count: int) -> bool:
    return len(outcome) >= MIN_BIN_SIZE and count_events(outcome) >= max(min_count, 1)


def select_cuts(
    risks: np.ndarray, outcome: np.ndarray, min_count: int, requested_thresholds: Sequence[float]
) -> Cuts:
    """Return the bin ends of the ROC and calibration curves, and the decision thresholds.

    All curves of a model cut the same ranking, so a point of one can be subtracted from a point of another.
    They therefore share one set of cuts, between which no count of stays, events or non-events is small.
    """
    stay_count = len(outcome)
    cuts: list[tuple[float, float]] = [(0, 0), (stay_count, outcome.sum())]  # stays and events above each

    def try_add_cut(predicted_positives: float, true_positives: float) -> bool:
        cut = (round(predicted_positives, 6), round(true_positives, 6))
        index = bisect.bisect(cuts, cut)
        if any(
            has_small_cell(
                round(abs(cut[0] - neighbor[0]), 6), round(abs(cut[1] - neighbor[1]), 6), min_count
            )
            for neighbor in cuts[index - 1 : index + 1]
        ):
            return False
        cuts.insert(index, cut)
        return True

    curve_ends = _compute_bin_ends(stay_count, _CURVE_FRACTIONS)
    true_positives_by_end = dict(
        zip(curve_ends, compute_cumulative_sums(risks, outcome, curve_ends), strict=True)
    )

    def try_add_threshold(threshold: float) -> bool:
        is_flagged = risks >= threshold
        return try_add_cut(is_flagged.sum(1).mean(), (is_flagged * outcome).sum(1).mean())

    prioritized_thresholds = dict.fromkeys([NET_BENEFIT_THRESHOLD, *requested_thresholds])
    thresholds, ends = list(filter(try_add_threshold, prioritized_thresholds)), []
    other_thresholds = [threshold for threshold in THRESHOLDS if threshold not in prioritized_thresholds]
    # Bin ends and thresholds alternate, so that neither kind exhausts the cuts of a small test split.
    for end, threshold in itertools.zip_longest(curve_ends[1:], other_thresholds):
        if end is not None and try_add_cut(end, true_positives_by_end[end]):
            ends.append(end)
        if threshold is not None and try_add_threshold(threshold):
            thresholds.append(threshold)
    if min_count > 1 and len(risks) == 1:
        # A threshold can displace a bin end. With one seed it is a cut of the ranking, and replaces that end.
        for end in (int((risks >= threshold).sum()) for threshold in thresholds):
            if min(abs(end - other_end) for other_end in (0, *ends)) >= MIN_BIN_SIZE:
                bisect.insort(ends, end)
    calibration_ends = [0]
    for end in ends[:-1]:
        min_fraction = next(
            fraction
            for fraction in (*_CALIBRATION_FRACTIONS, 1)
            if round(fraction * stay_count) > calibration_ends[-1]
        )
        if end >= round(min_fraction * stay_count):
            calibration_ends.append(end)
    bounds = {
        threshold: _bound_confusion_matrix(risks >= threshold, outcome, cuts, min_count)
        for threshold in (*prioritized_thresholds, *other_thresholds)
        if threshold not in thresholds
    }
    return Cuts(np.array([0, *ends]), np.array([*calibration_ends, stay_count]), sorted(thresholds), bounds)


def _bound_confusion_matrix(
    is_flagged: np.ndarray, outcome: np.ndarray, cuts: list[tuple[float, float]], min_count: int
) -> ConfusionBounds:
    """Return ranges of the counts of `is_flagged` [seeds, stays] that are safe to publish beside `cuts`."""
    true_positives, false_positives = (
        bound_count(round(is_flagged[:, mask].sum(1).mean()), sorted(set(map(round, counts))), min_count)
        for mask, counts in (
            (outcome == 1, [events for _, events in cuts]),
            (outcome == 0, [stays - events for stays, events in cuts]),
        )
    )
    return ConfusionBounds(true_positives, false_positives, int(outcome.sum()), int((outcome == 0).sum()))


def _compute_bin_ends(stay_count: int, fractions: tuple[float, ...]) -> np.ndarray:
    ends = [0]
    for fraction in fractions:
        if ends[-1] + MIN_BIN_SIZE <= (end := round(fraction * stay_count)) <= stay_count - MIN_BIN_SIZE:
            ends.append(end)
    return np.array([*ends, stay_count])


def compute_cumulative_sums(risks: np.ndarray, values: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """Return the sum of `values` over the `ends` highest-risk stays, averaged over seeds.

    The sum is interpolated linearly within a group of tied risks.
    """
    totals = []
    for seed_risks, seed_values in zip(risks, np.broadcast_to(values, risks.shape), strict=True):
        _, group_indices, group_sizes = np.unique(-seed_risks, return_inverse=True, return_counts=True)
        totals.append(
            np.interp(
                ends,
                np.r_[0, group_sizes.cumsum()],
                np.r_[0, np.bincount(group_indices, seed_values).cumsum()],
            )
        )
    return np.mean(totals, axis=0)
