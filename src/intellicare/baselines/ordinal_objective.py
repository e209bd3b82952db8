"""A softmax loss for ordered classes that needs a few trees per round instead of one per class."""

from typing import NamedTuple, Self

import lightgbm
import numpy as np
from scipy import special

# The trees fit the coefficients of polynomials in the class index. Each entry is one degree's step size.
STEP_FACTORS = (1.0, 0.7, 0.4)
_HESSIAN_SCALE = 0.1  # that of a binary task with 11% events, so that one `lambda_l2` suits both


class OrdinalObjective(NamedTuple):
    """The log loss of the logits `start + scores @ basis`, in the form of LightGBM's callbacks."""

    start: np.ndarray  # [classes]
    basis: np.ndarray  # [scores, classes]

    @classmethod
    def from_start(cls, start: np.ndarray) -> Self:
        """Use polynomials that are orthogonal under the class prior, so the Hessian is nearly diagonal."""
        root_prior = np.sqrt(special.softmax(start))[:, None]
        powers = np.vander(np.linspace(-1, 1, len(start)), min(len(STEP_FACTORS) + 1, len(start)), True)
        polynomials = np.linalg.qr(root_prior * powers).Q / root_prior
        return cls(start, np.sqrt(_HESSIAN_SCALE) * polynomials[:, 1:].T)

    def _compute_logits(self, scores: np.ndarray) -> np.ndarray:
        """Return [classes, stays]: a reduction over the first axis is several times faster."""
        return self.basis.T @ scores.T + self.start[:, None]

    def compute_derivatives(
        self, scores: np.ndarray, dataset: lightgbm.Dataset
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the gradients and the diagonal Hessians [stays, scores]."""
        probabilities = special.softmax(self._compute_logits(scores), axis=0)
        means = self.basis @ probabilities
        variances = np.maximum(self.basis**2 @ probabilities - means**2, 1e-12)
        gradients = means - self.basis[:, np.asarray(dataset.get_label(), int)]
        return gradients.T, variances.T / STEP_FACTORS[: len(self.basis)]

    def compute_loss(self, scores: np.ndarray, dataset: lightgbm.Dataset) -> tuple[str, float, bool]:
        log_probabilities = special.log_softmax(self._compute_logits(scores), axis=0)
        labels = np.asarray(dataset.get_label(), int)
        return "log_loss", -log_probabilities[labels, np.arange(len(labels))].mean(), False
