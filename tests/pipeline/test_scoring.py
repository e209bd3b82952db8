"""Test prediction, explanation, validation and export on a trained study."""

import csv
import json
import shutil

import numpy as np
import pandas as pd
import pyarrow.compute as pc
import pytest
from studies import SMALL_STUDY_OVERRIDES, StudyRunner

from intellicare import tables
from intellicare.api import Predictor
from intellicare.errors import InputError
from intellicare.llm import generate

INCOMPLETE = {"allow_missing_inputs": True}  # random stays have no history
LOS_COLUMNS = [f"los_{index}" for index in range(10)]


@pytest.fixture(scope="module")
def trained_study(copy_study, tmp_path_factory):
    return copy_study(tmp_path_factory.mktemp("scoring") / "my study")


@pytest.fixture(scope="module")
def predictor(trained_study):
    return Predictor(trained_study.root / "artifacts/model")


@pytest.fixture(scope="module")
def held_out_visits(trained_study):
    return tables.read_table(trained_study.root / "artifacts/visits.parquet").query("split == 'test'")


@pytest.fixture(scope="module")
def raw_stays(trained_study, predictor, held_out_visits):
    """The stays of the test-split patients, before preprocessing."""
    stays = predictor.read(trained_study.root / SMALL_STUDY_OVERRIDES["data.path"], "mimic3")
    return stays.filter(stays["patient_id"].to_pandas().isin(held_out_visits["patient_id"]).to_numpy())


@pytest.fixture
def no_language_model(monkeypatch):
    monkeypatch.setattr(
        generate.GenerationJob, "load_backend", lambda *_: pytest.fail("a language model was loaded")
    )


def make_random_stays(row_count, seed=0):
    rng = np.random.default_rng(seed)
    codes = ["428.0", "401.9", "584.9", "038.9", "486", "250.00", "410.71", "518.81"]
    conditions = ["|".join(rng.choice(codes, rng.integers(1, 5), replace=False)) for _ in range(row_count)]
    columns = {
        "age": rng.integers(18, 95, row_count),
        "sex": rng.choice(["M", "F"], row_count),
        "conditions": conditions,
    }
    return pd.DataFrame(columns | {"medications": "heparin", "icd_version": 9})


def test_predict_reproduces_evaluated_predictions(
    trained_study, predictor, raw_stays, held_out_visits, no_language_model
):
    evaluated = pd.concat(
        map(tables.read_table, (trained_study.root / "artifacts").rglob("predictions.parquet"))
    )
    evaluated = evaluated[evaluated["visit_id"].isin(held_out_visits["visit_id"])]
    assert set(evaluated["model"]) - set(predictor.models) <= {
        "concare+shuffled",
        "stack_no_analyses",
        "boosting_audited",
    }
    for model in predictor.models:
        scored = predictor.predict(raw_stays, model).set_index("visit_id")
        for task, columns in (("readmission", ["readmission"]), ("los", LOS_COLUMNS)):
            rows = evaluated[(evaluated["model"] == model) & (evaluated["task"] == task)]
            expected = np.stack(rows["probabilities"])[:, -len(columns) :]
            np.testing.assert_allclose(
                scored.loc[rows["visit_id"], columns], expected, atol=1e-5, err_msg=model
            )


def test_visit_table_and_mimic_source_give_equal_scores(trained_study, predictor):
    """A table has no drug names, by which the study's unmapped NDCs were grouped."""
    raw_stays = predictor.read(trained_study.root / SMALL_STUDY_OVERRIDES["data.path"], "mimic3")
    names = ["patient_id", "visit_id", "age", "sex", "admitted", "discharged", "died", *tables.CODE_KINDS]
    table = raw_stays.select([*names, *tables.list_feature_columns(raw_stays.column_names)]).to_pandas()
    table = table.rename(columns=lambda name: name.removeprefix(tables.FEATURE_PREFIX))
    scored = (
        predictor.predict(table, "concare")
        .query("unseen_codes == 0")
        .dropna(subset="readmission")
        .set_index("visit_id")
    )
    assert len(scored) > 3
    expected = predictor.predict(raw_stays, "concare").set_index("visit_id").loc[scored.index]
    np.testing.assert_allclose(scored[LOS_COLUMNS], expected[LOS_COLUMNS], atol=1e-5)


