"""What the page is told about an item. Nothing here distinguishes an audit or a second read from a review."""

import itertools
import re
import statistics
from typing import Any

from intellicare.records import schema
from intellicare.records.app import edits
from intellicare.records.app.patient_state import HEADERS, MENTIONS, PatientState
from intellicare.records.app.requests import EditRequest, NavigationRequest, PatientRequest, QueueRequest
from intellicare.records.app.session import ReviewSession
from intellicare.records.app.work_queue import QueueFilter, get_visible_warnings
from intellicare.records.readers.section_types import ALLERGIES, FAMILY
from intellicare.records.review import cells, headers
from intellicare.records.review.item_index import ReviewItem
from intellicare.records.review.items import ADDED_ORIGIN, Verdict, normalize_reviewer
from intellicare.records.review.queue import format_verdict
from intellicare.records.review.replay import correct_row
from intellicare.records.row_types import Row, SpanRow

EXCERPT_CONTEXT_LENGTH = 45  # characters on each side of a span
MAX_EXCERPT_LENGTH = 200
MAX_LISTED_OCCURRENCES = 50
RECENT_ACTION_COUNT = 200  # the actions from which the remaining time is estimated
MAX_VERDICT_SECONDS = 300  # a longer interval is a break

_VERDICT_STATES = {"accept": "accepted", "correct": "corrected", "reject": "rejected"}


def is_masked(state: PatientState, item: ReviewItem) -> bool:
    """Return whether the reviewer may become the second reader of `item`, and so must not see its verdict."""
    return state.pending.get(state.keys[item]) == "second read"


def is_blind(state: PatientState, item: ReviewItem) -> bool:
    """Return whether the page shows `item` without the effect of any other reviewer's verdict."""
    reviewers = item.decision.verdicts.keys() if item.decision else set()
    return is_masked(state, item) or reviewers <= {normalize_reviewer(state.reviewer)}


def _apply_verdict(state: PatientState, item: ReviewItem, verdict: Verdict | None) -> Row:
    return correct_row(
        item.table, item.displayed_row, verdict.changes if verdict else {}, state.finalizer.vocabulary
    )


def get_visible_row(state: PatientState, item: ReviewItem) -> Row:
    if is_masked(state, item):
        return item.displayed_row
    if item.decision and not item.decision.final:
        return _apply_verdict(state, item, item.decision.verdicts.get(normalize_reviewer(state.reviewer)))
    return item.row


def get_visible_state(state: PatientState, item: ReviewItem) -> str:
    if item.decision and not item.decision.final:
        return "disputed"
    if state.keys[item] in state.pending:
        return "pending"
    if kind := item.get_verdict_kind():
        return "added" if kind != "reject" and item.row["origin"] == ADDED_ORIGIN else _VERDICT_STATES[kind]
    return {schema.ACCEPTED: "automatic", schema.REVIEW: "outdated"}.get(item.row["status"], "suppressed")


def describe_span(state: PatientState, span: SpanRow) -> dict[str, Any]:
    start, end = span["start"] or 0, span["end"] or 0
    document = state.document_index.documents[span["document_id"]]
    source = document["text"]
    before, after = (
        source[max(start - EXCERPT_CONTEXT_LENGTH, 0) : start],
        source[end : end + EXCERPT_CONTEXT_LENGTH],
    )
    return {
        "document_id": span["document_id"],
        "start": start,
        "end": end,
        "date": str(document["date"] or ""),
        "before": re.sub(r"^\S*", "…", before, count=1) if len(before) < start else before,
        "text": source[start : min(end, start + MAX_EXCERPT_LENGTH)],
        "after": re.sub(r"\S*\Z", "…", after, count=1) if end + len(after) < len(source) else after,
    }


def _describe_row(state: PatientState, table: str, row: Row) -> dict[str, Any]:
    return {
        "table": table,
        "patient": state.id,
        "cells": cells.format_cells(table, row),
        "spans": [describe_span(state, span) for span in schema.VALUE_SPECS[table].get_spans(row)],
    }


