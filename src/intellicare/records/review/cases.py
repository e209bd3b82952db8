"""The review action that a value requires, and the case that a verdict on it refers to."""

from typing import Literal, cast

from intellicare.records import schema
from intellicare.records.review import headers
from intellicare.records.review.config import ReviewConfig
from intellicare.records.review.item_index import ReviewItem, ReviewItemIndex
from intellicare.records.review.items import DocumentIndex, ReviewCase, is_sampled, normalize_reviewer
from intellicare.records.review.sheet_specs import SHEET_SPECS
from intellicare.records.review.specs import REVIEW_SPECS
from intellicare.records.rules.patient_context import ValueTableName

type PendingAction = Literal["review", "audit", "second read", "adjudication"]


def get_pending_action(
    item: ReviewItem, document_index: DocumentIndex, review_config: ReviewConfig
) -> PendingAction | None:
    """Return the review action that `item` requires, or None."""
    if {headers.SUPPRESSED_HEADER_REASON, headers.OUTDATED_TASK_REASON}.intersection(item.row["reasons"]):
        return None  # a verdict would have no effect
    if decision := item.decision:
        if decision.final is None:
            return "adjudication"
        if decision.final.kind == "correct" and item.row["status"] == schema.SUPPRESSED:
            return "review"  # the correction violates a rule, and may be a typo
        needs_second_read = is_sampled(
            "second read", decision.case.id, review_config.second_read_rate, review_config.seed
        )
        return "second read" if needs_second_read and len(decision.verdicts) == 1 else None
    if item.row["status"] == schema.REVIEW:
        return "review"
    # Coded entries are copied, not predicted, so they would inflate the measured precision.
    is_auditable = item.row["status"] == schema.ACCEPTED and item.row["origin"] != "coded"
    case_id = document_index.compute_case_id(item.table, item.displayed_row) if is_auditable else ""
    return (
        "audit"
        if is_auditable and is_sampled("audit", case_id, review_config.audit_rate, review_config.seed)
        else None
    )


def is_assigned(item: ReviewItem, pending_action: PendingAction | None, reviewer: str | None) -> bool:
    """Return whether `reviewer` may perform the `pending_action` of `item`."""
    if pending_action is None:
        return False
    if pending_action == "review" or item.decision is None:
        return True
    return bool(reviewer and normalize_reviewer(reviewer) not in item.decision.verdicts)


def _get_neighbor_key(item: ReviewItem) -> str:
    """Return the key by which `ReviewCase.neighbours` refers to `item`."""
    if SHEET_SPECS[item.table].is_document:
        return item.get_spans()[0]["document_id"]
    return REVIEW_SPECS[item.table].compute_fingerprint(item.displayed_row)


def build_case(
    item: ReviewItem, document_index: DocumentIndex, index: ReviewItemIndex, is_audit: bool
) -> ReviewCase:
    if item.decision:
        return item.decision.case  # every reviewer gets the case that the first one got
    locators = [
        document_index.make_locator(span)
        for span in schema.VALUE_SPECS[item.table].get_spans(item.displayed_row)
    ]
    neighbors = (
        candidate
        for candidate in index.find_candidates(item.table, item.displayed_row)
        if candidate is not item
    )
    return ReviewCase(
        id=document_index.compute_case_id(item.table, item.displayed_row),
        table=cast(ValueTableName, item.table),
        row=dict(item.displayed_row),
        anchors=locators,
        seen=list(dict.fromkeys(locator.digest for locator in locators)),
        neighbours=list(map(_get_neighbor_key, neighbors)),
        warnings=item.warnings,
        audit=is_audit,
    )
