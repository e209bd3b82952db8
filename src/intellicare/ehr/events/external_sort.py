"""External sort of encoded events: runs on disk, merged one range of timelines at a time."""

from collections.abc import Iterator
from typing import BinaryIO

import numpy as np

from intellicare.ehr.events import layout
from intellicare.ehr.ragged import iterate_weighted_slices

# Exceeded only by a single timeline. Two counts of this size and a code index must fit in an int64 key.
MAX_PARTITION_EVENTS = 2**20
RECORD = np.dtype([*layout.EVENT_COLUMNS.items(), ("timeline", "<i4")])


def _sort_partition(records: np.ndarray, timeline_keys: np.ndarray, code_count: int) -> np.ndarray:
    """Return `records` sorted by `timeline_keys`, then by time, code, value and episode."""
    times, time_ranks = np.unique(records["time"], return_inverse=True)
    keys = (timeline_keys * len(times) + time_ranks) * code_count + records["code"]
    order = np.argsort(keys)
    is_repeat = np.diff(keys[order], prepend=-1) == 0
    is_tied = is_repeat | np.roll(is_repeat, -1)
    tied = order[is_tied]
    order[is_tied] = tied[np.lexsort((records["episode"][tied], records["value"][tied], keys[tied]))]
    return records.take(order)


class ExternalSorter:
    """Sorts records in `file`, an empty temporary file. No input order affects the result."""

    def __init__(self, file: BinaryIO, timeline_count: int) -> None:
        self.event_counts = np.zeros(timeline_count, np.int64)
        self._file, self._run_bounds = file, [0]

    def add_run(self, columns: dict[str, np.ndarray]) -> None:
        """Append the events in `columns`, which has an array for each field of RECORD."""
        timelines = columns["timeline"].astype(np.int64)
        self.event_counts += np.bincount(timelines, minlength=len(self.event_counts))
        records = np.empty(len(timelines), RECORD)
        for name, values in columns.items():
            records[name] = values
        # Packing the index into the key replaces an argsort with a faster plain sort.
        order = np.sort(timelines << 32 | np.arange(len(timelines))) & (2**32 - 1)
        self._file.write(records.take(order).data)
        self._run_bounds.append(self._run_bounds[-1] + len(records))

    def _read_records(self, start: int, stop: int) -> bytes:
        self._file.seek(start * RECORD.itemsize)
        return self._file.read((stop - start) * RECORD.itemsize)

    def iterate_sorted(self, code_ranks: np.ndarray) -> Iterator[np.ndarray]:
        """Yield arrays of RECORD in sorted order, with each code replaced by its entry in `code_ranks`."""
        partitions = list(iterate_weighted_slices(self.event_counts, MAX_PARTITION_EVENTS))
        edges = np.array([0, *(partition.stop for partition in partitions)])
        run_edges = [
            start + np.searchsorted(np.frombuffer(self._read_records(start, stop), RECORD)["timeline"], edges)
            for start, stop in zip(self._run_bounds, self._run_bounds[1:], strict=False)
        ]
        offsets = np.cumsum(self.event_counts) - self.event_counts
        for index, partition in enumerate(partitions):
            content = bytearray().join(self._read_records(*run[index : index + 2]) for run in run_edges)
            records = np.frombuffer(content, RECORD)
            records["code"] = code_ranks[records["code"]]
            timeline_keys = offsets[records["timeline"]] - offsets[partition.start]
            yield _sort_partition(records, timeline_keys, len(code_ranks))
