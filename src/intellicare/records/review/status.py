"""Review progress, inter-rater agreement, and audited precision against the target."""

import statistics
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from scipy.stats import binomtest

from intellicare.records import schema
from intellicare.records.review.cases import get_pending_action
from intellicare.records.review.config import ReviewSettings
from intellicare.records.review.history import ReviewHistory, load_history
from intellicare.records.review.items import Verdict, is_same_verdict
from intellicare.records.review.labelled import count_recalled_labels
from intellicare.records.review.patients import PatientReview, iterate_patients


def compute_agreement(pairs: Sequence[tuple[Verdict, Verdict]]) -> dict[str, Any]:
    """Return Cohen's kappa over verdict kinds, counting two different corrections as a disagreement."""
    pair_count, agreement_count = len(pairs), sum(is_same_verdict(*pair) for pair in pairs)
    first_counts, second_counts = (Counter(pair[side].kind for pair in pairs) for side in (0, 1))
    expected_count = sum(
        first_counts[kind] * second_counts[kind] for kind in first_counts
    )  # out of pair_count ** 2
    kappa = (
        (agreement_count * pair_count - expected_count) / (pair_count**2 - expected_count)
        if expected_count < pair_count**2
        else None
    )
    return {"pairs": pair_count, "agreed": agreement_count, "kappa": kappa}


def _summarize_audit(results: list[bool], target_precision: float) -> dict[str, Any]:
    correct_count, precision = sum(results), sum(results) / len(results)
    low, high = map(float, binomtest(correct_count, len(results)).proportion_ci())
    counts = {
        "audited": len(results),
        "right": correct_count,
        "promised": target_precision,
        "alarm": precision < target_precision,
    }
    return counts | {"precision": precision, "low": low, "high": high}


def _summarize_recall(counts: Counter[str]) -> dict[str, Any]:
    summary: dict[str, Any] = {name: counts[name] for name in ("documents", "labels", "found", "overlapped")}
    if not counts["labels"]:
        return summary
    low, high = map(float, binomtest(counts["found"], counts["labels"]).proportion_ci())
    return summary | {"recall": counts["found"] / counts["labels"], "low": low, "high": high}


def compute_status(records_directory: Path, settings: ReviewSettings) -> dict[str, Any]:
    history = load_history(records_directory)
    return summarize_review(iterate_patients(records_directory, settings, None, history), settings, history)


def summarize_review(
    patients: Iterable[PatientReview], settings: ReviewSettings, history: ReviewHistory
) -> dict[str, Any]:
    """Return the review summary. It contains only counts and rates, so it can be shared."""
    status_counts = {table: dict.fromkeys(schema.STATUSES, 0) for table in schema.VALUES}
    pending_counts = dict.fromkeys(("review", "audit", "second read", "adjudication"), 0)
    verdict_counts = dict.fromkeys(("accept", "correct", "reject", "lapsed"), 0)
    pairs, audits = [], dict[str, list[bool]]()
    recall_counts = Counter[str]()
    for patient in patients:
        recall_counts += count_recalled_labels(patient)
        verdict_counts["lapsed"] += patient.lapsed_count
        for decision in patient.decisions:
            pairs += [decision.pair] if decision.pair else []
            if decision.final:
                verdict_counts[decision.final.kind] += 1
        for item in patient.items:
            status_counts[item.table][item.row["status"]] += 1
            if pending_action := get_pending_action(item, patient.document_index, settings.review):
                pending_counts[pending_action] += 1
            # An audit counts only while the model would still accept exactly that value.
            is_auto_accepted = (
                item.is_proposed and item.meets_threshold and settings.review.profile != "research"
            )
            if is_auto_accepted and item.decision and item.decision.case.audit and item.decision.final:
                audits.setdefault(item.table, []).append(item.decision.final.kind == "accept")
    summary: dict[str, Any] = {
        "profile": settings.review.profile,
        "values": status_counts,
        "waiting": pending_counts,
        "decided": verdict_counts,
        "agreement": compute_agreement(pairs),
        # Report per table: each has its own threshold, and the many mentions would mask errors in eras.
        "audits": {
            table: _summarize_audit(results, settings.review.precision) for table, results in audits.items()
        },
    }
    if recall_counts:
        summary["recall"] = _summarize_recall(recall_counts)
    if seconds := [action.seconds for action in history.actions.values() if action.seconds is not None]:
        summary["seconds"] = {"timed": len(seconds), "median": statistics.median(seconds)}
    return summary
