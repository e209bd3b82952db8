"""Parse the columns admitted, discharged and died."""

import contextlib
import datetime as dt
import functools
import itertools
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from intellicare.ehr.sources.table.sheet import CellError, Column, Sheet
from intellicare.ehr.sources.table.values import BOOLEAN_VALUES
from intellicare.io.date_parser import FIELD_ORDERS, parse_table_date

VALID_YEARS = range(1901, 2261)  # excludes sentinel dates such as 1900-01-01 and 9999-12-31
INVALID_YEAR = f"the year is outside {VALID_YEARS[0]} to {VALID_YEARS[-1]}; leave an unknown date empty"
AMBIGUOUS_ORDER = (
    "the order of day and month is ambiguous; set data.date_order to day_first or month_first, "
    "or write dates as 2021-03-04"
)
MIXED_ZONES = "the table mixes times with and without a time zone; specify it for all or none"

_MIN_REPEATED_DEATH_PATIENTS = 3  # fewer may be isolated data errors
# SAS separates with a colon: 04MAR2021:15:30.
_DATE_TIME_SEPARATOR = re.compile(r"(?:t|,? (?:at )?|(?<=\d{4}):)(?=\d\d?:\d\d)")
_INVALID_DATE = (
    "invalid or partial date; write it as 2021-03-04 or 2021-03-04 15:30, with any UTC offset as +01:00"
)


class ParsedTimestamp(NamedTuple):
    dates_by_order: Mapping[str, dt.date]  # the date under each field order that parses
    time: dt.time | None


def parse_date(value: str) -> Mapping[str, dt.date]:
    if re.fullmatch(r"\d{5}([.,]\d+)?", value):
        raise CellError(
            "the value is a spreadsheet date serial number; format the column as dates and save it again"
        )
    candidates = parse_table_date(value)
    if not candidates:
        raise CellError(_INVALID_DATE)
    if any(date.year not in VALID_YEARS for date in candidates.values()):
        raise CellError(INVALID_YEAR)
    return candidates


def parse_time(value: str) -> dt.time:
    value = re.sub(r" ?(utc|gmt)$", "Z", value).upper()
    with contextlib.suppress(ValueError):
        return dt.time.fromisoformat(re.sub(r"^(?=\d:)", "0", value.replace(" ", "")))
    for time_format in ("%I:%M%p", "%I:%M:%S%p", "%I:%M:%S%f%p", "%I:%M%p%z", "%I:%M:%S%p%z"):
        with contextlib.suppress(ValueError):
            return dt.datetime.strptime(re.sub(r"[ .]", "", value), time_format).timetz()
    raise CellError(_INVALID_DATE)


def find_utc_offsets(sheet: Sheet, column: Column | None) -> set[dt.timedelta | None]:
    """Return the UTC offsets of the times of day in `column`, with None for a time that has no zone."""

    def find_time(value: str) -> dt.time | None:
        _, *time_texts = _DATE_TIME_SEPARATOR.split(" ".join(value.split()), maxsplit=1)
        return parse_time(time_texts[0]) if time_texts else None

    times = sheet.parse_column(column, find_time)
    return {time.utcoffset() for time in times if time is not None and is_after_midnight(time)}


