"""Parsing of absolute dates. Each entry point accepts the date formats of one kind of input.

`parse_text_date` reads notes and review cells, `parse_table_date` a visit table, and `parse_hl7_date` C-CDA.
They share the field orders, the expansion of two-digit years and the calendar validation.
"""

import contextlib
import datetime
import re
from collections.abc import Mapping, Sequence

from dateutil import parser

from intellicare.io.partial_date import PartialDate

SHIFTED_YEARS = range(2100, 2300)  # de-identified records, such as MIMIC's, are shifted into these years
YEARS = range(1880, SHIFTED_YEARS.stop)
# The indexes of the year, the month and the day among three numeric fields.
FIELD_ORDERS = {"day_first": (2, 1, 0), "month_first": (2, 0, 1), "year_first": (0, 1, 2)}
SEASON_MONTHS = {"winter": 1, "spring": 4, "summer": 7, "fall": 10, "autumn": 10}  # the middle month
CALENDAR_NAMES = parser.parserinfo()
NUMERIC_DATE = r"(\d\d?) ?([/.-]) ?(\d\d?) ?\2 ?(\d{4}|\d\d)"
HL7_TIMESTAMP = re.compile(r"(\d{4})(?:-?(\d\d)(?:-?(\d\d)(?:[T ]?(\d\d):?(\d\d))?|(?!\d))|(?!\d))")

_ALL_YEARS = range(datetime.MINYEAR, datetime.MAXYEAR + 1)
_POSIX_LATEST_DATE = datetime.date(2068, 12, 31)  # %y maps 69 to 1969 and 68 to 2068
_SPREADSHEET_EPOCH = datetime.date(1899, 12, 30)
_HL7_YEARS = range(1851, SHIFTED_YEARS.stop)  # systems write 0001 or 9999 for null
_HL7_NULL_DATES = (_SPREADSHEET_EPOCH, datetime.date(1900, 1, 1))  # zero in Excel and SQL Server


class AmbiguousDateError(ValueError):
    """A date such as 03/04/2021 has several valid interpretations."""


def create_date(
    year: int, month: int = 1, day: int = 1, precision: str = "day", years: range = YEARS
) -> PartialDate | None:
    """Return the date, or None if it is not in the calendar or `year` is outside `years`."""
    with contextlib.suppress(ValueError):
        return PartialDate(datetime.date(year, month, day), precision) if year in years else None
    return None


def expand_date(
    year: str, month: int, day: int, precision: str, latest: datetime.date, years: range = YEARS
) -> PartialDate | None:
    """Return `create_date`'s result, with a two-digit `year` in the 100 years that end at `latest`."""
    full_year = int(year)
    if len(year) == 2:
        full_year += latest.year // 100 * 100
        full_year -= 100 * ((full_year, month, day) > (latest.year, latest.month, latest.day))
    return create_date(full_year, month, day, precision, years)


def _parse_fields(
    fields: Sequence[str], order: str, latest: datetime.date, years: range = YEARS
) -> PartialDate | None:
    """Return the day that three numeric `fields` denote in `order`, or None if there is none."""
    year, month, day = (fields[index] for index in FIELD_ORDERS[order])
    if len(year) not in (2, 4) or len(month) > 2 or len(day) > 2:
        return None
    return expand_date(year, int(month), int(day), "day", latest, years)


def select_candidate(
    candidates: Mapping[str, PartialDate | None], order: str | None, today: datetime.date | None
) -> PartialDate | None:
    """Return the only valid candidate, else that of `order`, else the only one that is not after `today`."""
    valid_dates = {date for date in candidates.values() if date}
    if len(valid_dates) > 1 and order:
        return candidates[order]
    if len(valid_dates) > 1 and today:
        valid_dates = {date for date in valid_dates if date.date <= today} or valid_dates
    if len(valid_dates) > 1:
        raise AmbiguousDateError("a numeric date can be read in two ways; set documents.date_order")
    return next(iter(valid_dates), None)


