"""Tests that try to reconstruct masked counts from metrics/, independently of the product's code."""

import importlib
import itertools
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import support
from evaluation.synthetic_study import simulate_predictions, write_study

from intellicare import config, tables
from intellicare.evaluation import curves
from intellicare.evaluation.regression_check import compare_metrics
from intellicare.evaluation.results import evaluate_task
from intellicare.io.files import read_json, write_json

TEST_STAY_COUNT = 80


@pytest.fixture
def run_study(tmp_path, monkeypatch):
    """Return a function that runs `evaluate` with a given number of events in each held-out split."""
    monkeypatch.syspath_prepend(support.ROOT / "stages")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")

    def run(event_count, min_count=11, stages=("evaluate",), counts=None, unlabelled_count=0):
        overrides = {"tasks": ["mortality"], "seeds": [0], "evaluation.min_count": min_count}
        visits = write_study(tmp_path, 5 * TEST_STAY_COUNT, overrides)
        for split in ("valid", "test"):
            index = visits.index[visits["split"] == split]
            visits.loc[index, "mortality"] = 0
            visits.loc[np.random.default_rng(0).choice(index, event_count, replace=False), "mortality"] = 1
        visits["mortality"] = visits["mortality"].astype("Int8")
        visits.loc[index[:unlabelled_count], "mortality"] = None
        tables.write_table(visits, tables.VISITS, tmp_path / "artifacts/visits.parquet")
        counts_file = tmp_path / "artifacts/counts.json"
        write_json(read_json(counts_file) | (counts or {}), counts_file)
        for stage in stages:
            importlib.import_module(stage).main(config.load_params(tmp_path / "params.yaml", tmp_path))
        return {file.stem: read_json(file) for file in (tmp_path / "metrics").glob("*.json")}

    return run


def find_consistent_event_counts(aurocs, precisions, tolerance):
    """Return the event counts from 1 to 10 that can give all `aurocs` and `precisions` at full recall."""
    return [
        count
        for count in range(1, 11)
        for pair_count in [count * (TEST_STAY_COUNT - count)]
        if all(abs(round(auroc * pair_count) / pair_count - auroc) <= tolerance for auroc in aurocs)
        and all(round(precision * TEST_STAY_COUNT) == count for precision in precisions)
    ]


def read_final_precisions():
    points = pd.read_csv("metrics/plots/precision_recall.csv")
    return points.groupby("model")["precision"].last().tolist()


def test_the_reconstruction_recovers_the_count_when_masking_is_disabled(run_study):
    metrics = run_study(7, min_count=0)
    aurocs = [scores["auroc"] for scores in metrics["mortality"].values()]
    assert metrics["data"]["events"]["mortality"]["events"]["test"] == 7
    assert find_consistent_event_counts(aurocs, [], 0.000051) == [7]
    assert find_consistent_event_counts([], read_final_precisions(), 0) == [7]


@pytest.mark.parametrize("event_count", [1, 7, TEST_STAY_COUNT - 4])
def test_every_small_count_is_consistent_with_the_published_metrics(run_study, event_count):
    metrics = run_study(event_count)
    assert metrics["data"]["events"]["mortality"]["labelled"]["test"] == TEST_STAY_COUNT
    assert isinstance(metrics["data"]["events"]["mortality"]["events"]["test"], str)
    aurocs = [scores.pop("auroc") for scores in metrics["mortality"].values()]
    assert all(auroc * 50 == pytest.approx(round(auroc * 50)) for auroc in aurocs)
    assert find_consistent_event_counts(aurocs, read_final_precisions(), 0.01) == list(range(1, 11))
    assert {value for scores in metrics["mortality"].values() for value in scores.values()} == {"withheld"}
    assert all(value == round(value, 2) for value in metrics["summary"].values() if isinstance(value, float))
    assert "0." not in json.dumps(read_json(Path("metrics/details/mortality.json"))["thresholds"])
    assert "0." not in json.dumps(
        [metrics["differences"], read_json(Path("metrics/subgroups/mortality.json"))]
    )
    for plot in ("roc", "precision_recall", "calibration", "decision"):
        assert pd.read_csv(f"metrics/plots/{plot}.csv").empty
    assert set(pd.read_csv("metrics/plots/sweep.csv")["auroc"]) <= set(aurocs)
    learning = pd.read_csv("metrics/plots/learning.csv")
    assert len(learning) and learning[["valid_loss", "train_loss"]].isna().all(axis=None)
    assert (learning["valid_auroc"] == learning["valid_auroc"].round(2)).all()


@pytest.mark.slow
def test_a_few_unlabelled_test_stays_leave_rounded_intervals_and_no_exact_ratio(run_study):
    exact = run_study(30, min_count=0, unlabelled_count=2)
    metrics = run_study(30, stages=("evaluate", "report"), unlabelled_count=2)
    assert metrics["data"]["events"]["mortality"]["labelled"]["test"] == "withheld"
    for model, scores in metrics["mortality"].items():
        for key in ("auroc", "auroc_low", "auroc_high", "calibration_intercept"):
            assert scores[key] == round(exact["mortality"][model][key], 2)
        assert scores["auprc"] == scores["net_benefit"] == "withheld"
    pair, exact_pair = (
        run["differences"]["mortality"]["pairs"]["stack"]["boosting"] for run in (metrics, exact)
    )
    assert pair["auroc_low"] == round(exact_pair["auroc_low"], 2)
    assert pd.read_csv("metrics/plots/roc.csv").empty
    assert "no interval is shown" not in Path("report/index.html").read_text()


