"""Validation metrics, model selection, comparators, subgroups, thresholds and Table 1."""

import json

import numpy as np
import pandas as pd
import pytest
import support
from evaluation.synthetic_study import make_counts, simulate_predictions
from scipy.stats import binomtest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import confusion_matrix, roc_auc_score

from intellicare import tables
from intellicare.errors import InputError
from intellicare.evaluation.categories import categorize_values
from intellicare.evaluation.comparators import fit_comparator
from intellicare.evaluation.importance import mask_audit
from intellicare.evaluation.prediction_table import build_prediction_table
from intellicare.evaluation.study import TaskInputs, evaluate_study
from intellicare.evaluation.writer import read_metrics, summarize_metrics, write_metrics

VISITS = support.make_clustered_visits(3000).drop(columns=["readmission"])
IS_TEST, IS_VALID = VISITS["split"] == "test", VISITS["split"] == "valid"
LABELS = VISITS["mortality"]
SCORE = (5 + 2 * LABELS + 2 * np.random.default_rng(1).normal(size=len(VISITS))).round()
PREDICTIONS = pd.concat(
    simulate_predictions(VISITS, "mortality", model, signal)
    for model, signal in {"logistic": 0.5, "boosting": 0.8, "stack": 1.2}.items()
)


def evaluate(attributes=None, predictions=PREDICTIONS, visits=VISITS, task="mortality", **overrides):
    overrides = {f"evaluation.{key}": value for key, value in ({"replicates": 100} | overrides).items()}
    return evaluate_study(
        tables.cast_to_schema(visits, tables.VISITS),
        pd.DataFrame(attributes),
        make_counts(visits),
        {task: TaskInputs(predictions)},
        support.make_params(overrides).evaluation,
    )


def get_risks(model, mask):
    rows = PREDICTIONS[PREDICTIONS["model"] == model].set_index("visit_id")
    return rows.loc[VISITS["visit_id"][mask], "probabilities"].str[1].to_numpy()


def test_featured_models_are_chosen_on_validation_and_summary_has_both_splits():
    signals = {
        "logistic": (1, 0),
        "boosting": (0, 3),
        "stack": (0.5, 3),
        "titles": (2, 0),
        "boosting_audited": (4, 4),
    }
    predictions = pd.concat(
        simulate_predictions(VISITS[mask], "mortality", model, signal)
        for model, split_signals in signals.items()
        for mask, signal in zip((IS_VALID, IS_TEST), split_signals, strict=True)
    )
    metrics, _ = evaluate(predictions=predictions)
    featured = metrics.differences["mortality"]["featured"]
    assert featured == {
        "model": "titles",
        "baseline": "logistic",
        "comparator": None,
        "chosen_by": "validation",
    }
    summary = summarize_metrics(metrics)
    assert summary["mort_best_valid"] > 0.9 > 0.6 > summary["mort_best"]
    assert summary["mort_gbm"] > 0.9 > 0.6 > summary["mort_gbm_valid"]
    assert summary["mort_enc"] is None and summary["prediction_time"] == "discharge"


def test_validation_metrics_do_not_depend_on_test_labels():
    metrics, _ = evaluate()
    expected = roc_auc_score(LABELS[IS_VALID], get_risks("stack", IS_VALID))
    assert metrics.validation["mortality"]["stack"]["auroc"] == pytest.approx(expected, abs=1e-4)
    flipped, _ = evaluate(visits=VISITS.assign(mortality=LABELS.mask(IS_TEST, 1 - LABELS)))
    assert flipped.validation == metrics.validation


def test_validation_metrics_are_rounded_if_the_split_has_few_events():
    labels = LABELS.mask(IS_VALID, 0)
    labels[labels.index[IS_VALID][:4]] = 1
    scores = evaluate(visits=VISITS.assign(mortality=labels))[0].validation["mortality"]["stack"]
    auroc = scores.pop("auroc")
    assert auroc == round(auroc, 2) and set(scores.values()) == {"withheld"}


