"""The weights of a head's logits so far and of one new branch, fitted on the validation split."""

from typing import NamedTuple

import torch
from torch import Tensor

PRIOR_MEANS = (1.0, 0.0)  # of normal priors on the base weight and on the branch weight
PRIOR_STDS = (0.3, 1.0)
# The branch weight is multiplied by max(0, 1 - MIN_GAIN / gain), where `gain` is the increase in the log
# posterior in nats. One branch without signal exceeds it with a probability of about 8%.
MIN_GAIN = 1.0
_MAX_NEWTON_STEPS = 20


class Blend(NamedTuple):
    base_weight: float
    branch_weight: float
    gain: float  # the increase in the validation log posterior due to the branch, before shrinkage


def _maximize_posterior(offset: Tensor, features: Tensor, labels: Tensor) -> tuple[Tensor, float]:
    """Return the MAP weights [P] of the logits `offset + features @ weights`, and their log posterior."""
    means, stds = (features.new_tensor(values[: features.shape[2]]) for values in (PRIOR_MEANS, PRIOR_STDS))
    rows = torch.arange(len(labels))

    def evaluate_posterior(weights: Tensor) -> tuple[float, Tensor]:
        log_probabilities = (offset + features @ weights).log_softmax(1)
        log_prior = -((weights - means) / stds).square().sum() / 2
        return float(log_probabilities[rows, labels].sum() + log_prior), log_probabilities.exp()

    weights = means
    log_posterior, probabilities = evaluate_posterior(weights)
    for _ in range(_MAX_NEWTON_STEPS):
        centred = features - (probabilities[..., None] * features).sum(1, keepdim=True)
        gradient = centred[rows, labels].sum(0) - (weights - means) / stds**2
        hessian = (centred * probabilities[..., None]).flatten(0, 1).T @ centred.flatten(0, 1)
        step = torch.linalg.solve(hessian + torch.diag(stds**-2), gradient)
        if gradient @ step < 1e-4:
            break
        while (result := evaluate_posterior(weights + step))[0] < log_posterior:
            step = step / 2
        weights, (log_posterior, probabilities) = weights + step, result
    return weights, log_posterior


class Blender:
    """Fits `log_base_rates + base_weight * base + branch_weight * branch` to the validation `labels`."""

    def __init__(self, log_base_rates: Tensor, base: Tensor, labels: Tensor) -> None:
        self.offset, self.base, self.labels = log_base_rates.double(), base.double(), labels
        weights, self.base_log_posterior = _maximize_posterior(self.offset, self.base[..., None], labels)
        self.base_weight = float(weights[0])

    def fit(self, branch: Tensor) -> Blend:
        features = torch.stack([self.base, branch.double()], 2)
        weights, log_posterior = _maximize_posterior(self.offset, features, self.labels)
        if weights[1] <= 0:
            return Blend(self.base_weight, 0.0, 0.0)
        return Blend(float(weights[0]), float(weights[1]), log_posterior - self.base_log_posterior)

    def shrink(self, blend: Blend) -> Blend:
        """Move `blend` toward the unchanged base logits, entirely if its gain is at most MIN_GAIN."""
        fraction = 1 - MIN_GAIN / max(blend.gain, MIN_GAIN)
        return Blend(1 + fraction * (blend.base_weight - 1), fraction * blend.branch_weight, blend.gain)

    def compute_logits(self, branch: Tensor) -> Tensor:
        blend = self.fit(branch)
        return self.offset + blend.base_weight * self.base + blend.branch_weight * branch
