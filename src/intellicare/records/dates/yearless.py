"""Resolution of dates without a year, such as "March 3", "Friday" or "3/19"."""

import datetime
import re

from intellicare.io.date_parser import (
    CALENDAR_NAMES,
    SEASON_MONTHS,
    AmbiguousDateError,
    create_date,
    select_candidate,
    split_named_date,
)
from intellicare.io.partial_date import PartialDate, truncate_date
from intellicare.records.dates.normalization import normalize_phrase

MAX_RECENT_DAYS = 60  # days from its note within which 3/19 is a day, not March 2019


def resolve_yearless_date(
    words: str, order: str | None, base: datetime.date, forward: bool
) -> PartialDate | None:
    """Resolve a date without a year to the nearest match on or before `base`, or after it if `forward`."""

    def find_nearest(month: int, day: int | None) -> PartialDate | None:
        years = range(base.year, base.year + 5) if forward else range(base.year, base.year - 5, -1)
        candidates = (
            create_date(year, month, 1 if day is None else day, "month" if day is None else "day")
            for year in years
        )
        return next(
            (
                date
                for date in candidates
                if date and (date.last_day >= base if forward else date.date <= base)
            ),
            None,
        )

    if match := re.fullmatch(r"(\d\d?)/(\d\d?)", words):
        first, second = int(match[1]), int(match[2])
        return select_candidate(
            {"day_first": find_nearest(second, first), "month_first": find_nearest(first, second)},
            order,
            None,
        )
    if words in SEASON_MONTHS:
        middle = find_nearest((SEASON_MONTHS[words] + (0 if forward or words == "winter" else -1)) % 12, None)
        return middle and truncate_date(middle.date, "year")
    if (weekday := CALENDAR_NAMES.weekday(words)) is not None:
        days = (weekday - base.weekday()) % 7 if forward else -((base.weekday() - weekday) % 7)
        return truncate_date(base + datetime.timedelta(days))
    date_parts = split_named_date(words)
    return find_nearest(*date_parts[1:]) if date_parts and not date_parts[0] else None


def choose_month_or_day(
    phrase: str, month: PartialDate | None, today: datetime.date, day: PartialDate | None
) -> PartialDate | None:
    """Choose between the `month` and `day` readings of a phrase such as 3/19, or raise if ambiguous."""
    if (
        not month
        or month.date > today
        or today.year - month.date.year > 40
        or normalize_phrase(phrase).startswith("on ")
    ):
        return day
    if day and abs(today - day.date).days <= MAX_RECENT_DAYS:
        return day
    if day:
        raise AmbiguousDateError("a numeric date can be a day or a month")
    return month
