"""Test metrics by sex, by age band and by the columns of `evaluation.subgroups`."""

from typing import Any

import numpy as np
import pandas as pd

from intellicare.evaluation.bootstrap import Bootstrap
from intellicare.evaluation.categories import categorize_values
from intellicare.evaluation.config import EvaluationConfig
from intellicare.evaluation.disclosure import has_small_cell, round_parts, round_scores
from intellicare.evaluation.predictions import AlignedPredictions, count_events

AGE_BANDS = {"under 45": 45, "45 to 64": 65, "65 to 79": 80, "80 and over": np.inf}  # name: upper bound
MIN_SUBGROUP_EVENTS = 11  # with fewer, an interval is unreliable regardless of evaluation.min_count
_METRICS = ("auroc", "auprc", "brier", "calibration_slope", "calibration_intercept")
_MAX_LEVELS = 30


def evaluate_subgroups(
    test: AlignedPredictions, columns: pd.DataFrame, patient_ids: pd.Series, settings: EvaluationConfig
) -> dict[str, Any]:
    """Return the groups of `sex`, `age` and `columns.<name>`.

    `columns` and `patient_ids` cover every stay of the study, so that all tasks have the same levels.
    A model of `test` may have NaN probabilities: it is then evaluated on the other stays of each group.
    """
    bands = pd.cut(test.stays["age"].astype(float), [-np.inf, *AGE_BANDS.values()], right=False, labels=False)
    axes = {
        "sex": {sex: test.stays["sex"].isin([sex]).to_numpy() for sex in ("female", "male")},
        "age": {name: (bands == index).to_numpy() for index, name in enumerate(AGE_BANDS)},
    }
    results = {}
    for axis, masks in axes.items():
        masks["unknown"] = ~np.any(list(masks.values()), axis=0)
        results[axis] = _evaluate_partition(test, masks, settings)
    results["columns"] = {}
    test_indices = columns.index.get_indexer(test.stays.index)
    for name in columns:
        levels = categorize_values(columns[name], patient_ids, settings.min_count, _MAX_LEVELS)
        masks = {level: levels.codes[test_indices] == code for code, level in enumerate(levels.categories)}
        results["columns"][name] = _evaluate_partition(test, masks, settings)
    return results


def _evaluate_partition(
    test: AlignedPredictions, masks: dict[str, np.ndarray], settings: EvaluationConfig
) -> dict[str, Any]:
    """Evaluate groups that add up to the test split, so that subtraction reveals no small group's counts."""
    groups = {name: test.select(mask, list(test.models)) for name, mask in masks.items() if mask.any()}
    min_count = settings.min_count
    sizes = round_parts({name: len(group.labels) for name, group in groups.items()}, min_count)
    has_small_count = any(
        has_small_cell(len(group.labels), count_events(group.labels), min_count) for group in groups.values()
    )
    # Exact metrics of a model with missing scores would give the counts of stays without one, by group.
    redacted_models = {
        model
        for model, probabilities in test.models.items()
        if has_small_count or (min_count > 1 and np.isnan(probabilities).any())
    }
    results = {}
    for name, group in groups.items():
        if len(group.labels) < min_count:
            continue
        models = _estimate_metrics(group, settings) if _has_enough_events(group.labels, min_count) else {}
        results[name] = {
            "stays": sizes[name],
            "models": {
                model: round_scores(scores, 2) if model in redacted_models else scores
                for model, scores in models.items()
            },
        }
    return results


def _has_enough_events(labels: np.ndarray, min_count: int) -> bool:
    return count_events(labels) >= max(min_count, MIN_SUBGROUP_EVENTS)


def _estimate_metrics(group: AlignedPredictions, settings: EvaluationConfig) -> dict[str, dict[str, Any]]:
    bootstrap = Bootstrap(group.stays["patient_id"], settings.replicates, settings.seed)
    models: dict[str, dict[str, Any]] = {}
    for name, probabilities in group.models.items():
        has_score = np.isfinite(probabilities[0, :, 0])
        if has_score.all():
            models[name] = _summarize_metrics(bootstrap, group.labels, probabilities)
        elif _has_enough_events(group.labels[has_score], settings.min_count):
            subset = group.select(has_score, [name])
            subset_bootstrap = Bootstrap(subset.stays["patient_id"], settings.replicates, settings.seed)
            models[name] = _summarize_metrics(subset_bootstrap, subset.labels, subset.models[name])
    return models


def _summarize_metrics(bootstrap: Bootstrap, labels: np.ndarray, probabilities: np.ndarray) -> dict[str, Any]:
    estimates = bootstrap.estimate_metrics(labels, probabilities)
    return {
        key: value
        for metric in _METRICS
        if metric in estimates
        for key, value in estimates[metric].compute_interval(metric).items()
    }
