"""Sensitivity, specificity, predictive values and net benefit at `evaluation.thresholds`."""

from typing import Any

import numpy as np

from intellicare.evaluation import metrics
from intellicare.evaluation.bootstrap import Bootstrap, round_metric
from intellicare.evaluation.config import EvaluationConfig
from intellicare.evaluation.confusion import ConfusionBounds, summarize_bounds
from intellicare.evaluation.cuts import binarize_predictions, has_enough_events, select_cuts
from intellicare.evaluation.predictions import AlignedPredictions


def evaluate_thresholds(
    task: str, test: AlignedPredictions, bootstrap: Bootstrap, settings: EvaluationConfig
) -> dict[str, dict[str, Any]]:
    """Return metrics by model and threshold. A stay is flagged if its risk is at least the threshold.

    A threshold has only ranges if its confusion matrix has a small cell, or differs by a small count from
    another threshold's or from a point of the model's curves.
    """
    outcome, risks_by_model = binarize_predictions(task, test)
    if not has_enough_events(outcome, settings.min_count):
        return {}
    results: dict[str, dict[str, Any]] = {}
    for model, risks in risks_by_model.items():
        bounds = select_cuts(risks, outcome, settings.min_count, settings.thresholds).bounds
        results[model] = {
            str(threshold): summarize_bounds(bounds[threshold], threshold)
            if threshold in bounds
            else _estimate_threshold_metrics(outcome, risks, threshold, bootstrap)
            for threshold in sorted(settings.thresholds)
        }
    return results


def bound_net_benefits(test: AlignedPredictions, settings: EvaluationConfig) -> dict[str, dict[str, Any]]:
    """Return ranges of `net_benefit` and its gain, for each model whose counts at that risk are bounded.

    An exact net benefit is a linear equation in the true and false positives, which their ranges would solve.
    """
    if not has_enough_events(test.labels, settings.min_count):
        return {}
    threshold = metrics.NET_BENEFIT_THRESHOLD
    results: dict[str, dict[str, Any]] = {}
    for model, probabilities in test.models.items():
        cuts = select_cuts(probabilities[:, :, 1], test.labels, settings.min_count, settings.thresholds)
        if threshold in cuts.bounds:
            scores: dict[str, Any] = summarize_bounds(cuts.bounds[threshold], threshold)
            results[model] = {key: value for key, value in scores.items() if key.startswith("net_benefit")}
            for suffix in ("", "_min", "_max"):
                gain = scores[f"net_benefit{suffix}"] - max(scores["treat_all"], 0)
                results[model][f"net_benefit_gain{suffix}"] = round_metric(gain)
    return results


def _estimate_threshold_metrics(
    outcome: np.ndarray, risks: np.ndarray, threshold: float, bootstrap: Bootstrap
) -> dict[str, float | None]:
    estimates = bootstrap.estimate_scores(
        _build_threshold_scorer(outcome, seed_risks, threshold, bootstrap.patient_indices)
        for seed_risks in risks
    )
    scores = {
        key: value
        for name, estimate in estimates.items()
        for key, value in estimate.compute_interval(name).items()
    }
    # Every replicate of a proportion of 0 or 1 has the same value, so it gets a Wilson interval instead.
    true_positives, false_positives = (
        round((risks[:, outcome == label] >= threshold).sum(1).mean()) for label in (1, 0)
    )
    counts = ConfusionBounds(
        (true_positives,) * 2, (false_positives,) * 2, int(outcome.sum()), int((outcome == 0).sum())
    )
    wilson_scores = summarize_bounds(counts, threshold)
    for name in ("flagged", "sensitivity", "specificity", "ppv", "npv"):
        if scores[name] in (0, 1):
            scores |= {name + suffix: wilson_scores[name + suffix] for suffix in ("_low", "_high")}
    return scores


def _build_threshold_scorer(
    outcome: np.ndarray, risks: np.ndarray, threshold: float, patient_indices: np.ndarray
) -> metrics.Scorer:
    is_flagged, is_event, odds = risks >= threshold, outcome == 1, threshold / (1 - threshold)
    score_cells = metrics.build_mean_scorer(
        patient_indices,
        true_positives=is_flagged & is_event,
        false_positives=is_flagged & ~is_event,
        false_negatives=~is_flagged & is_event,
        true_negatives=~is_flagged & ~is_event,
    )

    def score(weights: np.ndarray) -> metrics.Scores:
        with np.errstate(divide="ignore", invalid="ignore"):
            true_positives, false_positives, false_negatives, true_negatives = score_cells(weights).values()
            events, non_events = true_positives + false_negatives, true_negatives + false_positives
            return {
                "flagged": true_positives + false_positives,
                "sensitivity": true_positives / events,
                "specificity": true_negatives / non_events,
                "ppv": true_positives / (true_positives + false_positives),
                "npv": true_negatives / (true_negatives + false_negatives),
                "net_benefit": true_positives - odds * false_positives,
                "treat_all": events - odds * non_events,
            }

    return score
