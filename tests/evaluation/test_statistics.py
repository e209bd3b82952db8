import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import optimize, special, stats
from sklearn import metrics as sklearn_metrics

from intellicare.evaluation import metrics
from intellicare.evaluation.bootstrap import Bootstrap, Estimate


def to_binary_probabilities(risk):
    return np.stack([1 - risk, risk], axis=-1)


@pytest.mark.filterwarnings("ignore:y_pred contains classes")
@settings(derandomize=True, max_examples=30, deadline=None)
@given(
    seed=st.integers(0, 10_000),
    class_count=st.sampled_from([2, 10]),
    level_count=st.sampled_from([2, 5, 10**6]),
)
def test_weighted_metrics_equal_scikit_learn_on_the_resampled_stays(seed, class_count, level_count):
    rng = np.random.default_rng(seed)
    labels, patient_indices = (
        rng.integers(min(class_count, 7), size=80),
        np.arange(80) // 2,
    )  # some classes are absent
    probabilities = rng.integers(1, level_count + 1, (80, class_count)).astype(float)  # few levels make ties
    probabilities /= probabilities.sum(1, keepdims=True)
    weights = rng.integers(3, size=(40, 1)).astype(np.float32)
    actual = metrics.build_scorer(labels, probabilities, patient_indices)(weights)

    rows = np.repeat(np.arange(80), weights[patient_indices, 0].astype(int))
    y_true, y_proba = labels[rows], probabilities[rows]
    if class_count == 2:
        (_, false_positives), (_, true_positives) = sklearn_metrics.confusion_matrix(
            y_true, y_proba[:, 1] >= 0.1
        )
        expected = {
            "auroc": sklearn_metrics.roc_auc_score(y_true, y_proba[:, 1]),
            "auprc": sklearn_metrics.average_precision_score(y_true, y_proba[:, 1]),
            "brier": sklearn_metrics.brier_score_loss(y_true, y_proba[:, 1]),
            "net_benefit": (true_positives - false_positives / 9) / len(y_true),
        }
    else:
        present_classes, y_pred = np.unique(y_true), y_proba.argmax(1)
        expected = {
            "auroc": sklearn_metrics.roc_auc_score(
                y_true[:, None] == present_classes, y_proba[:, present_classes], average="weighted"
            ),
            "auprc": sklearn_metrics.average_precision_score(
                y_true[:, None] == present_classes, y_proba[:, present_classes], average="weighted"
            ),
            "brier": sklearn_metrics.brier_score_loss(y_true, y_proba, labels=range(10)),
            "kappa": sklearn_metrics.cohen_kappa_score(y_true, y_pred),
            "accuracy": sklearn_metrics.accuracy_score(y_true, y_pred),
            "f1": sklearn_metrics.f1_score(y_true, y_pred, average="weighted"),
            "f1_macro": sklearn_metrics.f1_score(y_true, y_pred, average="macro"),
        }
    assert {name: actual[name][0] for name in expected} == pytest.approx(expected, abs=1e-5)


def test_calibration_equals_a_logistic_fit_and_replicates_are_close_to_refits():
    rng = np.random.default_rng(0)
    logit = rng.normal(-1, 2, 3000)
    labels = (rng.random(3000) < special.expit(0.5 * logit - 1)).astype(int)
    weights = np.column_stack([np.ones(3000), rng.poisson(1, 3000)])
    actual = metrics.build_scorer(labels, to_binary_probabilities(special.expit(logit)), np.arange(3000))(
        weights
    )
    for column, tolerance in ((0, 1e-4), (1, 5e-3)):
        sample_weight = weights[:, column]
        slope = optimize.minimize(
            lambda beta, sample_weight=sample_weight: sklearn_metrics.log_loss(
                labels, special.expit(beta[0] + beta[1] * logit), sample_weight=sample_weight
            ),
            [0, 1],
            tol=1e-8,
        ).x[1]
        intercept = optimize.brentq(
            lambda offset, sample_weight=sample_weight: (
                sample_weight @ (labels - special.expit(logit + offset))
            ),
            -5,
            5,
        )
        assert actual["calibration_slope"][column] == pytest.approx(slope, abs=tolerance)
        assert actual["calibration_intercept"][column] == pytest.approx(intercept, abs=tolerance)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("labels", "risk", "undefined_metrics"),
    [
        ([0, 0], [0.2, 0.4], {"auroc", "auprc", "calibration_slope", "calibration_intercept"}),
        ([1, 1], [0.2, 0.4], {"auroc", "auprc", "calibration_slope", "calibration_intercept"}),
        ([0, 1], [0.0, 1.0], {"calibration_slope"}),
        ([0, 1], [0.3, 0.3], {"calibration_slope"}),
    ],
)
def test_undefined_metrics_are_null(labels, risk, undefined_metrics):
    estimates = Bootstrap(pd.Series(["a", "b"]), 100, 0).estimate_metrics(
        np.array(labels), to_binary_probabilities(np.array([risk]))
    )
    assert {
        name for name, estimate in estimates.items() if estimate.summarize(name)[name] is None
    } == undefined_metrics
    assert estimates["brier"].summarize("brier")["brier_low"] is None  # two patients give no interval


