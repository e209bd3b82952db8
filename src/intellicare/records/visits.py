"""Inference of visits from one patient's documents."""

import bisect
import datetime
from collections.abc import Iterable
from typing import NamedTuple

from intellicare.records.row_types import DocumentRow

# Document type -> default visit type. Other document types, such as a letter, imply no visit.
_IMPLIED_VISIT_TYPES = {
    "discharge summary": "inpatient",
    "emergency note": "emergency",
    "telephone note": "remote",
} | dict.fromkeys(("progress note", "consultation", "history and physical", "operative note"), "unknown")


class Visit(NamedTuple):
    start: datetime.date
    end: datetime.date
    kind: str  # a visit type, or unknown

    def clip_date(self, day: datetime.date) -> datetime.date:
        return min(max(day, self.start), self.end)


def get_document_date(document: DocumentRow) -> datetime.date | None:
    return document["date"] or document["discharged"] or document["admitted"]


def is_stay(document: DocumentRow) -> bool:
    return (document["visit_type"] or _IMPLIED_VISIT_TYPES.get(document["type"] or "")) == "inpatient"


def _infer_visit(document: DocumentRow) -> Visit:
    day, admitted, discharged = document["date"], document["admitted"], document["discharged"]
    if day and document["visit_type"] in ("outpatient", "remote") and admitted != discharged:
        admitted = discharged = None  # they belong to a previous stay
    is_overnight = admitted and discharged and admitted < discharged
    kind = document["visit_type"] or (
        "inpatient" if is_overnight else _IMPLIED_VISIT_TYPES.get(document["type"] or "", "")
    )
    start = admitted or discharged or day
    if start is None:
        raise ValueError("the document has no date")
    end = discharged or (day if kind == "inpatient" else None) or start
    # Dates in the wrong order cannot both be correct, so the visit is reduced to one day.
    return Visit(start, end, kind) if start <= end else Visit(day or end, day or end, kind)


def infer_visits(documents: Iterable[DocumentRow]) -> dict[str, Visit]:
    """Return the visit of each dated document that has one, by document id.

    Overlapping stays are merged. A document dated within a stay is assigned to it, unless its visit type is
    outpatient or remote.
    """
    document_visits = {
        document["document_id"]: _infer_visit(document)
        for document in documents
        if get_document_date(document)
    }
    stays: list[Visit] = []
    for visit in sorted(visit for visit in document_visits.values() if visit.kind == "inpatient"):
        if stays and visit.start <= stays[-1].end:
            stays[-1] = stays[-1]._replace(end=max(stays[-1].end, visit.end))
        else:
            stays.append(visit)
    merged_visits = {}
    for document_id, visit in document_visits.items():
        index = bisect.bisect_right(stays, visit.start, key=lambda stay: stay.start)
        if index and visit.start <= stays[index - 1].end and visit.kind not in ("outpatient", "remote"):
            merged_visits[document_id] = stays[index - 1]
        elif visit.kind:
            merged_visits[document_id] = visit
    return merged_visits
