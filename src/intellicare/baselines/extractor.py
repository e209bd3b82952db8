"""The inputs of each baseline."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from intellicare.baselines.cross_validation import BaselineInputs
from intellicare.baselines.titles import TitleProjection, fit_title_projection
from intellicare.features import tabular
from intellicare.features.matrix import FeatureMatrix
from intellicare.features.scaling import FeatureScaler, fit_scaler
from intellicare.features.summary_features import SUMMARY_FEATURES, compute_summary_features

_LOG_OFFSET = 0.005  # keeps the logarithm of a rate of 0 finite
# The trees' run time grows with the number of items, and they seldom split on a rare one.
_MAX_TREE_ITEMS = 1000


class FeatureExtractor(NamedTuple):
    """Computes the input features of the baseline `name`."""

    name: str
    vocabulary: dict[str, list[str]]
    title_projection: TitleProjection | None
    scaler: FeatureScaler | None
    feature_count: int  # the number of columns of the feature matrix, or 0 if the baseline does not read it
    first_cohort_column: int  # the cohort means before this column are not inputs

    @property
    def needs_cohorts(self) -> bool:
        return self.name in ("cohort", "logistic", "boosting")

    def extract_features(
        self,
        visits: pd.DataFrame,
        memberships: sparse.csr_array,
        cohort_means: np.ndarray,
        titles: pd.DataFrame | None,
        features: FeatureMatrix,
    ) -> BaselineInputs:
        """Return the inputs of `visits`, from their `memberships` and `cohort_means` [..., stays, F].

        The columns that come from `features` are the last of the items and of the numeric features.
        """
        if self.name == "cohort":
            return BaselineInputs(memberships, np.empty((len(visits), 0)), cohort_means[..., :0])
        if self.feature_count not in (0, len(features.columns)):
            raise ValueError(f"{self.name} needs {self.feature_count} features, not {len(features.columns)}")
        if self.name == "boosting":
            blocks = [compute_summary_features(visits), features.values[:, : self.feature_count]]
            return BaselineInputs(
                tabular.encode_items(visits, self.vocabulary),
                np.hstack(blocks, dtype=np.float32),
                cohort_means[..., self.first_cohort_column :],
            )
        numeric_features = tabular.encode_demographics(visits)
        if self.name == "logistic":
            items = tabular.encode_items(visits, self.vocabulary)
            numeric_features = np.c_[numeric_features, tabular.encode_code_counts(visits)]
            if self.scaler is not None:
                sparse_outputs, dense_outputs = self.scaler.transform_by_density(features.values)
                items = sparse.hstack([items, sparse_outputs], format="csr")
                numeric_features = np.hstack([numeric_features, dense_outputs], dtype=np.float32)
            return BaselineInputs(items, numeric_features, np.log(cohort_means + _LOG_OFFSET))
        if self.title_projection is not None:
            blocks = [
                numeric_features,
                tabular.encode_code_counts(visits),
                self.title_projection.transform(visits, titles),
            ]
            numeric_features = np.hstack(blocks, dtype=np.float32)
        return BaselineInputs(
            sparse.csr_array((len(visits), 0), dtype=np.float32), numeric_features, cohort_means[..., :0]
        )


def fit_extractor(
    name: str, visits: pd.DataFrame, titles: pd.DataFrame | None, features: FeatureMatrix
) -> FeatureExtractor:
    """Fit the extractor of the baseline `name` on the training stays `visits` and their `features`."""
    feature_count = len(features.columns)
    if name == "logistic":
        scaler = fit_scaler(features.values, features.columns) if feature_count else None
        return FeatureExtractor(name, tabular.fit_vocabulary(visits), None, scaler, feature_count, 0)
    if name == "boosting":
        vocabulary = tabular.fit_vocabulary(visits, _MAX_TREE_ITEMS)
        return FeatureExtractor(name, vocabulary, None, None, feature_count, len(SUMMARY_FEATURES))
    return FeatureExtractor(
        name, {}, fit_title_projection(visits, titles) if name == "titles" else None, None, 0, 0
    )
