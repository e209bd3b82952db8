"""This study's metrics compared with Yu et al., "IntelliCare" (Tables 1 to 6, copied as printed)."""

from importlib import resources
from typing import NamedTuple

import pandas as pd

from intellicare.config import Params
from intellicare.report.blocks import (
    METRIC_NAMES,
    MISSING_VALUE,
    ReportCell,
    ReportSection,
    ReportTable,
    format_count,
    format_estimate,
)
from intellicare.report.study import Study


class PublishedDataset(NamedTuple):
    name: str
    visit_count: int
    statistics: tuple[str, ...]  # the remaining values of the dataset's column in Table 1
    table_numbers: tuple[int, ...]
    mistral_table_number: int


DATASETS = {
    "mimic3": PublishedDataset(
        "MIMIC-III", 9582, ("13.4", "4.7", "44.8", "12.1%", "27.9%", "11.6"), (2, 4), 5
    ),
    "mimic4": PublishedDataset("MIMIC-IV", 15486, ("14.0", "2.5", "28.8", "2.3%", "37.6%", "5.1"), (3,), 6),
}
_SWAPPED_COLUMNS_NOTE = (
    "The paper's Kappa and F1 columns are shown as printed, but appear to be swapped: its Kappa is too close "
    "to its accuracy for ten classes, and the authors' code reports weighted F1, accuracy and kappa in that "
    "order. Read our kappa against its F1, and our F1 against its Kappa."
)
_REPEATED_ROW_NOTE = "SAFARI's no_task row is missing: our copy of Table 4 repeats no_cohort in its place."


def get_published_dataset(study: Study) -> PublishedDataset | None:
    return DATASETS.get(study.data["source"]) if study.data["rules"] == "paper" else None


def load_published_tables() -> dict[int, pd.DataFrame]:
    """Return the paper's tables by number, with a row per model and a column per `task.metric`."""
    with (resources.files(__package__) / "published.csv").open("rb") as file:
        rows = pd.read_csv(file, dtype=str, keep_default_na=False).set_index("model")
    return {int(number): table.drop(columns="table") for number, table in rows.groupby("table")}


def build_paper_comparison_section(study: Study) -> ReportSection | None:
    if not (study.params and (dataset := get_published_dataset(study))):
        return None
    tables, is_mistral = load_published_tables(), "mistral" in study.params.llm.model.lower()
    if is_mistral:  # the Mistral tables have no rows for the models that use no language model
        non_llm_rows = tables[dataset.table_numbers[0]].filter(regex=r"^[^+]*$", axis=0)
        selected_tables = {
            f"{dataset.mistral_table_number} and {dataset.table_numbers[0]}": pd.concat(
                [non_llm_rows, tables[dataset.mistral_table_number]]
            ).sort_index()
        }
    else:
        selected_tables = {str(number): tables[number] for number in dataset.table_numbers}
    blocks = [
        _build_comparison_table(study, f"{dataset.name}: ours beside the paper's Table {table_label}", table)
        for table_label, table in selected_tables.items()
    ]
    return ReportSection(
        "Beside the paper",
        [
            _describe_deviations(study, study.params, dataset, is_mistral),
            *blocks,
            f"{_SWAPPED_COLUMNS_NOTE} {_REPEATED_ROW_NOTE}",
        ],
    )


def _describe_deviations(study: Study, params: Params, dataset: PublishedDataset, is_mistral: bool) -> str:
    llm, visit_count = params.llm, study.data["visits"]
    model = "Mistral-7B-Instruct" if is_mistral else "Llama-3-8B-Instruct"
    embedder = "gte-large-en-v1.5"
    checks = {
        f"the data has {format_count(visit_count)} stays, not its {dataset.visit_count:,}": visit_count
        == dataset.visit_count,
        f"the language model is not its {model}": model.lower() in llm.model.lower(),
        f"the embedder is not its {embedder}": embedder in params.embed.model.lower(),
        "without data.code_maps, codes are not in its groups": params.data.code_maps is not None,
        "the number of seeds is not its three": len(params.seeds) == 3,
        f"llm.samples is {llm.samples}, not 8": llm.samples == 8,
        f"analyses have up to {llm.max_tokens:,} tokens, not 1,024": llm.max_tokens == 1024
        or not llm.samples,
    }
    fixed_deviations = (
        "The split of patients and the wording of the prompts are ours, "
        "and cohort statistics are cross-fitted."
    )
    if deviations := [text for text, is_equal in checks.items() if not is_equal]:
        return f"This is not the paper's experiment: {'; '.join(deviations)}. {fixed_deviations}"
    return f"The models and the number of stays are the paper's. {fixed_deviations}"


def _build_comparison_table(study: Study, caption: str, published: pd.DataFrame) -> ReportTable:
    columns = [tuple(name.split(".")) for name in published.columns]
    rows: list[list[ReportCell | str]] = []
    for model, published_values in published.iterrows():
        study_cells = (
            format_estimate(study.metrics.models.get(task, {}).get(str(model), {}), metric)
            for task, metric in columns
        )
        cells = (
            ReportCell(cell.text, text or MISSING_VALUE)
            for cell, text in zip(study_cells, published_values, strict=True)
        )
        rows.append([ReportCell(str(model), "in the paper"), *cells])
    header = [f"{task} {METRIC_NAMES[metric].removeprefix('Weighted ')}" for task, metric in columns]
    return ReportTable(
        caption,
        ["Model", *header],
        rows,
        "Percentages, mean ± sd over seeds. A dash is not run or undefined.",
    )
