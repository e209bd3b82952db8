"""Per-table behavior of verdict replay: which columns a verdict covers, and how rows are matched."""

from collections.abc import Hashable
from typing import Any, cast

from intellicare.records import schema
from intellicare.records.row_types import (
    AttributeRow,
    CodeColumns,
    DrugEraRow,
    EventRow,
    HeaderRow,
    MentionRow,
    Row,
    ValueRow,
    replace_columns,
)
from intellicare.records.rules.patient_context import get_period
from intellicare.terminology.vocabulary import Concept, Vocabulary

ATTRIBUTES = ("dose", "route", "frequency", "value", "unit", "range")
_BUCKET_LENGTH = 64  # characters


def _get_code_columns(concept: Concept | None) -> CodeColumns:
    return cast(CodeColumns, dict(zip(schema.CODE, concept, strict=True))) if concept else {}


class ReviewSpec[R: ValueRow]:
    table: schema.ValueSpec[R]
    judged_columns: tuple[str, ...]  # the other columns are derived from these, or describe uncertainty
    reopening_columns: tuple[str, ...] = ()  # a verdict is outdated if a rerun fills one of these in
    is_matched_by_date = True  # otherwise only overlapping evidence identifies a changed value

    def compute_fingerprint(self, row: Row) -> str:
        """Return a hash of the judged columns and of the row's task or, if it has none, its offsets."""
        location = [row["task"]] if self.table.is_abstracted else [row["start"], row["end"]]
        return schema.create_id(self.table.name, location, [row[column] for column in self.judged_columns])

    def has_same_values(self, left: Row, right: Row) -> bool:
        return all(left[column] == right[column] for column in self.judged_columns)

    def get_index_keys(self, row: R, vocabulary: Vocabulary) -> list[Hashable]:
        """Return keys of which any other version of `row` has at least one."""
        raise NotImplementedError

    def _get_day_range(self, row: R) -> tuple[int, int] | None:
        periods = [days for column in self.table.date_columns if (days := get_period(row, column))]
        if not periods:
            return None
        return min(days.first for days in periods).toordinal(), max(days.last for days in periods).toordinal()

    def is_concurrent(self, left: R, right: R) -> bool:
        """Return whether the two rows' date ranges overlap, or share their first or last day."""
        a, b = self._get_day_range(left), self._get_day_range(right)
        if a is None or b is None:
            return False
        # A restart on the day of a stop is a different era.
        return a[0] == b[0] or a[1] == b[1] or (a[0] < b[1] and b[0] < a[1])

    def upgrade_stored_row(self, row: R) -> R | None:
        """Return how a rerun would propose `row`, if an earlier release stored it in another form."""
        return None

    def derive_columns(self, corrected: R, original: R, changes: Row, vocabulary: Vocabulary) -> R:
        """Return `corrected` with the columns that depend on `changes` recomputed."""
        return corrected

    def split_changes(self, changes: Row, corrected: R) -> tuple[Row, Row]:
        """Return the `changes` that apply to any version of the value, and columns to copy verbatim."""
        return changes, {}

    def has_new_end(self, proposal: R, original: R, corrected: R) -> bool:
        """Return whether `proposal` ends on a date that the reviewer neither saw nor entered."""
        return False


class _HeaderSpec(ReviewSpec[HeaderRow]):
    table = schema.HEADER_SPEC
    judged_columns = schema.HEADER

    def get_index_keys(self, row: HeaderRow, vocabulary: Vocabulary) -> list[Hashable]:
        return [(self.table.name, row["digest"])]


