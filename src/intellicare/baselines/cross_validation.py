"""The arguments of a learner: features, labels and cross-validation folds."""

from typing import NamedTuple

import numpy as np
from scipy import sparse, special


class BaselineInputs(NamedTuple):
    items: sparse.csr_array  # [N, S], multi-hot
    numeric_features: np.ndarray  # [N, D]
    cohort_means: np.ndarray  # [N, F]; in training [fits, N, F], because they depend on the labels


class CrossValidation(NamedTuple):
    """Labelled training stays. A learner runs one fit per held-out fold, then a final fit on all folds."""

    labels: np.ndarray  # [N]
    class_count: int
    folds: np.ndarray  # [N]
    held_out_folds: list[int]

    @property
    def training_mask(self) -> np.ndarray:
        """A boolean mask [fits, N] of the training stays of each fit."""
        return self.folds != np.array([*self.held_out_folds, -1])[:, None]

    @property
    def held_out_mask(self) -> np.ndarray:
        """A boolean mask [N] of the stays that get an out-of-fold prediction."""
        return np.isin(self.folds, self.held_out_folds)

    def gather_logits(self, logits: list[np.ndarray]) -> np.ndarray:
        """Merge the per-fold `logits` into [held-out stays, classes], in row order."""
        all_logits = np.zeros((len(self.labels), self.class_count))
        for fold, fold_logits in zip(self.held_out_folds, logits, strict=True):
            all_logits[self.folds == fold] = fold_logits
        return all_logits[self.held_out_mask]

    def compute_log_loss(self, logits: np.ndarray) -> float:
        """Return the summed log loss of the out-of-fold `logits`."""
        return -special.log_softmax(logits, axis=1)[
            np.arange(len(logits)), self.labels[self.held_out_mask]
        ].sum()


def create_cross_validation(
    labels: np.ndarray, class_count: int, folds: np.ndarray, min_held_out: int
) -> CrossValidation:
    """Hold out the folds in order until they total at least `min_held_out` stays."""
    fold_ids, fold_sizes = np.unique(folds, return_counts=True)
    fold_count = np.searchsorted(fold_sizes.cumsum(), min_held_out) + 1 if len(fold_ids) > 1 else 0
    return CrossValidation(labels, class_count, folds, fold_ids[:fold_count].tolist())
