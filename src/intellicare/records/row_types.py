"""One row type per table. A test checks that each agrees with its Arrow schema in `schema`.

No type is total, because a writer stores null for an omitted column. `schema` documents the columns.
"""

import datetime as dt
from collections.abc import Mapping
from typing import Any, TypedDict, cast

type Row = Mapping[str, Any]  # a read-only view, for code that is generic over tables or columns


class SpanRow(TypedDict, total=False):
    document_id: str
    start: int
    end: int


class SectionRow(SpanRow, total=False):
    heading: str | None
    section: str


class HeaderColumns(TypedDict, total=False):
    """The columns that `documents` and `headers` share."""

    document_id: str
    file: str
    first_page: int
    last_page: int
    type: str | None
    date: dt.date | None
    visit_type: str | None
    admitted: dt.date | None
    discharged: dt.date | None
    born: dt.date | None
    sex: str | None


class DocumentRow(HeaderColumns, total=False):
    patient_id: str
    format: str
    text: str
    ocr_confidence: float | None
    provider: str | None
    specialty: str | None
    facility: str | None
    date_order: str | None
    birth_year: int | None
    birth_month: int | None


class ReviewedDocumentRow(DocumentRow, total=False):
    """A document joined with its finalized header. It is not stored."""

    status: str | None
    amended: bool


class ValueRow(TypedDict, total=False):
    """The columns of every reviewed table."""

    item_id: str
    patient_id: str
    origin: str
    log_probability: float | None
    answer_log_probability: float | None
    agreement: float | None
    ocr_confidence: float | None
    confidence: float | None
    status: str  # null in proposed/
    reasons: list[str]  # may be null in proposed/


class CodeColumns(TypedDict, total=False):
    vocabulary: str | None
    code: str | None
    concept_name: str | None
    concept_id: int | None


class HeaderRow(ValueRow, HeaderColumns, total=False):
    digest: str
    start: int
    end: int


class MentionRow(ValueRow, SpanRow, CodeColumns, total=False):
    section: str
    kind: str
    text: str
    negated: bool
    subject: str
    dose: str | None
    route: str | None
    frequency: str | None
    value: str | None
    unit: str | None
    range: str | None
    drug: str | None
    date: dt.date | None
    end_date: dt.date | None
    date_precision: str | None
    end_date_precision: str | None
    entry_status: str | None
    assertion: str | None
    code_similarity: float | None
    code_margin: float | None


class AbstractedRow(ValueRow, total=False):
    """The columns of every table that `abstract` writes."""

    task: str
    spans: list[SpanRow]


class DrugEraRow(AbstractedRow, CodeColumns, total=False):
    drug: str
    start: dt.date | None
    start_precision: str | None
    start_is_true: bool
    end: dt.date | None
    end_precision: str | None
    end_is_true: bool
    stopped: bool
    stop_reason: str | None


class EventRow(AbstractedRow, total=False):
    concept: str
    date: dt.date | None
    date_precision: str | None


class AttributeRow(EventRow, total=False):
    value: str | None


def replace_columns[R: Row](row: R, columns: Row) -> R:
    """Return a copy of `row` updated with `columns`, whose names are known only at run time."""
    return cast(R, {**row, **columns})