class DateColumnParser:
    """Parser for the date columns of one table, which share a field order (day first or month first)."""

    def __init__(self, sheet: Sheet, columns: Mapping[str, Column | None], field_order: str | None) -> None:
        self.sheet, self.columns = sheet, columns
        self._parse_date = functools.cache(parse_date)
        self._parse_time = functools.cache(parse_time)
        self.cells = {name: self._parse_column(name, column) for name, column in columns.items()}
        self.field_order = self._resolve_field_order(field_order)
        self._check_time_zones()

    def _parse_timestamp(self, value: str) -> ParsedTimestamp:
        if len(value) > 60:
            raise CellError(_INVALID_DATE)
        date_text, *time_texts = _DATE_TIME_SEPARATOR.split(" ".join(value.split()), maxsplit=1)
        return ParsedTimestamp(
            self._parse_date(date_text), self._parse_time(time_texts[0]) if time_texts else None
        )

    def _parse_death(self, value: str) -> ParsedTimestamp | bool:
        if value in BOOLEAN_VALUES:
            return BOOLEAN_VALUES[value]
        try:
            return self._parse_timestamp(value)
        except CellError as error:
            raise CellError(f"write 1, 0, yes, no or the date of death ({error})") from None

    def _parse_column(self, name: str, column: Column | None) -> list[Any]:
        cells: list[Any] = self.sheet.parse_column(
            column, self._parse_death if name == "died" else self._parse_timestamp
        )
        if column is None or not any(isinstance(cell, dt.date) for cell in column.cells):
            return cells
        # Typed dates store a missing time as midnight, so the column has times only if one is not midnight.
        if any(
            isinstance(cell, ParsedTimestamp) and cell.time and is_after_midnight(cell.time) for cell in cells
        ):
            return [
                ParsedTimestamp(cell.dates_by_order, cell.time or dt.time())
                if isinstance(cell, ParsedTimestamp)
                else cell
                for cell in cells
            ]
        return [
            ParsedTimestamp(cell.dates_by_order, None) if isinstance(cell, ParsedTimestamp) else cell
            for cell in cells
        ]

    def _iterate_timestamps(self) -> Iterator[tuple[int, Column, ParsedTimestamp]]:
        for name, column in self.columns.items():
            if column is not None:
                for index, cell in enumerate(self.cells[name]):
                    if isinstance(cell, ParsedTimestamp):
                        yield index, column, cell

    def _resolve_field_order(self, configured_order: str | None) -> str:
        orders = {configured_order} if configured_order else set(FIELD_ORDERS)
        constraint_source = (
            f"data.date_order ({configured_order})" if configured_order else "other dates in the table"
        )
        for index, column, timestamp in self._iterate_timestamps():
            orders.intersection_update(timestamp.dates_by_order)
            if not orders:
                message = (
                    f"the order of day and month contradicts {constraint_source}; write dates as 2021-03-04"
                )
                raise self.sheet.build_cell_error(index, column, message)
        for index, column, timestamp in self._iterate_timestamps() if len(orders) > 1 else ():
            if len({timestamp.dates_by_order[order] for order in orders}) > 1:
                raise self.sheet.build_cell_error(index, column, AMBIGUOUS_ORDER)
        return min(orders)

    def _check_time_zones(self) -> None:
        awareness_values = set()
        for index, column, timestamp in self._iterate_timestamps():
            if timestamp.time is not None and column is not self.columns["died"]:
                awareness_values.add(timestamp.time.tzinfo is not None)
                if len(awareness_values) > 1:
                    raise self.sheet.build_cell_error(index, column, MIXED_ZONES)

    def _to_datetime(self, timestamp: ParsedTimestamp | None, has_times: bool) -> dt.datetime | None:
        if timestamp is None:
            return None
        combined = dt.datetime.combine(
            timestamp.dates_by_order[self.field_order], (has_times and timestamp.time) or dt.time()
        )
        return combined.astimezone(dt.UTC).replace(tzinfo=None) if combined.tzinfo else combined

    def build_stay_columns(self, patient_ids: list[str]) -> dict[str, list[Any]]:
        """Return the STAYS columns admitted, discharged, timed and died."""
        intervals = list(zip(self.cells["admitted"], self.cells["discharged"], strict=True))
        interval_times = (
            [timestamp.time for timestamp in pair if timestamp is not None] for pair in intervals
        )
        has_times = [None not in pair and any(map(is_after_midnight, pair)) for pair in interval_times]
        datetimes = {
            name: [self._to_datetime(*pair) for pair in zip(self.cells[name], has_times, strict=True)]
            for name in ("admitted", "discharged")
        }
        return {
            **datetimes,
            "timed": has_times,
            "died": self._derive_death_flags(
                _group_histories(patient_ids, datetimes["admitted"]), **datetimes
            ),
        }

    def list_death_dates(
        self, patient_ids: list[str], discharged: list[Any]
    ) -> list[dt.datetime | None] | None:
        """Return the dates in the column died if it also records deaths outside the hospital, else None."""
        deaths = [
            self._to_datetime(cell, False) if isinstance(cell, ParsedTimestamp) else None
            for cell in self.cells["died"]
        ]
        last_deaths = {
            patient_id: death for patient_id, death in zip(patient_ids, deaths, strict=True) if death
        }
        for patient_id, end in zip(patient_ids, discharged, strict=True):
            if patient_id in last_deaths and (end is None or (last_deaths[patient_id] - end).days <= 1):
                del last_deaths[patient_id]
        return deaths if last_deaths else None

    def _derive_death_flags(
        self, histories: list[list[int]], admitted: list[Any], discharged: list[Any]
    ) -> list[bool | None]:
        column, deaths = self.columns["died"], self.cells["died"]
        if column is None:
            return deaths
        if not any(isinstance(cell, ParsedTimestamp) for cell in deaths):
            self._reject_patient_level_flags(column, histories, admitted, discharged)
            return deaths
        rows = list(zip(deaths, self.cells["admitted"], self.cells["discharged"], strict=True))
        death_flags = self.sheet.map_cells(column, lambda row: self._has_died_during_stay(*row), rows)
        for index, next_index in (pair for history in histories for pair in itertools.pairwise(history)):
            # If both stays include the date of death and its time is unknown, assign it to the later stay.
            death = deaths[index]
            if (
                death_flags[index]
                and death_flags[next_index]
                and isinstance(death, ParsedTimestamp)
                and death.time is None
            ):
                death_flags[index] = admitted[next_index].date() > death.dates_by_order[self.field_order]
        return death_flags

    def _reject_patient_level_flags(
        self, column: Column, histories: list[list[int]], admitted: list[Any], discharged: list[Any]
    ) -> None:
        """Raise InputError for an "ever died" flag, which would truncate each history at its first stay."""
        flags = self.cells["died"]
        deceased_histories = [history for history in histories if flags[history[-1]]]
        if not all(flags[history[0]] for history in deceased_histories):
            return
        repeated_death_indices = [
            first_index
            for first_index, *_, last_index in deceased_histories
            if (admitted[last_index] - (discharged[first_index] or admitted[first_index])).days > 2
        ]
        if len(repeated_death_indices) >= _MIN_REPEATED_DEATH_PATIENTS:
            message = (
                "deceased patients have a 1 on all their stays; "
                "flag only the fatal stay, or give the date of death"
            )
            raise self.sheet.build_cell_error(min(repeated_death_indices), column, message)

    def _has_died_during_stay(
        self,
        death: ParsedTimestamp | bool | None,
        admission: ParsedTimestamp | None,
        discharge: ParsedTimestamp | None,
    ) -> bool | None:
        if not isinstance(death, ParsedTimestamp):
            return bool(death)  # in a column of dates, an empty cell means that the patient is alive
        if self.columns["discharged"] is None:
            raise CellError("a date of death requires the column discharged; add it, or use 1 and 0")
        death_date = death.dates_by_order[self.field_order]
        # An organ donor's account may open the day after the death.
        if admission is not None and (admission.dates_by_order[self.field_order] - death_date).days > 1:
            raise CellError("the death is before the admission; correct the date or remove the row")
        return None if discharge is None else death_date <= discharge.dates_by_order[self.field_order]


def _group_histories(patient_ids: list[str], admitted: list[Any]) -> list[list[int]]:
    """Return the row indices, in admission order, of each patient with several dated stays."""
    indices_by_patient = defaultdict(list)
    for index, patient_id in enumerate(patient_ids):
        if admitted[index] is not None:
            indices_by_patient[patient_id].append(index)
    return [
        sorted(history, key=admitted.__getitem__)
        for history in indices_by_patient.values()
        if len(history) > 1
    ]


def is_after_midnight(time: dt.time) -> bool:
    return bool(time.hour or time.minute or time.second or time.microsecond)
