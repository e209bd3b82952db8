"""Cohorts of similar stays: fitted on the training split, then applied to any stay."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd
from scipy import sparse

from intellicare import tables
from intellicare.cohorts import mixture
from intellicare.cohorts.neighbours import find_nearest_neighbours
from intellicare.cohorts.projection import FeatureProjection
from intellicare.features import multi_hot
from intellicare.features.matrix import FeatureMatrix
from intellicare.features.scaling import FeatureScaler
from intellicare.features.summary_features import SUMMARY_FEATURES
from intellicare.io import serialization
from intellicare.io.hashing import hash_to_bytes

CODE_COLUMNS = ("conditions", "procedures")


@dataclass(frozen=True)
class CohortModel:
    vocabulary: dict[str, list[str]]
    outcomes: list[str]
    neighbours: int
    threshold: float
    anchors: sparse.csr_array  # [A, codes]: code sets of training stays
    points: np.ndarray  # [A, dimensions]: the UMAP embedding of the anchors
    coefficients: np.ndarray  # [K, moments]: the mixture
    figures: np.ndarray  # [K + 1, SUMMARY_FEATURES and outcomes]: training means; population last
    projection: FeatureProjection | None = None  # replaces the anchors in a study without codes

    _position_cache: dict[bytes, np.ndarray] = field(default_factory=dict, init=False, repr=False)

    def transform(self, visits: pd.DataFrame, features: FeatureMatrix | None = None) -> np.ndarray:
        """Return positions [stays, dimensions] of unseen stays; NaN if no code is shared with an anchor."""
        if self.projection is not None:
            if features is None:
                raise ValueError("these cohorts were fitted on features; pass `features`")
            return self.projection.transform(features.values)
        code_matrix, code_counts = encode_code_sets(visits, self.vocabulary)
        # Prediction transforms the same stays for each model and task, so the last result is cached.
        key = hash_to_bytes(
            np.r_[len(code_counts), code_counts, code_matrix.indptr, code_matrix.indices].tobytes()
        )
        if (positions := self._position_cache.get(key)) is None:
            positions = find_nearest_neighbours(
                code_matrix, code_counts, self.anchors, self.neighbours
            ).average_points(self.points)
            self._position_cache.clear()
            self._position_cache[key] = positions
        return positions.copy()

    def predict_memberships(self, positions: np.ndarray) -> sparse.csr_array:
        return mixture.predict_memberships(positions, self.coefficients)

    def describe(self, visits: pd.DataFrame, features: FeatureMatrix | None = None) -> pd.DataFrame:
        """Return the COHORTS rows of stays that the model was not fitted on."""
        memberships = self.predict_memberships(self.transform(visits, features))
        return build_cohort_table(self, visits, memberships, self.figures[None], np.zeros(len(visits), int))

    def save(self, directory: Path) -> None:
        names = ("vocabulary", "outcomes", "neighbours", "threshold")
        arrays = {name: getattr(self, name) for name in ("points", "coefficients", "figures")}
        arrays |= {"codes": self.anchors.indices, "starts": self.anchors.indptr}
        if self.projection is not None:
            scaler, arrays["origin"], arrays["axes"] = self.projection
            arrays |= {f"scaler.{name}": array for name, array in scaler._asdict().items()}
        serialization.write_model(directory, {name: getattr(self, name) for name in names}, arrays)

    @classmethod
    def load(cls, directory: Path) -> Self:
        settings, arrays = serialization.read_model(directory)
        indices, indptr = arrays.pop("codes"), arrays.pop("starts")
        shape = (len(indptr) - 1, sum(map(len, settings["vocabulary"].values())))
        anchors = sparse.csr_array((np.ones(len(indices), np.float32), indices, indptr), shape=shape)
        if "axes" in arrays:
            scaler = FeatureScaler(*(arrays.pop(f"scaler.{name}") for name in FeatureScaler._fields))
            settings["projection"] = FeatureProjection(scaler, arrays.pop("origin"), arrays.pop("axes"))
        return cls(**(settings | arrays), anchors=anchors)


def read_positions(path: Path, model: CohortModel) -> np.ndarray:
    """Read a POSITIONS table as [stays, dimensions], with NaN for missing positions."""
    missing_position = np.full(model.points.shape[1], np.nan, np.float32)
    return np.stack(
        [
            missing_position if position is None else position
            for position in tables.read_table(path)["position"]
        ]
    )


def encode_code_sets(
    visits: pd.DataFrame, vocabulary: multi_hot.ColumnVocabulary
) -> tuple[sparse.csr_array, np.ndarray]:
    """Return the multi-hot matrix of known codes, and each stay's code count including unknown codes."""
    return multi_hot.encode_multi_hot(visits, vocabulary), multi_hot.count_items(visits, CODE_COLUMNS).sum(
        axis=1
    )


def build_cohort_table(
    model: CohortModel,
    visits: pd.DataFrame,
    memberships: sparse.csr_array,
    fold_means: np.ndarray,
    fold_indices: np.ndarray,
) -> pd.DataFrame:
    """Return the COHORTS rows, using `fold_means[fold_indices[i]]` for stay i."""
    entries = memberships.tocoo()
    is_included = (entries.data > model.threshold) & (entries.col < len(model.coefficients))
    unassigned_rows = np.setdiff1d(np.arange(len(visits)), entries.row[is_included])
    stay_indices = np.r_[entries.row[is_included], unassigned_rows]
    cohort_indices = np.r_[entries.col[is_included], np.full(len(unassigned_rows), -1)].astype(np.int32)
    probabilities = np.r_[entries.data[is_included], np.ones(len(unassigned_rows))]
    means = pd.DataFrame(
        fold_means[fold_indices[stay_indices], cohort_indices], columns=[*SUMMARY_FEATURES, *model.outcomes]
    )
    key_columns = {
        "visit_id": visits["visit_id"].to_numpy()[stay_indices],
        "cohort": cohort_indices,
        "probability": probabilities,
    }
    order = np.lexsort((cohort_indices, -probabilities, stay_indices))
    return pd.concat([pd.DataFrame(key_columns), means], axis=1).iloc[order].reset_index(drop=True)
