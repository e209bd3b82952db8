"""Assertions about one drug from the dates and statuses of its coded C-CDA entries."""

import bisect
import datetime
from typing import Literal

from intellicare.io.partial_date import PartialDate
from intellicare.records import schema
from intellicare.records.abstraction.assertions import UNDATED, Assertion
from intellicare.records.abstraction.search import Snippet
from intellicare.records.row_types import DocumentRow, MentionRow
from intellicare.records.text import Span

ON_HOLD = "its coded entry is on hold, so it may or may not have been resumed"
COMPLETED_WITHOUT_END = "its coded entry is completed but has no end, as some systems also code current drugs"
REPEATED_SINGLE_DOSE = "its coded entry covers one day, but is active and has a frequency"

_INACTIVE_STATUSES = (schema.COMPLETED, schema.ENDED, schema.SUSPENDED)


def _get_date(row: MentionRow, column: Literal["date", "end_date"]) -> PartialDate | None:
    precision = row.get("date_precision") if column == "date" else row.get("end_date_precision")
    return PartialDate(date, precision or "day") if (date := row[column]) else None


def _is_ongoing(row: MentionRow) -> bool:
    return not row["end_date"] and row.get("entry_status") not in _INACTIVE_STATUSES


def _get_warning(row: MentionRow) -> str | None:
    status = row.get("entry_status")
    if status == schema.SUSPENDED:
        return ON_HOLD
    if status == schema.COMPLETED and not row["end_date"]:
        return COMPLETED_WITHOUT_END
    if status == schema.ACTIVE and row["frequency"] and row["date"] and row["date"] == row["end_date"]:
        return REPEATED_SINGLE_DOSE
    return None


def _is_contiguous(end: PartialDate, start: PartialDate) -> bool:
    """Return whether `start` is certainly no later than the day after `end`, or is the same period."""
    return start == end or start.last_day <= end.date + datetime.timedelta(1)


def build_assertions(rows: list[MentionRow], documents: dict[str, DocumentRow]) -> list[Assertion]:
    """Return the assertions of `rows`, the mentions of one drug. Adjacent or overlapping entries merge."""
    rows = sorted(
        rows, key=lambda row: (row["date"] or row["end_date"] or datetime.date.max, not _is_ongoing(row))
    )
    starts = sorted(filter(None, (_get_date(row, "date") for row in rows)))
    assertions: list[Assertion] = []
    ongoing_document_ids: set[str] = set()
    for row in rows:
        span, document = Span(row["start"], row["end"]), documents[row["document_id"]]
        start, end = _get_date(row, "date"), _get_date(row, "end_date")
        document_date = PartialDate(document["date"], "day") if document["date"] else None
        warning = _get_warning(row) or (None if start or end or document_date else UNDATED)
        assertion = Assertion(
            "taking",
            start,
            Snippet(document, "medications", span, span),
            is_date_stated=True,
            warning=warning,
        )
        if row["document_id"] in ongoing_document_ids:
            # An earlier entry of this document is ongoing, so this one neither starts nor ends the era.
            if start:
                assertions.append(assertion)
            continue
        previous_end = assertions[-1].date if assertions and assertions[-1].event == "stop" else None
        if previous_end and start and _is_contiguous(previous_end, start):
            assertions[-1] = assertions[-1]._replace(event="taking")
            assertions.append(assertion)
            end = end and max(end, previous_end, key=lambda date: date.last_day)
        elif start:
            assertions.append(assertion._replace(event="start"))
        if end:
            assertions.append(assertion._replace(event="stop", date=end))
        elif not _is_ongoing(row):
            # It ended on an unknown date, no later than the next entry's start or the document's date.
            next_start = (
                starts[index] if start and (index := bisect.bisect(starts, start)) < len(starts) else None
            )
            if next_start and not (document_date and document_date < next_start):
                assertions.append(assertion._replace(event="off", date=next_start))
            else:
                bound = max(filter(None, (start, document_date)), default=None)
                assertions.append(assertion._replace(event="off", date=bound, is_date_stated=False))
        elif not start or (document_date and document_date.date >= start.date):
            assertions.append(assertion._replace(date=document_date, is_date_stated=False))
            ongoing_document_ids.add(row["document_id"])
    return assertions
