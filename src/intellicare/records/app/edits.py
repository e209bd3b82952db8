"""Parses the form into a verdict or a new value, and checks the result against the rules."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple, cast

from intellicare.errors import InputError
from intellicare.records import output_directory, schema
from intellicare.records.app.patient_state import HEADERS, MENTIONS, PatientState
from intellicare.records.app.requests import TextSpan
from intellicare.records.review import cells
from intellicare.records.review.cases import build_case
from intellicare.records.review.item_index import ReviewItem
from intellicare.records.review.items import ADDED_ORIGIN, ReviewCase, Verdict
from intellicare.records.review.log_entries import CaseVerdict
from intellicare.records.review.replay import correct_row
from intellicare.records.row_types import Row, SpanRow, ValueRow, replace_columns
from intellicare.records.rules import RuleViolations
from intellicare.records.rules.patient_context import TableValue

ERAS = schema.DRUG_ERA_SPEC.name
MAX_MENTION_LENGTH = 500  # characters
_AMBIGUOUS_DATE_MESSAGE = "the date is ambiguous; write it as 2021-03-04"


class Edit(NamedTuple):
    case_verdict: CaseVerdict
    row: ValueRow  # the result
    item: ReviewItem | None  # None for an added value


def get_document(state: PatientState, document_id: str) -> Row:
    if document_id not in state.document_index.documents:
        raise InputError("the patient has no such document")
    return state.document_index.documents[document_id]


def resolve_span(state: PatientState, span: TextSpan, max_length: int | None = None) -> Row:
    """Return the columns `document_id`, `start`, `end` and `text` of `span` without its outer whitespace."""
    source = get_document(state, span.document_id)["text"]
    selection = source[span.start : span.end]
    if span.end > len(source) or not (text := selection.strip()):
        raise InputError("select text of the document first")
    if max_length and len(text) > max_length:
        raise InputError(f"a mention has at most {max_length} characters; select fewer")
    start = span.start + len(selection) - len(selection.lstrip())
    return {"document_id": span.document_id, "start": start, "end": start + len(text), "text": text}


def get_case(state: PatientState, item: ReviewItem) -> ReviewCase:
    is_audit = state.pending.get(state.keys[item]) == "audit"
    return build_case(item, state.document_index, state.item_index, is_audit)


def parse_cells(state: PatientState, case: ReviewCase, values: Mapping[str, str]) -> dict[str, Any]:
    """Return the changes that the form's `values` make to `case`. A mention's text is set by its span."""
    values = {column: value for column, value in values.items() if (case.table, column) != (MENTIONS, "name")}
    try:
        changes, *others = (
            cells.parse_changes(case, values, order, state.finalizer.vocabulary)[0]
            for order in cells.DATE_ORDERS
        )
    except cells.CellParseError as error:
        raise InputError(str(error).removeprefix("column ")) from None
    if others != [changes]:
        raise InputError(_AMBIGUOUS_DATE_MESSAGE)
    return changes


def build_correction(
    state: PatientState, item: ReviewItem, values: Mapping[str, str], span: TextSpan | None = None
) -> Edit:
    """Return the verdict that gives `item` the form's `values` and `span`: accept if nothing differs."""
    case, row = get_case(state, item), cast(Row, item.displayed_row)
    changes = parse_cells(state, case, values)
    if item.table == MENTIONS and span and (span.start, span.end) != (row["start"] or 0, row["end"] or 0):
        new = resolve_span(state, span, MAX_MENTION_LENGTH)
        if new["document_id"] != row["document_id"] or row["start"] is None:
            raise InputError("a mention cannot move to another document; reject it, and add one there")
        if (new["start"], new["end"]) != (row["start"], row["end"]):
            changes |= {"text": new["text"]} | {side: new[side] - row["start"] for side in ("start", "end")}
    verdict = Verdict(kind="correct" if changes else "accept", changes=changes)
    corrected = correct_row(item.table, item.displayed_row, changes, state.finalizer.vocabulary)
    if changes.keys() & {"text", "kind"}:
        _check_duplicate_mention(state, corrected, item)
    return Edit(CaseVerdict(case=case, verdict=verdict), corrected, item)


def _check_duplicate_mention(state: PatientState, row: Row, edited_item: ReviewItem | None) -> None:
    for item in state.find_mentions(row["document_id"], row["start"], row["end"]):
        other: Row = item.row
        is_same_span = all(other[name] == row[name] for name in ("kind", "start", "end"))
        if is_same_span and item is not edited_item and item.get_verdict_kind() != "reject":
            raise InputError("this text is already a mention of that kind; open that one to correct it")


