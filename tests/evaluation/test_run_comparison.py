"""Paired comparison of two runs, and pooling of cross-validation folds."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import support
from scipy import special
from sklearn.metrics import roc_auc_score

from intellicare.config import parse_params
from intellicare.errors import InputError
from intellicare.evaluation.pooling import pool_folds, widen_intervals
from intellicare.evaluation.prediction_table import SCHEMA
from intellicare.evaluation.run_comparison import compare_runs
from intellicare.evaluation.run_predictions import RunPredictions
from intellicare.report.cross_validation import build_section

SETTINGS = parse_params(support.load_param_values({"evaluation.replicates": 200})).evaluation
TASK = "readmission"


@pytest.fixture
def stays():
    rng = np.random.default_rng(0)
    logit = rng.normal(size=900) * 1.5 - 1
    return pd.DataFrame(
        {
            "patient_id": [f"P{index // 2}" for index in range(900)],
            "visit_id": [f"V{index}" for index in range(900)],
            "label": (rng.random(900) < special.expit(logit)).astype(int),
            "strong": special.expit(logit),
            "weak": special.expit(logit + 2 * rng.normal(size=900)),
        }
    )


def build_run(stays, models, comparators=(), name="run", event_count=50):
    """Return a run in which each key of `models` predicts the column of `stays` that it maps to."""
    frames = [
        stays.assign(
            split="test",
            task=TASK,
            model=model,
            seed=0,
            probabilities=[[1 - risk, risk] for risk in stays[column]],
            is_comparator=model in comparators,
        )[stays[column].notna()]
        for model, column in models.items()
    ]
    table = pa.Table.from_pandas(pd.concat(frames), SCHEMA, preserve_index=False)
    counts = {"events": {"test": event_count, "all": event_count}}
    return RunPredictions(name, table, {"events": {TASK: counts}}, 11)


def test_difference_is_paired_by_visit_id_in_any_row_order(stays):
    first = build_run(stays, {"stack": "weak", "logistic": "weak"})
    second = build_run(stays.sample(frac=1, random_state=0), {"stack": "strong", "logistic": "weak"})
    stack, logistic = compare_runs([first, second], TASK, "test", [], SETTINGS)
    expected = roc_auc_score(stays["label"], stays["strong"]) - roc_auc_score(stays["label"], stays["weak"])
    assert stack["difference"]["auroc"] == pytest.approx(expected, abs=1e-4)
    assert stack["verdict"] == "better"
    assert set(logistic["difference"].values()) == {0}


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda stays: stays[1:], "different stays"),
        (lambda stays: stays.assign(patient_id=stays["visit_id"]), "different patients"),
        (
            lambda stays: stays.assign(label=stays["label"].mask(stays.index == 0, 1 - stays["label"])),
            "labels",
        ),
    ],
)
def test_runs_with_different_samples_are_rejected(stays, change, cause):
    runs = [build_run(rows, {"stack": "weak"}) for rows in (stays, change(stays))]
    with pytest.raises(InputError, match=cause):
        compare_runs(runs, TASK, "test", [], SETTINGS)


def test_masked_counts_withhold_the_comparison_and_round_the_pooled_metrics(stays):
    run = build_run(stays, {"stack": "weak"}, event_count="withheld")
    (row,) = compare_runs([run, run], TASK, "test", [], SETTINGS)
    for scores in (row["a"], pool_folds([run], TASK, SETTINGS)["models"]["stack"]):
        assert scores["auroc"] == pytest.approx(roc_auc_score(stays["label"], stays["weak"]), abs=6e-4)
        assert scores["auroc_low"] == round(scores["auroc_low"], 3) and scores["auprc"] == "withheld"

    stays["label"] = (stays.index < 5).astype(int)
    run = build_run(stays, {"stack": "weak"}, event_count="<11")
    (row,) = compare_runs([run, run], TASK, "test", [], SETTINGS)
    assert {value for side in ("a", "b", "difference") for value in row[side].values()} == {"withheld"}
    scores = pool_folds([run], TASK, SETTINGS)["models"]["stack"]
    assert scores.pop("auroc") == round(roc_auc_score(stays["label"], stays["weak"]), 2)
    assert set(scores.values()) == {"withheld"}


def test_pooled_metrics_cover_all_folds_and_pair_a_comparator_on_its_own_stays(stays):
    stays["lace"] = stays["weak"].where(stays.index % 3 > 0)
    models = {"stack": "strong", "logistic": "weak", "lace": "lace"}
    folds = [build_run(stays[start : start + 300], models, ["lace"]) for start in (0, 300)]
    folds.append(build_run(stays[600:], models | {"boosting_audited": "weak"}, ["lace"]))
    result = pool_folds(folds, TASK, SETTINGS)
    assert list(result["models"]) == list(models)
    expected = roc_auc_score(stays["label"], stays["strong"])
    assert result["models"]["stack"]["auroc"] == pytest.approx(expected, abs=1e-4)
    scored = stays.dropna()
    expected = roc_auc_score(scored["label"], scored["strong"]) - roc_auc_score(
        scored["label"], scored["lace"]
    )
    assert result["differences"]["lace"]["auroc"] == pytest.approx(expected, abs=1e-4)
    with pytest.raises(InputError, match="share test patients"):
        pool_folds([*folds, folds[0]], TASK, SETTINGS)


def test_widened_intervals_keep_the_estimate_and_the_range_of_the_metric():
    scores = {"auroc": 0.9, "auroc_low": 0.8, "auroc_high": 1.0, "auroc_sd": 0.01}
    scores |= {"brier": None, "brier_low": "withheld"}
    assert widen_intervals(scores) == scores | {"auroc_low": 0.785}
    assert widen_intervals({"auroc": 0.0, "auroc_low": -0.1}, is_difference=True)["auroc_low"] == -0.115


def test_report_shows_no_results_of_a_stale_cross_validation():
    (text,) = build_section({"is_stale": True}).blocks
    assert "cross-validate` again" in text
