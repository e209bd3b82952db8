"""Test the stack on simulated members of known accuracy."""

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from scipy import special
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from intellicare import tables
from intellicare.baselines.stack import Stack, fit_stack

TASK = "mortality"


def simulate_predictions(stay_count=9000):
    """Simulate labels from three latent factors, and miscalibrated predictions of several models."""
    rng = np.random.default_rng(0)
    factors, noise = rng.normal(size=(2, 3, stay_count))
    labels = (rng.random(stay_count) < special.expit(factors.sum(axis=0) - 1)).astype(float)
    splits = np.resize(["train", "valid", "test"], stay_count)
    visits = pd.DataFrame({"visit_id": np.arange(stay_count).astype(str), "split": splits, TASK: labels})
    visits["fold"] = np.arange(stay_count) % tables.FOLD_COUNT
    members = {
        ("logistic", 0): 3 * factors[0] + 1,
        ("boosting", 0): 0.5 * factors[1],
        ("age_sex", 0): -factors[2],
        ("concare", 0): noise[0],
        ("concare+intellicare", 0): factors.sum(axis=0) - 1 + noise[1] / 2,
        ("concare+intellicare", 1): factors.sum(axis=0) - 1 + noise[2] / 2,
        ("concare+shuffled", 0): 10 * labels - 5,
        ("boosting_audited", 0): 10 * labels - 5,
    }
    frames = []
    for (name, seed), logits in members.items():
        rows = (splits != "train") | ("concare" not in name)
        risk = special.expit(logits[rows])
        frames.append(
            tables.build_predictions(visits["visit_id"][rows], np.c_[1 - risk, risk], TASK, name, seed)
        )
    return visits, pd.concat(frames).sample(frac=1, random_state=0)


def get_test_labels_and_scores(visits, rows, model="stack"):
    joined = visits[visits["split"] == "test"].merge(rows[rows["model"] == model])
    return joined[TASK], np.stack(joined["probabilities"])[:, 1]


def test_stack_weights_members_by_accuracy_and_excludes_controls():
    visits, predictions = simulate_predictions()
    stack, _ = fit_stack(visits, predictions, TASK)
    weights = dict(zip(stack.members, stack.ensemble.weights, strict=True))
    assert not {"concare+shuffled", "boosting_audited"} & set(weights)
    assert "age_sex" not in weights
    assert weights["concare+intellicare"] > 0.6
    assert weights.get("concare", 0) < 0.1


@pytest.mark.parametrize(
    "models", [["logistic", "boosting"], ["logistic", "boosting", "concare+intellicare"]]
)
def test_stack_outperforms_baselines_and_is_calibrated(models):
    visits, predictions = simulate_predictions()
    labels, risk = get_test_labels_and_scores(
        visits, fit_stack(visits, predictions[predictions["model"].isin(models)], TASK)[1]
    )
    for name in models[:2]:
        member_auroc = roc_auc_score(*get_test_labels_and_scores(visits, predictions, name))
        assert roc_auc_score(labels, risk) > member_auroc + 0.03
    calibration = LogisticRegression().fit(special.logit(risk)[:, None], labels)
    assert calibration.coef_[0, 0] == pytest.approx(1, abs=0.15)
    assert calibration.intercept_[0] == pytest.approx(0, abs=0.15)


def test_stack_is_independent_of_test_labels():
    visits, predictions = simulate_predictions(900)
    changed = visits.assign(mortality=visits[TASK].where(visits["split"] != "test", 1 - visits[TASK]))
    before, after = (fit_stack(table, predictions, TASK)[1] for table in (visits, changed))
    assert_frame_equal(before, after, check_exact=True)


def test_validation_predictions_are_independent_of_their_fold_labels():
    visits, predictions = simulate_predictions(900)
    is_changed = (visits["split"] == "valid") & (visits["fold"] == 2)
    changed = visits.assign(mortality=visits[TASK].where(~is_changed, 1 - visits[TASK]))
    before, after = (fit_stack(table, predictions, TASK)[1] for table in (visits, changed))
    rows = before["visit_id"].isin(visits["visit_id"][is_changed])
    assert_frame_equal(before[rows], after[rows], check_exact=True)
    assert not before[~rows].equals(after[~rows])


def test_stack_no_analyses_equals_stack_of_remaining_models():
    visits, predictions = simulate_predictions(900)
    rows = fit_stack(visits, predictions, TASK)[1]
    expected = fit_stack(visits, predictions[predictions["model"] != "concare+intellicare"], TASK)[1]
    actual = rows[rows["model"] == "stack_no_analyses"].assign(model="stack").reset_index(drop=True)
    assert_frame_equal(actual, expected)


def test_small_validation_split_gives_networks_low_weight():
    visits, predictions = simulate_predictions()
    visits.loc[(visits["split"] == "valid") & (visits.index > 30), TASK] = np.nan
    stack, _ = fit_stack(visits, predictions, TASK)
    assert (
        sum(
            weight
            for name, weight in zip(stack.members, stack.ensemble.weights, strict=True)
            if "concare" in name
        )
        < 0.2
    )


@pytest.mark.parametrize("unlabelled_splits", [["valid"], ["test"], ["valid", "test"]])
def test_fit_stack_handles_unlabelled_splits(unlabelled_splits):
    visits, predictions = simulate_predictions(90)
    visits.loc[visits["split"].isin(unlabelled_splits), TASK] = np.nan
    stack, rows = fit_stack(visits, predictions, TASK)
    assert stack.members
    assert (rows["model"] == "stack").sum() == 60 - 30 * len(unlabelled_splits)


def test_saved_stack_round_trips(tmp_path):
    visits, predictions = simulate_predictions(900)
    stack, rows = fit_stack(visits, predictions, TASK)
    stack.save(tmp_path)
    visit_predictions = predictions[predictions["visit_id"] == "2"].sort_values("seed")
    members = {
        name: np.stack(model_rows["probabilities"])[:, None]
        for name, model_rows in visit_predictions.groupby("model")
    }
    expected = rows.set_index(["model", "visit_id"])["probabilities"]["stack", "2"]
    np.testing.assert_allclose(Stack.load(tmp_path).predict(members)[0], expected, atol=1e-12)
