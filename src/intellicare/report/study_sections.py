"""The sections on the participants, the cohorts, the models and the settings."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from intellicare.evaluation.outcome_counts import SPLITS
from intellicare.registry.tasks import TASKS
from intellicare.report import figures
from intellicare.report.blocks import (
    MISSING_VALUE,
    ReportBlock,
    ReportCell,
    ReportFigure,
    ReportRow,
    ReportSection,
    ReportTable,
    format_count,
)
from intellicare.report.definitions import define_models
from intellicare.report.provenance import strip_model_directory
from intellicare.report.published import get_published_dataset
from intellicare.report.study import Study

_SPLIT_NAMES = dict(zip(SPLITS, ("Training", "Validation", "Test"), strict=True))
# Omitted from the parameter table: execution settings, and keys that describe the user's input files.
_OMITTED_KEYS = ("compute", "check", "columns", "sheet", "encoding", "date_order", "filter")


def _format_fraction(value: float | str | None) -> str:
    return f"{value:.1%}" if isinstance(value, float | int) else value or MISSING_VALUE


def build_data_section(study: Study) -> ReportSection:
    data = study.data
    steps = {"Stays read": data["stays"]}
    steps |= {f"Excluded: {reason.replace('_', ' ')}": count for reason, count in data["excluded"].items()}
    steps |= {"Stays analysed": data["visits"], "Their patients": data["patients"]}
    split_names = {} if study.is_external else _SPLIT_NAMES
    steps |= {f"{name} stays": data["splits"][split] for split, name in split_names.items()}
    note = "No patient is in two splits." if split_names else ""
    if study.min_count > 1:
        note += f" A withheld number would reveal a count under {study.min_count}."
    flow_table = ReportTable(
        "Participant flow",
        ["Step", "Number"],
        [[step, format_count(count)] for step, count in steps.items()],
        note,
    )
    outcome_rows: list[ReportRow] = []
    for task in study.tasks:
        for kind, label in (("labelled", "stays with a label"), ("events", "events")):
            if counts := data["events"][task].get(kind):
                outcome_rows.append(
                    [f"{task}: {label}", *(format_count(counts[split]) for split in ("all", *split_names))]
                )
        if censored := data["events"][task].get("censored"):
            outcome_rows.append(
                [
                    f"{task}: censored stays, with no label",
                    format_count(censored),
                    *[MISSING_VALUE] * len(split_names),
                ]
            )
    fraction_keys = ("mapped", "by_prefix", "unmapped")
    coverage_rows: list[ReportRow] = [
        [
            kind.capitalize(),
            format_count(kind_coverage["codes"]),
            *(_format_fraction(kind_coverage[name]) for name in fraction_keys),
        ]
        for kind, kind_coverage in data["coverage"].items()
        if kind_coverage["codes"]
    ]
    header = ["Kind", "Codes", "Mapped", "Mapped by prefix", "Left as they are"]
    blocks: list[ReportBlock] = [
        flow_table,
        _build_dataset_statistics_table(study),
        ReportTable("Outcomes", ["Task", "All", *split_names.values()], outcome_rows),
    ]
    if coverage_rows:
        blocks.append(ReportTable("How codes were grouped", header, coverage_rows, is_collapsed=True))
    return ReportSection("Participants", [*blocks, *_list_unused_columns(study)])


def _list_unused_columns(study: Study) -> list[ReportTable]:
    rows: list[ReportRow] = [[name, "not read"] for name in study.data["unused_columns"]]
    used_labels = {*TASKS, *study.tasks, *(study.params.cohorts.outcomes if study.params else ())}
    rows += [
        [name, "read as a label that no task uses"]
        for name in study.data["events"]
        if name not in used_labels
    ]
    note = "These columns of the visit table are not model inputs."
    return (
        [ReportTable("Unused columns", ["Column", "Status"], rows, note, label_column_count=2)]
        if rows
        else []
    )


def _build_dataset_statistics_table(study: Study) -> ReportTable:
    data = study.data
    means = {
        name: MISSING_VALUE if value is None else f"{value:.1f}" for name, value in data["means"].items()
    }
    rates = {
        task: _format_fraction(outcome["rate"])
        for task, outcome in data["events"].items()
        if "rate" in outcome
    }
    values = {
        "Visits": format_count(data["visits"]),
        "Conditions per visit": means["conditions_per_visit"],
        "Procedures per visit": means["procedures_per_visit"],
        "Medications per visit": means["medications_per_visit"],
        "Mortality rate": rates.pop("mortality", MISSING_VALUE),
        "Readmission rate": rates.pop("readmission", MISSING_VALUE),
        "Mean length of stay, days": means["los_days"],
        "Mean age, years": means["age"],
    } | {f"{task.replace('_', ' ').capitalize()} rate": rate for task, rate in rates.items()}
    dataset = get_published_dataset(study)
    header = ["Statistic", "This data"]
    rows = [
        list[ReportCell | str](row)
        for row in values.items()
        if dataset or row[1] not in (MISSING_VALUE, "0.0")
    ]
    if dataset:
        header.append(f"The paper's {dataset.name}")
        published_values = iter((format_count(dataset.visit_count), *dataset.statistics))
        rows = [[*row, next(published_values, MISSING_VALUE)] for row in rows]
    return ReportTable("The paper's Table 1, for this data" if dataset else "Overview", header, rows)


def build_cohorts_section(study: Study) -> ReportSection | None:
    features_cohort_model = any("cohort" in study.get_featured(task).values() for task in study.tasks)
    if study.density is None or not (study.usage or features_cohort_model):
        return None
    caption = (
        "Density of stays in the embedding in which cohorts are clustered. Similar stays "
        f"are close together. Cells with under {max(study.min_count, 1)} stays are blank."
    )
    return ReportSection(
        "Cohorts", [ReportFigure("cohorts", caption, figures.plot_cohort_density(study, study.density))]
    )


def _flatten_parameters(values: dict[str, Any], prefix: str = "") -> Iterator[list[ReportCell | str]]:
    for key, value in values.items():
        if key in _OMITTED_KEYS or value is None:
            continue
        if isinstance(value, dict):
            yield from _flatten_parameters(value, f"{prefix}{key}.")
        elif isinstance(value, Path):
            yield [prefix + key, "set"]
        elif isinstance(value, list):
            items = ("set" if isinstance(item, Path) else "null" if item is None else item for item in value)
            yield [prefix + key, ", ".join(map(str, items))]
        else:
            yield [prefix + key, strip_model_directory(value) if key == "model" else str(value)]


def build_models_section(study: Study) -> ReportSection:
    rows: list[ReportRow] = [[name, definition] for name, definition in define_models(study).items()]
    return ReportSection("Models", [ReportTable("Definitions", ["Model", "Definition"], rows, "", 2)])


def build_settings_section(study: Study) -> ReportSection:
    fingerprints = {
        f"Fingerprint of the {name}": digest for name, digest in study.data["fingerprint"].items()
    }
    rows: list[ReportRow] = [[name, value] for name, value in {**study.provenance, **fingerprints}.items()]
    note = "The cohort fingerprint covers the analysed stays with their ages, sexes, codes and labels."
    blocks: list[ReportBlock] = [ReportTable("Versions", ["Item", "Value"], rows, note, 2)]
    if study.params:
        rows = list(_flatten_parameters(study.params.model_dump()))
        blocks.append(
            ReportTable(
                "Parameters", ["Parameter", "Value"], rows, "Paths are not shown.", 2, is_collapsed=True
            )
        )
    return ReportSection("Reproducibility", blocks)