def _create_blank_row(state: PatientState, table: str) -> dict[str, Any]:
    return dict.fromkeys(schema.VALUES[table].names) | {"patient_id": state.id, "origin": ADDED_ORIGIN}


def create_mention_row(state: PatientState, span: TextSpan, kind: str) -> dict[str, Any]:
    """Return a mention of `span` that is affirmed, about the patient, and has no code or attributes."""
    row = _create_blank_row(state, MENTIONS) | dict(resolve_span(state, span, MAX_MENTION_LENGTH))
    sections = output_directory.read_table(
        state.finalizer.directory / schema.SECTION_SPEC.file_name,
        ["section"],
        [("document_id", "==", span.document_id), ("start", "<=", row["start"]), ("end", ">", row["start"])],
    )
    section = sections[0][0].as_py() if sections else None
    row |= {"kind": kind, "negated": False, "subject": "patient", "section": section}
    return row | {
        "drug": state.finalizer.vocabulary.get_generic_name(row["text"]) if kind == "medications" else None
    }


def create_era_row(state: PatientState, spans: Sequence[SpanRow], task: str | None = None) -> dict[str, Any]:
    tasks = (cast(Row, item.row)["task"] for item in state.other_items if item.table == ERAS)
    flags = dict.fromkeys(("start_is_true", "end_is_true", "stopped"), False)
    return _create_blank_row(state, ERAS) | flags | {"task": task or next(tasks, ERAS), "spans": list(spans)}


def find_drug_spans(state: PatientState, name: str) -> list[SpanRow]:
    """Return the spans of the patient's retained mentions of the drug `name`."""
    drug = state.finalizer.vocabulary.get_generic_name(name)
    rows = (cast(Row, item.row) for item in state.keys if item.table == MENTIONS)
    return [
        {"document_id": row["document_id"], "start": row["start"], "end": row["end"]}
        for row in rows
        if row["drug"] == drug and row["status"] != schema.SUPPRESSED and row["start"] is not None
    ]


def build_addition(state: PatientState, table: str, blank_row: Row, values: Mapping[str, str]) -> Edit:
    """Return the verdict that adds `blank_row` with the form's `values`."""
    blank_case = ReviewCase(id="", table=cast(Any, table), row=dict(blank_row), anchors=[], seen=[])
    changes = parse_cells(state, blank_case, values)
    row = correct_row(table, cast(ValueRow, blank_row), changes, state.finalizer.vocabulary)
    if table == MENTIONS:
        _check_duplicate_mention(state, row, None)
    if state.item_index.find_identical(table, row):
        raise InputError("this value already exists, perhaps as a rejected one; open it to accept it")
    row = replace_columns(row, {"item_id": state.document_index.compute_case_id(table, row)})
    case = build_case(ReviewItem(table, row, row, False), state.document_index, state.item_index, False)
    return Edit(CaseVerdict(case=case, verdict=Verdict(kind="accept")), row, None)


def find_violations(
    state: PatientState, edits: Sequence[Edit], removed_items: Collection[ReviewItem] = ()
) -> RuleViolations:
    """Return the rule violations that the rows of `edits` would have, without `removed_items`."""
    values = [TableValue(edit.case_verdict.case.table, edit.row) for edit in edits]
    documents = dict(state.document_index.documents)
    for table, row in values:
        if table == HEADERS:
            documents[row["document_id"]] = documents[row["document_id"]] | schema.get_header_columns(row)
    if any(state.is_relational(*value) for value in values):
        replaced_items = {*removed_items, *(edit.item for edit in edits)}
        values += [
            TableValue(item.table, item.row)
            for item in state.relational_items
            if item not in replaced_items and item.row["status"] != schema.SUPPRESSED
        ]
    violations = state.finalizer.checker.check_values(values, documents)[: len(edits)]
    return RuleViolations(
        *([*dict.fromkeys(x for violation in violations for x in violation[side])] for side in (0, 1))
    )


def check_edits(
    state: PatientState, edits: Sequence[Edit], removed_items: Collection[ReviewItem] = ()
) -> None:
    """Raise InputError if a row of `edits` violates a rule of level `error`."""
    if errors := find_violations(state, edits, removed_items).errors:
        raise InputError("; ".join(errors))