class _MentionSpec(ReviewSpec[MentionRow]):
    table = schema.MENTION_SPEC
    judged_columns = (
        "kind",
        "text",
        "negated",
        "subject",
        *ATTRIBUTES,
        "vocabulary",
        "code",
        *table.date_columns,
    )
    reopening_columns = ("code", *table.date_columns)
    is_matched_by_date = False

    def get_index_keys(self, row: MentionRow, vocabulary: Vocabulary) -> list[Hashable]:
        buckets = range((row["start"] or 0) // _BUCKET_LENGTH, (row["end"] or 0) // _BUCKET_LENGTH + 1)
        return [(row["document_id"], row["kind"], bucket) for bucket in buckets]

    def upgrade_stored_row(self, row: MentionRow) -> MentionRow | None:
        # A row that was stored without `date_precision` has no `end_date` for a point in time.
        if row["date"] and not row["end_date"] and not row.get("date_precision"):
            return {**row, "end_date": row["date"]}
        return None

    def derive_columns(
        self, corrected: MentionRow, original: MentionRow, changes: Row, vocabulary: Vocabulary
    ) -> MentionRow:
        precisions = {  # a stored verdict may lack the precision
            f"{column}_precision": (changes.get(f"{column}_precision") or "day") if changes[column] else None
            for column in self.table.date_columns
            if column in changes
        }
        row = replace_columns(corrected, precisions)
        if "negated" in changes and original.get("assertion"):
            row = replace_columns(row, {"assertion": "negated" if row["negated"] else "affirmed"})
        if "text" in changes:
            row["start"], row["end"] = (original["start"] + changes[side] for side in ("start", "end"))
        if changes.keys() & {"text", "kind"}:
            row["drug"] = vocabulary.get_generic_name(row["text"]) if row["kind"] == "medications" else None
        if changes.keys() & {"vocabulary", "code"}:
            row["concept_name"] = row["concept_id"] = None
        if row["vocabulary"] and row["code"]:
            return {**row, **_get_code_columns(vocabulary.get(row["vocabulary"], row["code"]))}
        return row

    def split_changes(self, changes: Row, corrected: MentionRow) -> tuple[Row, Row]:
        # The offsets in `changes` are relative to the reviewed span, not to the new proposal's.
        portable = {name: value for name, value in changes.items() if name not in ("text", "start", "end")}
        if "text" not in changes:
            return portable, {}
        return portable, {name: corrected[name] for name in ("text", "drug", "start", "end")}


class _DrugEraSpec(ReviewSpec[DrugEraRow]):
    table = schema.DRUG_ERA_SPEC
    judged_columns = (
        *("drug", "start", "start_precision", "start_is_true", "end", "end_precision", "end_is_true"),
        *("stopped", "stop_reason"),
    )

    def get_index_keys(self, row: DrugEraRow, vocabulary: Vocabulary) -> list[Hashable]:
        return [vocabulary.get_generic_name(row["drug"] or "")]  # a rerun may resolve more brand names

    def derive_columns(
        self, corrected: DrugEraRow, original: DrugEraRow, changes: Row, vocabulary: Vocabulary
    ) -> DrugEraRow:
        if not corrected["drug"]:
            return corrected
        row = replace_columns(corrected, dict.fromkeys(schema.CODE) if "drug" in changes else {})
        row["drug"] = vocabulary.get_generic_name(row["drug"])
        return row if row["code"] else {**row, **_get_code_columns(vocabulary.find_drug_concept(row["drug"]))}

    def has_new_end(self, proposal: DrugEraRow, original: DrugEraRow, corrected: DrugEraRow) -> bool:
        return proposal["end"] not in (original["end"], corrected["end"])


class _ConceptSpec[R: EventRow](ReviewSpec[R]):
    def get_index_keys(self, row: R, vocabulary: Vocabulary) -> list[Hashable]:
        return [(self.table.name, row["task"], row["concept"])]


class _EventSpec(_ConceptSpec[EventRow]):
    table = schema.EVENT_SPEC
    judged_columns = ("concept", "date", "date_precision")


class _AttributeSpec(_ConceptSpec[AttributeRow]):
    table = schema.ATTRIBUTE_SPEC
    judged_columns = ("concept", "value", "date", "date_precision")

    def is_concurrent(self, left: AttributeRow, right: AttributeRow) -> bool:
        return True  # a patient has one value per concept, whatever its date


_SPECS: tuple[ReviewSpec[Any], ...] = (
    _HeaderSpec(),
    _MentionSpec(),
    _DrugEraSpec(),
    _EventSpec(),
    _AttributeSpec(),
)
REVIEW_SPECS: dict[str, ReviewSpec[ValueRow]] = {spec.table.name: spec for spec in _SPECS}