def split_named_date(text: str) -> tuple[str | None, int, int | None] | None:
    """Return the year, month and day of a date that has a month name; None if `text` is no such date."""
    tokens = [
        token
        for token in re.findall(r"'?\d+|[a-z]+|[^\s,./-]", re.sub(r"(?<=\d)(?:st|nd|rd|th)\b", "", text))
        if token != "of" and CALENDAR_NAMES.weekday(token) is None
    ]
    numbers = [token for token in tokens if re.fullmatch(r"'?\d\d?|\d{4}", token)]
    months = [month for token in tokens if (month := CALENDAR_NAMES.month(token))]
    if len(months) != 1 or len(numbers) != len(tokens) - 1:
        return None
    years = [number for number in numbers if number[0] == "'" or int(number) > 31] or numbers[1:2]
    if years:
        numbers.remove(years[0])
    if len(numbers) > 1 or not all(number.isdigit() for number in numbers):
        return None
    return (years[0].lstrip("'") if years else None), months[0], (int(numbers[0]) if numbers else None)


def parse_text_date(
    text: str, order: str | None, today: datetime.date | None, latest: datetime.date
) -> PartialDate | None:
    """Return the day, month or year in lower-case `text`, or None unless it is a date with a year.

    `order` and `today` are passed to `select_candidate`, and `latest` to `expand_date`.
    """
    if (match := re.match(r"([a-z]+)\.?,? (?=\d)", text)) and CALENDAR_NAMES.weekday(match[1]) is not None:
        text = text[match.end() :]
    if match := re.fullmatch(NUMERIC_DATE, text):
        fields = match.group(1, 3, 4)
        candidates = {name: _parse_fields(fields, name, latest) for name in ("day_first", "month_first")}
        return select_candidate(candidates, order, today)
    if match := re.fullmatch(r"(\d{4})[/.-](\d\d?)[/.-](\d\d?)", text) or re.fullmatch(
        r"(\d{4})(\d\d)(\d\d)(?:t?\d{4}[\d.]*(?:z|[-+]\d{4})?)?", text
    ):
        return _parse_fields(match.groups(), "year_first", latest)
    if match := re.fullmatch(r"(?P<month>\d\d?)[/.-](?P<year>\d{4}|[3-9]\d(?<!3[01]))", text) or re.fullmatch(
        r"(?P<year>\d{4})[/.-](?P<month>\d\d?)", text
    ):
        return expand_date(match["year"], int(match["month"]), 1, "month", latest)
    if match := re.fullmatch(rf"(?:(?:{'|'.join(SEASON_MONTHS)}|year),? (?:of )?)?(\d{{4}}|'\d\d)", text):
        return expand_date(match[1].lstrip("'"), 1, 1, "year", latest)
    year, month, day = split_named_date(text) or (None, 1, None)
    return (
        expand_date(year, month, day or 1, "day" if day else "month", latest) if year and day != 0 else None
    )


def parse_table_date(text: str) -> dict[str, datetime.date]:
    """Return the day that lower-case `text` denotes in each field order in which it is a complete date."""
    match = re.fullmatch(r"(\d{1,4}) ?[-/.] ?(\d\d?) ?[-/.] ?(\d{1,4})\.?", text)
    if match and len(match[1]) < 4:
        return {
            order: date.date
            for order in FIELD_ORDERS
            if (date := _parse_fields(match.groups(), order, _POSIX_LATEST_DATE, _ALL_YEARS))
        }
    with contextlib.suppress(ValueError, OverflowError):
        if re.fullmatch(r"\d{8}", text):
            return dict.fromkeys(FIELD_ORDERS, datetime.date.fromisoformat(text))
        if match or re.search(r"[a-z]{3}", text):
            # dateutil takes missing fields from `default`, so two defaults reveal an incomplete date.
            first_result, second_result = (
                parser.parse(text, default=default, ignoretz=True)
                for default in (datetime.datetime(2000, 1, 1), datetime.datetime(2004, 3, 2))
            )
            # dateutil parses 2021-13-04 as 13 April.
            is_swapped = match and first_result.month != int(match[2])
            if first_result == second_result and first_result.time() == datetime.time() and not is_swapped:
                return dict.fromkeys(FIELD_ORDERS, first_result.date())
    return {}


def parse_hl7_date(timestamp: str) -> PartialDate | None:
    """Return the day, month or year of `timestamp`, or None if it is empty, invalid or a null sentinel."""
    match = HL7_TIMESTAMP.match(timestamp)
    if not match:
        return None
    year, month, day = (int(field or 0) for field in match.groups()[:3])
    precision = "day" if month and day else "month" if month else "year"
    date = create_date(year, month or 1, day or 1, precision, _HL7_YEARS)
    return None if date and date.date in _HL7_NULL_DATES else date


def convert_serial_date(serial_number: int) -> datetime.date:
    """Return the date that a spreadsheet stores as `serial_number`."""
    return _SPREADSHEET_EPOCH + datetime.timedelta(serial_number)
