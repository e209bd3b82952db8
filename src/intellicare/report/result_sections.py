"""The sections on overall performance and paired differences."""

from intellicare.evaluation.disclosure import WITHHELD, is_finite_number
from intellicare.evaluation.metrics import NET_BENEFIT_THRESHOLD
from intellicare.registry.tasks import get_task
from intellicare.report import figures, wording
from intellicare.report.blocks import (
    METRIC_NAMES,
    MISSING_VALUE,
    ReportBlock,
    ReportCell,
    ReportFigure,
    ReportRow,
    ReportSection,
    ReportTable,
    format_count,
    format_estimate,
    format_metric,
)
from intellicare.report.study import Study

_MAIN_VARIANTS = ("", "hybrid", "intellicare", "prompt")  # the others are in the table of ablations


def _build_results_table(study: Study, task: str) -> ReportTable:
    models, details = study.metrics.models[task], study.metrics.details[task]
    comparators, featured_model = study.get_comparators(task), study.get_featured(task)["model"]
    metrics = [
        name
        for name in METRIC_NAMES
        if name == "auroc" or any(scores.get(name, WITHHELD) != WITHHELD for scores in models.values())
    ]
    ranges = details.get("net_benefit_ranges", {})
    rows: list[ReportRow] = []
    for model, scores in models.items():
        label = "featured" if model == featured_model else ""
        if model in comparators:
            label = "comparator"
        if study.has_missing_scores(task, model):
            continue  # it covers other stays, and is in the table of comparators
        if label or model.partition("+")[2] in _MAIN_VARIANTS or not study.generated_tokens:
            cells = [format_estimate(scores | ranges.get(model, {}), name) for name in metrics]
            rows.append([ReportCell(model, label), *cells])
    note = "AUROC and AUPRC are one class against the rest, weighted by class size."
    if get_task(task).class_count == 2:
        note = (
            f"Net benefit is at a threshold of {NET_BENEFIT_THRESHOLD:.0%}. Its gain is over the better of "
            "treating all and treating none, and only a positive gain makes a model useful."
            if "net_benefit" in metrics
            else ""
        )
    if "treat_all" in details:
        treat_all = format_metric(details["treat_all"], "net_benefit")
        rows.append(["Treat all", *(treat_all if name == "net_benefit" else "" for name in metrics)])
    notes = [
        wording.describe_chance_models(study, task, models),
        wording.format_warnings(study, task),
        note,
        wording.describe_ranges(study) if ranges else "",
        wording.format_caveat(study, task),
    ]
    header = ["Model", *(METRIC_NAMES[name] for name in metrics)]
    return ReportTable(wording.format_task_title(study, task), header, rows, " ".join(filter(None, notes)))


def _build_comparator_table(study: Study, task: str) -> ReportTable:
    model, comparators = study.get_featured(task)["model"], study.get_comparators(task)
    models = study.metrics.models[task]
    columns: dict[str, list[ReportCell]] = {
        "Stays without a score": [
            ReportCell(format_count(details["missing"])) for details in comparators.values()
        ],
        "AUROC": [format_estimate(models[name], "auroc") for name in comparators],
        f"AUROC of {model}": [
            format_estimate(details["models"].get(model, {}), "auroc") for details in comparators.values()
        ],
        "Paired difference": [
            format_estimate(study.get_pair(task, model, name), "auroc", signed=True) for name in comparators
        ],
    }
    for metric in ("auprc", "brier", "calibration_slope", "calibration_intercept"):
        columns[METRIC_NAMES[metric]] = [format_estimate(models[name], metric) for name in comparators]
    columns = {
        name: cells
        for name, cells in columns.items()
        if any(cell.text not in (WITHHELD, MISSING_VALUE) for cell in cells)
    }
    note = "Missing scores are not imputed."
    if rounded_names := [name for name in comparators if models[name]["auprc"] == WITHHELD]:
        note += (
            f" Exact metrics, curves and thresholds of {wording.join_words(rounded_names)} would reveal a "
            f"count under {study.min_count}, so the estimates are rounded."
        )
    return ReportTable(
        f"{wording.format_task_title(study, task)}: comparators, on the test stays that have a score",
        ["Comparator", *columns],
        [list(row) for row in zip(comparators, *columns.values(), strict=True)],
        note,
    )


def _build_validation_table(study: Study) -> ReportTable:
    validation = study.metrics.validation
    rows: list[ReportRow] = [
        [model, *(format_estimate(scores.get(model, {}), "auroc") for scores in validation.values())]
        for model in dict.fromkeys(model for scores in validation.values() for model in scores)
    ]
    note = "This split was used for model selection, so the best estimates are optimistic."
    return ReportTable("Validation AUROC", ["Model", *validation], rows, note, is_collapsed=True)


def build_results_section(study: Study) -> ReportSection:
    blocks: list[ReportBlock] = [
        "Each estimate is on the test stays. For a model with several seeds it is their mean ± standard "
        "deviation. Beneath it is a 95% interval from resampling patients. Brier score, calibration and net "
        f"benefit are unscaled; other metrics are percentages. A dash ({MISSING_VALUE}) is undefined."
    ]
    for task in study.tasks:
        blocks.append(_build_results_table(study, task))
        if study.get_comparators(task):
            blocks.append(_build_comparator_table(study, task))
    blocks.append(figures.build_curve_block(study, "roc", "ROC curves, in bins of predicted risk."))
    if any(study.metrics.validation.values()):
        blocks.append(_build_validation_table(study))
    return ReportSection("Performance", blocks)


def build_differences_section(study: Study) -> ReportSection:
    blocks: list[ReportBlock] = [
        "Both models of a pair are scored on the same resampled patients. The pairs in colour were fixed "
        "without the test split. All others are exploratory: with no true difference, about one interval in "
        "twenty excludes zero."
    ]
    for task in study.tasks:
        title, featured = wording.format_task_title(study, task), study.get_featured(task)
        featured_pairs = {(featured["model"], featured[role]) for role in ("baseline", "comparator")}
        roles = {
            (model, reference): ("featured" if (model, reference) in featured_pairs else "exploratory")
            if pair["exploratory"]
            else "declared"
            for model, pairs in study.metrics.differences[task]["pairs"].items()
            for reference, pair in pairs.items()
        }
        plotted_pairs = [
            figures.PlottedPair(model, reference, pair, is_highlighted=role != "exploratory")
            for (model, reference), role in roles.items()
            if is_finite_number((pair := study.get_pair(task, model, reference))["auroc_low"])
            and (role != "exploratory" or (model in (featured["model"], "stack") and "+" not in reference))
        ]
        warnings = wording.format_warnings(study, task)
        if plotted_pairs:
            caption = (
                f"{title}: paired differences with 95% intervals. Right of zero favours the first. {warnings}"
            )
            svg = figures.plot_paired_differences(study, plotted_pairs)
            blocks.append(ReportFigure(f"differences-{task}", caption, svg))
        else:
            blocks.append(f"{title}: no interval is shown. {warnings}".strip())
        if roles and (plotted_pairs or not study.is_redacted(task)):
            rows: list[ReportRow] = [
                [
                    *names,
                    role,
                    *(
                        format_estimate(study.get_pair(task, *names), metric, True)
                        for metric in ("auroc", "auprc")
                    ),
                ]
                for names, role in roles.items()
            ]
            header = ["Model", "Minus", "Role", "AUROC points", "AUPRC points"]
            blocks.append(
                ReportTable(f"{title}: every paired difference", header, rows, "", 3, is_collapsed=True)
            )
    return ReportSection("Paired differences", blocks)