def test_validate_reproduces_the_metrics(trained_study, predictor, raw_stays):
    los_results = predictor.validate(raw_stays, ["stack", "boosting"], replicates=100, min_count=0)["tasks"][
        "los"
    ]
    assert los_results["models"]["stack"]["auroc"] == pytest.approx(
        trained_study.read_json("metrics/los.json")["stack"]["auroc"]
    )
    assert "boosting" in los_results["differences"]["pairs"]["stack"]


def test_scores_are_independent_of_batch_size_and_row_order(predictor, raw_stays, no_language_model):
    many_stays = make_random_stays(10_001)
    for model in ("cohort", "logistic", "boosting", "titles", "concare", "concare+no_text"):
        batch_scores = predictor.predict(many_stays.sample(frac=1, random_state=0), model, **INCOMPLETE)[
            ["readmission", *LOS_COLUMNS]
        ]
        single_scores = predictor.predict(many_stays.iloc[[7]], model, **INCOMPLETE)[
            ["readmission", *LOS_COLUMNS]
        ]
        np.testing.assert_allclose(single_scores, batch_scores.loc[[7]], atol=1e-5, err_msg=model)
    for model in ("stack", "concare+intellicare"):
        batch_scores = predictor.predict(raw_stays.take(list(range(len(raw_stays)))[::-1]), model).set_index(
            "visit_id"
        )
        single_scores = predictor.predict(
            raw_stays.filter(pc.field("patient_id") == raw_stays["patient_id"][0]), model
        ).set_index("visit_id")
        np.testing.assert_allclose(
            single_scores[LOS_COLUMNS],
            batch_scores.loc[single_scores.index, LOS_COLUMNS],
            atol=1e-5,
            err_msg=model,
        )


def test_unscorable_stay_keeps_its_row(predictor):
    stays = make_random_stays(4).assign(
        age=[50, 3, 50, 50], medications=["heparin", "heparin", "", "heparin|elixir"]
    )
    stays["conditions"] = ["428.0", "428.0", "", "428.0"]
    scored = predictor.predict(stays, "logistic", **INCOMPLETE)
    assert scored["readmission"].notna().tolist() == [True, False, False, True]
    assert "min_age" in scored["reason"][1] and " no co" in scored["reason"][2]
    assert scored["unseen_codes"][3] - scored["unseen_codes"][0] >= 1
    assert predictor.predict(stays.iloc[1:3], "stack", **INCOMPLETE)["reason"].notna().all()
    with pytest.raises(InputError, match="choose from stack"):
        predictor.predict(stays, "stagenet", **INCOMPLETE)


def test_exported_model_predicts_outside_the_study_and_contains_no_ids(trained_study, predictor, tmp_path):
    assert "as restricted as the data" in trained_study.run(f"intellicare export {tmp_path / 'model'}")
    assert "already exists" in trained_study.run(f"intellicare export {tmp_path / 'model'}", fails=True)
    files = [file for file in (tmp_path / "model").rglob("*.*") if file.name != ".gitignore"]
    assert {file.suffix for file in files} <= {".json", ".safetensors", ".txt", ".parquet"}
    visits = tables.read_table(trained_study.root / "artifacts/visits.parquet")
    exported_bytes = b"".join(file.read_bytes() for file in files)
    assert not any(f'"{visit}"'.encode() in exported_bytes for visit in visits["visit_id"])
    assert not any(
        str(path).encode() in exported_bytes for path in (tmp_path, trained_study.root, "my study")
    )

    ids = ["=1+1", "@SUM(A1)", "-42", "x;=2", "007"]
    stays = make_random_stays(5).assign(patient_id=ids, visit_id=ids[::-1])
    stays.to_csv(tmp_path / "new.csv", index=False)
    external_study = StudyRunner(tmp_path, trained_study.site, trained_study.env)
    command = "intellicare predict new.csv --from model --model concare+intellicare -S compute.store=store.db"
    assert "earlier stays are unknown" in external_study.run(f"{command} --out scores.csv", fails=True)
    command += " --allow-missing-inputs"
    output = external_study.run(f"{command} --out scores.csv")
    assert "Scored 5 of 5" in output and "No stay in the input has procedures" in output
    with (tmp_path / "scores.csv").open() as stream:
        rows = list(csv.DictReader(stream))
    assert [row["patient_id"] for row in rows] == ["'=1+1", "'@SUM(A1)", "-42", "x;=2", "007"]
    assert list(rows[0]) == ["patient_id", "visit_id", "readmission", *LOS_COLUMNS, "unseen_codes", "reason"]
    assert all(sum(float(row[name]) for name in LOS_COLUMNS) == pytest.approx(1) for row in rows)

    assert "overwrite" in external_study.run(f"{command} --out new.csv", fails=True)
    assert ".csv or .parquet" in external_study.run(f"{command} --out scores.txt", fails=True)


