"""The report's section on cross-validation."""

from typing import Any

from intellicare.evaluation.disclosure import is_finite_number
from intellicare.evaluation.pooling import INTERVAL_FACTOR, POOLED_MODEL
from intellicare.report.blocks import (
    MISSING_VALUE,
    ReportRow,
    ReportSection,
    ReportTable,
    format_estimate,
    format_metric,
)
from intellicare.study_key import CROSS_VALIDATION_FILE


def build_section(summary: dict[str, Any] | None) -> ReportSection | None:
    """Return the section for the result of `study_key.read_cross_validation`."""
    if summary is None:
        return None
    if summary.get("is_stale"):
        text = (
            f"{CROSS_VALIDATION_FILE} was computed with other parameters, data or code, so its results are "
            "not shown. Run `intellicare cross-validate` again."
        )
        return ReportSection("Cross-validation", [text])
    unit = f"values of {summary['split_column']}" if summary["split_column"] else "patients"
    text = (
        f"The {unit} were divided into {len(summary['experiments'])} folds. Features, cohorts and models "
        "were fitted again without each fold, and the predictions for the held-out folds were pooled. "
        "The 95% intervals resample patients, and describe the performance of those fitted models. They are "
        f"widened by a factor of {INTERVAL_FACTOR}, because the folds share training stays."
    )
    return ReportSection("Cross-validation", [text, *build_tables(summary)])


def build_tables(summary: dict[str, Any]) -> list[ReportTable]:
    header = ["Model", "AUROC", "Range of folds", "AUPRC", "Brier", f"AUROC, {POOLED_MODEL} minus model"]
    return [
        ReportTable(
            f"{len(summary['experiments'])}-fold cross-validation of {task}, about {result['stays']:,} stays",
            header,
            [_build_row(result, model) for model in result["models"]],
            "A comparator is scored, and paired, on the stays that have its score.",
        )
        for task, result in summary["tasks"].items()
    ]


def _build_row(result: dict[str, Any], model: str) -> ReportRow:
    scores, fold_values = result["models"][model], result["fold_auroc"][model]
    fold_range = MISSING_VALUE
    if all(map(is_finite_number, fold_values)):
        fold_range = " to ".join(format_metric(bound(fold_values), "auroc") for bound in (min, max))
    return [
        model,
        format_estimate(scores, "auroc"),
        fold_range,
        format_estimate(scores, "auprc"),
        format_estimate(scores, "brier"),
        format_estimate(result["differences"].get(model, {}), "auroc", signed=True),
    ]
