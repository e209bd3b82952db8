"""The sections on Table 1, the predictors, their importance and the leakage audit."""

from typing import Any

from intellicare.evaluation.categories import MISSING_LEVEL, OTHER_LEVEL, format_number
from intellicare.evaluation.disclosure import COUNT_STEP
from intellicare.evaluation.selection import AUDITED_MODEL
from intellicare.report import figures, wording
from intellicare.report.blocks import (
    MISSING_VALUE,
    ReportBlock,
    ReportCell,
    ReportFigure,
    ReportRow,
    ReportSection,
    ReportTable,
    format_count,
    format_estimate,
)
from intellicare.report.study import Study
from intellicare.report.verdicts import describe_audit_effect

_MAX_MAIN_ROWS = 45  # of Table 1; the remaining variables are in a collapsed table
_GROUP_NAMES = {
    "train": "Training",
    "valid": "Validation",
    "test": "Test",
    "event": "With the outcome",
    "no_event": "Without the outcome",
}
_EVENT_KINDS = {
    "history": "earlier stays and their codes",
    "measurement": "timed events such as measurements",
}
_AUDIT_REASONS = {
    "end_of_life": "It records end-of-life care, resuscitation or an arrest",
    "nearly_all_events": "Nearly every stay with it has the outcome",
    "nearly_no_events": "Almost no stay with it has the outcome",
    "discrimination": "It alone nearly separates the outcomes",
}


def _format_level_count(count: int | str, total: int) -> str:
    if isinstance(count, str):
        return count
    fraction = min(count / total, 1)
    return f"{count:,} (<1%)" if 0 < fraction <= 0.005 else f"{count:,} ({fraction:.0%})"


def _format_quartiles(quartiles: dict[str, float] | str | None) -> str:
    if not isinstance(quartiles, dict):
        return quartiles or MISSING_VALUE
    return "{median} [{q1}, {q3}]".format_map({key: format_number(value) for key, value in quartiles.items()})


def _build_characteristics_tables(study: Study, caption: str, table: dict[str, Any]) -> list[ReportTable]:
    sizes = table["stays"]
    rows: list[ReportRow] = [["Stays", "", *map(format_count, sizes.values())]]
    extra_rows: list[ReportRow] = []
    for name, variable in table["variables"].items():
        lines, totals = {}, dict(sizes)
        for group in sizes:
            level_counts = [counts[group] for counts in variable["levels"].values()]
            if "quartiles" not in variable and all(isinstance(count, int) for count in level_counts):
                totals[group] = sum(level_counts)  # so that percentages of rounded counts add up to 100
        if "quartiles" in variable:
            lines["median [IQR]"] = list(map(_format_quartiles, variable["quartiles"].values()))
        for level, counts in variable["levels"].items():
            if level != MISSING_LEVEL or any(counts.values()):
                lines[level] = [_format_level_count(counts[group], size) for group, size in totals.items()]
        is_extra = extra_rows or len(rows) + len(lines) > _MAX_MAIN_ROWS
        (extra_rows if is_extra else rows).extend(
            ["" if index else name, level, *cells] for index, (level, cells) in enumerate(lines.items())
        )
    note = (
        f"Numbers of stays (percent). A variable with no {MISSING_LEVEL} row is complete. Infrequent values "
        f"are pooled as {OTHER_LEVEL}."
    )
    if study.min_count > 1:
        note += (
            f" Counts and percentages are approximate: counts are rounded to multiples of {COUNT_STEP}, and "
            f"one count of a variable is adjusted if another is under {study.min_count}."
        )
    if "measurement" in study.data["predictors"]["events"]:
        note += " A last value is the stay's latest measurement up to the prediction time."
    header = ["Variable", "Level", *map(_GROUP_NAMES.__getitem__, sizes)]
    tables = [ReportTable(caption, header, rows, note, 2)]
    if extra_rows:
        tables.append(ReportTable(f"{caption} (continued)", header, extra_rows, note, 2, is_collapsed=True))
    return tables


