"""The report's section on test AUROC by the number of training stays."""

from collections.abc import Mapping
from typing import Any

from intellicare.report import figures
from intellicare.report.blocks import (
    MINUS,
    ReportFigure,
    ReportRow,
    ReportSection,
    ReportTable,
    format_estimate,
)
from intellicare.report.study import Study
from intellicare.study_key import TRAINING_SIZE_FILE

_TITLE = "Training size"
_MODELS = ("stack", "logistic", "boosting", "titles", "text", "llm_score")
_AUROC_KEYS = ("auroc", "auroc_low", "auroc_high")


def _select_auroc(scores: Mapping[str, Any]) -> dict[str, Any]:
    return {key: scores[key] for key in _AUROC_KEYS if key in scores}


def summarize_run(
    max_train_stays: int | None,
    data: Mapping[str, Any],
    models: Mapping[str, Any],
    differences: Mapping[str, Any],
) -> dict[str, Any]:
    """Return one run's training size and AUROCs, from its published metrics, which are already masked."""
    tasks = {}
    for task, scores in models.items():
        declared, pairs = differences[task]["declared"], differences[task]["pairs"]
        declared_pair = declared["model"], declared["against"]
        compared_pairs = [declared_pair, ("stack", "stack_no_analyses"), ("stack", "boosting")]
        tasks[task] = {
            "models": {
                name: _select_auroc(scores[name]) for name in (*_MODELS, *declared_pair) if name in scores
            },
            "differences": {
                f"{model} {MINUS} {reference}": _select_auroc(pairs[model][reference])
                for model, reference in compared_pairs
                if reference in pairs.get(model, {})
            },
        }
    stay_count = data["splits"]["train"]
    return {"stays": stay_count if isinstance(stay_count, int) else max_train_stays, "tasks": tasks}


def build_tables(runs: list[dict[str, Any]]) -> list[ReportTable]:
    tables = []
    for task in runs[0]["tasks"]:
        rows: list[ReportRow] = []
        for kind in ("models", "differences"):
            columns = [run["tasks"][task][kind] for run in runs]
            rows += [
                [
                    name,
                    *(
                        format_estimate(column.get(name, {}), "auroc", kind == "differences")
                        for column in columns
                    ),
                ]
                for name in dict.fromkeys(name for column in columns for name in column)
            ]
        header = ["Model", *(f"{run['stays']:,} stays" for run in runs)]
        note = "Differences are paired, and exploratory."
        tables.append(ReportTable(f"Test AUROC of {task} by training size", header, rows, note))
    return tables


def build_section(study: Study) -> ReportSection | None:
    """Return the section for `study.training_size`, with the study's own run as a further size."""
    if study.training_size is None or study.params is None:
        return None
    if study.training_size.get("is_stale"):
        text = (
            f"{TRAINING_SIZE_FILE} was computed with other parameters, data or code, so its results are not "
            "shown. Run `intellicare sweep` again."
        )
        return ReportSection(_TITLE, [text])
    metrics = study.metrics
    own_run = summarize_run(
        study.params.split.max_train_stays, study.data, metrics.models, metrics.differences
    )
    runs_by_size = {run["stays"]: run for run in (*study.training_size["runs"], own_run) if run["stays"]}
    runs = [runs_by_size[size] for size in sorted(runs_by_size)]
    text = (
        "Features, cohorts and models were fitted again on samples of the training patients, with the same "
        "validation and test stays. Knowledge from pretraining should matter most at the smallest sizes. The "
        "95% intervals resample test patients, and omit the variation between samples of training patients."
    )
    caption = "Test AUROC by the number of training stays, on a logarithmic axis, with 95% intervals."
    figure = ReportFigure("training_size", caption, figures.plot_training_sizes(study, runs))
    return ReportSection(_TITLE, [text, figure, *build_tables(runs)])
