"""Splitting and merging drug eras. Each is logged as corrections, rejections and additions of eras."""

import datetime as dt
from typing import Any

from intellicare.errors import InputError
from intellicare.records.app import edits, item_views
from intellicare.records.app.actions import find_case_key, get_displayed_item
from intellicare.records.app.edits import ERAS
from intellicare.records.app.patient_state import PatientState
from intellicare.records.app.requests import MergeRequest, SplitRequest
from intellicare.records.app.session import ReviewSession
from intellicare.records.review import cells
from intellicare.records.review.item_index import ReviewItem
from intellicare.records.review.items import Verdict
from intellicare.records.review.log_entries import CaseVerdict
from intellicare.records.row_types import Row

_END_COLUMNS = ("end", "stopped", "stop_reason")


def _get_era(state: PatientState, item: ReviewItem) -> Row:
    if item.table != ERAS:
        raise InputError("only drug eras can be split or merged")
    return item_views.get_visible_row(state, item)


def _copy_blind_flag(state: PatientState, item: ReviewItem, case_verdict: CaseVerdict) -> CaseVerdict:
    return case_verdict.model_copy(update={"is_blind": item_views.is_blind(state, item)})


def split_era(session: ReviewSession, request: SplitRequest) -> dict[str, Any]:
    """End the era at `request.end`, and add one from `request.start` to the original end."""
    with session.lock_log():
        state, item = get_displayed_item(session, request)
        era = _get_era(state, item)
        values = cells.format_cells(ERAS, era)
        first_values = values | {"end": request.end, "stopped": "yes", "stop_reason": ""}
        first = edits.build_correction(state, item, first_values)
        second_values = values | {"start": request.start}
        second = edits.build_addition(state, ERAS, edits.create_era_row(state, era["spans"]), second_values)
        first_row: Row = first.row
        second_row: Row = second.row
        if not (first_row["end"] and second_row["start"] and first_row["end"] <= second_row["start"]):
            raise InputError("enter both dates, with the restart on or after the stop")
        documents = state.document_index.documents
        later_spans = [
            span
            for span in era["spans"]
            if (documents[span["document_id"]]["date"] or dt.date.min) >= second_row["start"]
        ]
        blank_row = edits.create_era_row(state, later_spans or era["spans"], era["task"])
        second = edits.build_addition(state, ERAS, blank_row, second_values)
        edits.check_edits(state, [first, second])
        session.commit_action(
            verdicts=[_copy_blind_flag(state, item, first.case_verdict), second.case_verdict]
        )
    return item_views.build_response(session, request.filter, find_case_key(state, first.case_verdict.case))


def merge_eras(session: ReviewSession, request: MergeRequest) -> dict[str, Any]:
    """Extend the earlier of two eras of one drug to the later end, and reject the other."""
    with session.lock_log():
        state, item = get_displayed_item(session, request)
        other_state, other_item = session.get_item(request.other_key)
        if (
            other_state is not state
            or other_item is item
            or _get_era(state, item)["drug"] != _get_era(state, other_item)["drug"]
        ):
            raise InputError("choose two eras of the same drug")
        kept, merged = sorted(
            (item, other_item), key=lambda era: _get_era(state, era)["start"] or dt.date.min
        )
        eras = [_get_era(state, era) for era in (merged, kept)]
        # An era without an end lasts at least until its start, or indefinitely if it has not stopped.
        last_era = max(eras, key=lambda era: era["end"] or (era["stopped"] and era["start"]) or dt.date.max)
        last_values = cells.format_cells(ERAS, last_era)
        values = cells.format_cells(ERAS, eras[1]) | {column: last_values[column] for column in _END_COLUMNS}
        edit = edits.build_correction(state, kept, values)
        edits.check_edits(state, [edit], [merged])
        rejection = CaseVerdict(
            case=edits.get_case(state, merged),
            verdict=Verdict(kind="reject", merged_into=edit.case_verdict.case.id),
        )
        session.commit_action(
            verdicts=[
                _copy_blind_flag(state, kept, edit.case_verdict),
                _copy_blind_flag(state, merged, rejection),
            ]
        )
    return item_views.build_response(session, request.filter, find_case_key(state, edit.case_verdict.case))
