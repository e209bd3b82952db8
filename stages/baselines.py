"""Tune and fit one task's baselines, and audit their inputs for leakage."""

from pathlib import Path

import common

from intellicare import tables
from intellicare.baselines.config import BaselinesConfig
from intellicare.baselines.task import fit_task_baselines
from intellicare.cohorts.model import CohortModel, read_positions
from intellicare.config_base import PartialSection, StageConfig
from intellicare.features.matrix import read_features
from intellicare.features.task_inputs import check_shared_input, select_task_features
from intellicare.io.files import write_json


class DataKeys(PartialSection):
    features: list[str]
    events: Path | None
    prediction_time: str | float
    labels: dict[str, Path]

    @property
    def has_only_default_inputs(self) -> bool:
        """Whether any features come from the source's defaults, beside the codes known at discharge."""
        return self.prediction_time == "discharge" and not (self.features or self.events or self.labels)


class Config(StageConfig):
    data: DataKeys
    baselines: BaselinesConfig


def main(params: Config, task: str) -> None:
    artifacts, output_directory = common.ARTIFACTS, common.ARTIFACTS / "baselines" / task
    cohorts = CohortModel.load(artifacts / "cohorts" / "model")
    features = read_features(artifacts / "features" / "features.parquet")
    if cohorts.projection is not None and (features.columns["kind"] != "predictor").any():
        check_shared_input("the cohorts, since the stays have no codes", artifacts / "events", [task])
    features = select_task_features(features, artifacts / "events", task)
    groups = tables.read_table(artifacts / "groups.parquet")
    result = fit_task_baselines(
        tables.read_table(common.VISITS),
        task,
        cohorts,
        read_positions(artifacts / "cohorts" / "positions.parquet", cohorts),
        tables.read_table(artifacts / "titles.parquet"),
        features,
        params.baselines,
        group_titles=dict(zip(groups["group"], groups["title"], strict=True)),
        has_only_default_inputs=params.data.has_only_default_inputs,
    )
    for name, baseline in result.models.items():
        baseline.save(output_directory / "models" / name)
    write_json(result.importance, output_directory / "importance.json")
    write_json({"inputs": result.audit_findings}, output_directory / "audit.json")
    tables.write_table(result.predictions, tables.PREDICTIONS, output_directory / "predictions.parquet")


if __name__ == "__main__":
    common.run_stage(main, Config.load)
