"""Robust scaling and missingness indicators, for the models that cannot read NaN."""

import warnings
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from intellicare.features.predictor_columns import PREDICTOR_KIND

MAX_FIT_STAYS = 10_000  # quantiles are estimated on an evenly spaced sample
_MAX_DEVIATION = 3.0  # in units of `spread`
_MAX_SPARSE_DENSITY = 0.2
_MIN_CONTINUOUS_DENSITY = 0.3
# Relative to a billing code, so that one ridge penalty suits every kind of input.
_NUMBER_WEIGHT, _CATEGORY_WEIGHT = 3.0, 1.5
_BATCH_SIZE = 4096


class FeatureScaler(NamedTuple):
    """Maps features [stays, C] to finite outputs [stays, M].

    The outputs are three blocks: each column's compressed deviation from its median, with 0 where it is
    missing; the absolute deviations of `absolute_columns`, since both a high and a low value can be a risk;
    and one indicator for each distinct pattern of missing values.
    """

    median: np.ndarray  # [C]
    spread: np.ndarray  # [C]
    absolute_columns: np.ndarray
    indicator_columns: np.ndarray
    indicates_observed: np.ndarray  # for each indicator: 1 marks the rarer of observed and missing
    weights: np.ndarray  # [M]
    is_sparse: np.ndarray  # [M]

    @property
    def source_columns(self) -> np.ndarray:
        """The feature column of each output."""
        return np.r_[np.arange(len(self.median)), self.absolute_columns, self.indicator_columns]

    def transform(self, values: np.ndarray) -> np.ndarray:
        is_missing = np.isnan(values)
        with np.errstate(over="ignore"):
            deviations = ((values - self.median) / self.spread).clip(-_MAX_DEVIATION, _MAX_DEVIATION)
        deviations[is_missing] = 0
        deviations = np.arcsinh(2 * deviations) / np.float32(np.arcsinh(2))  # one spread maps to 1
        indicators = is_missing[:, self.indicator_columns] ^ self.indicates_observed
        blocks = [deviations, np.abs(deviations[:, self.absolute_columns]), indicators]
        return np.hstack(blocks, dtype=np.float32) * self.weights

    def transform_by_density(self, values: np.ndarray) -> tuple[sparse.csr_array, np.ndarray]:
        """Return the outputs that are mostly 0 as a sparse matrix, and the others as a dense one."""
        sparse_blocks, dense = [], np.empty((len(values), np.count_nonzero(~self.is_sparse)), np.float32)
        for start in range(0, max(len(values), 1), _BATCH_SIZE):
            outputs = self.transform(values[start : start + _BATCH_SIZE])
            sparse_blocks.append(sparse.csr_array(outputs.compress(self.is_sparse, axis=1)))
            dense[start : start + _BATCH_SIZE] = outputs.compress(~self.is_sparse, axis=1)
        return sparse.vstack(sparse_blocks, format="csr"), dense


def fit_scaler(values: np.ndarray, columns: pd.DataFrame) -> FeatureScaler:
    """Fit on the training stays' `values`. `columns` describes them, as in FeatureMatrix."""
    values = values[:: -(-len(values) // MAX_FIT_STAYS)]
    is_missing = np.isnan(values)
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # a column may have no value
        quantiles = np.nanquantile(values, [0.1, 0.5, 0.9], axis=0, method="lower").reshape(3, -1)
        low, median, high = np.nan_to_num(quantiles)
        deviations = np.abs(values - median)
        is_nonzero = deviations > 0
        # Where most values are equal, the spread is the mean deviation of the others.
        spread = np.where(high > low, high - low, deviations.mean(axis=0, where=is_nonzero))
    spread = np.nan_to_num(spread, nan=1.0)

    is_continuous = (low < median) & (median < high) & (is_nonzero.mean(axis=0) >= _MIN_CONTINUOUS_DENSITY)
    absolute_columns = np.flatnonzero(is_continuous)
    patterns = pd.Series([column.tobytes() for column in np.packbits(is_missing, axis=0).T], dtype=object)
    indicator_columns = np.flatnonzero(is_missing.any(axis=0) & ~patterns.duplicated().to_numpy())
    # The many correlated columns of one code share its weight.
    column_counts = columns.groupby("input")["name"].transform("size").to_numpy()
    weights = np.select(
        [columns["statistic"] == "value", columns["kind"] == PREDICTOR_KIND, columns["kind"] == "history"],
        [_NUMBER_WEIGHT, _CATEGORY_WEIGHT, column_counts**-0.5],
        _NUMBER_WEIGHT * column_counts**-0.5,
    ).astype(np.float32)
    weights = np.r_[weights, weights[absolute_columns], weights[indicator_columns] / 2]
    indicates_observed = is_missing[:, indicator_columns].mean(axis=0) > 0.5
    scaler = FeatureScaler(
        median, spread, absolute_columns, indicator_columns, indicates_observed, weights, np.empty(0)
    )
    return scaler._replace(is_sparse=(scaler.transform(values) != 0).mean(axis=0) < _MAX_SPARSE_DENSITY)
