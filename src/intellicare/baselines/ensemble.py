"""Weighted sums of log-probabilities: calibration for one member, stacking for several."""

from typing import NamedTuple

import numpy as np
from scipy import optimize, special

_MIN_PROBABILITY = 1e-9
_MIN_TOTAL_WEIGHT = 0.01  # keeps the ranking of the stays when no member is predictive


class LogLinearEnsemble(NamedTuple):
    weights: np.ndarray  # [members]
    bias: np.ndarray  # [classes]

    def predict_logits(self, member_logits: np.ndarray) -> np.ndarray:
        """Return the logits [N, classes] for `member_logits` [members, N, classes]."""
        return (self.weights[:, None, None] * member_logits).sum(axis=0) + self.bias

    def predict_probabilities(self, member_logits: np.ndarray) -> np.ndarray:
        return special.softmax(self.predict_logits(member_logits), axis=1)


def compute_clipped_log(probabilities: np.ndarray) -> np.ndarray:
    return np.log(np.maximum(probabilities, _MIN_PROBABILITY))


def fit_ensemble(member_logits: np.ndarray, labels: np.ndarray, prior_std: float) -> LogLinearEnsemble:
    """Fit a bias and non-negative weights, under a normal prior centred on equal weights."""
    equal_weights = np.full(len(member_logits), 1 / len(member_logits))
    ensemble = fit_map_estimate(member_logits, labels, equal_weights, prior_std, bias_prior_std=1.0)
    return (
        ensemble
        if ensemble.weights.sum() >= _MIN_TOTAL_WEIGHT
        else ensemble._replace(weights=_MIN_TOTAL_WEIGHT * equal_weights)
    )


def fit_map_estimate(
    member_logits: np.ndarray,
    labels: np.ndarray,
    prior_mean: np.ndarray,
    prior_std: float,
    bias_prior_std: float,
    offset: np.ndarray | float = 0.0,
) -> LogLinearEnsemble:
    """Return the MAP non-negative weights and bias, under normal priors with means `prior_mean` and 0."""
    member_count, _, class_count = member_logits.shape
    member_logits = member_logits - member_logits.mean(axis=2, keepdims=True)
    one_hot_labels = np.eye(class_count)[labels]
    prior_means = np.r_[prior_mean, np.zeros(class_count)]
    prior_stds = np.repeat([prior_std, bias_prior_std], [member_count, class_count])

    def unpack_parameters(z_scores: np.ndarray) -> LogLinearEnsemble:
        return LogLinearEnsemble(*np.split(prior_means + prior_stds * z_scores, [member_count]))

    def compute_objective(z_scores: np.ndarray) -> tuple[float, np.ndarray]:
        log_probabilities = special.log_softmax(
            offset + unpack_parameters(z_scores).predict_logits(member_logits), axis=1
        )
        residuals = np.exp(log_probabilities) - one_hot_labels
        gradient = prior_stds * np.r_[np.einsum("mnc,nc->m", member_logits, residuals), residuals.sum(axis=0)]
        return z_scores @ z_scores / 2 - (one_hot_labels * log_probabilities).sum(), gradient + z_scores

    bounds = [(-weight / prior_std, None) for weight in prior_mean] + [(None, None)] * class_count
    ensemble = unpack_parameters(
        optimize.minimize(compute_objective, np.zeros(len(prior_means)), jac=True, bounds=bounds).x
    )
    return ensemble._replace(weights=ensemble.weights.round(6).clip(0))
