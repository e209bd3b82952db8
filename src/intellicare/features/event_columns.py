"""The feature columns that summarize timed events: their selection, and their values."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from tqdm import tqdm

from intellicare.features.aggregation import (
    ALL_HISTORY,
    CURRENT_STAY,
    EventGroups,
    SortedEvents,
    select_window,
)
from intellicare.features.config import FeaturesConfig
from intellicare.features.cutoff import EventBatch, VisibleEvents

MAX_WINDOW_OVERLAP = 0.8  # a window whose events have this Jaccard index with a kept window's is dropped
# A code's count and last value are primary columns. A secondary column needs this fraction of the training
# stays, and its stay count has this weight when `features.max_columns` selects columns.
_MIN_SECONDARY_FRACTION, _SECONDARY_WEIGHT = 0.02, 0.1
_TIMING_STATISTICS = ("count", "recency")  # these need no value
_LATEST_STATISTICS = ("recency", "last")  # the same in every window that has an event


def _iterate_batches(events: VisibleEvents, visit_ids: pd.Series, description: str) -> Iterator[EventBatch]:
    with tqdm(total=len(visit_ids), desc=description, unit="stay", delay=2) as progress:
        for batch in events.iterate_batches(visit_ids):
            yield batch
            progress.update(len(batch.rows))


def propose_event_columns(
    visit_ids: pd.Series, events: VisibleEvents, config: FeaturesConfig
) -> Iterator[dict[str, Any]]:
    """Yield the candidate columns that the training stays `visit_ids` support, each with a `priority`."""
    hours = np.sort(config.window_hours)
    windows = [ALL_HISTORY, CURRENT_STAY, *(f"{length:g}h" for length in hours[::-1])]
    stay_counts, cell_counts = _count_events(visit_ids, events, windows, hours)
    cell_hours = np.repeat(np.r_[hours, np.inf], 2)
    cell_masks = [
        select_window(window, cell_hours, np.arange(len(cell_hours)) % 2 == 1) for window in windows
    ]
    min_secondary_stays = max(config.min_stays, _MIN_SECONDARY_FRACTION * len(visit_ids))

    for index in np.flatnonzero(stay_counts[0, 0] >= config.min_stays):
        code = events.codes.iloc[index]
        fields = {"input": code["code"], "label": code["description"], "unit": code["unit"]}
        fields |= {"kind": code["kind"], "stay_count": int(stay_counts[0, 0, index])}
        for window_index in _select_distinct_windows(cell_counts[index], cell_masks):
            window = windows[window_index]
            with_event, with_value, with_two_values = map(int, stay_counts[window_index, :, index])
            supports = {"count": with_event, "recency": with_event, "last": with_value}
            for statistic in config.statistics:
                if window != ALL_HISTORY and statistic in _LATEST_STATISTICS:
                    continue
                support = supports.get(statistic, with_two_values)
                if "last" not in config.statistics and statistic not in _TIMING_STATISTICS:
                    support = with_value
                is_primary = window == ALL_HISTORY and statistic in ("count", "last")
                if support >= (config.min_stays if is_primary else min_secondary_stays):
                    yield fields | {
                        "name": f"{code['code']}/{statistic}/{window}",
                        "statistic": statistic,
                        "window": window,
                        "priority": support * (1 if is_primary else _SECONDARY_WEIGHT),
                    }


def _count_events(
    visit_ids: pd.Series, events: VisibleEvents, windows: list[str], hours: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the stay counts [windows, 3, codes] and the event counts [codes, cells].

    Stays are counted with an event, with a value and with two values. A cell is the shortest window of
    `hours` that has the event, and whether the event is in the current stay.
    """
    code_count, cell_count = len(events.codes), 2 * (len(hours) + 1)
    stay_counts = np.zeros((len(windows), 3, code_count), np.int64)
    cell_counts = np.zeros(code_count * cell_count, np.int64)
    for batch in _iterate_batches(events, visit_ids, "Selecting features"):
        groups = EventGroups(SortedEvents.from_batch(batch, np.arange(code_count)))
        code, _, hours_before, value, is_current = groups.events
        cells = code * cell_count + 2 * np.searchsorted(hours, hours_before) + is_current
        cell_counts += np.bincount(cells, minlength=len(cell_counts))
        has_value = np.isfinite(value)
        for counts, window in zip(stay_counts, windows, strict=True):
            mask = select_window(window, hours_before, is_current)
            value_counts = groups.sum_groups(mask & has_value)
            group_masks = (np.logical_or.reduceat(mask, groups.starts), value_counts > 0, value_counts > 1)
            counts += [np.bincount(groups.code[rows], minlength=code_count) for rows in group_masks]
    return stay_counts, cell_counts.reshape(code_count, cell_count)


def _select_distinct_windows(cell_counts: np.ndarray, cell_masks: list[np.ndarray]) -> list[int]:
    """Return the indices of the windows whose events differ enough from those of every earlier kept one."""
    kept_indices: list[int] = []
    for index, mask in enumerate(cell_masks):
        if all(
            cell_counts @ (mask & cell_masks[kept])
            < MAX_WINDOW_OVERLAP * (cell_counts @ (mask | cell_masks[kept]))
            for kept in kept_indices
        ):
            kept_indices.append(index)
    return kept_indices


def fill_event_columns(
    values: np.ndarray, columns: pd.DataFrame, visit_ids: pd.Series, events: VisibleEvents
) -> None:
    """Write the event `columns`, whose index holds their column indices, into `values` [stays, columns]."""
    codes = pd.Index(columns["input"].unique())
    code_indices = codes.get_indexer(events.codes["code"])
    # For each window and input type, each statistic's column index by code, or -1.
    targets: dict[tuple[str, bool], dict[str, np.ndarray]] = {}
    for (window, statistic), rows in columns.groupby(["window", "statistic"]):
        column_indices = np.full(len(codes), -1)
        column_indices[codes.get_indexer(rows["input"])] = rows.index
        needs_value = statistic not in _TIMING_STATISTICS
        targets.setdefault((str(window), needs_value), {})[str(statistic)] = column_indices

    for batch in _iterate_batches(events, visit_ids, "Computing features"):
        batch_events = SortedEvents.from_batch(batch, code_indices)
        for (window, needs_value), indices_by_statistic in targets.items():
            is_used = np.max(list(indices_by_statistic.values()), axis=0) >= 0
            mask = is_used[batch_events.code]
            mask &= select_window(window, batch_events.hours_before, batch_events.is_current)
            if needs_value:
                mask &= np.isfinite(batch_events.value)
            groups = EventGroups(batch_events.select(mask))
            stay_rows = batch.rows[groups.sample]
            for statistic, column_indices in indices_by_statistic.items():
                group_columns = column_indices[groups.code]
                is_kept = group_columns >= 0
                values[stay_rows[is_kept], group_columns[is_kept]] = groups.compute_statistic(statistic)[
                    is_kept
                ]