@pytest.mark.parametrize("sign", [1, -1])
def test_score_is_calibrated_on_training_stays_only(sign):
    comparator = fit_comparator("lace", sign * SCORE, VISITS, "mortality")
    is_train, design = VISITS["split"] == "train", sign * SCORE.to_frame()
    reference = LogisticRegression(alpha=1e-9, tol=1e-8).fit(design[is_train], LABELS[is_train])
    assert comparator.probabilities.to_numpy() == pytest.approx(reference.predict_proba(design), abs=1e-3)
    assert (comparator.method, comparator.is_reversed) == ("calibrated", sign < 0)


def test_comparator_with_missing_scores_is_paired_on_the_stays_that_have_one():
    scores = SCORE.where(np.arange(len(VISITS)) % 3 > 0)
    metrics, results = evaluate({"lace": scores}, comparators=["lace"])
    mask = IS_TEST & scores.notna()
    expected = roc_auc_score(LABELS[mask], scores[mask])
    assert metrics.models["mortality"]["lace"]["auroc"] == pytest.approx(expected, abs=1e-4)
    pair = metrics.differences["mortality"]["pairs"]["stack"]["lace"]
    expected_difference = roc_auc_score(LABELS[mask], get_risks("stack", mask)) - expected
    assert pair["auroc_low"] < pair["auroc"] == pytest.approx(expected_difference, abs=1e-4)
    details = metrics.details["mortality"]["comparators"]["lace"]
    assert (details["stays"], details["missing"]) == (mask.sum(), IS_TEST.sum() - mask.sum())

    assert "lace" in metrics.details["mortality"]["thresholds"]
    assert "lace" in set(metrics.plots["roc"]["model"]) - set(metrics.plots["decision"]["model"])
    male_mask = mask & (VISITS["sex"] == "male")
    assert metrics.subgroups["mortality"]["sex"]["male"]["models"]["lace"]["auroc"] == round(
        roc_auc_score(LABELS[male_mask], scores[male_mask]), 2
    )

    stays = tables.cast_to_schema(VISITS, tables.VISITS)
    rows = build_prediction_table(
        stays, "mortality", PREDICTIONS, results["mortality"].comparators
    ).to_pandas()
    test_rows = rows.query("split == 'test' and is_comparator")
    assert list(test_rows["patient_id"]) == list(VISITS["patient_id"][mask])
    assert roc_auc_score(test_rows["label"], test_rows["probabilities"].str[1]) == pytest.approx(expected)
    assert (rows["model"] == "stack").sum() == (IS_VALID | IS_TEST).sum()


def test_few_missing_scores_leave_only_rounded_auroc_and_calibration():
    metrics, _ = evaluate(
        {"lace": SCORE.drop(VISITS.index[IS_TEST][:3]).reindex(VISITS.index)}, comparators=["lace"]
    )
    details, scores = metrics.details["mortality"]["comparators"]["lace"], metrics.models["mortality"]["lace"]
    assert (details["stays"], details["missing"]) == ("withheld", "<11")
    assert (
        scores["auroc"] == round(scores["auroc"], 3)
        and scores["brier"] == scores["net_benefit"] == "withheld"
    )
    assert scores["calibration_slope"] == round(scores["calibration_slope"], 2)
    assert "lace" not in {*metrics.details["mortality"]["thresholds"], *metrics.plots["roc"]["model"]}


def test_probabilities_are_unchanged_and_an_uncalibrated_score_has_discrimination_only():
    visits = VISITS[IS_TEST].reset_index(drop=True)
    attributes = {"other": get_risks("stack", IS_TEST), "lace": SCORE[IS_TEST].to_numpy(), "empty": np.nan}
    models = evaluate(attributes, visits=visits, comparators=list(attributes))[0].models["mortality"]
    assert models["other"] == pytest.approx(models["stack"], abs=2e-4)
    assert {key.partition("_")[0] for key in models["lace"]} == {"auroc", "auprc"}
    assert models["empty"]["auroc"] is None


