"""External validation of a model with events: filter, subgroups, comparators, shift and recalibration."""

import json
import re

import numpy as np
import pandas as pd
import pytest
import support
from scipy import special
from sklearn.linear_model import LogisticRegression
from timed_study import make_tables

from intellicare.errors import InputError
from intellicare.scoring.recalibration import recalibrate_probabilities

TASK = "hospital_mortality"


@pytest.mark.slow
def test_training_stays_are_rejected_without_codes(timed_predictor):
    training_tables, external_tables = make_tables(900, 0), make_tables(300, 2)
    assert timed_predictor.validate(external_tables[0], ["logistic"], 100, events=external_tables[1])["tasks"]
    stays = pd.concat([training_tables[0].head(24), external_tables[0]], ignore_index=True)
    events = pd.concat([training_tables[1], external_tables[1]], ignore_index=True)
    with pytest.raises(InputError, match="repeats stays"):
        timed_predictor.validate(stays, ["logistic"], 100, events=events)


@pytest.mark.slow
def test_report_shows_shift_and_recalibration(timed_model, tmp_path, run_command):
    stays, events = make_tables(900, 3, lactate_scale=1.6)
    stays.assign(score=stays["frailty"] * 2).to_csv(tmp_path / "stays.csv", index=False)
    events.to_csv(tmp_path / "events.csv", index=False)
    arguments = [
        "validate",
        tmp_path / "stays.csv",
        "--events",
        tmp_path / "events.csv",
        "--from",
        timed_model,
    ]
    arguments += ["--replicates", 100, "--comparator", "score", "--report"]
    assert "not an earlier report" in run_command(*arguments, tmp_path, exit_code=1)
    assert "Recalibration of stack" in run_command(*arguments, tmp_path / "report")

    results = json.loads((tmp_path / "report/external-validation.json").read_text())
    largest_shift = max(results["input_shift"], key=lambda row: abs(row["standardized_difference"] or 0))
    assert (
        largest_shift["input"] == "last lactate [mmol/L]" and largest_shift["standardized_difference"] > 0.7
    )
    result = results["tasks"][TASK]
    assert set(result["subgroups"]["columns"]["site"]) == {"north", "south"}
    assert result["differences"]["pairs"]["stack"]["score"]["auroc_low"] > 0
    before, after = (result["recalibration"][key] for key in ("before", "after"))
    assert before["calibration_intercept"] < -1 and abs(after["calibration_intercept"]) < 0.1
    assert after["brier"] < before["brier"]
    page = re.sub(r"base64,[^\"]*", "", (tmp_path / "report/index.html").read_text())
    assert all(text in page for text in ("Shift in inputs", "out of fold", "age &gt;= 25", "24 hours after"))
    assert not re.search(r"[pv]3-\d", page)


@pytest.mark.slow
def test_filter_defaults_to_that_of_the_study(timed_predictor, caplog):
    stays, events = make_tables(300, 4)
    stays = stays.assign(died=stays["died"].mask(stays["patient_id"].duplicated(keep="last"), 0)).drop(
        columns="site"
    )
    for condition, min_age in ((None, 25), ("", 0), ("age >= 50", 50)):
        results = timed_predictor.validate(stays, ["logistic"], 100, events=events, filter=condition)
        assert results["tasks"][TASK]["stays"] == (stays["age"] >= min_age).sum()
    assert "lacks these subgroups" in caplog.text
    with pytest.raises(InputError, match="no column 'site'"):
        timed_predictor.validate(stays, ["logistic"], 100, events=events, subgroups=["site"])


@pytest.mark.slow
def test_small_counts_are_masked(timed_predictor):
    stays, events = make_tables(90, 5)
    stays = stays.assign(
        died=(stays.index % 30 == 0) * 1, Ward=stays["Ward"].mask(stays.index < 3, "rare ward")
    )
    results = timed_predictor.validate(stays, ["logistic"], 100, events=events, filter="")
    result = results["tasks"][TASK]
    assert result["recalibration"] is None and result["models"]["logistic"]["brier"] == "withheld"
    assert results["input_shift"] and "rare ward" not in json.dumps(results)


def test_recalibration_equals_logistic_regression_and_is_scored_out_of_fold():
    rng = np.random.default_rng(0)
    log_odds = rng.normal(-1, 2, 1000)
    labels = (rng.random(1000) < special.expit(0.7 + 0.5 * log_odds)).astype(int)
    stays = pd.DataFrame({"patient_id": np.arange(1000), "fold": np.arange(1000) % 5})
    settings = support.make_params({"evaluation.replicates": 100}).evaluation
    result = recalibrate_probabilities(special.expit(np.c_[-log_odds, log_odds]), labels, stays, settings)

    def fit_reference(rows):
        return LogisticRegression(alpha=0, tol=1e-8).fit(log_odds[rows, None], labels[rows])

    reference = fit_reference(slice(None))
    assert [result["intercept"], result["slope"]] == pytest.approx(
        [*reference.intercept_, *reference.coef_[0]], abs=2e-3
    )
    risks = np.empty(1000)
    for rows in (stays["fold"] == fold for fold in range(5)):
        risks[rows] = fit_reference(~rows).predict_proba(log_odds[rows, None])[:, 1]
    assert result["after"]["brier"] == pytest.approx(np.mean((risks - labels) ** 2), abs=1e-4)
