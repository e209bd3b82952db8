"""The reviewer's actions on single values and documents. Each appends one entry to the log."""

from typing import Any

from intellicare.errors import InputError
from intellicare.records import schema
from intellicare.records.app import edits, item_views
from intellicare.records.app.edits import ERAS, Edit
from intellicare.records.app.patient_state import MENTIONS, PatientState
from intellicare.records.app.requests import (
    CompletionRequest,
    EditRequest,
    QueueRequest,
    VerdictRequest,
)
from intellicare.records.app.session import STALE_MESSAGE, ReviewSession
from intellicare.records.review import headers
from intellicare.records.review.item_index import ReviewItem
from intellicare.records.review.items import ReviewCase, Verdict
from intellicare.records.review.log_entries import CaseVerdict, DocumentCompletion
from intellicare.records.row_types import SpanRow
from intellicare.records.tasks import KINDS

# The columns whose correction also applies to the other occurrences of a term.
_TERM_COLUMNS = ("kind", "vocabulary", "code", "negated", "subject")


def get_displayed_item(session: ReviewSession, request: EditRequest) -> tuple[PatientState, ReviewItem]:
    """Return the item of `request`, unless a rerun has changed it since the page displayed it."""
    state, item = session.get_item(request.key)
    if edits.get_case(state, item).id != request.case_id:
        raise InputError(STALE_MESSAGE)
    if headers.OUTDATED_TASK_REASON in item.row["reasons"]:
        raise InputError(headers.OUTDATED_TASK_REASON)
    return state, item


def _build_addition(state: PatientState, request: EditRequest) -> Edit:
    if request.table == MENTIONS:
        if not request.span or request.cells.get("type") not in KINDS:
            raise InputError("select the text of the mention, and choose its kind")
        row = edits.create_mention_row(state, request.span, request.cells["type"])
        return edits.build_addition(state, MENTIONS, row, request.cells)
    if request.table != ERAS or not (name := request.cells.get("name", "").strip()):
        raise InputError("name: enter the drug")
    spans: list[SpanRow]
    if request.span:
        span = edits.resolve_span(state, request.span)
        spans = [{"document_id": span["document_id"], "start": span["start"], "end": span["end"]}]
    elif not (spans := edits.find_drug_spans(state, name)):
        raise InputError("no mention names this drug; select the evidence in a document, then press 6")
    return edits.build_addition(state, ERAS, edits.create_era_row(state, spans), request.cells)


def _build_edit(session: ReviewSession, request: EditRequest) -> tuple[PatientState, Edit]:
    if not request.key:
        state = session.get_patient(request.patient)
        return state, _build_addition(state, request)
    state, item = get_displayed_item(session, request)
    return state, edits.build_correction(state, item, request.cells, request.span)


def check_form(session: ReviewSession, request: EditRequest) -> dict[str, Any]:
    """Return the errors and warnings that saving the form would give."""
    try:
        state, edit = _build_edit(session, request)
    except InputError as error:
        return {"errors": [str(error)], "warnings": [], "code_name": None}
    violations = edits.find_violations(state, [edit])
    return violations._asdict() | {"code_name": edit.row.get("concept_name")}


def find_case_key(state: PatientState, case: ReviewCase) -> str:
    """Return the key of the item of `case`, or "" if it no longer exists."""
    anchor = case.anchors[0] if case.table == MENTIONS else None
    if anchor and anchor.document_id not in state.document_indices:
        return ""
    items = state.find_mentions(anchor.document_id, anchor.start, anchor.end) if anchor else state.other_items
    matches = (item for item in items if item.displayed_row["item_id"] == case.row["item_id"])
    return next((state.keys[item] for item in matches), "")


def _build_occurrence_verdicts(
    session: ReviewSession, request: VerdictRequest, verdict: Verdict
) -> list[CaseVerdict]:
    changes = {name: value for name, value in verdict.changes.items() if name in _TERM_COLUMNS}
    if verdict.kind != "reject":
        verdict = Verdict(kind="correct" if changes else "accept", changes=changes)
    keys = session.get_queue(request.filter).find_occurrences(*session.get_item(request.key))
    return [CaseVerdict(case=edits.get_case(*session.get_item(key)), verdict=verdict) for key in sorted(keys)]