def test_predictor_rejects_newer_model_format(trained_study, tmp_path):
    model_directory = shutil.copytree(trained_study.root / "artifacts/model", tmp_path / "model")
    (model_directory / "manifest.json").write_text(json.dumps({"format": 3}))
    with pytest.raises(InputError, match="upgrade"):
        Predictor(model_directory)


def test_explain_agrees_with_predict(predictor):
    stay = make_random_stays(1).assign(conditions="428.0|584.9", sex=None)
    explanation = predictor.explain(stay, "1", "logistic", **INCOMPLETE)
    full_risk = predictor.predict(stay, "logistic", **INCOMPLETE)["readmission"][0]
    ablated_risk = predictor.predict(stay.assign(conditions="428.0"), "logistic", **INCOMPLETE)[
        "readmission"
    ][0]
    explained_risks = explanation.predictions.set_index(["task", "model"])["probability"]["readmission"]
    assert list(explained_risks.index) == ["logistic", "concare", "concare+intellicare"]
    assert explained_risks["logistic"] == pytest.approx(full_risk)
    effects = explanation.codes.set_index(["task", "code"])["effect"]
    assert effects["readmission", "ICD9CM:5849"] == pytest.approx(full_risk - ablated_risk, abs=1e-6)
    assert len(explanation.analyses) == 2 and len(explanation.weights) == 4


def test_explain_ablates_the_only_procedure_under_paper_rules(trained_study, tmp_path):
    model_directory = shutil.copytree(trained_study.root / "artifacts/model", tmp_path / "model")
    manifest = trained_study.read_json("artifacts/model/manifest.json")
    manifest["data"]["rules"], manifest["variants"] = "paper", []
    (model_directory / "manifest.json").write_text(json.dumps(manifest))
    explanation = Predictor(model_directory).explain(
        make_random_stays(1).assign(procedures="96.04"), "1", "logistic", **INCOMPLETE
    )
    assert "ICD9PROC:9604" in set(explanation.codes["code"])


def test_explain_and_validate_commands_print_results(trained_study, held_out_visits):
    source = f"'{SMALL_STUDY_OVERRIDES['data.path']}' --source mimic3"
    output = trained_study.run(f"intellicare explain {source} --visit {held_out_visits['visit_id'].iloc[0]}")
    assert all(text in output for text in ("Cohorts", "Analysis 1 (perplexity", "rectification", "effect"))
    validate_command = f"intellicare validate {source} --model age_sex --replicates 100 --min-count 0"
    assert "repeats stays" in trained_study.run(validate_command, fails=True)
    assert "auroc 0." in trained_study.run(f"{validate_command} --allow-overlap")


def test_manifest_lists_chance_level_models(trained_study):
    differences = trained_study.read_json("metrics/differences.json")
    expected = {task: differences[task]["no_better_than_chance"] for task in SMALL_STUDY_OVERRIDES["tasks"]}
    assert trained_study.read_json("artifacts/model/manifest.json")["no_better_than_chance"] == expected
