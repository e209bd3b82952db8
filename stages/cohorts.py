"""Fit cohorts on the training stays, and write every stay's position and cohort lines."""

import common
import numpy as np
import pandas as pd

from intellicare import tables
from intellicare.cohorts.config import CohortsConfig
from intellicare.cohorts.fitting import fit_and_describe, needs_features
from intellicare.config_base import StageConfig
from intellicare.features.matrix import read_features
from intellicare.shutdown import skip_teardown


class Config(StageConfig):
    cohorts: CohortsConfig


def main(params: Config) -> None:
    visits = tables.read_table(common.VISITS)
    features_file = common.ARTIFACTS / "features" / "features.parquet"
    features = read_features(features_file) if needs_features(visits) else None
    model, positions, lines = fit_and_describe(visits, params.cohorts, features)
    output_directory = common.ARTIFACTS / "cohorts"
    model.save(output_directory / "model")
    tables.write_table(lines, tables.COHORTS, output_directory / "lines.parquet")
    position_column = [None if np.isnan(row[0]) else row for row in positions]
    rows = pd.DataFrame({"visit_id": visits["visit_id"], "position": position_column})
    tables.write_table(rows, tables.POSITIONS, output_directory / "positions.parquet")


if __name__ == "__main__":
    common.run_stage(main, Config.load)
    skip_teardown()
