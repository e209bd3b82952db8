"""Cohort statistics: cross-fitted, membership-weighted means, shrunk toward the population mean."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy import sparse

from intellicare.features.summary_features import compute_summary_features
from intellicare.tables import FOLD_COUNT

PRIOR_STAY_COUNT = 10  # the weight of the population mean in each cohort's mean, in stays
_DECIMALS = 6


def build_value_matrix(visits: pd.DataFrame, outcomes: Sequence[str]) -> np.ndarray:
    """Return [stays, SUMMARY_FEATURES and outcomes]. The outcome `los` is in days, not classes."""
    columns = ["los_days" if name == "los" else name for name in outcomes]
    return np.c_[compute_summary_features(visits), visits[columns].astype(float)]


def get_training_folds(visits: pd.DataFrame) -> np.ndarray:
    """Return the fold of each training stay, and -1 for the other stays."""
    return np.where(visits["split"] == "train", visits["fold"], -1)


class FoldStatistics:
    """Per-fold, per-cohort sums of `values` [stays, V]. Stays of fold -1 are excluded."""

    def __init__(self, memberships: sparse.csr_array, values: np.ndarray, folds: np.ndarray) -> None:
        # Store one sum per fold: subtracting a fold from the total would leak it through rounding errors.
        self._sums = np.zeros((FOLD_COUNT, 2, memberships.shape[1], values.shape[1]))
        for fold in range(FOLD_COUNT):
            rows = np.flatnonzero(folds == fold)
            for term_index, terms in enumerate((np.nan_to_num(values[rows]), np.isfinite(values[rows]))):
                self._sums[fold, term_index] = memberships[rows].T @ terms.astype(np.float64)
                self._sums[fold, term_index, -1] = terms.sum(axis=0)

    def compute_means(self, *excluded_folds: int) -> np.ndarray:
        """Return the means [K + 1, V] without `excluded_folds`, NaN if unknown. The population is last."""
        sums, weights = self._sums[[fold for fold in range(FOLD_COUNT) if fold not in excluded_folds]].sum(
            axis=0
        )
        with np.errstate(invalid="ignore"):
            population_mean = sums[-1] / weights[-1]
        return ((sums + PRIOR_STAY_COUNT * population_mean) / (weights + PRIOR_STAY_COUNT)).round(_DECIMALS)

    def compute_out_of_fold_means(self) -> np.ndarray:
        """Return the out-of-fold means [FOLDS + 1, K + 1, V]. Index -1, for other splits, uses all folds."""
        return np.stack([self.compute_means(fold) for fold in (*range(FOLD_COUNT), -1)])


def average_cohort_means(memberships: sparse.csr_array, means: np.ndarray) -> np.ndarray:
    """Return [stays, V]: the cohort `means`, weighted by each stay's `memberships`."""
    return (memberships @ means / (memberships @ np.ones((len(means), 1)))).round(_DECIMALS)
