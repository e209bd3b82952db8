"""A date with day, month or year precision."""

import calendar
import datetime
from typing import NamedTuple

PRECISIONS = ("day", "month", "year")  # finest first


class PartialDate(NamedTuple):
    date: datetime.date  # the first day of the month or year, at those precisions
    precision: str

    @property
    def last_day(self) -> datetime.date:
        """The last day of the period."""
        if self.precision == "day":
            return self.date
        month = 12 if self.precision == "year" else self.date.month
        return self.date.replace(month=month, day=calendar.monthrange(self.date.year, month)[1])

    def overlaps(self, other: PartialDate) -> bool:
        return self.date <= other.last_day and other.date <= self.last_day


def truncate_date(date: datetime.date, precision: str = "day") -> PartialDate:
    """Return the day, month or year that contains `date`."""
    start_fields = {"day": {}, "month": {"day": 1}, "year": {"day": 1, "month": 1}}[precision]
    return PartialDate(date.replace(**start_fields), precision)


def format_date(date: datetime.date | None, precision: str | None) -> str:
    """Return `date` in ISO 8601, truncated to `precision`, such as 2011-03; "" if `date` is None."""
    return date.isoformat()[: {"year": 4, "month": 7}.get(precision or "")] if date else ""
