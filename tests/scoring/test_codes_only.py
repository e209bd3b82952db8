"""A model of the default synthetic source scores a table that has only codes."""

import numpy as np
import pytest
import support
import timed_study

from intellicare import tables
from intellicare.api import Predictor
from intellicare.errors import InputError

pytestmark = pytest.mark.slow
EXAMPLE_FILE = support.ROOT / "examples/visits.csv"
TASK = "readmission"


@pytest.fixture(scope="module")
def model_path(tmp_path_factory):
    root = tmp_path_factory.mktemp("codes")
    overrides = {key: value for key, value in timed_study.OVERRIDES.items() if not key.startswith("data.")}
    overrides |= {"data.synthetic_stays": 300, "tasks": [TASK], "cohorts.neighbours": 5}
    commands = [[stage] for stage in ("preprocess", "features", "cohorts", "titles")]
    timed_study.run_stages(
        root, overrides, [*commands, ["baselines", TASK], ["stack", TASK], ["evaluate"], ["bundle"]]
    )
    return root / "artifacts/model"


def test_commands_default_to_the_model_of_codes(model_path, tmp_path, run_command, caplog):
    arguments = [EXAMPLE_FILE, "--from", model_path]
    assert "stays with logistic_codes" in run_command("predict", *arguments, "--out", tmp_path / "scores.csv")
    assert "Using logistic_codes" in caplog.text
    output = run_command("explain", *arguments, "--visit", "A1")
    assert "effect on logistic_codes" in output and "Measurements" not in output
    assert "it has no events" in run_command(
        "explain", *arguments, "--visit", "A1", "--model", "stack", exit_code=1
    )


def test_table_of_codes_gets_the_evaluated_scores(model_path):
    predictor = Predictor(model_path)
    visits = tables.read_table(model_path.parent / "visits.parquet").query("split == 'test'")
    stays = visits[["patient_id", "visit_id", "age", "sex", *tables.CODE_KINDS, TASK]]
    scores = predictor.predict(stays).query("unseen_codes == 0").set_index("visit_id")[TASK]
    expected = tables.read_table(model_path.parent / "predictions.parquet").query("model == 'logistic_codes'")
    expected = expected[expected["visit_id"].isin(scores.index)]
    assert len(expected) > 3
    np.testing.assert_allclose(
        scores[expected["visit_id"]], np.stack(expected["probabilities"])[:, 1], atol=1e-5
    )
    assert set(predictor.validate(stays, replicates=100)["tasks"][TASK]["models"]) == {
        "logistic_codes",
        "age_sex",
    }
    with pytest.raises(InputError, match="it has no events"):
        predictor.validate(stays, ["boosting"], 100)
