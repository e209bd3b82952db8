"""HL7 timestamps and intervals as dates with a precision, in the writer's own time zone."""

import calendar
import contextlib
import datetime
import re
from typing import NamedTuple

from intellicare.io.date_parser import HL7_TIMESTAMP, parse_hl7_date
from intellicare.io.partial_date import PartialDate
from intellicare.records.readers.ccda.values import Element, get_attribute, get_data_type

_SECONDS_PER_UNIT = {"s": 1, "min": 60, "h": 3600, "d": 86_400, "wk": 604_800}
_MONTHS_PER_UNIT = {"mo": 1, "a": 12}
_UTC_OFFSET = re.compile(r"(?:Z|[-+]\d\d(?::?\d\d)?)$")


class Interval(NamedTuple):
    start: PartialDate | None = None
    end: PartialDate | None = None
    is_point: bool = False  # `start` is the only time, not the beginning of an open interval
    has_unknown_end: bool = False  # a `width` bounds the interval, but does not determine `end`


def parse_datetime(timestamp: str) -> datetime.datetime | None:
    """Return `timestamp` to the minute, with its UTC offset if any, or None if it has no time of day."""
    match = HL7_TIMESTAMP.match(timestamp)
    if not match or not match[4]:
        return None
    offset = _UTC_OFFSET.search(timestamp, match.end())
    with contextlib.suppress(ValueError):
        return datetime.datetime.fromisoformat(
            "{}-{}-{}T{}:{}".format(*match.groups()) + (offset[0] if offset else "")
        )
    return None


def read_day(element: Element | None, *paths: str) -> datetime.date | None:
    """Return the first timestamp at `paths` that has day precision."""
    dates = (parse_hl7_date(get_attribute(element, path, "value")) for path in paths)
    return next((date.date for date in dates if date and date.precision == "day"), None)


def _add_width(time: Element, path: str, factor: float) -> PartialDate | None:
    """Return the timestamp at `path` plus `factor` times the `width`, or None if that is undetermined."""
    timestamp, unit = get_attribute(time, path, "value"), get_attribute(time, "width", "unit").lower()
    if not (origin := parse_hl7_date(timestamp)):
        return None
    with contextlib.suppress(ValueError, OverflowError):
        if (width := float(get_attribute(time, "width", "value"))) < 0:
            return None
        if unit in _SECONDS_PER_UNIT and origin.precision == "day":
            instant = parse_datetime(timestamp) or datetime.datetime.combine(origin.date, datetime.time())
            instant += datetime.timedelta(seconds=factor * width * _SECONDS_PER_UNIT[unit])
            return PartialDate(instant.date(), "day")
        month_count = factor * width * _MONTHS_PER_UNIT.get(unit, 0)
        if unit in _MONTHS_PER_UNIT and month_count % (12 if origin.precision == "year" else 1) == 0:
            year, month_index = divmod(origin.date.year * 12 + origin.date.month - 1 + int(month_count), 12)
            day = min(origin.date.day, calendar.monthrange(year, month_index + 1)[1])
            return PartialDate(datetime.date(year, month_index + 1, day), origin.precision)
    return None


def read_interval(statement: Element) -> Interval:
    """Return the first `effectiveTime` of `statement` that states a date. Dosing schedules are skipped."""
    for time in statement.xpath("effectiveTime | effectiveTime/comp[not(@operator='E')]"):
        if get_data_type(time) in ("PIVL_TS", "EIVL_TS") or time.xpath("period | event"):
            continue
        value, center, low, high = (
            parse_hl7_date(get_attribute(time, path, "value")) for path in (".", "center", "low", "high")
        )
        has_width = bool(get_attribute(time, "width", "value"))
        if low or high or (value and has_width):
            start = low or value or _add_width(time, "high", -1)
            end = high or _add_width(time, "low" if low else ".", 1)
            return Interval(start, end, has_unknown_end=has_width and not end)
        if (start := _add_width(time, "center", -0.5)) and (end := _add_width(time, "center", 0.5)):
            return Interval(start, end)
        if value or center:
            return Interval(value or center, is_point=True)
    return Interval()
