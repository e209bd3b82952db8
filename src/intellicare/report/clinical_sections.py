"""The sections on calibration, decisions at a threshold, and subgroups."""

from intellicare.evaluation.curves import get_binary_outcome_name
from intellicare.evaluation.subgroups import MIN_SUBGROUP_EVENTS
from intellicare.report import figures
from intellicare.report.blocks import (
    METRIC_NAMES,
    ReportBlock,
    ReportCell,
    ReportRow,
    ReportSection,
    ReportTable,
    format_count,
    format_estimate,
)
from intellicare.report.study import Study
from intellicare.report.wording import describe_ranges, format_task_title

_THRESHOLD_METRICS = {
    "flagged": "Flagged",
    "sensitivity": "Sensitivity",
    "specificity": "Specificity",
    "ppv": "PPV",
    "npv": "NPV",
    "net_benefit": "Net benefit",
    "treat_all": "Treat all",
}


def _list_featured_models(study: Study, task: str) -> list[str]:
    featured = study.get_featured(task)
    return [featured[role] for role in ("model", "baseline", "comparator") if featured[role]]


def _build_threshold_block(study: Study, task: str) -> ReportBlock:
    title, results = format_task_title(study, task), study.metrics.details[task]["thresholds"]
    rows: list[ReportRow] = [
        [
            ReportCell(model, "on stays with a score" if study.has_missing_scores(task, model) else ""),
            f"{100 * float(threshold):g}%",
            *(format_estimate(scores, name) for name in _THRESHOLD_METRICS),
        ]
        for model in _list_featured_models(study, task)
        for threshold, scores in results.get(model, {}).items()
    ]
    if not rows:
        return f"{title}: results at thresholds could reveal a small count, and are withheld."
    note = (
        f"A stay is flagged if its risk of {get_binary_outcome_name(task)} is at least the threshold. "
        "PPV and NPV are the positive and negative predictive values. A model is useful at a threshold only "
        "if its net benefit exceeds both that of treating all and zero. A proportion of 0% or 100% has a "
        "Wilson interval."
    )
    if any("flagged_min" in scores for by_threshold in results.values() for scores in by_threshold.values()):
        note += f" {describe_ranges(study)}"
    header = ["Model", "Threshold", *_THRESHOLD_METRICS.values()]
    return ReportTable(f"{title}: performance at risk thresholds", header, rows, note)


def build_calibration_section(study: Study) -> ReportSection:
    calibration_caption = (
        "Calibration, in bins of predicted risk. The dotted line is perfect calibration. Bands "
        "are pointwise 95% Wilson intervals, which treat stays as independent."
    )
    decision_caption = (
        "Decision curves. Net benefit is the true positives minus the false positives weighted by the odds "
        "of the threshold, per stay. A model is useful where it exceeds both treating all and treating none "
        "(zero). A band is the range of a value whose exact counts are masked, not a confidence interval."
    )
    blocks = [
        figures.build_curve_block(study, "calibration", calibration_caption),
        *(_build_threshold_block(study, task) for task in study.tasks if study.settings.thresholds),
        figures.build_curve_block(study, "decision", decision_caption),
    ]
    return ReportSection("Calibration and decisions", blocks)


def _describe_subgroup_table(study: Study, task: str, references: list[str]) -> str:
    sentences = [
        f"{name} is evaluated on each group's stays that have a score."
        for name in references
        if study.has_missing_scores(task, name)
    ]
    if study.min_count > 1:
        sentences.append("Group sizes are rounded, as are estimates that could reveal a small count.")
    return " ".join(sentences)


def build_subgroups_section(study: Study) -> ReportSection:
    blocks: list[ReportBlock] = [
        f"These analyses are exploratory. A group needs {max(study.min_count, 1)} test stays to be listed, "
        f"and {max(study.min_count, MIN_SUBGROUP_EVENTS)} each of events and non-events to have estimates. A "
        "calibration intercept above 0 means that the group's risks are underestimated."
    ]
    for task, subgroups in study.metrics.subgroups.items():
        title = format_task_title(study, task)
        axes = {"sex": subgroups["sex"], "age": subgroups["age"]}
        groups = [
            ("" if index else axis, name, group)
            for axis, axis_groups in (*axes.items(), *subgroups["columns"].items())
            for index, (name, group) in enumerate(axis_groups.items())
        ]
        scores_by_model = {model: scores for *_, group in groups for model, scores in group["models"].items()}
        if not scores_by_model:
            blocks.append(
                f"{title}: {'withheld' if study.is_redacted(task) else 'no group has enough events'}."
            )
            continue
        model, *references = (name for name in _list_featured_models(study, task) if name in scores_by_model)
        metrics = ("auroc", "calibration_slope", "calibration_intercept")
        columns = [(model, metric) for metric in metrics if metric in scores_by_model[model]]
        columns += [(reference, "auroc") for reference in references]
        rows: list[ReportRow] = [
            [
                axis,
                name,
                format_count(group["stays"]),
                *(format_estimate(group["models"].get(column, {}), metric) for column, metric in columns),
            ]
            for axis, name, group in groups
        ]
        header = [METRIC_NAMES[metric] + ("" if name == model else f" of {name}") for name, metric in columns]
        blocks.append(
            ReportTable(
                f"{title}: {model} by subgroup",
                ["Column", "Group", "Test stays", *header],
                rows,
                _describe_subgroup_table(study, task, references),
                2,
            )
        )
    return ReportSection("Subgroups", blocks)
