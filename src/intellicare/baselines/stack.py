"""A calibrated ensemble of a run's models, fitted without the test split."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd
import pyarrow as pa

from intellicare import tables
from intellicare.baselines.ensemble import (
    LogLinearEnsemble,
    compute_clipped_log,
    fit_ensemble,
    fit_map_estimate,
)
from intellicare.io import serialization
from intellicare.registry.tasks import get_task
from intellicare.variants import BASELINES, CODES_BASELINE, TEXT_MODELS, get_variant

_MEMBER_VARIANTS = ("intellicare", "hybrid", "prompt")
_BASELINE_PRIOR_STD = 0.3  # the prior mean is equal weights
# The prior mean is 0. The prior is narrow because the validation split has few events and was already used to
# select the epoch.
_NETWORK_PRIOR_STD = 0.15


@dataclass(frozen=True)
class Stack:
    members: list[str]
    ensemble: LogLinearEnsemble

    def predict(self, probabilities: dict[str, np.ndarray]) -> np.ndarray:
        """Return probabilities [N, classes] from each member's `probabilities` [seeds, N, classes]."""
        return self.ensemble.predict_probabilities(_average_log_probabilities(probabilities, self.members))

    def save(self, directory: Path) -> None:
        serialization.write_model(directory, {"members": self.members}, self.ensemble._asdict())

    @classmethod
    def load(cls, directory: Path) -> Self:
        settings, arrays = serialization.read_model(directory)
        return cls(settings["members"], LogLinearEnsemble(**arrays))


def is_stack_candidate(model: str) -> bool:
    """Return whether `model` may join the stack. Ablations and `+shuffled` may not."""
    _, _, variant = model.partition("+")
    return variant in _MEMBER_VARIANTS if variant else model not in ("boosting_audited", CODES_BASELINE)


def reads_analyses(model: str) -> bool:
    _, _, variant = model.partition("+")
    return bool(variant) and get_variant(variant).text_source == "analyses"


def fit_stack(visits: pd.DataFrame, predictions: pd.DataFrame, task: str) -> tuple[Stack, pd.DataFrame]:
    """Fit the stack and return it with its PREDICTIONS for the labelled validation and test stays.

    Each validation stay is predicted by a stack fitted without its fold. If a candidate reads analyses, the
    predictions include `stack_no_analyses`, which is fitted on the other candidates.
    """
    labels = tables.get_labels(visits, task)
    visits, labels = visits[labels >= 0], labels[labels >= 0]
    logits = {
        str(name): _align_log_probabilities(rows, visits["visit_id"], get_task(task).class_count)
        for name, rows in predictions.groupby("model")
        if is_stack_candidate(str(name))
    }
    stack, probabilities = _cross_fit(logits, labels, visits)
    probabilities_by_model = {"stack": probabilities}
    if any(map(reads_analyses, logits)):
        other_logits = {name: values for name, values in logits.items() if not reads_analyses(name)}
        probabilities_by_model["stack_no_analyses"] = _cross_fit(other_logits, labels, visits)[1]
    is_evaluation = visits["split"].isin(["valid", "test"]).to_numpy()
    frames = [
        tables.build_predictions(visits["visit_id"][is_evaluation], values[is_evaluation], task, name)
        for name, values in probabilities_by_model.items()
    ]
    return stack, pd.concat(frames, ignore_index=True)


def _cross_fit(
    logits: dict[str, np.ndarray], labels: np.ndarray, visits: pd.DataFrame
) -> tuple[Stack, np.ndarray]:
    """Return the stack and its probabilities [stays, classes], cross-fitted for validation stays."""
    is_validation, folds = (visits["split"] == "valid").to_numpy(), visits["fold"].to_numpy()
    is_training = (visits["split"] == "train").to_numpy()
    # A text model is weighted as a baseline if it has out-of-fold predictions, which a fine-tuned one lacks.
    baselines = [
        name
        for name, values in logits.items()
        if name in BASELINES or (name in TEXT_MODELS and np.isfinite(values[is_training]).any())
    ]
    is_out_of_fold = is_training & np.isfinite([logits[name][:, 0] for name in baselines]).all(axis=0)

    def predict_rows(stack: Stack, rows: np.ndarray | slice) -> np.ndarray:
        return stack.ensemble.predict_probabilities(np.stack([logits[name][rows] for name in stack.members]))

    stack = _fit_weights(logits, baselines, labels, is_out_of_fold, is_validation)
    probabilities = predict_rows(stack, slice(None))
    for fold in np.unique(folds[is_validation]):
        rows = is_validation & (folds == fold)
        probabilities[rows] = predict_rows(
            _fit_weights(logits, baselines, labels, is_out_of_fold, is_validation & ~rows), rows
        )
    return stack, probabilities


def _fit_weights(
    logits: dict[str, np.ndarray],
    baselines: list[str],
    labels: np.ndarray,
    is_out_of_fold: np.ndarray,
    is_validation: np.ndarray,
) -> Stack:
    networks = [name for name in logits if name not in baselines]

    def select_logits(names: list[str], rows: np.ndarray) -> np.ndarray:
        return np.stack([logits[name][rows] for name in names])

    # Baselines also have out-of-fold predictions, so their weights are fitted on many more stays.
    rows = is_out_of_fold | is_validation
    weights, bias = fit_ensemble(select_logits(baselines, rows), labels[rows], _BASELINE_PRIOR_STD)

    # Fit each network's interpolation weight against the baseline ensemble, on the validation split.
    network_weights = np.zeros(len(networks))
    if networks and is_validation.any():
        baseline_logits = LogLinearEnsemble(weights, bias).predict_logits(
            select_logits(baselines, is_validation)
        )
        network_weights = fit_map_estimate(
            select_logits(networks, is_validation) - baseline_logits,
            labels[is_validation],
            network_weights,
            _NETWORK_PRIOR_STD,
            0.0,
            offset=baseline_logits,
        ).weights
        network_weights /= max(1, network_weights.sum())
    baseline_weight = round(1 - network_weights.sum(), 6)
    weights = np.r_[baseline_weight * weights, network_weights]
    members = [name for name, weight in zip(baselines + networks, weights, strict=True) if weight > 0]
    return Stack(members, LogLinearEnsemble(weights[weights > 0], baseline_weight * bias))


def _align_log_probabilities(predictions: pd.DataFrame, visit_ids: pd.Series, class_count: int) -> np.ndarray:
    """Return one model's log-probabilities [stays, classes], averaged over seeds; NaN where it has none."""
    values = pa.array(predictions["probabilities"]).flatten().to_numpy().reshape(-1, class_count)
    means = pd.DataFrame(compute_clipped_log(values)).groupby(predictions["visit_id"].to_numpy(), sort=False)
    return means.mean(skipna=False).reindex(visit_ids).to_numpy()


def _average_log_probabilities(probabilities: dict[str, np.ndarray], models: list[str]) -> np.ndarray:
    return np.stack([compute_clipped_log(probabilities[name]).mean(axis=0) for name in models])