def test_score_is_a_comparator_for_length_of_stay():
    predictions = simulate_predictions(VISITS, "los", "stack", 0)
    metrics, _ = evaluate({"days": VISITS["los_days"]}, predictions, task="los", comparators=["days"])
    assert metrics.differences["los"]["pairs"]["stack"]["days"]["auroc_high"] < -0.3


def test_invalid_comparator_raises_input_error():
    with pytest.raises(InputError, match="column 'lace' contains text"):
        evaluate({"lace": VISITS["sex"]}, comparators=["lace"])
    with pytest.raises(InputError, match="has no column 'lace'"):
        evaluate(comparators=["lace"])
    with pytest.raises(InputError, match="name of a built-in model"):
        evaluate(comparators=["boosting"])


def test_threshold_metrics_match_the_confusion_matrix_and_hide_small_differences():
    risks = get_risks("stack", IS_TEST)
    lowest = float(np.sort(risks)[3])  # flags all but three stays
    nearby = float(np.sort(risks[risks >= 0.4])[3])  # flags three stays fewer than 0.4 does
    metrics, _ = evaluate(thresholds=[0.4, nearby, lowest])
    results = metrics.details["mortality"]["thresholds"]["stack"]
    for threshold in (nearby, lowest):
        scores = results[str(threshold)]
        assert scores["flagged_min"] - 1e-4 <= (risks >= threshold).mean() <= scores["flagged_max"] + 1e-4
        assert (scores["flagged_max"] - scores["flagged_min"]) * len(risks) > 8.9
    assert "flagged_min" not in results["0.4"]
    true_negatives, false_positives, false_negatives, true_positives = confusion_matrix(
        LABELS[IS_TEST], risks >= 0.4, normalize="all"
    ).ravel()
    prevalence = LABELS[IS_TEST].mean()
    expected = {
        "sensitivity": true_positives / prevalence,
        "specificity": true_negatives / (1 - prevalence),
        "ppv": true_positives / (true_positives + false_positives),
        "npv": true_negatives / (true_negatives + false_negatives),
        "net_benefit": true_positives - false_positives * 0.4 / 0.6,
        "treat_all": prevalence - (1 - prevalence) * 0.4 / 0.6,
    }
    assert {name: results["0.4"][name] for name in expected} == pytest.approx(expected, abs=1e-4)


def test_uninformative_model_has_no_gain_over_treating_all():
    metrics, _ = evaluate(predictions=simulate_predictions(VISITS, "mortality", "stack", 0))
    scores = metrics.models["mortality"]["stack"]
    assert scores["net_benefit"] > 0.1 and scores["net_benefit_gain"] <= 0


def test_subgroups_bin_numbers_keep_missing_values_and_never_name_a_rare_value():
    source = pd.Series(np.tile(["home", "clinic", None], 1000))
    visits = VISITS.assign(patient_id=VISITS["patient_id"].mask(IS_TEST & (VISITS.index < 100), "frequent"))
    source[visits["patient_id"] == "frequent"] = "secret address"  # 20 stays of one patient
    metrics, _ = evaluate({"source": source, "score": SCORE}, visits=visits, subgroups=["source", "score"])
    columns = metrics.subgroups["mortality"]["columns"]
    assert set(columns["source"]) == {"home", "clinic", "(other)", "(missing)"}
    assert "secret" not in json.dumps(metrics[:-1], allow_nan=False)
    assert list(columns["score"]) == ["4 or less", "over 4 to 6", "over 6 to 7", "over 7"]
    mask = IS_TEST & source.isna()
    scores = columns["source"]["(missing)"]["models"]["stack"]
    assert scores["auroc"] == pytest.approx(roc_auc_score(LABELS[mask], get_risks("stack", mask)), abs=0.006)
    assert scores["calibration_slope_low"] < 1 < scores["calibration_slope_high"]


def test_identifier_column_has_no_named_level():
    assert list(categorize_values(VISITS["visit_id"], VISITS["patient_id"], 11, 10).categories) == ["(other)"]


