"""Writes the event store out of core: one streaming pass to encode the events, then an external sort."""

import contextlib
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from intellicare.ehr.events import layout
from intellicare.ehr.events.alignment import AlignedEvents, EventAligner, require_aligned_events
from intellicare.ehr.events.codes import EventCode, EventEncoder
from intellicare.ehr.events.external_sort import ExternalSorter
from intellicare.ehr.history import iterate_history_events
from intellicare.ehr.selection import EpisodeSelection
from intellicare.errors import InputError
from intellicare.io.files import create_missing_directories, write_atomically, write_json
from intellicare.io.parquet import write_parquet
from intellicare.io.temporary import create_temporary_directory
from intellicare.registry.tasks import TASKS
from intellicare.tables import EVENTS
from intellicare.terminology.code_maps import CodeMaps

BATCH_ROWS = 500_000


def _resize_batches(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    """Yield the rows of `batches` in batches of BATCH_ROWS to twice that, and the remainder."""
    pending, row_count = [], 0
    for batch in batches:
        for start in range(0, len(batch), BATCH_ROWS):
            pending.append(batch.slice(start, BATCH_ROWS).select(EVENTS.names).cast(EVENTS))
            row_count += len(pending[-1])
            if row_count >= BATCH_ROWS:
                yield pending[0] if len(pending) == 1 else pa.concat_batches(pending)
                pending, row_count = [], 0
    if pending:
        yield pa.concat_batches(pending)


class _EventCollector:
    """Writes unsorted events, and accumulates what the samples table needs to know of them."""

    def __init__(self, selection: EpisodeSelection, sorter: ExternalSorter) -> None:
        self._selection, self._times, self._sorter = selection, selection.times, sorter
        times, samples = selection.times, selection.selected_indices
        # There are no more timelines than episodes. The extra last entry is for index -1.
        self._last_cutoffs = np.full(len(times.timeline) + 1, layout.MIN_TIME)
        np.maximum.at(self._last_cutoffs, times.timeline[samples], times.prediction_time[samples])
        self._first_times = np.append(times.history_start, 0)
        self._last_times = np.append(times.admitted, 0)
        self._cutoffs = np.append(times.prediction_time, layout.MIN_TIME)
        self._last_timeline_times = np.full(len(times.timeline), layout.MIN_TIME)
        self.has_stay_events = False  # whether any source event names a stay

    def find_needed(self, events: AlignedEvents) -> np.ndarray:
        """Return a mask of the events that are not after the prediction time of every sample."""
        return (events.timeline >= 0) & (events.time <= self._last_cutoffs[events.timeline])

    def write(self, events: AlignedEvents, codes: np.ndarray, values: np.ndarray) -> None:
        self._sorter.add_run(events._asdict() | {"code": codes, "value": values})

    def extend_time_ranges(self, events: AlignedEvents) -> None:
        """Record the first and the last time of each episode's own source events."""
        is_own = events.time <= self._cutoffs[events.episode]
        own_events = events.episode[is_own], events.time[is_own]
        np.minimum.at(self._first_times, *own_events)
        np.maximum.at(self._last_times, *own_events)
        np.maximum.at(self._last_timeline_times, events.timeline, events.time)

    def _find_last_event_times(self) -> np.ndarray:
        """Return the time of each episode's last event, or of its admission if that is later.

        If the events have only patient ids, those after a patient's last admission belong to that stay.
        """
        times = self._times
        if self.has_stay_events:
            return self._last_times[:-1]
        has_next = np.diff(times.timeline, append=-1) == 0
        last_times = np.maximum(self._last_timeline_times[times.timeline], times.admitted)
        if times.is_open_ended.all() and (has_next & (last_times > times.admitted)).any():
            raise InputError(
                "data.prediction_time is discharge, but no stay has a discharge and no event names its stay; "
                "set it to a number of hours, add the discharge dates, or give each event a visit_id"
            )
        return np.where(has_next, times.admitted, last_times)

    def build_samples(self) -> pa.Table:
        times, counts = self._times, self._sorter.event_counts
        stops = np.cumsum(counts)
        columns = {
            "episode": np.arange(len(times.timeline)),
            "start": (stops - counts)[times.timeline],
            "stop": stops[times.timeline],
            "admitted": times.admitted,
            # A stay's last event stands in for a discharge time that is not recorded.
            "prediction_time": np.where(
                times.is_open_ended, self._find_last_event_times(), times.prediction_time
            ),
            "history_start": times.history_start,
            "first_time": self._first_times[:-1],
        }
        samples = pa.table({"visit_id": self._selection.episodes["visit_id"]} | columns)
        return samples.take(self._selection.selected_indices).cast(layout.SAMPLES)


def _collect_source_events(
    batches: Iterable[pa.RecordBatch],
    selection: EpisodeSelection,
    collector: _EventCollector,
    encoder: EventEncoder,
    dropped_counts: Counter[str],
) -> int:
    event_count, aligner = 0, None
    for batch in _resize_batches(batches if len(selection.stays) else ()):
        aligner = aligner or EventAligner(selection, dropped_counts)
        event_count += len(batch)
        events = aligner.align(batch)
        is_needed = collector.find_needed(events)
        collector.has_stay_events |= bool((events.episode != layout.NO_EPISODE).any())
        rows, codes, values = encoder.encode(batch.drop_columns(["patient_id", "visit_id"]).filter(is_needed))
        rows = np.flatnonzero(is_needed)[rows]
        events = AlignedEvents(*(array[rows] for array in events))
        collector.extend_time_ranges(events)
        collector.write(events, codes, values)
    require_aligned_events(event_count, dropped_counts)
    return event_count


def _write_sorted_events(sorter: ExternalSorter, codes: list[EventCode], directory: Path) -> None:
    """Write the codes in alphabetical order and the events in an order that no input order affects."""
    order = sorted(range(len(codes)), key=codes.__getitem__)
    code_table = pa.Table.from_pylist([codes[index]._asdict() for index in order], layout.CODES)
    write_parquet(code_table, directory / layout.CODES_FILE)
    with contextlib.ExitStack() as stack:
        paths = {
            name: stack.enter_context(write_atomically(directory / f"{name}.bin"))
            for name in layout.EVENT_COLUMNS
        }
        files = {name: stack.enter_context(path.open("wb")) for name, path in paths.items()}
        for records in sorter.iterate_sorted(np.argsort(order)):
            for name, file in files.items():
                file.write(np.ascontiguousarray(records[name]).data)


def write_event_store(
    directory: Path, selection: EpisodeSelection, batches: Iterable[pa.RecordBatch], maps: CodeMaps
) -> dict[str, Any]:
    """Write the events of the selected samples to `directory`, and return the unmasked event counts."""
    create_missing_directories(directory)
    (directory / layout.MANIFEST_FILE).unlink(missing_ok=True)  # an interrupted write must not be readable
    dropped_counts: Counter[str] = Counter()
    encoder = EventEncoder(dropped_counts, is_strict=selection.data.source == "table")
    times = selection.times
    with (
        create_temporary_directory(directory.parent) as temporary_directory,
        (temporary_directory / "runs.bin").open("w+b") as runs_file,
    ):
        sorter = ExternalSorter(runs_file, len(times.timeline))
        collector = _EventCollector(selection, sorter)
        read_count = _collect_source_events(batches, selection, collector, encoder, dropped_counts)
        stored_count = int(sorter.event_counts.sum())
        for codes, episodes, indices, values in iterate_history_events(
            selection.episodes, times, selection.selected_indices, selection.billing_codes, maps
        ):
            code_indices = np.array([*map(encoder.add_code, codes)], np.int32)
            events = AlignedEvents(times.timeline[episodes], episodes, times.codes_known[episodes])
            collector.write(events, code_indices[indices], values)
        _write_sorted_events(sorter, encoder.codes, directory)
    write_parquet(collector.build_samples(), directory / layout.SAMPLES_FILE, use_dictionary=False)
    revealed_tasks = []
    if selection.is_at_discharge and encoder.codes:  # even the hours since an earlier stay reveal a length
        revealed_tasks = [name for name, task in TASKS.items() if task.is_revealed_by_events]
    manifest = {
        "format": layout.FORMAT_VERSION,
        "revealed_tasks": revealed_tasks,
        "is_at_discharge": selection.is_at_discharge,
    }
    write_json(manifest, directory / layout.MANIFEST_FILE)
    return {"read": read_count, "stored": stored_count, "dropped": dict(sorted((+dropped_counts).items()))}
