"""The parts of a mention's row that do not depend on the extraction method."""

import bisect
import itertools
import re
from collections.abc import Iterator, Sequence
from typing import cast

from intellicare.records import schema, text
from intellicare.records.extraction import linking
from intellicare.records.extraction.documents import Document
from intellicare.records.readers.section_types import ALLERGIES, FAMILY, is_family_heading
from intellicare.records.readers.source import CodedEntry
from intellicare.records.row_types import MentionRow
from intellicare.records.text import Span
from intellicare.terminology.vocabulary import Vocabulary

UNCERTAIN_CODE = "the model is unsure of its code"
AMBIGUOUS_SECTION = "it stands in what may be a list of allergies or a family history"

_WORD = re.compile(r"[^\W\d_]")
# The text before, and after, a drug that a sentence lists as an allergy.
_ALLERGIC = re.compile(
    r"\b(?:allerg(?:y|ic|ies)|intoleran(?:t|ce))(?: to| of|:)\s+(?:[\w-]+(?:,? and|,? or|,)\s+)*\Z",
    re.IGNORECASE,
)
_ALLERGY = re.compile(r" (?:allergy|intolerance)\b", re.IGNORECASE)


class DocumentOffsetIndex:
    """A document, indexed by offset."""

    def __init__(self, document: Document) -> None:
        self.document, self.text = document, str(document.row["text"])
        self.section_spans = [Span(section.start, section.end) for section in document.sections]
        self.page_ends = list(itertools.accumulate(len(page.text) + 1 for page in document.pages))
        self.coded_spans: dict[str, list[Span]] = {}  # by kind: ordered, and merged where they overlap
        for entry in sorted(document.source.entries, key=lambda entry: entry.start):
            spans = self.coded_spans.setdefault(entry.kind, [])
            if spans and entry.start < spans[-1].end:
                spans[-1] = Span(spans[-1].start, max(entry.end, spans[-1].end))
            else:
                spans.append(Span(entry.start, entry.end))

    def iterate_windows(self) -> Iterator[Span]:
        narrative_end = self.document.source.narrative_end
        for section in self.document.sections:
            end = (
                section.end if narrative_end is None else max(section.start, min(section.end, narrative_end))
            )
            for window in text.split_windows(self.text, section.start, end):
                if _WORD.search(self.text, max(window.start, section.body_start), window.end):
                    yield window

    def is_new(self, kind: str, start: int, end: int) -> bool:
        """Return whether the span is outside the heading and overlaps no coded entry of `kind`."""
        if start < self.document.sections[text.find_span_index(self.section_spans, start)].body_start:
            return False
        spans = self.coded_spans.get(kind)
        coded = spans[text.find_span_index(spans, end - 1)] if spans else Span(0, 0)
        return not (coded.start < end and start < coded.end)

    def build_row(self, kind: str, start: int, end: int, values: MentionRow) -> MentionRow:
        """Build a mention's row. The section type overrides the predicted `subject` and `negated`."""
        document, section_index = self.document, text.find_span_index(self.section_spans, start)
        page = document.pages[min(bisect.bisect_right(self.page_ends, start), len(document.pages) - 1)]
        row: MentionRow = {
            "item_id": schema.create_id(document.row["document_id"], kind, start, end),
            "patient_id": document.row["patient_id"],
            "document_id": document.row["document_id"],
            "section": document.types[section_index],
            "kind": kind,
            "text": self.text[start:end],
            "start": start,
            "end": end,
            "ocr_confidence": page.ocr_confidence,
            **values,
        }
        section = document.sections[section_index]
        is_family_section = is_family_heading(section.heading)
        is_allergy = row["section"] == ALLERGIES and kind in ("conditions", "medications")
        is_family = row["section"] == FAMILY and is_family_section is not False
        if is_allergy and section.type:
            row["negated"] = True
        elif is_family and is_family_section:
            row["subject"] = "family"
        elif (
            (is_allergy or is_family or section.is_ambiguous)
            and row["origin"] == "model"
            and _is_asserted(row)
        ):
            row["reasons"].append(AMBIGUOUS_SECTION)
        return row


def _is_asserted(row: MentionRow) -> bool:
    return not row["negated"] and row["subject"] == "patient"


def _hash_entry(entry: CodedEntry) -> str:
    """Return a key that separates entries which share a span, such as one test's readings on several days.

    Default precisions and statuses are omitted, so that `item_id` and the OMOP ids match stored ones.
    """
    *fields, date_precision, end_date_precision, status = entry
    defaults = {None, "day", schema.ACTIVE}
    if entry.kind != "medications":
        defaults.add(schema.COMPLETED)
    qualifiers = [date_precision, end_date_precision, status]
    return schema.create_id(*fields, *([] if defaults.issuperset(qualifiers) else qualifiers))


def build_coded_row(document_index: DocumentOffsetIndex, entry: CodedEntry, codes: Vocabulary) -> MentionRow:
    values: MentionRow = {
        "item_id": schema.create_id(document_index.document.row["document_id"], _hash_entry(entry)),
        "negated": entry.negated,
        "subject": entry.subject,
        "entry_status": entry.entry_status,
        "date": entry.date,
        "date_precision": entry.date_precision,
        "end_date": entry.end_date,
        "end_date_precision": entry.end_date_precision,
        **cast(MentionRow, entry.attributes),
        "origin": "coded",
        "reasons": [],
    }
    concept = next(filter(None, (codes.get(*code) for code in entry.codes)), None)
    return document_index.build_row(
        entry.kind, entry.start, entry.end, {**values, **linking.get_code_columns(concept)}
    )


def list_distinct_entries(document: Document, kinds: Sequence[str]) -> list[CodedEntry]:
    """Return the coded entries of `kinds`, sorted by offset."""
    distinct = {_hash_entry(entry): entry for entry in document.source.entries if entry.kind in kinds}
    return sorted(distinct.values(), key=lambda entry: entry.start)


def is_allergy(source: str, start: int, end: int) -> bool:
    """Return whether the sentence lists the drug at `source[start:end]` as an allergy."""
    return bool(
        _ALLERGIC.search(source, max(0, start - text.MAX_SENTENCE_LENGTH), start)
        or _ALLERGY.match(source, end)
    )
