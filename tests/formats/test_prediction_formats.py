"""The generation store and the model directory that release 0.1.0 wrote."""

import pandas as pd
import pytest

from intellicare.api import Predictor

ID_TYPES = {"patient_id": str, "visit_id": str}


@pytest.fixture
def study(extract_study):
    return extract_study("prediction")


def test_store_lists_the_same_entries(study, run_command):
    assert run_command("store", "list") == (study / "expected/store.txt").read_text()


@pytest.mark.slow
def test_every_model_gives_the_same_scores_from_cached_analyses(study, run_command):
    expected = pd.read_csv(study / "expected/scores.csv", dtype=ID_TYPES)
    model_paths = {"llm.model": str(study / "models/llm"), "embed.model": str(study / "models/embedder")}
    predictor = Predictor(study / "artifacts/model", model_paths)
    stays = predictor.read(study / "data/stays.csv")
    columns = [*ID_TYPES, *expected.filter(regex="^(readmission|los_)")]

    assert predictor.models == list(expected["model"].unique())
    for model, rows in expected.groupby("model"):
        actual = predictor.predict(stays, model)[columns]
        pd.testing.assert_frame_equal(
            actual, rows[columns].reset_index(drop=True), check_dtype=False, atol=1e-4, obj=model
        )
    # A cache miss would have added a sample or an entry.
    assert run_command("store", "list") == (study / "expected/store.txt").read_text()
