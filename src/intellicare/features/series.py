"""Measurements as binned, normalized time series, for the encoders."""

from collections.abc import Iterator
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from intellicare.features.cutoff import VisibleEvents
from intellicare.features.normal_scores import NormalScores
from intellicare.features.sequences import RaggedTensor

MIN_STAY_FRACTION = 0.01  # of the training stays, for a code to be included
MIN_STAY_COUNT = 5
SAMPLE_EVENT_COUNT = 50_000  # the approximate number of events per code from which quantiles are estimated


class SeriesBatch(NamedTuple):
    """B series of V codes over T time bins, oldest first."""

    values: Tensor  # [B, T, V]: the mean normal score in the bin, or 0 where there is no number
    mask: Tensor  # [B, T, V]: whether the code occurs in the bin


class SeriesSpec(NamedTuple):
    """The codes, normalizers and time bins, fitted on training stays."""

    normalizers: dict[str, NormalScores]  # by code
    edges: list[float]  # ascending hours before the prediction time, between the bins

    @property
    def bin_count(self) -> int:
        return len(self.edges) + 1

    @classmethod
    def fit(
        cls, visit_ids: pd.Series, events: VisibleEvents, max_code_count: int, max_bin_count: int
    ) -> Self | None:
        """Fit on the measurements of `visit_ids`. Return None if no code is frequent enough."""
        if events.is_empty or not max_code_count:
            return None
        codes = _count_codes(visit_ids, events)
        min_stay_count = max(MIN_STAY_COUNT, MIN_STAY_FRACTION * len(visit_ids))
        codes = codes[(codes["kind"] == "measurement") & (codes["stay_count"] >= min_stay_count)]
        codes = codes.sort_values(["stay_count", "code"], ascending=[False, True]).head(max_code_count)
        if codes.empty:
            return None
        sample = pd.concat(_sample_events(visit_ids, events, codes))
        values = {index: group.to_numpy() for index, group in sample.groupby("code")["value"]}
        # Quantile edges are narrow where measurements are dense, whether the data spans hours or years.
        hours = sample["hours_before"].to_numpy(np.float64)
        edges = np.unique(np.quantile(hours, np.arange(1, max_bin_count) / max_bin_count, method="lower"))
        return cls(
            {code: NormalScores.fit(values[index]) for index, code in codes["code"].items()},
            edges[edges < hours.max()].tolist(),
        )

    def to_json(self) -> dict[str, Any]:
        return self._asdict()

    @classmethod
    def from_json(cls, values: dict[str, Any]) -> Self:
        return cls(
            {code: NormalScores(*pair) for code, pair in values["normalizers"].items()}, values["edges"]
        )


def _count_codes(visit_ids: pd.Series, events: VisibleEvents) -> pd.DataFrame:
    """Return `events.codes` with each code's `stay_count` and `event_count` among `visit_ids`."""
    code_count = len(events.codes)
    stay_counts, event_counts = np.zeros((2, code_count), np.int64)
    for batch in events.iterate_batches(visit_ids):
        pairs = pd.unique(batch.sample.astype(np.int64) * code_count + batch.code)
        stay_counts += np.bincount(pairs % code_count, minlength=code_count)
        event_counts += np.bincount(batch.code, minlength=code_count)
    return events.codes.assign(stay_count=stay_counts, event_count=event_counts)


def _sample_events(
    visit_ids: pd.Series, events: VisibleEvents, codes: pd.DataFrame
) -> Iterator[pd.DataFrame]:
    """Yield a seeded sample of the events of `codes`, of about SAMPLE_EVENT_COUNT for each."""
    rates = np.zeros(len(events.codes))
    rates[codes.index] = SAMPLE_EVENT_COUNT / codes["event_count"]
    rng = np.random.default_rng(0)
    for batch in events.iterate_batches(visit_ids):
        # One draw per visible event makes the sample independent of the batch boundaries.
        is_sampled = rng.random(len(batch.code)) < rates[batch.code]
        columns = {"code": batch.code, "value": batch.value, "hours_before": batch.hours_before}
        yield pd.DataFrame({name: column[is_sampled] for name, column in columns.items()})


class BinnedSeries:
    """The series of each stay, stored sparsely in 6 bytes per observed pair of bin and code."""

    def __init__(self, visit_ids: pd.Series, events: VisibleEvents, spec: SeriesSpec) -> None:
        self.shape = (spec.bin_count, len(spec.normalizers))
        cell_count = self.shape[0] * self.shape[1]
        channel_by_code = pd.Index(list(spec.normalizers)).get_indexer(pd.Index(events.codes["code"]))
        sizes, cells, means = [np.zeros(1, np.int64)], [np.empty(0, np.int32)], [np.empty(0, np.float16)]
        for batch in events.iterate_batches(visit_ids):
            is_selected = channel_by_code[batch.code] >= 0
            channels = channel_by_code[batch.code[is_selected]]
            scores = _normalize_values(batch.value[is_selected], channels, spec)
            bins = len(spec.edges) - np.searchsorted(spec.edges, batch.hours_before[is_selected])
            keys, key_indices = np.unique(
                batch.sample[is_selected].astype(np.int64) * cell_count + bins * self.shape[1] + channels,
                return_inverse=True,
            )
            number_counts = np.bincount(key_indices, ~np.isnan(scores)).clip(min=1)
            means.append((np.bincount(key_indices, np.nan_to_num(scores)) / number_counts).astype(np.float16))
            cells.append((keys % cell_count).astype(np.int32))
            sizes.append(np.bincount(keys // cell_count, minlength=len(batch.rows)))
        offsets = torch.from_numpy(np.concatenate(sizes).cumsum())
        self.cells, self.means = (
            RaggedTensor(torch.from_numpy(np.concatenate(parts)), offsets) for parts in (cells, means)
        )

    def get_batch(self, rows: Tensor, device: torch.device) -> SeriesBatch:
        cells = self.cells.take(rows)
        indices = cells.get_list_indices() * (self.shape[0] * self.shape[1]) + cells.values
        values = torch.zeros(len(rows), *self.shape)
        mask = torch.zeros_like(values, dtype=torch.bool)
        values.view(-1)[indices], mask.view(-1)[indices] = self.means.take(rows).values.float(), True
        return SeriesBatch(values.to(device), mask.to(device))


def _normalize_values(values: np.ndarray, channels: np.ndarray, spec: SeriesSpec) -> np.ndarray:
    order, scores = np.argsort(channels), np.empty(len(values))
    boundaries = np.searchsorted(channels[order], np.arange(1, len(spec.normalizers)))
    for normalizer, indices in zip(spec.normalizers.values(), np.split(order, boundaries), strict=True):
        scores[indices] = normalizer.transform(values[indices])
    return scores
