"""Vectorized statistics of one batch of events, by sample, code and window."""

from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from intellicare.features.cutoff import EventBatch

ALL_HISTORY, CURRENT_STAY = "all", "stay"  # every other window is a number of hours, such as "24h"


def select_window(window: str, hours_before: np.ndarray, is_current: np.ndarray) -> np.ndarray:
    """Return a boolean mask of the events in `window`."""
    if window == CURRENT_STAY:
        return is_current
    return hours_before <= (np.inf if window == ALL_HISTORY else float(window.removesuffix("h")))


class SortedEvents(NamedTuple):
    """Events sorted by code, sample and time."""

    code: np.ndarray
    sample: np.ndarray
    hours_before: np.ndarray
    value: np.ndarray
    is_current: np.ndarray

    @classmethod
    def from_batch(cls, batch: EventBatch, code_indices: np.ndarray) -> Self:
        """Sort `batch`, with each code replaced by its entry in `code_indices`. Entries of -1 are dropped."""
        codes = code_indices[batch.code]
        rows = np.flatnonzero(codes >= 0)
        # The batch is sorted by sample and time, and NumPy's stable sort of 16-bit keys is a radix sort.
        keys = codes[rows].astype(np.min_scalar_type(codes.max(initial=0)))
        rows = rows[np.argsort(keys, kind="stable")]
        return cls(codes[rows], *(getattr(batch, name)[rows] for name in cls._fields[1:]))

    def select(self, mask: np.ndarray) -> SortedEvents:
        return self if mask.all() else SortedEvents(*(column[mask] for column in self))


class EventGroups:
    """The runs of `events` that share a code and a sample."""

    def __init__(self, events: SortedEvents) -> None:
        self.events = events
        is_start = np.ones(len(events.code), bool)
        is_start[1:] = (events.code[1:] != events.code[:-1]) | (events.sample[1:] != events.sample[:-1])
        self.starts = np.flatnonzero(is_start)
        self.counts = np.diff(self.starts, append=len(is_start))
        self.code, self.sample = events.code[self.starts], events.sample[self.starts]

    def sum_groups(self, values: np.ndarray) -> np.ndarray:
        return np.add.reduceat(values, self.starts, dtype=np.float64)

    @cached_property
    def _value_sums(self) -> np.ndarray:
        return self.sum_groups(self.events.value)

    def compute_statistic(self, statistic: str) -> np.ndarray:
        """Return `statistic` of each group. Except for `count` and `recency`, every event needs a value."""
        values, last_indices = self.events.value, self.starts + self.counts - 1
        match statistic:
            case "count":
                return self.counts
            case "recency":
                return self.events.hours_before[last_indices]
            case "first":
                return values[self.starts]
            case "last":
                return values[last_indices]
            case "minimum":
                return np.minimum.reduceat(values, self.starts)
            case "maximum":
                return np.maximum.reduceat(values, self.starts)
            case "sum":
                return self._value_sums
            case "mean":
                return self._value_sums / self.counts
            case "trend":
                return self._compute_slopes()
            case "deviation":
                centred = values - np.repeat(self._value_sums / self.counts, self.counts)
                with np.errstate(invalid="ignore"):
                    return np.sqrt(self.sum_groups(centred**2) / (self.counts - 1))
            case "change":
                return np.where(self.counts > 1, values[last_indices] - values[self.starts], np.nan)
            case "lower_quartile":
                return self._compute_quantiles(0.25)
            case "median":
                return self._compute_quantiles(0.5)
            case "upper_quartile":
                return self._compute_quantiles(0.75)
        raise ValueError(f"unknown statistic {statistic!r}")

    @cached_property
    def _sorted_values(self) -> np.ndarray:
        """The values in ascending order within each group."""
        order = np.argsort(self.events.value)
        ranks = np.empty(len(order), np.int64)
        ranks[order] = np.arange(len(order))
        # Packing the rank into the key replaces a lexsort with a much faster plain sort.
        keys = np.sort(np.repeat(self.starts, self.counts) << 32 | ranks)
        return self.events.value[order[keys & (2**32 - 1)]]

    def _compute_quantiles(self, fraction: float) -> np.ndarray:
        """Return each group's quantile, with linear interpolation."""
        weights, offsets = np.modf(fraction * (self.counts - 1))
        indices = self.starts + offsets.astype(np.int64)
        return (1 - weights) * self._sorted_values[indices] + weights * self._sorted_values[
            indices + (weights > 0)
        ]

    def _compute_slopes(self) -> np.ndarray:
        """Return the least-squares slope per hour, or NaN for a group with a single time."""

        def subtract_first(values: np.ndarray) -> np.ndarray:
            return np.subtract(values, np.repeat(values[self.starts], self.counts), dtype=np.float64)

        hours, values = -subtract_first(self.events.hours_before), subtract_first(self.events.value)
        mean_hours = self.sum_groups(hours) / self.counts
        hours -= np.repeat(mean_hours, self.counts)
        with np.errstate(invalid="ignore"):
            return self.sum_groups(hours * values) / self.sum_groups(hours * hours)
