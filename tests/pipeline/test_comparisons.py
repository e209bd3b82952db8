"""`compare`, `cross-validate`, `check --against` and handing over a study, through real DVC and git."""

import json
import re
import shutil

import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score
from studies import StudyRunner

BASELINES_ONLY = {"tasks": ["readmission"], "encoders": [], "prompts": [], "data.max_visits": None}
BASELINES_ONLY |= {"cohorts.dimensions": 2}  # without the JIT, the time of UMAP is proportional to this


def read_test_predictions(study, model):
    rows = pd.read_parquet(study.root / "artifacts" / "predictions.parquet")
    rows = rows[(rows["model"] == model) & (rows["split"] == "test") & (rows["task"] == "readmission")]
    return rows.assign(risk=rows["probabilities"].str[1])


def test_compare_and_check_accept_experiment_names(study):
    original = read_test_predictions(study, "concare")
    study.run("dvc exp run --name wider -S encoder.width=32 -S 'tasks=[readmission]' evaluate")
    changed = read_test_predictions(study, "concare")
    before, after = (roc_auc_score(rows["label"], rows["risk"]) for rows in (original, changed))

    rows = json.loads(study.run("intellicare compare HEAD wider --json"))["tasks"]["readmission"]
    rows = {row["model_a"]: row for row in rows}
    assert not original["risk"].equals(changed["risk"])
    assert rows["concare"]["difference"]["auroc"] == pytest.approx(after - before, abs=1e-4)
    assert rows["logistic"]["difference"]["auroc"] == 0
    assert "logistic:stack" in study.run("intellicare compare wider --model logistic:stack --split valid")
    assert "no such experiment" in study.run("intellicare compare narrower", fails=True)
    assert "Passed" in study.run("intellicare check --against wider")

    study.set_params(BASELINES_ONLY | {"split.seed": 1})
    study.run("dvc repro evaluate")
    assert "different stays" in study.run("intellicare compare wider", fails=True)
    assert "FAILED" in study.run("intellicare check --against wider", fails=True)


def test_cross_validation_pools_every_stay_and_appears_in_the_matching_report(study):
    study.set_params(BASELINES_ONLY)
    params = (study.root / "params.yaml").read_text()
    assert "2-fold cross-validation" in study.run("intellicare cross-validate --folds 2 --name cv")
    assert (study.root / "params.yaml").read_text() == params
    summary = study.read_json("cross-validation.json")
    assert "Running" not in study.run("intellicare cross-validate --folds 2 --name cv")
    assert study.read_json("cross-validation.json") == summary

    study.run("dvc repro report")
    report_file = study.root / "report" / "index.html"
    assert "2-fold cross-validation of readmission" in report_file.read_text()
    labelled_count = pd.read_parquet(study.root / "artifacts" / "visits.parquet")["readmission"].count()
    study.set_params({"evaluation.replicates": 101})
    study.run("dvc repro report")
    assert "2-fold cross-validation" not in report_file.read_text()

    folds = []
    for name in summary["experiments"]:
        study.run(f"dvc exp apply {name}")
        folds.append(read_test_predictions(study, "stack"))
    pooled, result = pd.concat(folds), summary["tasks"]["readmission"]
    assert pooled["visit_id"].nunique() == len(pooled) == labelled_count == result["stays"]
    assert not set(folds[0]["patient_id"]) & set(folds[1]["patient_id"])
    expected = roc_auc_score(pooled["label"], pooled["risk"])
    assert result["models"]["stack"]["auroc"] == pytest.approx(expected, abs=1e-4)


def test_clone_pulls_metrics_and_report_and_nothing_patient_level(study, tmp_path):
    study.run(f"dvc remote add --default storage {tmp_path / 'remote'} && dvc push")
    study.run(
        f"git commit --quiet --all --message 'Add a remote' && git clone --quiet . {tmp_path / 'clone'}"
    )
    report = (study.root / "report" / "index.html").read_bytes()
    visit_ids = pd.read_parquet(study.root / "artifacts" / "visits.parquet")["visit_id"]
    shutil.rmtree(study.root)

    clone = StudyRunner(tmp_path / "clone", study.site, study.env)
    clone.run("dvc pull report")
    assert (clone.root / "report" / "index.html").read_bytes() == report
    assert "readm_stack" in clone.run("dvc metrics show")
    assert "run it again here" in clone.run("intellicare compare HEAD HEAD", fails=True)
    files = [file for file in clone.root.rglob("*") if file.is_file() and ".git" not in file.parts]
    assert not [file for file in files if file.suffix in (".parquet", ".safetensors")]
    content = b"".join(file.read_bytes() for file in files if file.suffix != ".pyc")
    assert not re.search("|".join(rf"\b{visit_id}\b" for visit_id in visit_ids).encode(), content)
