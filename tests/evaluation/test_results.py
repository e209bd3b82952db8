import json

import numpy as np
import pandas as pd
import pytest
import support
from evaluation.synthetic_study import run_stage, simulate_predictions, write_study
from sklearn.metrics import roc_auc_score

from intellicare.errors import InputError
from intellicare.evaluation import curves
from intellicare.evaluation.results import evaluate_task
from intellicare.io.files import read_json

VISITS = support.make_clustered_visits(1500)


def evaluate_models(signals_or_predictions, visits=VISITS, task="mortality", min_count=11, **comparison):
    comparison = {"variant": "intellicare"} | comparison
    overrides = {f"evaluation.comparison.{key}": value for key, value in comparison.items()}
    settings = support.make_params(
        {"evaluation.replicates": 200, "evaluation.min_count": min_count} | overrides
    ).evaluation
    predictions = signals_or_predictions
    if isinstance(signals_or_predictions, dict):
        predictions = pd.concat(
            simulate_predictions(visits, task, model, signal)
            for model, signal in signals_or_predictions.items()
        )
    return evaluate_task(visits, predictions, task, settings)


@pytest.mark.parametrize(
    ("signal", "expected_verdict"), [(2.5, "better"), (1, "no clear difference"), (0, "worse")]
)
def test_verdict_depends_on_interval_of_declared_pair(signal, expected_verdict):
    results = evaluate_models(
        {"concare": 1, "concare+intellicare": signal, "concare+prompt": 1, "boosting": 0, "stack": 1}
    )
    assert results.differences["declared"]["verdict"] == expected_verdict
    pairs = results.differences["pairs"]
    declared_pairs = [
        (model, reference)
        for model in pairs
        for reference in pairs[model]
        if not pairs[model][reference]["exploratory"]
    ]
    assert declared_pairs == [("concare+intellicare", "concare+prompt")]
    assert set(pairs["concare+intellicare"]) == {"concare", "concare+prompt", "boosting"}
    assert set(pairs["stack"]) == set(results.models) - {"stack"}


def test_no_verdict_without_events_or_models():
    signals = {"concare": 1, "concare+intellicare": 5, "concare+prompt": 0}
    assert (
        evaluate_models(signals, VISITS[:200]).differences["declared"]["verdict"] == "too few events to tell"
    )
    assert (
        evaluate_models({"concare": 1, "concare+prompt": 0}).differences["declared"]["verdict"] == "not run"
    )
    assert evaluate_models({"boosting": 1}).differences["declared"]["verdict"] == "not run"
    assert (
        evaluate_models(signals, variant="prompt", against="encoder").differences["declared"]["verdict"]
        == "worse"
    )


def test_the_encoder_is_chosen_on_validation_and_never_on_test():
    valid, test = (VISITS[VISITS["split"] == split] for split in ("valid", "test"))
    runs = [(valid, "stagenet", 0), (test, "stagenet", 3), (valid, "concare", 3), (test, "concare", 0)]
    rows = pd.concat(simulate_predictions(stays, "mortality", model, signal) for stays, model, signal in runs)
    assert evaluate_models(rows).differences["declared"]["encoder"] == "concare"
    assert evaluate_models(rows, encoder="stagenet").differences["declared"]["encoder"] == "stagenet"
    declared = evaluate_models({"stagenet": 0, "concare": 3}, test).differences["declared"]
    assert (declared["encoder"], declared["encoder_chosen_by"]) == ("stagenet", "order")


def test_metrics_use_only_test_stays_regardless_of_row_order():
    rows = simulate_predictions(VISITS, "readmission", "boosting", 1)
    results = evaluate_models(rows.sample(frac=1, random_state=0), task="readmission", min_count=0)
    test = rows.merge(VISITS[VISITS["split"] == "test"]).assign(
        risk=lambda frame: frame["probabilities"].str[1]
    )
    age_band_stays = test[test["age"].between(65, 79)]
    actual_scores = results.models["boosting"], results.subgroups["age"]["65 to 79"]["models"]["boosting"]
    for scores, stays in zip(actual_scores, (test, age_band_stays), strict=True):
        assert scores["auroc"] == pytest.approx(roc_auc_score(stays["readmission"], stays["risk"]), abs=1e-4)


def test_missing_prediction_raises_input_error():
    with pytest.raises(InputError, match="boosting has no finite prediction of mortality for 1 of the test"):
        evaluate_models(simulate_predictions(VISITS, "mortality", "boosting", 1)[:-1])


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("task", ["mortality", "los"])
def test_a_test_split_with_no_labels_gives_nulls(task):
    visits = VISITS.assign(**{task: VISITS[task].where(VISITS["split"] != "test")})
    results = evaluate_models({"concare": 1, "stack": 1}, visits, task)
    assert set(results.models["concare"].values()) == {None}
    assert not [
        *curves.compute_risk_curves(task, results.featured_predictions),
        *curves.compute_analysis_sweep(task, results, 4),
    ]
    json.dumps(results[:3], allow_nan=False)