@pytest.mark.slow
def test_check_compares_the_rounded_auroc_of_a_redacted_task(run_study):
    exact, redacted = run_study(7, min_count=0), run_study(7)
    assert not any(result.has_failed for result in compare_metrics(redacted, redacted, 0))
    assert not any(result.has_failed for result in compare_metrics(exact, redacted, 0.01))
    degraded_metrics = json.loads(json.dumps(redacted))
    degraded_metrics["mortality"]["stack"]["auroc"] -= 0.04
    failures = [
        result.key for result in compare_metrics(redacted, degraded_metrics, 0.01) if result.has_failed
    ]
    assert failures == ["mortality.stack.auroc"]


@pytest.mark.slow
def test_the_report_names_withheld_metrics_chance_models_unused_columns_and_censored_stays(run_study):
    counts = {"unused_columns": ["<b>Ward</b>", "PAT_MRN_ID"], "censored": {"mortality": 2}}
    metrics = run_study(7, stages=("evaluate", "report"), counts=counts)
    page, markdown = Path("report/index.html").read_text(), Path("report/tables.md").read_text()
    auroc = metrics["mortality"]["stack"]["auroc"]
    assert f"| stack | about {100 * auroc:.0f} |\n" in markdown
    assert "set evaluation.min_count to 0" in page and "no better than chance" in page
    assert "&lt;b&gt;Ward&lt;/b&gt;" in page and "| PAT\\_MRN\\_ID | not read |" in markdown
    assert "| mortality: censored stays, with no label | \\<11 |" in markdown


def evaluate_models(visits, signals):
    predictions = pd.concat(
        simulate_predictions(visits, "mortality", model, signal) for model, signal in signals.items()
    )
    settings = support.make_params({"evaluation.replicates": 200}).evaluation
    return evaluate_task(visits, predictions, "mortality", settings)


def test_model_is_no_better_than_chance_only_if_auroc_lower_bound_is_at_most_half():
    results = evaluate_models(support.make_clustered_visits(1500), {"boosting": 0, "concare": -1, "stack": 2})
    assert results.differences["no_better_than_chance"] == ["boosting", "concare"]


@pytest.mark.parametrize("signal", [0, 0.5, 1.5, 4])
@pytest.mark.parametrize("stay_count", [400, 3000])
def test_no_two_points_of_a_models_curves_differ_by_a_small_count(stay_count, signal):
    test = evaluate_models(
        support.make_clustered_visits(stay_count), {"boosting": signal}
    ).featured_predictions
    plots = curves.build_plot_tables(list(curves.compute_risk_curves("mortality", test)), "table")
    event_count, risks = test.labels.sum(), test.models["boosting"][0, :, 1]
    non_event_count = len(risks) - event_count
    points = [
        (round(row.true_positive_rate * event_count), round(row.false_positive_rate * non_event_count))
        for row in plots["roc"].itertuples()
    ]
    assert (points[0], points[-1]) == ((0, 0), (event_count, non_event_count))
    # Each calibration bin is a union of consecutive ROC bins, so it adds no new point.
    rates = {
        (end[0] - start[0]) / (sum(end) - sum(start)) for start, end in itertools.combinations(points, 2)
    }
    assert all(
        min(abs(observed - rate) for rate in rates) < 1e-9 for observed in plots["calibration"]["observed"]
    )
    for threshold in plots["decision"].query("model == 'boosting' and net_benefit_min == net_benefit_max")[
        "threshold"
    ]:
        flagged_labels = test.labels[risks >= threshold]
        points.append((flagged_labels.sum(), len(flagged_labels) - flagged_labels.sum()))
    count_differences = np.abs(np.array(points)[:, None] - np.array(points))
    assert not ((count_differences > 0) & (count_differences < 11)).any()
    assert len(set(points)) >= (8 if stay_count == 3000 else 2)


def test_small_subgroup_is_not_derivable_from_total_and_other_group():
    visits = support.make_clustered_visits(1500).assign(sex="male")
    is_test = visits["split"] == "test"
    visits.loc[visits.index[is_test & (visits["mortality"] == 0)][:40], "sex"] = "female"
    visits.loc[visits.index[is_test & (visits["mortality"] == 1)][:3], "sex"] = "female"
    groups = evaluate_models(visits, {"boosting": 1}).subgroups["sex"]
    assert groups["female"] == {"stays": 40, "models": {}}
    published = {
        key: value for key, value in groups["male"]["models"]["boosting"].items() if value != "withheld"
    }
    assert {key.partition("_")[0] for key in published} == {"auroc", "calibration"}
    assert all(value == round(value, 2) for value in published.values())

    visits["sex"] = "male"
    visits.loc[visits.index[is_test][:10], "sex"] = "female"
    groups = evaluate_models(visits, {"boosting": 1}).subgroups["sex"]
    assert list(groups) == ["male"] and groups["male"]["stays"] == is_test.sum()  # 295, rounded
