"""The verdicts that the published tables imply, for a manifest that has no `verdict_count`."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from intellicare.errors import InputError
from intellicare.records import output_directory, schema
from intellicare.records.review.items import ReviewCase
from intellicare.records.row_types import Row

# Reasons that are stored in the published tables.
LOW_CONFIDENCE_REASON = "the confidence is too low for the requested precision"
REJECTED_REASON = "a reviewer rejected it"
DISPUTED_REASON = "reviewers disagree, and another must decide"

_COLUMNS = ["item_id", "patient_id", "origin", "confidence", "status", "reasons"]


def _get_minimum_verdict_count(
    row: Row, table: str, max_rejected_confidence: float, is_research: bool
) -> int:
    """Return the minimum number of verdicts that explains the published `row`.

    `max_rejected_confidence` is the highest confidence in `table` that was too low for acceptance.
    """
    reasons = row["reasons"] or ()
    if DISPUTED_REASON in reasons:
        return 2
    has_low_confidence = (
        table != schema.HEADER_SPEC.name
        and row["origin"] == "model"
        and (row["confidence"] is None or row["confidence"] <= max_rejected_confidence)
    )
    is_reviewer_accepted = row["status"] == schema.ACCEPTED and (is_research or has_low_confidence)
    return int(REJECTED_REASON in reasons or row["origin"] == "reviewer" or is_reviewer_accepted)


def count_missing_verdicts(directory: Path, logged_cases: Sequence[ReviewCase], *, is_research: bool) -> int:
    """Return a lower bound of the verdicts that are published in `directory` but not in `logged_cases`."""
    missing_count = 0
    for table, spec in schema.VALUE_SPECS.items():
        try:
            rows = output_directory.read_rows(directory / spec.file_name, _COLUMNS)
        except InputError:  # a damaged table must not prevent its regeneration
            continue
        cases = [case for case in logged_cases if case.table == table]
        logged_counts = Counter(
            key for case in cases for key in {case.id, case.row["item_id"], *case.neighbours}
        )
        item_ids = {row["item_id"] for row in rows}
        # After a rerun, a verdict can apply to a row with another `item_id`.
        rerun_patient_ids = {case.row["patient_id"] for case in cases if case.row["item_id"] not in item_ids}
        max_rejected_confidence = max(
            (row["confidence"] for row in rows if LOW_CONFIDENCE_REASON in (row["reasons"] or ())),
            default=-1.0,
        )
        for row in rows:
            if row["patient_id"] not in rerun_patient_ids:
                minimum_count = _get_minimum_verdict_count(row, table, max_rejected_confidence, is_research)
                missing_count += max(minimum_count - logged_counts[row["item_id"]], 0)
    return missing_count
