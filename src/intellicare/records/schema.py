"""The schema of every table in the directory that `structure` and `abstract` write.

`proposed/` holds the model's output. The top-level tables of the same names are derived from it, the rules
and the review log, so they can always be regenerated.
"""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, cast

import pyarrow as pa

from intellicare.io.hashing import hash_to_hex
from intellicare.records.row_types import (
    AttributeRow,
    DocumentRow,
    DrugEraRow,
    EventRow,
    HeaderColumns,
    HeaderRow,
    MentionRow,
    Row,
    SectionRow,
    SpanRow,
    ValueRow,
)

FORMAT = 1  # version of the directory format, stored in manifest.json
ACCEPTED, REVIEW, SUPPRESSED = STATUSES = ("accepted", "needs review", "suppressed")
# The values of a mention's `entry_status`. COMPLETED is a statusCode that no status observation confirms.
ACTIVE, COMPLETED, ENDED, SUSPENDED = "active", "completed", "ended", "suspended"

_TEXT = pa.string()

DOCUMENTS = pa.schema(
    [
        ("patient_id", _TEXT),  # the name of the patient's directory
        ("document_id", _TEXT),
        ("file", _TEXT),  # relative to the input directory
        ("first_page", pa.int32()),  # from 1
        ("last_page", pa.int32()),
        ("format", _TEXT),  # text, pdf, scan or ccda
        ("text", _TEXT),  # every span is a pair of character offsets into this; a form feed separates pages
        ("ocr_confidence", pa.float64()),  # 0 to 1; null where no OCR was needed
        ("type", _TEXT),
        ("date", pa.date32()),
        ("provider", _TEXT),
        ("specialty", _TEXT),
        ("facility", _TEXT),
        ("visit_type", _TEXT),  # inpatient, outpatient, emergency or remote
        ("admitted", pa.date32()),
        ("discharged", pa.date32()),
        ("born", pa.date32()),
        ("sex", _TEXT),  # female or male
        ("date_order", _TEXT),  # day_first or month_first; null if undetermined
        # Set only if the birth date is stated without its day. Older directories lack this column.
        ("birth_year", pa.int32()),
        ("birth_month", pa.int32()),  # likewise, and only if the month is stated
    ]
)

# The sections of a document partition its text.
SECTIONS = pa.schema(
    [
        ("document_id", _TEXT),
        ("start", pa.int64()),
        ("end", pa.int64()),
        ("heading", _TEXT),
        ("section", _TEXT),
    ]
)

# The leading and trailing columns of every value table.
_ID_FIELDS = [("item_id", _TEXT), ("patient_id", _TEXT)]
_CONFIDENCE_FIELDS = [
    ("origin", _TEXT),  # model, coded (a C-CDA entry), reviewer (corrected) or added (by a reviewer)
    ("log_probability", pa.float64()),  # of the value's tokens; the minimum if it has several sources
    ("answer_log_probability", pa.float64()),  # of the complete response that contains it
    ("agreement", pa.float64()),  # the fraction of sampled responses that contain it
    ("ocr_confidence", pa.float64()),
    ("confidence", pa.float64()),  # calibrated; null where the model has no uncertainty model
    ("status", _TEXT),  # one of STATUSES; null in proposed/
    ("reasons", pa.list_(_TEXT)),  # reasons for the status; in proposed/, warnings that force a review
]
_CODE = [("vocabulary", _TEXT), ("code", _TEXT), ("concept_name", _TEXT), ("concept_id", pa.int64())]
CODE = [name for name, _ in _CODE]
_SPANS = (
    "spans",
    pa.list_(pa.struct([("document_id", _TEXT), ("start", pa.int64()), ("end", pa.int64())])),
)

# The document columns that are reviewed.
HEADER = ("type", "date", "visit_type", "admitted", "discharged", "born", "sex")
HEADERS = pa.schema(
    [
        *_ID_FIELDS,
        *map(DOCUMENTS.field, ("document_id", "file", "first_page", "last_page")),
        ("digest", _TEXT),  # of the text and of what a C-CDA's header codes
        ("start", pa.int64()),  # the evidence is the beginning of the document
        ("end", pa.int64()),
        *map(DOCUMENTS.field, HEADER),
        *_CONFIDENCE_FIELDS,
    ]
)

MENTIONS = pa.schema(
    [
        *_ID_FIELDS,
        ("document_id", _TEXT),
        ("section", _TEXT),
        ("kind", _TEXT),  # conditions, medications, procedures, labs or vitals
        ("text", _TEXT),  # exactly the document's text from start to end
        ("start", pa.int64()),
        ("end", pa.int64()),
        ("negated", pa.bool_()),
        ("subject", _TEXT),  # patient, family or other
        *((name, _TEXT) for name in ("dose", "route", "frequency", "value", "unit", "range")),
        *_CODE,
        ("drug", _TEXT),  # a medication's generic name in lower case, else its name as written
        ("date", pa.date32()),  # a coded entry's own start; a month or a year is stored as its first day
        ("end_date", pa.date32()),
        # Directories that were written before these three columns existed lack them.
        ("date_precision", _TEXT),  # day, month or year
        ("end_date_precision", _TEXT),
        ("entry_status", _TEXT),  # ACTIVE, COMPLETED, ENDED or SUSPENDED; null if the entry states none
        # Only the tagger sets these three columns, and older directories lack them.
        ("assertion", _TEXT),  # affirmed, negated, possible, hypothetical or historical
        ("code_similarity", pa.float64()),  # of the term to the concept's name; 1 for an exact match
        ("code_margin", pa.float64()),  # by which `code_similarity` exceeds that of the next concept
        *_CONFIDENCE_FIELDS,
    ]
)


