"""The event table beside a visit table (`data.events`). See docs/prediction/event-table.md."""

import datetime
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from intellicare.ehr.config import DataConfig
from intellicare.ehr.sources.table import values
from intellicare.ehr.sources.table.event_cells import parse_ids, parse_numbers, replace_missing
from intellicare.ehr.sources.table.event_files import RawBatch, iterate_raw_batches, normalize_texts
from intellicare.ehr.sources.table.event_header import EventHeaderMapper
from intellicare.ehr.sources.table.numbers import NumberParser
from intellicare.ehr.sources.table.reader import VisitKeys, inspect_visit_keys
from intellicare.ehr.sources.table.timestamps import RowError, TimestampParser, reject_rows
from intellicare.errors import InputError
from intellicare.tables import EVENTS


def read_events(data: DataConfig) -> Iterator[pa.RecordBatch]:
    if data.events is None:
        return
    assert data.path is not None  # DataConfig validates this
    event_count = 0
    for batch in read_event_table(data.events, data.path, data):
        event_count += len(batch)
        yield batch
    if not event_count:
        raise InputError(
            f"data.events: {data.events} has no rows; export it again, or set data.events to null"
        )


def read_event_table(
    events: Path | pd.DataFrame, visits: Path | pd.DataFrame, data: DataConfig
) -> Iterator[pa.RecordBatch]:
    """Yield `events` as batches of EVENTS. `visits` is the visit table that their ids refer to."""
    mapper = EventHeaderMapper(data.columns)
    converter = _BatchConverter(mapper, inspect_visit_keys(visits, data), data.date_order)
    for batch in iterate_raw_batches(events, mapper, data):
        if converter.observe_times(batch):
            break
    # Whether a midnight is a time or only a date depends on the code's other rows, which may come later.
    deferred_rows = {}
    for index, batch in enumerate(iterate_raw_batches(events, mapper, data)):
        converted, is_deferred = converter.convert_batch(batch)
        if is_deferred.any():
            deferred_rows[index] = np.flatnonzero(is_deferred)
        yield converted.filter(~is_deferred) if index in deferred_rows else converted
    for index, batch in enumerate(iterate_raw_batches(events, mapper, data) if deferred_rows else ()):
        if index in deferred_rows:
            yield converter.convert_batch(batch)[0].take(deferred_rows[index])


