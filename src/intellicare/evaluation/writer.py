"""The metrics directory, which holds only aggregates because it is tracked in git."""

from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from intellicare.evaluation.bootstrap import DECIMALS
from intellicare.io.csv_escape import escape_cell
from intellicare.io.files import PUBLIC_FILE_MODE, read_json, write_json
from intellicare.registry.tasks import TASKS

# `dvc exp show` prints every key of the summary as a column.
_TASK_ABBREVIATIONS = {"mortality": "mort", "readmission": "readm", "hospital_mortality": "hosp"}
_CHARACTERISTICS_FILE = "population/characteristics.json"
_TEXT_COLUMNS = ("source", "task", "model")


class StudyMetrics(NamedTuple):
    data: dict[str, Any]
    characteristics: dict[str, Any]
    models: dict[str, dict[str, dict[str, Any]]]  # by task, model and metric
    differences: dict[str, Any]  # by task
    subgroups: dict[str, Any]  # by task
    validation: dict[str, dict[str, dict[str, Any]]]  # by task, model and metric
    details: dict[str, Any]  # by task
    plots: dict[str, pd.DataFrame]


def summarize_metrics(metrics: StudyMetrics) -> dict[str, Any]:
    """Return each task's test and validation AUROC for five models. Validation keys end in `_valid`."""
    summary: dict[str, Any] = {key: metrics.data[key] for key in ("source", "prediction_time")}
    for suffix, scores in (("", metrics.models), ("_valid", metrics.validation)):
        for task, differences in metrics.differences.items():
            abbreviation = _TASK_ABBREVIATIONS.get(task, task)
            prefix = task if abbreviation in metrics.models else abbreviation
            roles = {
                "enc": differences["declared"]["encoder"],
                "llm": differences["declared"]["model"],
                "gbm": "boosting",
                "stack": "stack",
                "best": differences["featured"]["model"],
            }
            for role, name in roles.items():
                summary[f"{prefix}_{role}{suffix}"] = scores[task].get(name, {}).get("auroc")
    return summary


def write_metrics(output_directory: Path, metrics: StudyMetrics) -> None:
    source = {"source": metrics.data["source"]}
    contents = {
        "data.json": metrics.data,
        "summary.json": summarize_metrics(metrics),
        "differences.json": {task: source | values for task, values in metrics.differences.items()},
        _CHARACTERISTICS_FILE: source | metrics.characteristics,
    }
    for task, models in metrics.models.items():
        contents |= {
            f"{task}.json": models,
            f"subgroups/{task}.json": source | metrics.subgroups[task],
            f"validation/{task}.json": source | {"models": metrics.validation[task]},
            f"details/{task}.json": source | metrics.details[task],
        }
    for name in ("plots", "subgroups", "validation", "details", "population"):
        (output_directory / name).mkdir(parents=True, exist_ok=True)
    for name, content in contents.items():
        write_json(content, output_directory / name, PUBLIC_FILE_MODE)
    # The root .gitignore is an allowlist with the built-in tasks. DVC warns that this file is not a metric.
    custom_names = sorted(
        name for name in contents if Path(name).stem in metrics.models.keys() - TASKS.keys()
    )
    if custom_names:
        (output_directory / ".gitignore").write_text("".join(f"!/{name}\n" for name in custom_names))
    for name, table in metrics.plots.items():
        escaped = table.assign(**{column: table[column].map(escape_cell) for column in _TEXT_COLUMNS})
        escaped.to_csv(output_directory / "plots" / f"{name}.csv", index=False, float_format=f"%.{DECIMALS}f")


def read_metrics(directory: Path, tasks: list[str]) -> StudyMetrics:
    def read_by_task(subdirectory: str) -> dict[str, Any]:
        return {task: read_json(directory / subdirectory / f"{task}.json") for task in tasks}

    models = read_by_task(".")
    model_names = {escape_cell(name): name for scores in models.values() for name in scores}
    converters = {"source": str, "task": str, "model": lambda name: model_names.get(name, name)}
    return StudyMetrics(
        data=read_json(directory / "data.json"),
        characteristics=read_json(directory / _CHARACTERISTICS_FILE),
        models=models,
        differences=read_json(directory / "differences.json"),
        subgroups=read_by_task("subgroups"),
        validation={task: content["models"] for task, content in read_by_task("validation").items()},
        details=read_by_task("details"),
        plots={
            file.stem: pd.read_csv(file, converters=converters, keep_default_na=False, na_values=[""])
            for file in directory.glob("plots/*.csv")
        },
    )
