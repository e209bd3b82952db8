"""At discharge, the times and counts of a stay's events give away its length."""

import numpy as np
import pytest
import timed_study

from intellicare import tables
from intellicare.baselines.model import load_model
from intellicare.cohorts.model import CohortModel
from intellicare.features.matrix import read_features
from intellicare.models.encoder import TrainedEncoder

pytestmark = pytest.mark.slow
COMMANDS = [["preprocess"], ["features"], ["cohorts"], ["titles"], ["baselines", "los"]]


def test_no_model_of_los_reads_events_at_discharge(tmp_path):
    overrides = {key: value for key, value in timed_study.OVERRIDES.items() if not key.startswith("data.")}
    overrides |= {"data.synthetic_stays": 300, "tasks": ["los"], "cohorts.neighbours": 5}
    overrides |= {"encoder.epochs": 1, "encoder.width": 16}
    timed_study.run_stages(tmp_path, overrides, [*COMMANDS, ["train", "gru", "los", "0"]])
    artifacts = tmp_path / "artifacts"
    visits = tables.read_table(artifacts / "visits.parquet")
    features = read_features(artifacts / "features/features.parquet")
    cohorts = CohortModel.load(artifacts / "cohorts/model")
    assert not np.array_equal(features.values, features.clear_events().values, equal_nan=True)
    for name in ("logistic", "boosting"):
        baseline = load_model(artifacts / "baselines/los/models" / name)
        np.testing.assert_allclose(
            baseline.predict(visits, cohorts, None, features),
            baseline.predict(visits, cohorts, None, features.clear_events()),
            atol=1e-6,
        )
    assert TrainedEncoder.load(artifacts / "encoders/gru-los-0/model").channels.series is None