class _BatchConverter:
    def __init__(self, mapper: EventHeaderMapper, visit_keys: VisitKeys, date_order: str | None) -> None:
        self._mapper, self._visit_keys = mapper, visit_keys
        self._time_parser = TimestampParser(date_order)
        self._timed_codes: set[str | None] = set()  # those with a time other than midnight
        self._value_parser, self._hours_parser = NumberParser(), NumberParser()

    def _parse_column[T](self, batch: RawBatch, name: str, parse: Callable[[pa.Array], T]) -> T:
        """Apply `parse` to the column `name`, or to nulls if it is absent, and locate its errors."""
        index = self._mapper.match_headers(batch.name, batch.headers).get(name)
        if index is None:
            return parse(pa.nulls(len(batch.row_numbers), pa.string()))
        column = f"column {batch.headers[index].strip()!r}"
        try:
            return parse(batch.arrays[index])
        except RowError as error:
            raise InputError(
                f"{batch.name}, row {batch.row_numbers[error.index]}, {column}: {error}"
            ) from None
        except pa.ArrowException:
            raise InputError(f"{batch.name}, {column}: expected one text, number or date in a cell") from None

    @staticmethod
    def _normalize_times(array: pa.Array) -> pa.Array:
        return array if pa.types.is_timestamp(array.type) else normalize_texts(array)

    def observe_times(self, batch: RawBatch) -> bool:
        """Learn the format of the time column from `batch`, and return whether it is now known."""
        if "time" not in self._mapper.match_headers(batch.name, batch.headers):
            return True
        self._parse_column(
            batch, "time", lambda array: self._time_parser.observe_column(self._normalize_times(array))
        )
        return self._time_parser.is_resolved

    def _parse_hours(self, array: pa.Array) -> pa.Array:
        hours, texts = parse_numbers(array, self._hours_parser)
        reject_rows(
            pc.or_kleene(replace_missing(texts).is_valid(), pc.greater(pc.abs(hours), 24 * values.MAX_DAYS)),
            "expected a number of hours since admission, such as 1.5",
        )
        return hours

    def _check_keys(self, batch: RawBatch) -> list[str]:
        """Return the id columns that both tables have. Raise InputError if the tables cannot be joined."""
        names, keys = self._mapper.match_headers(batch.name, batch.headers), self._visit_keys
        id_names: list[str] = [
            name for name in ("patient_id", "visit_id") if name in names and name in keys.names
        ]
        zone_flags = self._time_parser.zone_flags | {offset is not None for offset in keys.utc_offsets}
        if not id_names:
            message = "the visit table has none of its id columns; give both visit_id, or both patient_id"
        elif "hours" not in names and "admitted" not in keys.names:
            message = "the visit table has no column admitted; add it, or replace time with hours"
        elif self._time_parser.has_times and len(zone_flags) > 1:
            message = (
                "only one of this table and the visit table has time zones; give them in both or neither"
            )
        else:
            return id_names
        raise InputError(f"{batch.name}: {message}")

    def _parse_times(self, array: pa.Array, codes: pa.Array) -> tuple[pa.Array, pa.Array, np.ndarray]:
        """Return the times, whether each has a time of day, and a mask of midnights that count as dates.

        Times are local unless the visit table has time zones, which makes them UTC.
        """
        array = self._normalize_times(array)
        times, is_timed = self._time_parser.parse_column(array, is_local=True)
        days = pc.floor_temporal(times, unit="day")
        is_date = pc.and_kleene(is_timed, pc.equal(times, days))
        self._timed_codes.update(codes.filter(pc.and_not(is_timed, is_date)).unique().to_pylist())
        if pc.any(is_date).as_py():
            is_date = pc.and_not(is_date, pc.is_in(codes, pa.array(self._timed_codes, pa.string())))
            is_timed = pc.and_not(is_timed, is_date)
        if offsets := [offset for offset in self._visit_keys.utc_offsets if offset is not None]:
            day_ends = pc.add(days, datetime.timedelta(days=1, microseconds=-1) - min(offsets))
            times = pc.if_else(is_timed, self._time_parser.parse_column(array)[0], day_ends)
            is_timed = times.is_valid()
        return times, is_timed, np.asarray(is_date)

    def convert_batch(self, batch: RawBatch) -> tuple[pa.RecordBatch, np.ndarray]:
        """Return the events, and a mask of the midnights whose code has had no other time so far."""
        columns = dict.fromkeys(("patient_id", "visit_id"), pa.nulls(len(batch.row_numbers), pa.string()))
        columns |= {name: self._parse_column(batch, name, parse_ids) for name in self._check_keys(batch)}
        columns["code"] = self._parse_column(batch, "code", normalize_texts)  # NA is sodium, not missing
        columns["time"], columns["timed"], is_date = self._parse_column(
            batch, "time", lambda array: self._parse_times(array, columns["code"])
        )
        columns["hours"] = self._parse_column(batch, "hours", self._parse_hours)
        columns["value"], columns["text"] = self._parse_column(
            batch, "value", lambda array: parse_numbers(array, self._value_parser)
        )
        for name in ("unit", "description"):
            columns[name] = self._parse_column(
                batch, name, lambda array: replace_missing(normalize_texts(array))
            )
        is_valid = {name: np.asarray(array.is_valid()) for name, array in columns.items()}
        has_id = is_valid["patient_id"] | is_valid["visit_id"]
        is_row = has_id | is_valid["time"] | is_valid["hours"] | is_valid["code"] | is_valid["value"]
        for is_complete, message in (
            (has_id, "it has neither a visit_id nor a patient_id"),
            (is_valid["code"], "the code is empty"),
            (is_valid["time"] | is_valid["hours"], "it has no time, so it may follow the prediction time"),
        ):
            if len(invalid_indices := np.flatnonzero(is_row & ~is_complete)):
                row_number = batch.row_numbers[invalid_indices[0]]
                raise InputError(f"{batch.name}, row {row_number}: {message}; correct or remove the row")
        columns["timed"] = pc.or_(columns["timed"], columns["time"].is_null())
        events = pa.record_batch([columns[name] for name in EVENTS.names], schema=EVENTS)
        return events if is_row.all() else events.filter(is_row), is_date[is_row]
