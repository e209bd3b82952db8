"""Bounds on a confusion matrix whose exact cells would reveal a small count, and on its metrics."""

import bisect
import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from intellicare.evaluation.bootstrap import round_metric

_Z = 1.96  # of a 95% interval


class ConfusionBounds(NamedTuple):
    true_positives: tuple[int, int]  # inclusive
    false_positives: tuple[int, int]
    event_count: int
    non_event_count: int


def bound_count(count: int, published_counts: Sequence[int], min_count: int) -> tuple[int, int]:
    """Return an inclusive range that holds `count` and determines no small distance to `published_counts`.

    `published_counts` is sorted and spans `count`. The ranges depend only on `published_counts`, and all
    values within `min_count` - 1 of a published count share a range.
    """
    index = bisect.bisect_left(published_counts, count)
    if published_counts[index] == count:
        return count, count
    first, last, width = published_counts[index - 1] + 1, published_counts[index] - 1, min_count - 1
    middle_size = last - first + 1 - 2 * width
    if middle_size < 0:
        return first, last
    middle_starts = np.linspace(first + width, last + 1 - width, math.ceil(middle_size / width) + 1)
    starts = [first, *middle_starts.round().astype(int).tolist(), last + 1]
    index = bisect.bisect_right(starts, count)
    return starts[index - 1], starts[index] - 1


def compute_wilson_interval(rates: ArrayLike, sizes: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """Return the bounds of the 95% Wilson score interval of each of `rates` among `sizes` stays."""
    rates, shrinkage = np.asarray(rates), _Z**2 / np.asarray(sizes)
    center = rates + shrinkage / 2
    half_width = np.sqrt(shrinkage * (rates * (1 - rates) + shrinkage / 4))
    return np.maximum(center - half_width, 0) / (1 + shrinkage), (center + half_width) / (1 + shrinkage)


def summarize_bounds(bounds: ConfusionBounds, threshold: float) -> dict[str, float | None]:
    """Return each metric's range (`_min`, `_max`), its midpoint, and a 95% interval that covers the range.

    The intervals treat stays as independent. Every metric is monotone in both counts, so its extremes are
    at the corners of `bounds`.
    """
    corners = np.array(list(itertools.product(bounds.true_positives, bounds.false_positives)), float)
    true_positives, false_positives = corners.T
    events, non_events = bounds.event_count, bounds.non_event_count
    stay_count, flagged, odds = events + non_events, corners.sum(1), threshold / (1 - threshold)
    proportions: dict[str, tuple[np.ndarray, np.ndarray | int]] = {
        "flagged": (flagged, stay_count),
        "sensitivity": (true_positives, events),
        "specificity": (non_events - false_positives, non_events),
        "ppv": (true_positives, flagged),
        "npv": (non_events - false_positives, stay_count - flagged),
    }
    benefits = {"net_benefit": (true_positives, false_positives), "treat_all": (events, non_events)}
    estimates = {}
    with np.errstate(divide="ignore", invalid="ignore"):
        for name, (counts, sizes) in proportions.items():
            estimates[name] = (counts / sizes, *compute_wilson_interval(counts / sizes, sizes))
    for name, (gains, losses) in benefits.items():
        means = np.atleast_1d(gains - odds * losses) / stay_count
        variances = np.maximum((gains + odds**2 * losses) / stay_count - means**2, 0)
        margins = _Z * np.sqrt(variances / stay_count)
        estimates[name] = (means, means - margins, means + margins)
    return {
        name + suffix: round_metric(value)
        for name, (values, lows, highs) in estimates.items()
        for suffix, value in {
            "": (values.min() + values.max()) / 2,
            "_min": values.min(),
            "_max": values.max(),
            "_low": lows.min(),
            "_high": highs.max(),
        }.items()
    }
