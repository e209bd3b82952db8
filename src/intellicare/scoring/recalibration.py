"""Logistic recalibration of a model's probabilities on external stays."""

from typing import Any

import numpy as np
import pandas as pd

from intellicare.baselines.ensemble import LogLinearEnsemble, compute_clipped_log, fit_map_estimate
from intellicare.evaluation.bootstrap import Bootstrap, summarize_estimates
from intellicare.evaluation.config import EvaluationConfig

RECALIBRATION_METRICS = ("auroc", "brier", "calibration_slope", "calibration_intercept")
_PRIOR_STD = 10.0  # practically flat, but keeps the fit finite if the classes are separable


def _fit_recalibration(logits: np.ndarray, labels: np.ndarray) -> LogLinearEnsemble:
    return fit_map_estimate(logits, labels, np.ones(1), _PRIOR_STD, _PRIOR_STD)


def recalibrate_probabilities(
    probabilities: np.ndarray, labels: np.ndarray, stays: pd.DataFrame, settings: EvaluationConfig
) -> dict[str, Any]:
    """Return the recalibration of `probabilities` [stays, classes], and the metrics before and after it.

    `intercept` and `slope` are fitted on all stays; with more than two classes, `intercept` has one entry per
    class. For `after`, each stay is recalibrated by a fit on the other patient folds (`stays.fold`).
    """
    logits, folds = compute_clipped_log(probabilities)[None], stays["fold"].to_numpy()
    recalibrated = np.empty_like(probabilities)
    for is_held_out in (folds == fold for fold in np.unique(folds)):
        fold_fit = _fit_recalibration(logits[:, ~is_held_out], labels[~is_held_out])
        recalibrated[is_held_out] = fold_fit.predict_probabilities(logits[:, is_held_out])
    weights, bias = _fit_recalibration(logits, labels)
    intercepts = (bias - bias[0]).round(3).tolist()
    result = {
        "intercept": intercepts[1] if len(bias) == 2 else intercepts,
        "slope": round(float(weights[0]), 3),
    }
    bootstrap = Bootstrap(stays["patient_id"], settings.replicates, settings.seed)
    for name, values in (("before", probabilities), ("after", recalibrated)):
        estimates = bootstrap.estimate_metrics(labels, values[None])
        result[name] = summarize_estimates(
            {key: estimates[key] for key in RECALIBRATION_METRICS if key in estimates}
        )
    return result