def test_table_one_is_exact_without_masking():
    visits = VISITS.assign(**{"feature:lactate": SCORE.where(VISITS.index % 4 > 0)})
    table = evaluate(visits=visits, min_count=0)[0].characteristics["by_outcome"]["mortality"]
    values, lactate = visits.loc[LABELS == 1, "feature:lactate"], table["variables"]["lactate"]
    assert list(lactate["quartiles"]["event"].values()) == values.quantile([0.25, 0.5, 0.75]).round().tolist()
    assert lactate["levels"]["(missing)"]["event"] == values.isna().sum()
    assert (
        table["variables"]["sex"]["levels"]["male"]["no_event"]
        == ((LABELS == 0) & (VISITS["sex"] == "male")).sum()
    )


def test_table_one_has_the_counts_of_both_sexes_if_a_few_are_missing():
    visits = VISITS.assign(sex=VISITS["sex"].mask(VISITS.index.isin(VISITS.index[IS_TEST][:3])))
    levels = evaluate(visits=visits)[0].characteristics["by_split"]["variables"]["sex"]["levels"]
    assert levels["(missing)"]["test"] == "<11"
    for sex in ("female", "male"):
        assert levels[sex]["test"] == pytest.approx((IS_TEST & (visits["sex"] == sex)).sum(), abs=10)


def test_boundary_proportion_has_a_wilson_interval():
    scores = evaluate(thresholds=[1e-9])[0].details["mortality"]["thresholds"]["stack"]["1e-09"]
    expected = binomtest(*[int(LABELS[IS_TEST].sum())] * 2).proportion_ci(method="wilson")
    assert (scores["sensitivity_low"], scores["sensitivity_high"]) == pytest.approx(expected, abs=1e-4)


def test_net_benefit_is_not_exact_if_its_counts_are_bounded():
    predictions = simulate_predictions(VISITS, "mortality", "stack", 1.2)
    risks = np.where(LABELS[VISITS["split"] != "train"] == 1, 0.8, 0.02)
    published = []
    for missed_count in (2, 7):
        is_missed = IS_TEST & (LABELS == 1) & ((IS_TEST & (LABELS == 1)).cumsum() <= missed_count)
        missed_risks = np.where(is_missed[VISITS["split"] != "train"], 0.02, risks)
        rows = predictions.assign(probabilities=list(np.c_[1 - missed_risks, missed_risks]))
        metrics, _ = evaluate(predictions=rows)
        published.append(metrics.models["mortality"]["stack"]["net_benefit"])
        bounds = metrics.details["mortality"]["net_benefit_ranges"]["stack"]
        expected = (LABELS[IS_TEST].sum() - missed_count) / IS_TEST.sum()
        assert bounds["net_benefit_min"] < expected < bounds["net_benefit_max"]
    assert published[0] == published[1]


def test_audit_hides_rare_inputs_and_small_complements():
    inputs = [
        {
            "input": name,
            "label": name,
            "reason": "end_of_life",
            "stay_count": stay_count,
            "patient_count": stay_count,
            "event_count": event_count,
        }
        for name, stay_count, event_count in [("secret", 6, 6), ("a", 83, 80), ("b", 300, 197), ("c", 83, 56)]
    ]
    entries = mask_audit(inputs, np.repeat([0, 1], [800, 200]), 11)
    assert "secret" not in json.dumps(entries)
    assert [(entry["stays"], entry["events"]) for entry in entries[1:]] == [
        (80, "withheld"),
        (300, "withheld"),
        (80, 60),
    ]


def test_comparator_name_is_not_a_formula_in_csv_and_is_read_back(tmp_path):
    metrics, _ = evaluate({"=1+1": SCORE, "NA": SCORE}, comparators=["=1+1", "NA"])
    write_metrics(tmp_path, metrics)
    text = (tmp_path / "plots/roc.csv").read_text()
    assert ",'=1+1," in text and ",=" not in text
    assert {"=1+1", "NA"} < set(read_metrics(tmp_path, ["mortality"]).plots["roc"]["model"])