def test_estimate_reports_mean_and_sample_standard_deviation_over_seeds():
    rng = np.random.default_rng(1)
    labels, seed_probabilities = rng.integers(2, size=200), to_binary_probabilities(rng.random((3, 200)))
    bootstrap = Bootstrap(pd.Series(np.arange(200)), 100, 0)
    combined_estimate = bootstrap.estimate_metrics(labels, seed_probabilities)["auroc"]
    seed_estimates = [bootstrap.estimate_metrics(labels, seed[None])["auroc"] for seed in seed_probabilities]
    aurocs = [sklearn_metrics.roc_auc_score(labels, seed[:, 1]) for seed in seed_probabilities]
    assert combined_estimate.replicates == pytest.approx(
        np.mean([estimate.replicates for estimate in seed_estimates], axis=0), abs=1e-6
    )
    assert combined_estimate.summarize("x")["x"] == pytest.approx(np.mean(aurocs), abs=1e-4)
    assert combined_estimate.summarize("x")["x_sd"] == pytest.approx(np.std(aurocs, ddof=1), abs=1e-4)
    assert seed_estimates[0].summarize("x")["x_sd"] is None


def contains_value(estimate: Estimate, true_value):
    interval = estimate.compute_interval("x")
    return interval["x_low"] <= true_value <= interval["x_high"]


@pytest.mark.slow
def test_intervals_have_nominal_coverage_with_correlated_stays():
    """Use four correlated stays per patient, where a stay-level bootstrap would cover about 70%."""
    rng, trial_count, is_covered = np.random.default_rng(0), 200, []
    patient_indices = np.repeat(np.arange(200), 4)
    for trial in range(trial_count):
        labels = (rng.random(200) < 0.3).astype(int)[patient_indices]
        noise = np.sqrt(0.95) * rng.normal(size=200)[patient_indices] + np.sqrt(0.05) * rng.normal(size=800)
        bootstrap = Bootstrap(pd.Series(patient_indices), 256, trial)
        strong, weak = (
            bootstrap.estimate_metrics(
                labels,
                to_binary_probabilities(
                    special.expit(
                        special.logit(0.3) + separation * (separation * labels + noise - separation / 2)
                    )
                )[None],
            )
            for separation in (1.2, 0.8)
        )
        true_value = stats.norm.cdf(np.array([1.2, 0.8]) / np.sqrt(2))
        is_covered.append(
            [
                contains_value(strong["auroc"], true_value[0]),
                contains_value(strong["auroc"].subtract(weak["auroc"]), true_value[0] - true_value[1]),
                contains_value(strong["calibration_slope"], 1),
                contains_value(strong["calibration_intercept"], 0),
            ]
        )
    coverage = np.mean(is_covered, axis=0)
    assert ((coverage >= 0.89) & (coverage <= 0.99)).all(), coverage


@pytest.mark.slow
@pytest.mark.parametrize("class_count", [2, 10])
def test_with_shuffled_labels_the_auroc_interval_covers_one_half(class_count):
    rng = np.random.default_rng(class_count)
    labels = rng.integers(class_count, size=300)
    seed_probabilities = special.softmax(
        2 * np.eye(class_count)[labels] + rng.normal(size=(2, 300, class_count)), axis=2
    )
    bootstrap = Bootstrap(pd.Series(np.arange(300) // 2), 256, 0)
    assert not contains_value(bootstrap.estimate_metrics(labels, seed_probabilities)["auroc"], 0.5)
    is_covered = [
        contains_value(bootstrap.estimate_metrics(rng.permutation(labels), seed_probabilities)["auroc"], 0.5)
        for _ in range(150)
    ]
    assert 0.89 <= np.mean(is_covered) <= 0.99, np.mean(is_covered)
