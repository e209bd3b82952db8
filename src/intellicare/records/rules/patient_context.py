"""The patient context that rules are evaluated in, and the selections that choose their values."""

import datetime as dt
import re
from collections.abc import Callable, Iterable, Mapping
from typing import Annotated, Any, Literal, NamedTuple, Self

from pydantic import AfterValidator, BeforeValidator, model_validator

from intellicare.config_base import ConfigSection
from intellicare.io.partial_date import truncate_date
from intellicare.records.identity import find_mode
from intellicare.records.row_types import ReviewedDocumentRow, Row, ValueRow
from intellicare.records.schema import SUPPRESSED, VALUE_SPECS, ValueSpec
from intellicare.records.yaml_files import reject_pattern


def normalize_name(name: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", name.casefold()))


def _wrap_string(value: Any) -> Any:
    return [value] if isinstance(value, str) else value


def _normalize_code(code: str) -> str:
    if not re.fullmatch(r"[^:]+:.+", code):
        raise ValueError(f"write {code!r} with its vocabulary, as in ICD10CM:N40")
    return code.replace(".", "").replace(" ", "").upper()


type OneOrMany[T] = Annotated[tuple[T, ...], BeforeValidator(_wrap_string)]
ValueTableName = Literal["headers", "mentions", "drug_eras", "events", "attributes"]
NormalizedName = Annotated[str, AfterValidator(reject_pattern), AfterValidator(normalize_name)]


class SelectionKey(NamedTuple):
    """The fields that a selection reads. It is a cache key: a million rows have few distinct keys."""

    table: str
    kind: str | None
    is_asserted: bool  # not negated, and the subject is the patient
    names: tuple[str | None, ...]
    code: str


def build_selection_key(table: str, row: Row) -> SelectionKey:
    return SelectionKey(
        table,
        row.get("kind"),
        not row.get("negated") and row.get("subject") in (None, "patient"),
        tuple(map(row.get, VALUE_SPECS[table].name_columns)),
        f"{row.get('vocabulary')}:{row.get('code')}",
    )


class ValueSelection(ConfigSection):
    table: OneOrMany[ValueTableName]
    kind: OneOrMany[Literal["conditions", "medications", "procedures", "labs", "vitals"]] = ()
    names: OneOrMany[NormalizedName] = ()  # match the full name
    words: OneOrMany[NormalizedName] = ()  # match anywhere in the name
    codes: OneOrMany[Annotated[str, AfterValidator(_normalize_code)]] = ()  # ICD codes include descendants
    unless: OneOrMany[NormalizedName] = ()

    @model_validator(mode="after")
    def _validate_table(self) -> Self:
        if not self.table:
            raise ValueError("table is empty; list at least one table")
        return self

    def matches(self, selection_key: SelectionKey) -> bool:
        if selection_key.table not in self.table or (
            self.kind and selection_key.kind and selection_key.kind not in self.kind
        ):
            return False
        names = [normalize_name(name) for name in selection_key.names if name]
        code = selection_key.code.replace(".", "").replace(" ", "").upper()

        def contains_any(phrases: tuple[str, ...]) -> bool:
            return any(f" {phrase} " in f" {name} " for phrase in phrases for name in names)

        return not contains_any(self.unless) and (
            not (self.names or self.words or self.codes)
            or any(name in self.names for name in names)
            or contains_any(self.words)
            or (code.startswith(self.codes) if code.startswith("ICD") else code in self.codes)
        )


class Period(NamedTuple):
    """An inclusive range of days."""

    first: dt.date
    last: dt.date


def get_period(row: Row, column: str) -> Period | None:
    day = row.get(column)
    if not isinstance(day, dt.date):  # a mention's start and end are offsets
        return None
    precision = row.get(f"{column}_precision")
    if precision in ("month", "year"):
        partial_date = truncate_date(day, precision)
        return Period(partial_date.date, partial_date.last_day)
    return Period(day, day)


def is_coded(mention: Row) -> bool:
    """Return whether `mention` comes from a C-CDA entry, also after a reviewer has corrected it."""
    # A corrected row keeps its `log_probability`, which only the model's rows have.
    origin = mention.get("origin")
    return origin == "coded" or (origin == "reviewer" and mention["log_probability"] is None)


class TableValue(NamedTuple):
    table: str
    row: Row

    @property
    def spec(self) -> ValueSpec[ValueRow]:
        return VALUE_SPECS[self.table]


class PatientContext:
    def __init__(
        self, documents: Mapping[str, ReviewedDocumentRow], is_known_code: Callable[[str, str], bool]
    ) -> None:
        self.documents, self.is_known_code = documents, is_known_code  # (vocabulary, code) -> bool
        retained_documents = [
            document for document in documents.values() if document.get("status") != SUPPRESSED
        ]
        self.birth_date = find_mode(document["born"] for document in retained_documents)
        self.sex = find_mode(document["sex"] for document in retained_documents)

    def get_document_dates(self, value: TableValue) -> list[dt.date]:
        """Return the dates of the documents that contain the evidence for `value`."""
        dates = (
            self.documents.get(span["document_id"], {}).get("date")
            for span in value.spec.get_spans(value.row)
        )
        return [day for day in dates if day]

    def get_start_period(self, value: TableValue) -> Period | None:
        """Return the start of `value`. An undated attribute or free-text mention has its document's date."""
        stated_period = get_period(value.row, value.spec.date_columns[0])
        if (
            stated_period
            or not value.spec.has_implicit_date
            or (not value.spec.is_abstracted and is_coded(value.row))
        ):
            return stated_period
        if dates := self.get_document_dates(value):
            return Period(min(dates), min(dates))
        return None


def iter_periods(values: Iterable[TableValue]) -> Iterable[tuple[TableValue, Period]]:
    """Yield (value, period) for each date of each of `values`."""
    for value in values:
        for column in value.spec.date_columns:
            if value.row[column] and (date_range := get_period(value.row, column)):
                yield value, date_range
