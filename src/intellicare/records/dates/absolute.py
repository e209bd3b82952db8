"""Dates that include their year, and the day/month order of numeric ones."""

import datetime
import re
from collections.abc import Iterable
from typing import Literal

from intellicare.io.date_parser import (
    NUMERIC_DATE,
    create_date,
    parse_text_date,
)
from intellicare.io.partial_date import PartialDate
from intellicare.records.dates.normalization import strip_qualifiers

DateOrder = Literal["day_first", "month_first"]


def parse_absolute_date(
    phrase: str, order: str | None, today: datetime.date | None = None
) -> PartialDate | None:
    """Parse a date that includes its year, else return None. A two-digit year is never after `today`."""
    return parse_text_date(strip_qualifiers(phrase), order, today, today or datetime.date.today())


def infer_date_order(texts: Iterable[str]) -> DateOrder | None:
    """Return the day/month order of the unambiguous numeric dates in `texts`; None unless they agree."""
    orders: set[DateOrder] = set()
    for text in texts:
        for first, _, second, year in re.findall(
            rf"(?<![\d/.-]){NUMERIC_DATE.replace(' ?', '')}(?![/.-]?\d)", text
        ):
            full_year = int(year) if len(year) == 4 else 2000
            day_first, month_first = (
                create_date(full_year, int(second), int(first)),
                create_date(full_year, int(first), int(second)),
            )
            if bool(day_first) != bool(month_first):
                orders.add("day_first" if day_first else "month_first")
    return orders.pop() if len(orders) == 1 else None
