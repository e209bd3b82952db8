"""The output of `predict` and `explain`, and which files they overwrite."""

import numpy as np
import pandas as pd
import pytest


@pytest.fixture
def stays():
    columns = {"visit_id": [101, 102], "age": [67, 80], "sex": ["M", "F"]}
    return pd.DataFrame(columns | {"conditions": ["428.0|428.43", "584.9"], "medications": ["elixir", ""]})


@pytest.fixture
def run_on_stays(stays, current_model, tmp_path, run_command):
    stays.assign(readmission=[0, 1]).to_csv(tmp_path / "stays.csv", index=False)

    def run(command, *arguments, model="age_sex", exit_code=0):
        options = ["--from", current_model, "--model", model, "-S", f"compute.store={tmp_path}/store.sqlite"]
        return run_command(command, tmp_path / "stays.csv", *options, *arguments, exit_code=exit_code)

    return run


@pytest.mark.parametrize(
    ("command", "name"), [("predict", "out.csv"), ("predict", "out.parquet"), ("validate", "out.json")]
)
@pytest.mark.parametrize("content", [b"patient_id,visit_id,age\n1,2,3\n", b"\xff\xfe\x00", b'{"tasks": 1}'])
def test_only_an_earlier_result_is_overwritten_without_force(run_on_stays, tmp_path, command, name, content):
    file = tmp_path / name
    file.write_bytes(content)
    assert "--force" in run_on_stays(command, "--out", file, exit_code=1)
    assert file.read_bytes() == content
    run_on_stays(command, "--out", file, "--force")
    first_result = file.read_bytes()
    run_on_stays(command, "--out", file, model="logistic")
    assert len({content, first_result, file.read_bytes()}) == 3


@pytest.mark.parametrize("index", [0, 3, 15])
def test_score_file_with_an_added_column_is_kept(run_on_stays, tmp_path, index):
    file = tmp_path / "scores.csv"
    run_on_stays("predict", "--out", file)
    scores = pd.read_csv(file)
    scores.insert(index, "comment", "checked")
    scores.to_csv(file, index=False)
    assert "--force" in run_on_stays("predict", "--out", file, exit_code=1)


def test_force_overwrites_neither_input_nor_model(run_on_stays, tmp_path, current_model):
    assert "input" in run_on_stays("predict", "--out", tmp_path / "stays.csv", "--force", exit_code=1)
    output = run_on_stays("validate", "--out", current_model / "codes.json", "--force", exit_code=1)
    assert "inside the model directory" in output


@pytest.mark.slow
def test_chance_level_model_is_reported(run_on_stays, predictor, tmp_path, caplog):
    run_on_stays("predict", "--out", tmp_path / "scores.csv", model="logistic")
    assert "chance" not in caplog.text
    run_on_stays("predict", "--out", tmp_path / "scores.csv", model="age_sex")
    assert "age_sex is no better than chance for readmission:" in caplog.text
    assert predictor.get_chance_level_tasks("age_sex") == ["readmission"]


@pytest.mark.parametrize("visit_id", [101, np.int64(101), "101"])
def test_explanation_contains_the_record(predictor, stays, visit_id):
    explanation = predictor.explain(stays, visit_id, "logistic")
    assert (explanation.age, explanation.sex) == (67, "male")
    assert explanation.record[["code", "status"]].to_numpy().tolist() == [
        ["ICD9CM:4280", "seen"],
        ["ICD9CM:42843", "related"],
        ["NAME:elixir", "unknown"],
    ]
    assert explanation.analyses["verified"].tolist() == [False, False]


def test_explain_prints_the_record_and_marks_generated_text(run_on_stays):
    output = run_on_stays("explain", "--visit", 102)
    assert "Age 80, female" in output
    assert output.index("Acute kidney failure") < output.index("Analysis 0")
    assert output.count("unverified generated text") == 2
