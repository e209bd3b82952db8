"""Withholding the metrics of a split whose number of labels or events is masked.

Metrics are ratios of counts. Precision at full recall is events / stays, net benefit and accuracy are
multiples of 1 / stays, and AUROC is a multiple of 1 / (2 * events * non-events), so a few of them at four
decimals determine the counts.
"""

from typing import Any

from intellicare.evaluation.disclosure import (
    WITHHELD,
    choose_decimals,
    is_finite_number,
    round_auroc,
    round_scores,
)
from intellicare.evaluation.predictions import count_events
from intellicare.evaluation.results import TaskResults


def redact_results(results: TaskResults, min_count: int) -> TaskResults:
    """Keep the verdict and each model's rounded AUROC.

    With `min_count` events and non-events, also keep rounded intervals, differences and calibration.
    """
    labels, comparators = results.featured_predictions.labels, results.details["comparators"]
    decimals = choose_decimals(len(labels), count_events(labels), min_count)
    subset_decimals = decimals and 2
    # A comparator with missing scores covers fewer stays than the rounding step assumes.
    partial_names = {name for name, entry in comparators.items() if entry["missing"]}

    def round_rows(rows: dict[str, Any], is_subset: bool = False) -> dict[str, Any]:
        return {
            name: round_scores(scores, subset_decimals if is_subset or name in partial_names else decimals)
            for name, scores in rows.items()
        }

    def round_groups(groups: dict[str, Any]) -> dict[str, Any]:
        return {
            name: {"stays": WITHHELD, "models": round_rows(group["models"], is_subset=True)}
            for name, group in groups.items()
        }

    models = round_rows(results.models)
    subgroups: dict[str, Any] = {axis: {} for axis in results.subgroups}
    if decimals:
        subgroups = {axis: round_groups(results.subgroups[axis]) for axis in ("sex", "age")}
        subgroups["columns"] = {
            name: round_groups(groups) for name, groups in results.subgroups["columns"].items()
        }
    else:
        models = {
            name: _redact_scores(scores, 0 if name in partial_names else len(labels))
            for name, scores in results.models.items()
        }
    details = {
        "comparators": {
            name: entry
            | {"stays": WITHHELD, "missing": entry["missing"] and WITHHELD}
            | {"models": round_rows(entry["models"], name in partial_names) if decimals else {}}
            for name, entry in comparators.items()
        },
        "thresholds": {},
    }
    declared = results.differences["declared"] | dict.fromkeys(("difference", "low", "high"), WITHHELD)
    pairs = {model: round_rows(rows) for model, rows in results.differences["pairs"].items()}
    return results._replace(
        models=models,
        differences=results.differences | {"declared": declared, "pairs": pairs},
        subgroups=subgroups,
        details=details,
    )


def redact_validation(validation: dict[str, dict[str, Any]], stay_count: int) -> dict[str, dict[str, Any]]:
    return {name: _redact_scores(scores, stay_count) for name, scores in validation.items()}


def _redact_scores(scores: dict[str, Any], stay_count: int) -> dict[str, Any]:
    # Null values are withheld too: which metrics are undefined depends on the number of events.
    auroc = round_auroc(scores["auroc"], stay_count) if is_finite_number(scores["auroc"]) else None
    return dict.fromkeys(scores, WITHHELD) | ({} if auroc is None else {"auroc": auroc})
