"""Selects the accepted mentions that are dated clinical events of the patient."""

import datetime
import re
from collections import defaultdict
from collections.abc import Iterable

from intellicare.records import schema
from intellicare.records.row_types import DrugEraRow, MentionRow
from intellicare.records.rules.patient_context import get_period, is_coded

_ALLERGY_CONTEXT_LENGTH = 120  # characters before a drug mention that are searched for an allergy statement
_ALLERGY_BEFORE = re.compile(
    r"\b(?:allerg(?:y|ies|ic)|intoleran(?:t|ce))(?:\s+(?:reaction\s+)?(?:to|of)\s|\s*:)\s*"
    r"(?:[\w-]+(?: \([^()]*\))?(?:,? and |,? or |, ))*\Z",
    re.IGNORECASE,
)
_ALLERGY_AFTER = re.compile(r"[ -](?:allerg(?:y|ic)|intoleran(?:t|ce))\b(?!\s*:)", re.IGNORECASE)
# A procedure mentioned in these sections did not occur on the note's date.
_HISTORY_AND_PLAN_SECTIONS = (
    *("present illness", "medical history", "surgical history", "gynecologic history", "other history"),
    *("plan", "assessment and plan"),
)


def is_allergy(mention: MentionRow, text: str) -> bool:
    # In the allergies section, a mention is accepted as not negated only by a reviewer's verdict.
    if mention["section"] == "allergies" and mention["negated"]:
        return True
    before = text[max(mention["start"] - _ALLERGY_CONTEXT_LENGTH, 0) : mention["start"]]
    return mention["kind"] == "medications" and bool(
        _ALLERGY_BEFORE.search(before) or _ALLERGY_AFTER.match(text, mention["end"])
    )


class DrugUsePeriods:
    """One patient's drug-use periods. `is_complete` means that abstraction covered every drug."""

    def __init__(self, eras: Iterable[DrugEraRow], *, is_complete: bool) -> None:
        self._is_complete = is_complete
        self._periods: dict[str | None, list[tuple[datetime.date, datetime.date]]] = defaultdict(list)
        for era in eras:
            drug_periods = self._periods[era["drug"]]
            if era["status"] != schema.SUPPRESSED and (era["start"] or era["end"] or not era["stopped"]):
                end = get_period(era, "end")
                drug_periods.append(
                    (era["start"] or datetime.date.min, end.last if end else datetime.date.max)
                )

    def is_ruled_out(self, drug: str | None, day: datetime.date) -> bool:
        if drug not in self._periods:
            return self._is_complete
        return not any(first <= day <= last for first, last in self._periods[drug])


def find_exclusion_reason(
    mention: MentionRow, text: str, day: datetime.date | None, drug_use: DrugUsePeriods
) -> str | None:
    """Return the reason to exclude `mention` from the clinical tables, or None."""
    if mention["negated"]:
        return "negated"
    if mention["subject"] not in (None, "patient"):
        return "not the patient's"
    if is_allergy(mention, text):
        return "allergy"
    if day is None:
        return "no date"
    if mention["kind"] == "medications" and mention.get("entry_status") == schema.SUSPENDED:
        return "drug on hold"  # its era is exported once a reviewer accepts it
    if is_coded(mention) or mention["date"]:
        return None
    if mention["kind"] == "medications" and drug_use.is_ruled_out(mention["drug"], day):
        return "drug not in use"
    if mention["kind"] == "procedures" and mention["section"] in _HISTORY_AND_PLAN_SECTIONS:
        return "past or planned procedure"
    if mention["kind"] in ("labs", "vitals") and not mention["value"]:
        return "no result"
    return None