def describe_item(state: PatientState, item: ReviewItem) -> dict[str, Any]:
    key, decision = state.keys[item], item.decision
    blocking_reasons = (headers.OUTDATED_TASK_REASON, headers.SUPPRESSED_HEADER_REASON)
    is_adjudication = state.pending.get(key) == "adjudication"
    return _describe_row(state, item.table, get_visible_row(state, item)) | {
        "key": key,
        "case_id": edits.get_case(state, item).id,
        "state": get_visible_state(state, item),
        "warnings": [
            *get_visible_warnings(state, item),
            *filter(blocking_reasons.__contains__, item.row["reasons"]),
        ],
        "is_blind": is_blind(state, item),
        "reading_count": len(decision.verdicts) if decision else 0,
        "disputed_verdicts": [
            _describe_row(state, item.table, _apply_verdict(state, item, verdict))
            | {"kind": verdict.kind, "summary": format_verdict(decision.case, verdict)}
            for verdict in (decision.verdicts.values() if decision and is_adjudication else ())
            if decision
        ],
    }


def _describe_progress(session: ReviewSession, remaining_count: int) -> dict[str, Any]:
    name = normalize_reviewer(session.reviewer)
    seconds = (
        min(action.seconds, MAX_VERDICT_SECONDS)
        for action in reversed(session.history.actions.values())
        if action.seconds is not None and normalize_reviewer(action.reviewer) == name
    )
    recent_seconds = list(itertools.islice(seconds, RECENT_ACTION_COUNT))
    return {
        "remaining": remaining_count,
        "done": session.history.verdict_counts[name],
        "seconds_left": statistics.fmean(recent_seconds) * remaining_count if recent_seconds else None,
    }


def build_response(session: ReviewSession, queue_filter: QueueFilter, key: str | None) -> dict[str, Any]:
    """Return the item `key`, or no item if it is empty, and the reviewer's progress."""
    queue, description = session.get_queue(queue_filter), None
    if key:
        state, item = session.get_item(key)
        description = describe_item(state, item) | {
            "occurrence_count": len(queue.find_occurrences(state, item))
        }
    return {"item": description, "progress": _describe_progress(session, len(queue))}


def find_nearest_key(session: ReviewSession, request: QueueRequest) -> str | None:
    """Return `request.key` if that item exists, and otherwise the next key in the queue."""
    if any(request.key in state.items for state in session.patients):
        return request.key
    return session.get_queue(request.filter).find_next(request.key)


def navigate_queue(session: ReviewSession, request: NavigationRequest) -> dict[str, Any]:
    if request.direction == "current":
        return build_response(session, request.filter, find_nearest_key(session, request))
    key = session.get_queue(request.filter).find_next(
        request.key, is_backward=request.direction == "previous"
    )
    return build_response(session, request.filter, key)


def list_occurrences(session: ReviewSession, request: QueueRequest) -> dict[str, Any]:
    keys = sorted(session.get_queue(request.filter).find_occurrences(*session.get_item(request.key)))
    pairs = map(session.get_item, keys[:MAX_LISTED_OCCURRENCES])
    return {"count": len(keys), "spans": [describe_span(state, item.get_spans()[0]) for state, item in pairs]}


def draft_value(session: ReviewSession, request: EditRequest) -> dict[str, Any]:
    """Return the initial form of a value to add, with what its text and section imply."""
    state, kind = session.get_patient(request.patient), request.cells.get("type", "")
    if request.table == MENTIONS and request.span:
        row = edits.create_mention_row(state, request.span, kind)
        row["negated"] = row["section"] == ALLERGIES and kind in ("conditions", "medications")
        row["subject"] = "family" if row["section"] == FAMILY else "patient"
        (match,) = session.vocabulary.find_matches(kind, [row["text"]])
        if match.is_exact:
            row |= dict(zip(schema.CODE, match.concepts[0], strict=True))
        return _describe_row(state, MENTIONS, row)
    spans: list[Any] = [edits.resolve_span(state, request.span)] if request.span else []
    return _describe_row(state, edits.ERAS, edits.create_era_row(state, spans))


def describe_timeline(session: ReviewSession, request: PatientRequest) -> dict[str, Any]:
    """Return the patient's headers, eras, events and attributes."""
    state = session.get_patient(request.patient)
    items = sorted(state.other_items, key=lambda item: (item.table != HEADERS, state.keys[item]))
    return {"items": [describe_item(state, item) for item in items]}