def test_small_subgroups_are_omitted_and_unknown_group_is_kept():
    visits = VISITS.assign(age=np.nan, sex="male")
    visits.loc[visits.index[visits["split"] == "test"][:10], "sex"] = "female"
    groups = evaluate_models({"boosting": 1}, visits).subgroups
    assert (list(groups["sex"]), list(groups["age"])) == (["male"], ["unknown"])


@pytest.mark.parametrize("stay_count", [60, 200, 1500])
def test_unmasked_curves_match_predictions_in_bins_of_at_least_eleven_stays(stay_count):
    test = evaluate_models({"boosting": 1.5}, VISITS[:stay_count]).featured_predictions
    plots = curves.build_plot_tables(
        list(curves.compute_risk_curves("mortality", test, min_count=0)), "table"
    )
    false_positive_rates, true_positive_rates = (
        plots["roc"]["false_positive_rate"],
        plots["roc"]["true_positive_rate"],
    )
    predicted_positives = (
        false_positive_rates * (1 - test.labels).sum() + true_positive_rates * test.labels.sum()
    ).round()
    assert np.diff(predicted_positives).min() >= 11
    assert predicted_positives.iloc[-1] == len(test.labels)
    assert 1 <= len(plots["calibration"]) <= len(test.labels) // 11
    risk = test.models["boosting"][0, :, 1]
    if stay_count == 1500:
        top_indices = np.argsort(-risk)[:15]  # the first bin: 2% would be under 11 stays, so it is 5%
        first_bin = plots["calibration"].iloc[0]
        assert (first_bin["predicted"], first_bin["observed"]) == pytest.approx(
            (risk[top_indices].mean(), test.labels[top_indices].mean())
        )
        assert np.trapezoid(true_positive_rates, false_positive_rates) == pytest.approx(
            roc_auc_score(test.labels, risk), abs=0.02
        )


@pytest.mark.slow
def test_evaluate_stage_is_deterministic_and_removes_stale_files(tmp_path):
    def read_metrics_files():
        return {
            str(file.relative_to(metrics_directory)): file.read_text()
            for file in metrics_directory.rglob("*")
            if file.is_file()
        }

    metrics_directory = tmp_path / "metrics"
    write_study(tmp_path, 600, {"fusion.variants": ["intellicare", "prompt", "k2"]})
    run_stage("evaluate", tmp_path)
    first_contents = read_metrics_files()
    (metrics_directory / "dropped.json").write_text("{}")
    run_stage("evaluate", tmp_path)
    assert read_metrics_files() == first_contents
    assert not any("secret" in text or "NaN" in text for text in first_contents.values())
    files_without_source = {name for name, text in first_contents.items() if "synthetic" not in text}
    assert files_without_source == {"mortality.json", "readmission.json", "los.json"}
    summary, los = read_json(metrics_directory / "summary.json"), read_json(metrics_directory / "los.json")
    assert len(summary) == 2 + 3 * 10
    assert summary["los_stack"] == los["stack"]["auroc"]
    sweep = pd.read_csv(metrics_directory / "plots/sweep.csv").query("task == 'los' and model == 'concare'")
    expected = {0: "concare", 2: "concare+k2", 4: "concare+intellicare"}
    assert dict(sweep[["analyses", "auroc"]].to_numpy()) == {
        analysis_count: los[name]["auroc"] for analysis_count, name in expected.items()
    }


def test_variant_of_a_second_prompt_is_paired_and_changes_no_other_pair():
    signals = {"gru": 0.4, "gru+intellicare": 0.8, "gru+prompt": 0.5, "gru+k1": 0.6}
    one_prompt = evaluate_models(signals).differences["pairs"]
    results = evaluate_models(signals | {"gru+longitudinal": 1.2})
    pairs = results.differences["pairs"]
    aurocs = {name: scores["auroc"] for name, scores in results.models.items()}
    for model, reference in (("gru+intellicare", "gru+longitudinal"), ("gru+longitudinal", "gru")):
        pair = pairs[model].pop(reference)
        assert pair["exploratory"]
        assert pair["auroc"] == pytest.approx(aurocs[model] - aurocs[reference], abs=2e-4)
    assert pairs == one_prompt | {"gru+longitudinal": {}}
    assert list(one_prompt["gru+intellicare"]) == ["gru+prompt", "gru"]
