"""Fit the stacked ensemble of one task's baselines, text models, encoders and fused models."""

from typing import Any

import common
import pandas as pd

from intellicare import tables
from intellicare.baselines.stack import fit_stack
from intellicare.config_base import StageConfig


class Config(StageConfig):
    encoders: list[str]
    seeds: list[int]
    text_models: dict[str, Any]


def main(params: Config, task: str) -> None:
    artifacts = common.ARTIFACTS
    directories = [artifacts / "baselines" / task]
    directories += [artifacts / "text_models" / name / task for name in params.text_models]
    directories += [
        artifacts / stage / name
        for name in common.list_member_names(params.encoders, [task], params.seeds)
        for stage in ("encoders", "fusion")
    ]
    predictions = pd.concat(
        [tables.read_table(directory / "predictions.parquet") for directory in directories]
    )
    visits = tables.read_table(common.VISITS, ["visit_id", "split", "fold", task])
    stack, stack_predictions = fit_stack(visits, predictions, task)
    stack.save(artifacts / "stack" / task / "model")
    tables.write_table(
        stack_predictions, tables.PREDICTIONS, artifacts / "stack" / task / "predictions.parquet"
    )


if __name__ == "__main__":
    common.run_stage(main, Config.load)
