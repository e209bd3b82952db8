"""Evaluate every model's predictions, and write metrics/ and artifacts/predictions.parquet."""

import shutil
from pathlib import Path
from typing import Any

import common
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from intellicare import tables
from intellicare.config_base import PartialSection, StageConfig
from intellicare.evaluation.config import EvaluationConfig
from intellicare.evaluation.measurements import collect_last_values
from intellicare.evaluation.prediction_table import build_prediction_table
from intellicare.evaluation.study import TaskInputs, evaluate_study
from intellicare.evaluation.writer import write_metrics
from intellicare.features.cutoff import VisibleEvents
from intellicare.io.files import read_json
from intellicare.io.parquet import write_parquet


class LlmKeys(PartialSection):
    samples: int


class FusionKeys(PartialSection):
    analyses: int | None


class Config(StageConfig):
    tasks: list[str]
    encoders: list[str]
    seeds: list[int]
    text_models: dict[str, Any]
    llm: LlmKeys
    fusion: FusionKeys
    evaluation: EvaluationConfig


def read_concatenated(directories: list[Path], file_name: str) -> pd.DataFrame:
    # Arrow-backed, since millions of rows would otherwise each become a NumPy array.
    parts = [pq.ParquetFile(directory / file_name).read() for directory in directories]
    return pa.concat_tables(parts).to_pandas(types_mapper=pd.ArrowDtype)


def read_task_inputs(params: Config, task: str) -> TaskInputs:
    baselines_directory = common.ARTIFACTS / "baselines" / task
    member_directories = [
        common.ARTIFACTS / stage / name
        for name in common.list_member_names(params.encoders, [task], params.seeds)
        for stage in ("encoders", "fusion")
    ]
    directories = [
        baselines_directory,
        *(common.ARTIFACTS / "text_models" / name / task for name in sorted(params.text_models)),
        *member_directories,
        common.ARTIFACTS / "stack" / task,
    ]
    return TaskInputs(
        predictions=read_concatenated(directories, "predictions.parquet"),
        learning_curves=read_concatenated(member_directories, "curves.parquet")
        if member_directories
        else None,
        importance=read_json(baselines_directory / "importance.json"),
        audit=read_json(baselines_directory / "audit.json")["inputs"],
    )


def main(params: Config) -> None:
    unused_columns = (*tables.GROUP_COLUMNS, *tables.TITLE_COLUMNS)
    visits_file = pq.ParquetFile(common.VISITS)
    stays = visits_file.read([name for name in visits_file.schema_arrow.names if name not in unused_columns])
    events = VisibleEvents.open(common.ARTIFACTS / "events")
    inputs = {task: read_task_inputs(params, task) for task in params.tasks}
    metrics, results = evaluate_study(
        stays,
        tables.read_table(common.ARTIFACTS / "attributes.parquet"),
        read_json(common.ARTIFACTS / "counts.json") | {"event_kinds": set(events.codes["kind"])},
        inputs,
        params.evaluation,
        params.fusion.analyses or params.llm.samples,
        collect_last_values(events, stays["visit_id"].to_pandas()),
    )
    parts = [
        build_prediction_table(stays, task, inputs[task].predictions, result.comparators)
        for task, result in results.items()
    ]
    write_parquet(pa.concat_tables(parts), common.ARTIFACTS / "predictions.parquet")
    metrics_directory = Path("metrics")
    if metrics_directory.exists():
        shutil.rmtree(metrics_directory)  # removes the files of tasks that are no longer configured
    write_metrics(metrics_directory, metrics)


if __name__ == "__main__":
    common.run_stage(main, Config.load)
