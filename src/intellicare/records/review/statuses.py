"""Derives the status and reasons of values from their confidence, verdicts and rule violations."""

from collections.abc import Container, Sequence

from intellicare.records import rules, schema
from intellicare.records.review import headers
from intellicare.records.review.config import ReviewConfig
from intellicare.records.review.item_index import ReviewItem
from intellicare.records.review.items import DocumentIndex
from intellicare.records.review.published_verdicts import (
    DISPUTED_REASON,
    LOW_CONFIDENCE_REASON,
    REJECTED_REASON,
)
from intellicare.records.rules.patient_context import TableValue

UNCALIBRATED_REASON = "the model has no uncertainty model for such a value"
RESEARCH_PROFILE_REASON = "the research profile accepts nothing without review"
STALE_EVIDENCE_REASON = (
    "a document that it rests on has changed or gone; run `intellicare records abstract` again"
)


def assign_statuses(
    items: Sequence[ReviewItem],
    document_index: DocumentIndex,
    checker: rules.RuleChecker,
    review_config: ReviewConfig,
    outdated_tasks: Container[str] = (),
) -> None:
    """Set `status` and `reasons` on the rows of `items`. Rows of `outdated_tasks` are never accepted.

    It may be called again on the same items, after their rows or decisions have changed.
    """
    retained_items = []
    for item in items:
        if item.initial_warnings is None:
            item.initial_warnings = item.warnings
        item.warnings = item.initial_warnings
        if item.get_verdict_kind() == "reject":
            item.row |= {"status": schema.SUPPRESSED, "reasons": [REJECTED_REASON]}
        elif headers.has_only_suppressed_evidence(item, document_index):
            item.row |= {"status": schema.SUPPRESSED, "reasons": [headers.SUPPRESSED_HEADER_REASON]}
        else:
            retained_items.append(item)
    violations = checker.check_values(
        [TableValue(item.table, item.row) for item in retained_items], document_index.documents
    )
    for item, (errors, warnings) in zip(retained_items, violations, strict=True):
        item.warnings = list(dict.fromkeys([*errors, *item.warnings, *warnings]))
        if item.decision:
            reasons = errors if item.decision.final else [DISPUTED_REASON, *item.warnings]
        else:
            reasons = list(item.warnings)
            if (
                not errors
                and not item.meets_threshold
                and STALE_EVIDENCE_REASON not in reasons
                and item.is_proposed
            ):
                reasons.append(
                    UNCALIBRATED_REASON if item.row["confidence"] is None else LOW_CONFIDENCE_REASON
                )
            if not errors and review_config.profile == "research":
                reasons.append(RESEARCH_PROFILE_REASON)
        if item.row.get("task") in outdated_tasks:
            reasons = [*reasons, headers.OUTDATED_TASK_REASON]
        item.row["status"] = schema.SUPPRESSED if errors else schema.REVIEW if reasons else schema.ACCEPTED
        item.row["reasons"] = reasons