def submit_verdict(session: ReviewSession, request: VerdictRequest) -> dict[str, Any]:
    """Log the verdict or the added value. Return the next item, or the added one."""
    with session.lock_log():
        item: ReviewItem | None
        if request.is_rejected:
            state, item = get_displayed_item(session, request)
            case_verdict = CaseVerdict(case=edits.get_case(state, item), verdict=Verdict(kind="reject"))
        else:
            state, edit = _build_edit(session, request)
            edits.check_edits(state, [edit])
            case_verdict, item = edit.case_verdict, edit.item
        case_verdict.is_blind = request.is_blind
        verdicts = [case_verdict]
        if item and request.include_occurrences:
            verdicts += _build_occurrence_verdicts(session, request, case_verdict.verdict)
        is_collision = bool(item and item.decision and len(item.decision.verdicts) > request.reading_count)
        seconds = request.seconds if len(verdicts) == 1 else None
        session.commit_action(verdicts=verdicts, seconds=seconds, note=request.note.strip())
    # Two reviewers who share an item would also share every later one, so this one changes patient.
    cursor = f"{state.index:08d};" if is_collision else request.key
    key = (
        session.get_queue(request.filter).find_next(cursor)
        if item
        else find_case_key(state, case_verdict.case)
    )
    result = {"kind": case_verdict.verdict.kind, "count": len(verdicts), "is_collision": is_collision}
    return item_views.build_response(session, request.filter, key) | result


def undo_action(session: ReviewSession, request: QueueRequest) -> dict[str, Any]:
    """Undo the reviewer's latest action in the application, and return its item."""
    with session.lock_log():
        if (action := session.history.find_last_action(session.reviewer)) is None:
            raise InputError("there is nothing to undo")
        session.commit_action(undoes=action.id)
    key = ""
    if action.verdicts and not action.completion:
        case = action.verdicts[0].case
        if state := session.patients_by_id.get(case.row["patient_id"]):
            key = find_case_key(state, case)
    return item_views.build_response(
        session, request.filter, key or item_views.find_nearest_key(session, request)
    )


def _list_unconfirmed_mentions(state: PatientState, document_id: str) -> list[ReviewItem]:
    """Return the mentions that completing the document accepts."""
    mentions = state.find_mentions(document_id)
    if edits.get_document(state, document_id)["status"] == schema.SUPPRESSED:
        raise InputError("a rejected document cannot be completely labelled")
    if any(item.displayed_row["origin"] == "coded" for item in mentions):
        raise InputError(
            "a document with coded entries cannot be completely labelled, since they mark no words"
        )
    if any(item.decision and not item.decision.final for item in mentions):
        raise InputError("reviewers disagree on a mention of this document; it must be adjudicated first")
    # A second reader sees the mention without its first verdict, and so vouches for that version.
    return [item for item in mentions if not item.decision or item_views.is_masked(state, item)]


def preview_completion(session: ReviewSession, request: CompletionRequest) -> dict[str, Any]:
    state = session.get_patient(request.patient)
    edits.get_document(state, request.document_id)
    return {"count": len(_list_unconfirmed_mentions(state, request.document_id))}


def complete_document(session: ReviewSession, request: CompletionRequest) -> dict[str, Any]:
    """Mark a document as completely labelled and accept its unreviewed mentions, or remove the mark."""
    with session.lock_log():
        state = session.get_patient(request.patient)
        edits.get_document(state, request.document_id)
        items = _list_unconfirmed_mentions(state, request.document_id) if request.is_complete else []
        session.commit_action(
            verdicts=[
                CaseVerdict(case=edits.get_case(state, item), verdict=Verdict(kind="accept"))
                for item in items
            ],
            completion=DocumentCompletion(
                patient_id=state.id,
                digest=state.document_index.digests[request.document_id],
                is_complete=request.is_complete,
            ),
        )
    return {"count": len(items)}
