"""Validation metrics, and the choice of the featured models from them. Nothing here reads the test split."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from intellicare.evaluation import metrics
from intellicare.evaluation.bootstrap import round_metric
from intellicare.evaluation.config import ComparisonConfig
from intellicare.variants import BASELINES

AUDITED_MODEL = "boosting_audited"
_DIAGNOSTIC_MODELS = (AUDITED_MODEL, "stack_no_analyses")
_PREFERRED_MODELS = ("stack", "boosting", "logistic")  # win ties, and stand in if validation cannot rank

ValidationScores = dict[str, dict[str, Any]]  # by model, then metric


def compute_point_metrics(labels: np.ndarray, probabilities: np.ndarray) -> dict[str, float | None]:
    """Return every metric of `probabilities` [seeds, stays, classes] as its mean over seeds."""
    stay_indices, weights = np.arange(len(labels)), np.ones((len(labels), 1))
    seed_scores = [metrics.build_scorer(labels, rows, stay_indices)(weights) for rows in probabilities]
    return {name: round_metric(np.mean([scores[name] for scores in seed_scores])) for name in seed_scores[0]}


def choose_best(names: Iterable[str], validation: ValidationScores, metric: str) -> tuple[str | None, str]:
    """Return the name with the best validation `metric` and "validation", or else the first and "order"."""
    scores = pd.Series({name: validation.get(name, {}).get(metric) for name in names}, dtype=float)
    if scores.notna().any():
        return str(scores.idxmax()), "validation"
    return next(iter(scores.index), None), "order"


def choose_encoder(
    encoders: list[str], validation: ValidationScores, comparison: ComparisonConfig
) -> tuple[str | None, str]:
    """Return the encoder of the declared comparison and the selection method."""
    if comparison.encoder:
        return comparison.encoder, "parameter"
    return choose_best(encoders, validation, comparison.metric)


def choose_featured_models(
    models: list[str], comparators: list[str], validation: ValidationScores, metric: str, model: str | None
) -> dict[str, Any]:
    """Return the best model, unless `model` names it, and the best other baseline and the best comparator."""
    candidates = [
        name
        for name in dict.fromkeys([*(name for name in _PREFERRED_MODELS if name in models), *models])
        if name not in _DIAGNOSTIC_MODELS and not name.endswith(("+shuffled", "+no_text"))
    ]
    model, method = (model, "parameter") if model else choose_best(candidates or models, validation, metric)
    baselines = [name for name in candidates if name in BASELINES and name != model]
    return {
        "model": model,
        "baseline": choose_best(baselines, validation, metric)[0],
        "comparator": choose_best(comparators, validation, "auroc")[0],
        "chosen_by": method,
    }
