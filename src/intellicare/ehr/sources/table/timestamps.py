"""Parse a column of dates and times in Arrow batches, in the formats that the visit table accepts."""

import contextlib
import datetime as dt
import functools
from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from intellicare.ehr.sources.table import dates
from intellicare.ehr.sources.table.sheet import MISSING_MARKERS, CellError
from intellicare.io.date_parser import FIELD_ORDERS

_TIMESTAMP = pa.timestamp("us")
_DATE_AND_TIME = r"^(?P<date>.*?)(?:(?:t|,? (?:at )?|:)(?P<time>\d\d?:\d\d.*))?$"
_DAY_MICROSECONDS = 86_400_000_000


class RowError(CellError):
    """An invalid cell at `index` of an array."""

    def __init__(self, index: int, message: object) -> None:
        super().__init__(message)
        self.index = index


def reject_rows(is_invalid: pa.Array, message: str) -> None:
    if pc.any(is_invalid).as_py():
        raise RowError(pc.index(is_invalid, True).as_py(), message)


def map_distinct[T](texts: pa.Array, convert: Callable[[str], T]) -> tuple[list[T], pa.Array]:
    """Return `convert` of each distinct text, and each row's index into that list."""
    encoded = texts.dictionary_encode()
    results: list[T] = []
    try:
        for text in encoded.dictionary.to_pylist():
            results.append(convert(text))
    except CellError as error:
        raise RowError(pc.index(encoded.indices, len(results)).as_py(), error) from None
    return results, encoded.indices


def _count_microseconds(time: dt.time, is_local: bool) -> int:
    elapsed = dt.timedelta(0, time.second, time.microsecond, minutes=time.minute, hours=time.hour)
    return (elapsed - ((not is_local and time.utcoffset()) or dt.timedelta())) // dt.timedelta(microseconds=1)


class TimestampParser:
    """Holds what the batches of one column share: the field order, and whether it has times and zones."""

    def __init__(self, field_order: str | None) -> None:
        self.has_times = False  # whether any time is not midnight
        self.zone_flags: set[bool] = set()  # whether a time has a zone, for each kind that was seen
        self._orders = {field_order} if field_order else set(FIELD_ORDERS)
        self._is_order_relevant = False
        self._parse_date = functools.cache(dates.parse_date)
        self._parse_time = functools.lru_cache(1 << 17)(dates.parse_time)

    @property
    def is_resolved(self) -> bool:
        """Whether `observe_column` has seen enough batches."""
        return self.has_times and (len(self._orders) == 1 or not self._is_order_relevant)

    def observe_column(self, values: pa.Array) -> None:
        self._convert_column(values, self._observe_date, is_local=True)

    def parse_column(self, values: pa.Array, *, is_local: bool = False) -> tuple[pa.Array, pa.Array]:
        """Return timestamps, in UTC if they have a zone unless `is_local`, and whether each has a time."""
        times, is_timed = self._convert_column(values, self._select_date, is_local)
        return times, pc.and_(is_timed.fill_null(False), self.has_times)

    def _observe_date(self, text: str) -> dt.date:
        candidates = self._parse_date(text)
        self._orders &= candidates.keys()
        self._is_order_relevant |= len(set(candidates.values())) > 1
        if not self._orders:
            raise CellError(
                "the order of day and month contradicts data.date_order or other dates; "
                "write dates as 2021-03-04"
            )
        return candidates[min(self._orders)]

    def _select_date(self, text: str) -> dt.date:
        date = self._observe_date(text)
        if any(self._parse_date(text)[order] != date for order in self._orders):
            raise CellError(dates.AMBIGUOUS_ORDER)
        return date

    def _observe_time(self, text: str, is_local: bool) -> int | None:
        if not text:
            return None
        time = self._parse_time(text)
        self._observe_zone(time.tzinfo is not None)
        self.has_times |= dates.is_after_midnight(time)
        return _count_microseconds(time, is_local)

    def _observe_zone(self, has_zone: bool) -> None:
        self.zone_flags.add(has_zone)
        if len(self.zone_flags) > 1:
            raise CellError(dates.MIXED_ZONES)

    def _convert_column(
        self, values: pa.Array, convert_date: Callable[[str], dt.date], is_local: bool
    ) -> tuple[pa.Array, pa.Array]:
        if pa.types.is_timestamp(values.type):
            times, is_timed = self._convert_timestamps(values, values.is_valid())
            return pc.local_timestamp(values).cast(_TIMESTAMP, safe=False) if is_local else times, is_timed
        texts = values.cast(pa.string())
        with contextlib.suppress(pa.ArrowInvalid):  # the fast path, for ISO 8601 with no zone
            return self._convert_timestamps(texts.cast(_TIMESTAMP), pc.greater(pc.binary_length(texts), 10))
        texts = pc.replace_substring_regex(pc.utf8_lower(texts), r"[\s\x{a0}\x{202f}]+", " ")
        texts = pc.if_else(pc.is_in(texts, pa.array(sorted(MISSING_MARKERS))), None, texts)
        date_texts, time_texts = pc.extract_regex(texts, _DATE_AND_TIME).flatten()
        days, day_indices = map_distinct(date_texts, convert_date)
        offsets, offset_indices = map_distinct(time_texts, lambda text: self._observe_time(text, is_local))
        durations = pa.array(offsets, pa.duration("us")).take(offset_indices)
        midnights = pa.array(days, pa.date32()).cast(_TIMESTAMP).take(day_indices)
        return pc.coalesce(pc.add(midnights, durations), midnights), durations.is_valid()

    def _convert_timestamps(self, values: pa.Array, is_timed: pa.Array) -> tuple[pa.Array, pa.Array]:
        times, years = values.cast(_TIMESTAMP, safe=False), dates.VALID_YEARS
        first, end = (pa.scalar(dt.datetime(year, 1, 1)) for year in (years.start, years.stop))
        reject_rows(pc.or_(pc.less(times, first), pc.greater_equal(times, end)), dates.INVALID_YEAR)
        if not self.has_times:
            local_times = pc.local_timestamp(values).cast(_TIMESTAMP, safe=False).drop_null()
            self.has_times = bool(np.any(local_times.cast(pa.int64()).to_numpy() % _DAY_MICROSECONDS))
        if pc.any(is_timed).as_py():
            try:
                self._observe_zone(values.type.tz is not None)
            except CellError as error:
                raise RowError(pc.index(is_timed, True).as_py(), error) from None
        return times, is_timed
