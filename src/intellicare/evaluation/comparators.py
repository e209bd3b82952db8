"""External scores, such as LACE or another model's probabilities, evaluated on the stays that have one."""

from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd
from scipy import optimize, special

from intellicare.errors import InputError
from intellicare.evaluation.bootstrap import Bootstrap, summarize_estimates
from intellicare.evaluation.comparisons import PAIRED_METRICS, Estimates, compute_difference
from intellicare.evaluation.config import EvaluationConfig
from intellicare.evaluation.disclosure import (
    WITHHELD,
    choose_decimals,
    has_small_cell,
    is_small_count,
    mask_part,
    round_scores,
)
from intellicare.evaluation.predictions import AlignedPredictions, count_events
from intellicare.privacy import mask_count
from intellicare.registry.tasks import get_task

_L2_PENALTY = 1e-3  # keeps the calibration finite if the score separates the classes


class Comparator(NamedTuple):
    method: Literal["probability", "calibrated", "ranking"]
    probabilities: pd.DataFrame  # [visits, classes] with the index of `visits`; NaN without a score
    is_reversed: bool = False  # the calibration of a binary task maps higher scores to lower risks

    def align(self, split: AlignedPredictions) -> tuple[np.ndarray, np.ndarray]:
        """Return which stays of `split` have a score, and their probabilities as [1, stays, classes]."""
        probabilities = self.probabilities.loc[split.stays.index].to_numpy()
        has_score = np.isfinite(probabilities[:, 0])
        return has_score, probabilities[None, has_score]


class ComparatorResults(NamedTuple):
    scores: dict[str, Any]  # by metric
    pairs: dict[str, dict[str, Any]]  # by model: that model minus the comparator
    details: dict[str, Any]


def fit_comparator(name: str, values: pd.Series, visits: pd.DataFrame, task: str) -> Comparator:
    """Convert the scores `values` to class probabilities, with the labels of training stays only."""
    if not pd.api.types.is_numeric_dtype(values) and values.notna().any():
        raise InputError(
            f"evaluation.comparators: column {name!r} contains text; a score must be a number or empty"
        )
    scores, class_count = values.astype(float).to_numpy(copy=True), get_task(task).class_count
    scores[np.isinf(scores)] = np.nan
    has_score = np.isfinite(scores)
    observed = scores[has_score]
    labels = visits[task].to_numpy(float, na_value=np.nan)
    is_training = has_score & (visits["split"] == "train").to_numpy() & np.isfinite(labels)
    is_probability = ((observed >= 0) & (observed <= 1)).all() and (observed % 1 > 0).any()
    if class_count == 2 and is_probability:
        return Comparator("probability", pd.DataFrame({0: 1 - scores, 1: scores}, visits.index))
    if len(np.unique(labels[is_training])) > 1:
        standardized = (scores - scores[is_training].mean()) / (scores[is_training].std() or 1)
        slopes, intercepts = _fit_softmax(
            standardized[is_training], labels[is_training].astype(int), class_count
        )
        probabilities = special.softmax(standardized[:, None] * slopes + intercepts, axis=1)
        is_reversed = class_count == 2 and bool(slopes[1] < slopes[0])
        return Comparator("calibrated", pd.DataFrame(probabilities, visits.index), is_reversed)
    ranks = np.full((len(scores), class_count), np.nan)  # a score alone does not rank more than two classes
    if class_count == 2:
        ranks[has_score, 1] = pd.Series(observed).rank().to_numpy() / (len(observed) + 1)
        ranks[:, 0] = 1 - ranks[:, 1]
    return Comparator("ranking", pd.DataFrame(ranks, visits.index))


def _fit_softmax(scores: np.ndarray, labels: np.ndarray, class_count: int) -> np.ndarray:
    """Return the slopes and intercepts, as [2, classes], of a logistic regression of `labels` on `scores`."""
    design, targets = np.column_stack([scores, np.ones(len(scores))]), np.eye(class_count)[labels]

    def compute_loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        log_probabilities = special.log_softmax(design @ weights.reshape(2, -1), axis=1)
        gradient = (design.T @ (np.exp(log_probabilities) - targets)).ravel() + _L2_PENALTY * weights
        loss = _L2_PENALTY / 2 * weights @ weights - (log_probabilities * targets).sum()
        return loss / len(scores), gradient / len(scores)

    fit = optimize.minimize(compute_loss, np.zeros(2 * class_count), jac=True, method="L-BFGS-B", tol=1e-10)
    return fit.x.reshape(2, -1)


def evaluate_comparator(
    comparator: Comparator,
    test: AlignedPredictions,
    estimates: Estimates,
    published_masks: list[np.ndarray],
    settings: EvaluationConfig,
) -> ComparatorResults:
    """Score `comparator`, and pair it with the models of `test` on the stays that have a score.

    `estimates` holds those models' metrics on all of `test`. `published_masks` are the other subsets of
    `test` with published metrics: if one differs from this subset by a small count, only a rounded AUROC
    and calibration are kept.
    """
    has_score, probabilities = comparator.align(test)
    subset, min_count = test.select(has_score, list(test.models)), settings.min_count
    bootstrap = Bootstrap(subset.stays["patient_id"], settings.replicates, settings.seed)
    own_estimates = bootstrap.estimate_metrics(subset.labels, probabilities)
    if comparator.method == "ranking":
        own_estimates = {metric: own_estimates[metric] for metric in PAIRED_METRICS}
    if not has_score.all():
        estimates = {
            name: bootstrap.estimate_metrics(subset.labels, rows) for name, rows in subset.models.items()
        }
    scores = summarize_estimates(own_estimates)
    pairs = {name: compute_difference(estimates[name], own_estimates) for name in test.models}
    paired_scores = {name: estimates[name]["auroc"].compute_interval("auroc") for name in test.models}

    differences = [has_score, ~has_score, *(has_score & ~mask for mask in published_masks)]
    differences += [mask & ~has_score for mask in published_masks]
    stay_count, event_count = len(subset.labels), count_events(subset.labels)
    if any(has_small_cell(mask.sum(), count_events(test.labels[mask]), min_count) for mask in differences):
        decimals = choose_decimals(stay_count, event_count, min_count)
        scores = round_scores(scores, decimals)
        pairs, paired_scores = (
            {name: round_scores(row, decimals) for name, row in rows.items()}
            for rows in (pairs, paired_scores)
        )
    is_near_another = any(is_small_count(mask.sum(), min_count) for mask in differences[2:])
    missing_count = len(has_score) - stay_count
    counts = {
        "stays": mask_part(stay_count, len(has_score), min_count),
        "missing": mask_part(missing_count, len(has_score), min_count),
    }
    if is_near_another and missing_count >= max(min_count, 1):
        counts = dict.fromkeys(counts, WITHHELD)
    elif is_small_count(missing_count, min_count):
        counts = {"stays": WITHHELD, "missing": mask_count(missing_count, min_count)}
    details = {"method": comparator.method, "reversed": comparator.is_reversed} | counts
    return ComparatorResults(
        scores,
        {name: {"exploratory": True} | pair for name, pair in pairs.items()},
        details | {"models": paired_scores},
    )
