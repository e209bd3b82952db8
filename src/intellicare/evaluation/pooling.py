"""Metrics of the pooled out-of-fold predictions of a cross-validation."""

from typing import Any

import numpy as np
import pandas as pd

from intellicare.errors import InputError
from intellicare.evaluation.bootstrap import Bootstrap, round_metric, summarize_estimates
from intellicare.evaluation.comparators import Comparator, evaluate_comparator
from intellicare.evaluation.comparisons import compute_difference
from intellicare.evaluation.config import EvaluationConfig
from intellicare.evaluation.disclosure import is_finite_number, round_count, round_scores
from intellicare.evaluation.redaction import redact_validation
from intellicare.evaluation.run_predictions import RunPredictions, align_rows, choose_rounding, must_redact

# Fixed in advance: every validation stay is a test stay of another fold, so none may choose the model.
POOLED_MODEL = "stack"
# A stay also trains the other folds' models, which resampling the predictions ignores. The factor was chosen
# in the simulation of benchmarks/test_coverage.py, where unwidened intervals covered 90% to 93%.
INTERVAL_FACTOR = 1.15
_UNIT_INTERVAL_METRICS = ("auroc", "auprc", "accuracy", "f1", "f1_macro")


def widen_intervals(scores: dict[str, Any], is_difference: bool = False) -> dict[str, Any]:
    """Return `scores` with each bound INTERVAL_FACTOR times as far from its estimate."""
    widened = dict(scores)
    for key, bound in scores.items():
        metric, _, suffix = key.rpartition("_")
        if suffix in ("low", "high") and is_finite_number(bound) and is_finite_number(scores[metric]):
            bound = scores[metric] + INTERVAL_FACTOR * (bound - scores[metric])
            if not is_difference and metric in _UNIT_INTERVAL_METRICS:
                bound = min(max(bound, 0), 1)
            widened[key] = round_metric(bound)
    return widened


def pool_folds(folds: list[RunPredictions], task: str, settings: EvaluationConfig) -> dict[str, Any]:
    """Return the metrics of each model that every fold trained, and POOLED_MODEL minus each other model."""
    fold_rows = [rows for fold in folds if len(rows := fold.select_rows(task, "test"))]
    patient_ids = pd.concat([rows["patient_id"].drop_duplicates() for rows in fold_rows])
    if patient_ids.duplicated().any():
        raise InputError(f"the folds share test patients of {task}; the data changed while they ran")
    shared_models = set.intersection(*(set(rows["model"].unique()) for rows in fold_rows))
    rows = pd.concat(fold_rows)
    pooled = align_rows(rows[rows["model"].isin(shared_models)], task)

    bootstrap = Bootstrap(pooled.stays["patient_id"], settings.replicates, settings.seed)
    estimates = {
        name: bootstrap.estimate_metrics(pooled.labels, rows) for name, rows in pooled.models.items()
    }
    models = {name: widen_intervals(summarize_estimates(scores)) for name, scores in estimates.items()}
    stay_count = round_count(len(pooled.labels), settings.min_count)
    is_redacted, decimals = must_redact(folds, task, "all", pooled), choose_rounding(folds, pooled)
    if is_redacted and not decimals:
        return {
            "stays": stay_count,
            "models": redact_validation(models, len(pooled.labels)),
            "differences": {},
        }

    differences: dict[str, Any] = {
        name: compute_difference(estimates[POOLED_MODEL], scores)
        for name, scores in estimates.items()
        if name != POOLED_MODEL
    }
    featured = pooled._replace(models={POOLED_MODEL: pooled.models[POOLED_MODEL]})
    comparator_rows = pd.concat([fold.select_rows(task, "test", is_comparator=True) for fold in folds])
    published_masks: list[np.ndarray] = []
    for name, scored_rows in comparator_rows.groupby("model", sort=False):
        probabilities = pd.DataFrame(
            scored_rows["probabilities"].tolist(), scored_rows["visit_id"].astype(str)
        )
        probabilities = probabilities.reindex(pooled.stays["visit_id"]).set_axis(pooled.stays.index)
        comparator = Comparator("probability", probabilities)
        result = evaluate_comparator(comparator, featured, estimates, published_masks, settings)
        published_masks.append(comparator.align(featured)[0])
        models[str(name)] = result.scores
        differences[str(name)] = {
            key: value for key, value in result.pairs[POOLED_MODEL].items() if key != "exploratory"
        }
    differences = {name: widen_intervals(pair, is_difference=True) for name, pair in differences.items()}
    if is_redacted:
        # Two decimals suit a comparator's subset too.
        models, differences = (
            {
                name: round_scores(scores, decimals if name in estimates else 2)
                for name, scores in rows.items()
            }
            for rows in (models, differences)
        )
    return {"stays": stay_count, "models": models, "differences": differences}
