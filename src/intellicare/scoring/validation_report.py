"""The report of an external validation: a study's report, with sections on input shift and recalibration."""

from pathlib import Path
from typing import Any

from intellicare.evaluation.categories import format_number
from intellicare.evaluation.comparisons import MIN_VERDICT_EVENTS
from intellicare.io.files import PUBLIC_FILE_MODE, write_json
from intellicare.report.blocks import (
    METRIC_NAMES,
    MINUS,
    MISSING_VALUE,
    ReportBlock,
    ReportRow,
    ReportSection,
    ReportTable,
    format_estimate,
    format_metric,
)
from intellicare.report.page import write_report
from intellicare.report.study import Study
from intellicare.report.wording import format_task_title
from intellicare.scoring.recalibration import RECALIBRATION_METRICS
from intellicare.scoring.validation_settings import RESULTS_FILE

_MIN_NOTABLE_DIFFERENCE = 0.2
_MAX_NOTABLE_ROWS = 15


def _format_statistic(value: dict[str, float] | float | str | None) -> str:
    if isinstance(value, dict):
        return "{median} [{q1}, {q3}]".format_map(
            {key: format_number(number) for key, number in value.items()}
        )
    return f"{value:.0%}" if isinstance(value, float) else value or MISSING_VALUE


def _format_shift_row(row: dict[str, Any]) -> ReportRow:
    difference = row["standardized_difference"]
    return [
        row["input"],
        row["statistic"],
        _format_statistic(row["training"]),
        _format_statistic(row["external"]),
        MISSING_VALUE if difference is None else f"{difference:+z.2f}".replace("-", MINUS),
    ]


def _build_shift_section(rows: list[dict[str, Any]]) -> ReportSection:
    title = "Shift in inputs"
    if not rows:
        text = "There is no comparison: the model is of format 1, or one of the data sets has too few stays."
        return ReportSection(title, [text])
    header = ["Input", "Statistic", "Training", "External", "Standardized difference"]
    note = (
        "The difference is external minus training, in pooled standard deviations; for a median, these are "
        "estimated from the quartiles. It is computed from the rounded and masked figures."
    )
    notable_rows = sorted(
        (row for row in rows if abs(row["standardized_difference"] or 0) >= _MIN_NOTABLE_DIFFERENCE),
        key=lambda row: -abs(row["standardized_difference"]),
    )
    blocks: list[ReportBlock] = [
        f"Each input is compared as it was known at the prediction time. Of {len(rows)} statistics, "
        f"{len(notable_rows)} differ by {_MIN_NOTABLE_DIFFERENCE} standard deviations or more. In a small "
        "data set, some will by chance."
    ]
    if notable_rows:
        cells = list(map(_format_shift_row, notable_rows[:_MAX_NOTABLE_ROWS]))
        blocks.append(ReportTable("The largest differences from the training stays", header, cells, note, 2))
    cells = list(map(_format_shift_row, rows))
    blocks.append(
        ReportTable("Every compared input", header, cells, note, 2, is_collapsed=bool(notable_rows))
    )
    return ReportSection(title, blocks)


def _build_recalibration_block(title: str, result: dict[str, Any] | None) -> ReportBlock:
    if result is None:
        return f"{title}: none is fitted, because it needs {MIN_VERDICT_EVENTS} events and no masked count."
    metrics = [name for name in RECALIBRATION_METRICS if name in result["before"]]
    rows: list[ReportRow] = [
        [label, *(format_estimate(result[key], name) for name in metrics)]
        for key, label in (("before", "As trained"), ("after", "Recalibrated, out of fold"))
    ]
    slope, intercept = result["slope"], result["intercept"]
    if isinstance(intercept, list):
        note = (
            f"New probabilities: the softmax of {slope:.2f} times each class's log-probability plus its "
            f"intercept ({', '.join(format_metric(value, 'calibration_intercept') for value in intercept)})."
        )
    else:
        note = (
            f"New log-odds: an intercept of {format_metric(intercept, 'calibration_intercept')} plus a "
            f"slope of {slope:.2f} times the model's log-odds."
        )
    return ReportTable(
        f"{title}: {result['model']}", ["Model", *map(METRIC_NAMES.__getitem__, metrics)], rows, note
    )


def write_validation_report(study: Study, results: dict[str, Any], directory: Path) -> None:
    """Write the report and `results` to `directory`, replacing an earlier report's files."""
    introduction = (
        "An intercept and a slope were fitted to the model's probabilities on these stays. For the "
        "performance after it, each of five folds of patients was recalibrated by a fit on the other four. "
        "The intervals hold those fits fixed. Every other section describes the model as trained."
    )
    blocks = [
        _build_recalibration_block(format_task_title(study, task), result["recalibration"])
        for task, result in results["tasks"].items()
    ]
    sections = [
        _build_shift_section(results["input_shift"]),
        ReportSection("Recalibration", [introduction, *blocks]),
    ]
    directory.mkdir(parents=True, exist_ok=True)
    write_json(results, directory / RESULTS_FILE, PUBLIC_FILE_MODE)
    for file in directory.glob("figures/*.svg"):
        file.unlink()
    write_report(study, directory, sections)