def _create_date_fields(name: str) -> list[tuple[str, pa.DataType]]:
    # A month or a year is stored as its first day.
    return [(name, pa.date32()), (f"{name}_precision", _TEXT)]  # day, month or year


DRUG_ERAS = pa.schema(
    [
        *_ID_FIELDS,
        ("task", _TEXT),
        ("drug", _TEXT),
        *_CODE,
        *_create_date_fields("start"),
        ("start_is_true", pa.bool_()),  # false: only the first known use
        *_create_date_fields("end"),
        ("end_is_true", pa.bool_()),  # false: only the last known use
        ("stopped", pa.bool_()),  # a document states that it ended, with or without a date
        ("stop_reason", _TEXT),  # a quotation
        _SPANS,
        *_CONFIDENCE_FIELDS,
    ]
)

EVENTS = pa.schema(
    [
        *_ID_FIELDS,
        ("task", _TEXT),
        ("concept", _TEXT),
        *_create_date_fields("date"),
        _SPANS,
        *_CONFIDENCE_FIELDS,
    ]
)

ATTRIBUTES = pa.schema(
    [
        *_ID_FIELDS,
        ("task", _TEXT),
        ("concept", _TEXT),
        ("value", _TEXT),
        *_create_date_fields("date"),
        _SPANS,
        *_CONFIDENCE_FIELDS,
    ]
)


@dataclass(frozen=True, eq=False)
class TableSpec[R: Row]:
    name: str
    row_type: type[R]
    schema: pa.Schema

    @property
    def file_name(self) -> str:
        return f"{self.name}.parquet"


@dataclass(frozen=True, eq=False, kw_only=True)
class ValueSpec[R: ValueRow](TableSpec[R]):
    """A table whose rows have a confidence and a status."""

    name_columns: tuple[str, ...]  # by which a rule selects a row
    date_columns: tuple[str, ...]  # in chronological order
    is_abstracted: bool = False  # the evidence is the column `spans`, not the row's own span
    has_implicit_date: bool = False  # an undated row from free text takes its document's date

    def get_spans(self, row: Row) -> Sequence[SpanRow]:
        """Return the evidence of `row`."""
        return (row["spans"] or []) if self.is_abstracted else [cast(SpanRow, row)]


DOCUMENT_SPEC = TableSpec("documents", DocumentRow, DOCUMENTS)
SECTION_SPEC = TableSpec("sections", SectionRow, SECTIONS)
HEADER_SPEC = ValueSpec(
    "headers", HeaderRow, HEADERS, name_columns=(), date_columns=("admitted", "date", "discharged")
)
MENTION_SPEC = ValueSpec(
    "mentions",
    MentionRow,
    MENTIONS,
    name_columns=("text", "drug", "concept_name"),
    date_columns=("date", "end_date"),
    has_implicit_date=True,
)
DRUG_ERA_SPEC = ValueSpec(
    "drug_eras",
    DrugEraRow,
    DRUG_ERAS,
    name_columns=("drug", "concept_name"),
    date_columns=("start", "end"),
    is_abstracted=True,
)
EVENT_SPEC = ValueSpec(
    "events", EventRow, EVENTS, name_columns=("concept",), date_columns=("date",), is_abstracted=True
)
ATTRIBUTE_SPEC = ValueSpec(
    "attributes",
    AttributeRow,
    ATTRIBUTES,
    name_columns=("concept", "value"),
    date_columns=("date",),
    is_abstracted=True,
    has_implicit_date=True,
)

VALUE_SPECS: dict[str, ValueSpec[Any]] = {
    spec.name: spec for spec in (HEADER_SPEC, MENTION_SPEC, DRUG_ERA_SPEC, EVENT_SPEC, ATTRIBUTE_SPEC)
}
VALUES = {name: spec.schema for name, spec in VALUE_SPECS.items()}
ABSTRACTED = {name: spec.schema for name, spec in VALUE_SPECS.items() if spec.is_abstracted}


def get_header_columns(row: Row) -> HeaderColumns:
    """Return the columns of `row` that HEADER names."""
    return cast(HeaderColumns, {name: row[name] for name in HEADER})


def create_id(*parts: object) -> str:
    """Return a deterministic id for `parts`. The prefix stops spreadsheets from parsing it as a number."""
    return "k" + hash_to_hex(json.dumps(parts, default=str), 19)
