"""The date and the visit of a mention in the clinical tables."""

import datetime

from intellicare.records import schema, visits
from intellicare.records.row_types import DocumentRow, MentionRow
from intellicare.records.rules.patient_context import get_period, is_coded


def get_event_date(
    mention: MentionRow, document: DocumentRow, visit: visits.Visit | None
) -> datetime.date | None:
    """Return the mention's own date. Only a mention in free text defaults to the date of `document`."""
    if mention["date"] or is_coded(mention):
        return mention["date"]
    if (day := visits.get_document_date(document)) is None:
        return None
    day = visit.clip_date(day) if visit else day  # a discharge summary may be signed after the stay
    return min(day, mention["end_date"] or day)


def _is_ongoing(mention: MentionRow) -> bool:
    if is_coded(mention) and mention.get("date_precision"):
        return mention.get("entry_status") == schema.ACTIVE
    # Free text has no `entry_status`, nor has an entry that was stored without `date_precision`.
    return mention["kind"] in ("conditions", "medications")


def is_during_visit(mention: MentionRow, visit: visits.Visit) -> bool:
    """Return whether `mention` overlaps its document's `visit` for every day that its dates may denote."""
    start, end = get_period(mention, "date"), get_period(mention, "end_date")
    if start is None:
        return not is_coded(mention) and (end is None or end.first >= visit.start)
    if end is None and _is_ongoing(mention):
        return start.first <= visit.end
    return start.last <= visit.end and max(start.first, (end or start).first) >= visit.start