def build_characteristics_section(study: Study) -> ReportSection:
    characteristics = study.metrics.characteristics
    tables = {"Table 1: stays" + ("" if study.is_external else " by split"): characteristics["by_split"]}
    for task, table in characteristics["by_outcome"].items():
        tables[f"Table 1 by outcome, all splits: {wording.format_task_title(study, task)}"] = table
    blocks: list[ReportBlock] = [
        block
        for caption, table in tables.items()
        if table["stays"]
        for block in _build_characteristics_tables(study, caption, table)
    ]
    return ReportSection("Characteristics", blocks or ["There are too few stays to describe."])


def list_predictors(study: Study) -> list[str]:
    """Return a phrase for each kind of predictor."""
    predictors = study.data["predictors"]
    phrases = ["age", "sex", *(f"the codes of {kind}" for kind in predictors["codes"])]
    phrases += [_EVENT_KINDS[kind] for kind in predictors["events"]]
    return [*phrases, *predictors["columns"]]


def build_predictors_section(study: Study) -> ReportSection:
    blocks: list[ReportBlock] = [
        f"The candidate predictors are {wording.join_words(list_predictors(study))}. Each is taken as it was "
        f"known {wording.describe_prediction_time(study)}. A model's definition says which of them it reads."
    ]
    importance = {
        task: inputs for task in study.tasks if (inputs := study.metrics.details[task].get("importance"))
    }
    for task, inputs in importance.items():
        title = wording.format_task_title(study, task)
        note = (
            "Each input's share of the split gain of boosting, on the training stays. It shows what that "
            "model uses, and is not a causal effect."
        )
        if study.min_count > 1:
            note += f" Inputs that under {study.min_count} stays have are left out."
        rows: list[ReportRow] = [
            [entry["label"], entry["input"], f"{entry['share']:.1%}"] for entry in inputs
        ]
        blocks += [
            ReportFigure(
                f"importance-{task}",
                f"{title}: feature importance. {note}",
                figures.plot_importance(study, inputs[:12]),
            ),
            ReportTable(
                f"{title}: feature importance",
                ["Input", "Code or column", "Share"],
                rows,
                note,
                2,
                is_collapsed=True,
            ),
        ]
    return ReportSection("Predictors", blocks)


def build_audit_section(study: Study) -> ReportSection | None:
    audits = {task: details["audit"] for task, details in study.metrics.details.items() if "audit" in details}
    if not audits:
        return None
    blocks: list[ReportBlock] = [
        "An input that nearly determines the label may record the outcome instead of predicting it. "
        "The audit "
        "looks for such inputs in the training stays. It cannot find an input that leaks only weakly, or one "
        "whose recorded time is wrong."
    ]
    for task, inputs in audits.items():
        title, models = wording.format_task_title(study, task), study.metrics.models[task]
        if not inputs:
            blocks.append(f"{title}: the audit lists no input.")
            continue
        rows: list[ReportRow] = [
            [
                ReportCell(entry["label"], "" if entry["input"] == entry["label"] else entry["input"]),
                _AUDIT_REASONS.get(entry["reason"], entry["reason"]),
                format_count(entry["stays"]),
                format_count(entry.get("events")),
                f"{100 * entry['auroc']:.0f}" if "auroc" in entry else MISSING_VALUE,
            ]
            for entry in inputs
        ]
        header = ["Input", "Reason", "Training stays", "With the outcome", "AUROC alone"]
        note = f"Counts are rounded to multiples of {COUNT_STEP}." if study.min_count > 1 else ""
        blocks.append(
            f"{title}: the audit lists {len(inputs)} of the inputs. {describe_audit_effect(study, task)}"
        )
        blocks.append(ReportTable(f"{title}: audited inputs", header, rows, note, 2))
        if (pair := study.get_pair(task, "boosting", AUDITED_MODEL)) and not study.is_redacted(task):
            estimates = {
                "With them (boosting)": (models["boosting"], False),
                f"Without them ({AUDITED_MODEL})": (models[AUDITED_MODEL], False),
                "With minus without": (pair, True),
            }
            rows = [
                [name, *(format_estimate(scores, metric, signed) for metric in ("auroc", "auprc"))]
                for name, (scores, signed) in estimates.items()
            ]
            note = "The other models were not refitted, and may use these inputs."
            blocks.append(
                ReportTable(
                    f"{title}: test performance with and without the audited inputs",
                    ["Model", "AUROC", "AUPRC"],
                    rows,
                    note,
                )
            )
    return ReportSection("Leakage audit", blocks)
