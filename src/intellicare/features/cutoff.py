"""The prediction-time cutoff: the only route by which models, cohorts and prompts read timed events."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from intellicare.ehr.events import layout
from intellicare.ehr.ragged import expand_ranges, find_insertion_indices, iterate_weighted_slices
from intellicare.io.files import read_json
from intellicare.io.formats import check_format_version
from intellicare.tables import read_table

MAX_BATCH_EVENTS = 1_000_000  # exceeded only by a single sample that has more
MAX_BATCH_SAMPLES = 8192


class EventBatch(NamedTuple):
    """The visible events of S samples, sorted by sample and then by time, oldest first."""

    rows: np.ndarray  # int64 [S]: indices into the requested visit ids
    sample: np.ndarray  # int32 [E]: indices into `rows`
    code: np.ndarray  # int32 [E]: indices into `VisibleEvents.codes`
    hours_before: np.ndarray  # float32 [E]: hours before the prediction time, never negative
    value: np.ndarray  # float32 [E]: NaN where the event has no number
    is_current: np.ndarray  # bool [E]: at or after the sample's admission

    def find_last_values(self, is_selected: np.ndarray) -> np.ndarray:
        """Return the index of the last numeric event of each sample and code, among `is_selected` [E]."""
        indices = np.flatnonzero(is_selected & np.isfinite(self.value))
        keys = self.sample[indices].astype(np.int64) << 32 | self.code[indices]
        return indices[~pd.Index(keys).duplicated(keep="last")]


class VisibleEvents:
    """The events that each sample may see.

    `codes` has the columns code, description, unit and kind (`measurement` or `history`). Its indices differ
    between data sets, and it may list codes that no training stay sees. Unless `is_at_discharge`, a sample's
    code lists hold only past codes.
    """

    def __init__(
        self,
        codes: pd.DataFrame,
        samples: pd.DataFrame,
        load_column: Callable[[str], np.ndarray],
        *,
        is_at_discharge: bool,
    ) -> None:
        self.codes, self.is_at_discharge = codes, is_at_discharge
        self._is_history = (codes["kind"] == "history").to_numpy(bool)
        self._visit_ids = pd.Index(samples["visit_id"])
        # An appended row of zeros is the empty range of index -1, which is a visit that has no row.
        self._samples = {
            name: np.append(samples[name].to_numpy(np.int64), 0) for name in layout.SAMPLES.names[1:]
        }
        self._load_column = load_column

    @classmethod
    def open(cls, directory: Path) -> Self:
        manifest = read_json(directory / layout.MANIFEST_FILE)
        version = manifest.get("format")
        check_format_version(version, layout.FORMAT_VERSION, directory, "run the preprocess stage again")

        def map_column(name: str) -> np.ndarray:
            # Mapped again for each batch, so that the pages of earlier batches are released.
            return np.asarray(np.memmap(directory / f"{name}.bin", layout.EVENT_COLUMNS[name], "r"))

        codes, samples = (read_table(directory / file) for file in (layout.CODES_FILE, layout.SAMPLES_FILE))
        return cls(codes, samples, map_column, is_at_discharge=manifest["is_at_discharge"])

    @classmethod
    def from_frame(cls, frame: pd.DataFrame, *, is_at_discharge: bool = True) -> Self:
        """Build an in-memory instance from the columns visit_id, code and hours_before.

        The columns value, is_current, description, unit and kind are optional. Rows with a negative
        hours_before are after the prediction time.
        """
        defaults = {"value": np.nan, "is_current": True, "description": frame["code"], "unit": ""}
        frame = pd.DataFrame(defaults | {"kind": "measurement"} | dict(frame.items()))
        frame = frame.sort_values(["visit_id", "hours_before", "code"], ascending=[True, False, True])
        codes = frame.drop_duplicates("code").sort_values("code", ignore_index=True)[layout.CODES.names]
        episodes, visit_ids = pd.factorize(frame["visit_id"])
        times = np.round(frame["hours_before"].to_numpy(float) * -layout.HOUR).astype(np.int64)
        is_current = frame["is_current"].to_numpy(bool)
        admitted = np.full(len(visit_ids), layout.MAX_TIME)
        np.minimum.at(admitted, episodes[is_current], times[is_current])
        bounds = np.searchsorted(episodes, np.arange(len(visit_ids) + 1))
        samples = pd.DataFrame({"visit_id": visit_ids, "start": bounds[:-1], "stop": bounds[1:]}).assign(
            episode=0,
            admitted=admitted,
            prediction_time=0,
            history_start=layout.MIN_TIME,
            first_time=layout.MIN_TIME,
        )
        columns = {
            "time": times,
            "code": pd.Index(codes["code"]).get_indexer(frame["code"]).astype(np.int32),
            "value": frame["value"].to_numpy(np.float32),
            "episode": np.where(frame["kind"] == "history", layout.NO_EPISODE, 0).astype(np.int32),
        }
        return cls(codes, samples, columns.__getitem__, is_at_discharge=is_at_discharge)

    @classmethod
    def empty(cls, *, is_at_discharge: bool = True) -> Self:
        frame = pd.DataFrame({"visit_id": [], "code": [], "hours_before": []})
        return cls.from_frame(frame, is_at_discharge=is_at_discharge)

    @property
    def is_empty(self) -> bool:
        return self.codes.empty

    def _read_column(self, name: str) -> np.ndarray:
        return np.empty(0, layout.EVENT_COLUMNS[name]) if self.is_empty else self._load_column(name)

    def iterate_batches(self, visit_ids: Iterable[str]) -> Iterator[EventBatch]:
        """Yield the visible events of `visit_ids`, in their order. Each visit is in exactly one batch."""
        requested = visit_ids if isinstance(visit_ids, pd.Series | pd.Index) else list(visit_ids)
        indices = self._visit_ids.get_indexer(pd.Index(requested))
        for offset in range(0, len(indices), MAX_BATCH_SAMPLES):
            chunk = indices[offset : offset + MAX_BATCH_SAMPLES]
            samples = {name: values[chunk] for name, values in self._samples.items()}
            starts, stops = self._find_ranges(samples)
            for part in iterate_weighted_slices(stops - starts, MAX_BATCH_EVENTS):
                rows = np.arange(offset + part.start, offset + part.stop)
                batch_samples = {name: values[part] for name, values in samples.items()}
                yield self._read_batch(rows, batch_samples, starts[part], stops[part])

    def _find_ranges(self, samples: dict[str, np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
        """Return each sample's range of events with first_time <= time <= prediction_time."""
        times = self._read_column("time")
        stops = find_insertion_indices(
            times, samples["start"], samples["stop"], samples["prediction_time"] + 1
        )
        return find_insertion_indices(times, samples["start"], stops, samples["first_time"]), stops

    def _read_batch(
        self, rows: np.ndarray, samples: dict[str, np.ndarray], starts: np.ndarray, stops: np.ndarray
    ) -> EventBatch:
        counts, indices = stops - starts, expand_ranges(starts, stops)
        times, episodes, codes = (
            self._read_column(name).take(indices) for name in ("time", "episode", "code")
        )
        own_episodes = np.repeat(samples["episode"], counts)
        # An event of a later stay is hidden whatever its time: it may be in the data only due to that stay.
        # So are the stay's own history events, which are stored only if a later stay is a sample.
        is_visible = ((episodes == own_episodes) & ~self._is_history[codes]) | (
            (episodes < own_episodes) & (times >= np.repeat(samples["history_start"], counts))
        )
        columns = (
            np.repeat(np.arange(len(rows), dtype=np.int32), counts),
            codes,
            ((np.repeat(samples["prediction_time"], counts) - times) / layout.HOUR).astype(np.float32),
            self._read_column("value").take(indices),
            times >= np.repeat(samples["admitted"], counts),
        )
        return EventBatch(rows, *(columns if is_visible.all() else (array[is_visible] for array in columns)))
