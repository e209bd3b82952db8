"""Review cases and verdicts. A case is an exported value with the evidence to locate it after a rerun."""

import bisect
import datetime as dt
import functools
import re
from collections import defaultdict
from typing import Any, Literal, NamedTuple

import pyarrow as pa
from pydantic import BaseModel

from intellicare.io.hashing import hash_to_hex, hash_to_int
from intellicare.records import schema
from intellicare.records.review.specs import REVIEW_SPECS
from intellicare.records.row_types import ReviewedDocumentRow, Row, SpanRow
from intellicare.records.rules.patient_context import ValueTableName

ADDED_ORIGIN = "added"  # the `origin` of a value that a reviewer added
LOCATOR_CONTEXT_LENGTH = 60  # characters on each side of a span, used to locate it in a changed document


def deserialize_dates(table: str, values: Row) -> dict[str, Any]:
    """Return the JSON-decoded `values` with the date columns of `table` parsed."""
    date_columns = {field.name for field in schema.VALUES[table] if field.type == pa.date32()}
    return {
        name: dt.date.fromisoformat(value) if name in date_columns and isinstance(value, str) else value
        for name, value in values.items()
    }


class EvidenceLocator(BaseModel):
    document_id: str
    digest: str  # of the document's text
    file: str | None
    page: int
    date: dt.date | None  # of the document
    start: int
    end: int
    context: str  # starts LOCATOR_CONTEXT_LENGTH characters before the span, or at offset 0


class ReviewCase(BaseModel):
    id: str
    table: ValueTableName
    row: dict[str, Any]
    anchors: list[EvidenceLocator]
    seen: list[str]  # the digests of the documents that the verdict takes into account
    # Fingerprints of similar values that coexisted with this one, and so are not versions of it.
    # For a header, the ids of duplicate documents.
    neighbours: list[str] = []
    warnings: list[str] = []
    audit: bool = False

    def model_post_init(self, context: Any) -> None:
        self.row = dict.fromkeys(schema.VALUES[self.table].names) | deserialize_dates(self.table, self.row)


class Verdict(BaseModel):
    kind: Literal["accept", "correct", "reject"]
    # JSON values by column. A mention's `start` and `end` are relative to its original start.
    changes: dict[str, Any] = {}
    merged_into: str | None = None  # for a rejected era, the id of the case that now covers its period


class DocumentIndex:
    """One patient's documents, indexed by id, text digest and file."""

    def __init__(self, documents: list[ReviewedDocumentRow]) -> None:
        self.documents = {document["document_id"]: document for document in documents}

    @functools.cached_property
    def digests(self) -> dict[str, str]:
        return {
            document_id: hash_to_hex(document["text"] or "", 16)
            for document_id, document in self.documents.items()
        }

    @functools.cached_property
    def _documents_by_key(self) -> dict[str, list[ReviewedDocumentRow]]:
        index = defaultdict(list)
        for document_id, document in self.documents.items():
            index[self.digests[document_id]].append(document)
            index[f"file {document['file']}"].append(document)
        return index

    @functools.cached_property
    def _page_breaks(self) -> dict[str, list[int]]:
        return {
            document_id: [match.start() for match in re.finditer("\f", document["text"] or "")]
            for document_id, document in self.documents.items()
        }

    def is_suppressed(self, span: SpanRow) -> bool:
        return bool(self.documents[span["document_id"]]["status"] == schema.SUPPRESSED)

    def get_page_number(self, document_id: str, offset: int) -> int:
        first_page: int = self.documents[document_id]["first_page"] or 1
        return first_page + bisect.bisect_left(self._page_breaks[document_id], offset)

    def make_locator(self, span: SpanRow) -> EvidenceLocator:
        document_id, start, end = span["document_id"], span["start"] or 0, span["end"] or 0
        document = self.documents[document_id]
        return EvidenceLocator(
            document_id=document_id,
            digest=self.digests[document_id],
            file=document["file"],
            page=self.get_page_number(document_id, start),
            date=document["date"],
            start=start,
            end=end,
            context=document["text"][max(start - LOCATOR_CONTEXT_LENGTH, 0) : end + LOCATOR_CONTEXT_LENGTH],
        )

    def locate_span(self, locator: EvidenceLocator) -> SpanRow | None:
        """Return the current span of `locator`, matched by text digest or else by context in its file."""
        if identical_documents := self._documents_by_key.get(locator.digest):
            document = max(
                identical_documents,
                key=lambda candidate: (
                    candidate["document_id"] == locator.document_id,
                    candidate["file"] == locator.file,
                ),
            )
            return {"document_id": document["document_id"], "start": locator.start, "end": locator.end}
        locations = [
            (document["document_id"], match.start() + min(locator.start, LOCATOR_CONTEXT_LENGTH))
            for document in self._documents_by_key.get(f"file {locator.file}", ())
            for match in re.finditer(re.escape(locator.context), document["text"])
        ]
        if len(locations) > 1:
            locations = [
                location for location in locations if self.get_page_number(*location) == locator.page
            ]
        if len(locations) != 1:
            return None
        ((document_id, start),) = locations
        return {"document_id": document_id, "start": start, "end": start + locator.end - locator.start}

    def compute_case_id(self, table: str, row: Row) -> str:
        spec = REVIEW_SPECS[table]
        evidence = [(self.digests[span["document_id"]], span["start"]) for span in spec.table.get_spans(row)]
        return schema.create_id(
            row["patient_id"], row.get("document_id"), spec.compute_fingerprint(row), evidence
        )


def is_sampled(purpose: str, case_id: str, rate: float, seed: int) -> bool:
    """Return whether `case_id` is in the deterministic sample of `rate` for `purpose` and `seed`."""
    return hash_to_int(f"{seed} {purpose} {case_id}", 6) < rate * 2**48


def normalize_reviewer(reviewer: str) -> str:
    return " ".join(reviewer.casefold().split())


class ReviewDecision(NamedTuple):
    case: ReviewCase
    verdicts: dict[str, Verdict]  # each reviewer's latest, ordered by the reviewers' first verdicts
    pair: tuple[Verdict, Verdict] | None  # the blind verdicts of the first two reviewers

    @property
    def final(self) -> Verdict | None:
        """The effective verdict, or None while a disagreement awaits adjudication."""
        effective = None
        for verdict in self.verdicts.values():
            effective = verdict if effective is None or is_same_verdict(effective, verdict) else None
        return effective


def is_same_verdict(left: Verdict, right: Verdict) -> bool:
    def normalize_verdict(verdict: Verdict) -> Any:
        return verdict.kind, {name: str(value).casefold() for name, value in verdict.changes.items()}

    return bool(normalize_verdict(left) == normalize_verdict(right))
