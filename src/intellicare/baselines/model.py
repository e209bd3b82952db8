"""A trained baseline: its feature extractor, learner and calibration."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from intellicare.baselines.cross_validation import BaselineInputs
from intellicare.baselines.ensemble import LogLinearEnsemble, compute_clipped_log
from intellicare.baselines.extractor import FeatureExtractor
from intellicare.baselines.linear import LinearModel
from intellicare.baselines.titles import TitleProjection
from intellicare.baselines.trees import BoostedTrees, build_class_basis, read_boosters, write_boosters
from intellicare.cohorts.model import CohortModel
from intellicare.cohorts.statistics import average_cohort_means
from intellicare.features.matrix import FeatureMatrix
from intellicare.features.scaling import FeatureScaler
from intellicare.io import serialization

_BATCH_SIZE = 16_384


class CohortRateModel(NamedTuple):
    shares: np.ndarray  # [K + 1, classes]: each cohort's class distribution

    def predict_logits(self, inputs: BaselineInputs) -> np.ndarray:
        return compute_clipped_log(average_cohort_means(inputs.items, self.shares))


@dataclass(frozen=True)
class Baseline:
    extractor: FeatureExtractor
    learner: CohortRateModel | LinearModel | BoostedTrees
    calibration: LogLinearEnsemble
    hyperparameters: dict[str, float]  # the selected hyperparameters

    @property
    def needs_titles(self) -> bool:
        return self.extractor.title_projection is not None

    @property
    def needs_features(self) -> bool:
        return self.extractor.feature_count > 0

    def predict(
        self,
        visits: pd.DataFrame,
        cohort_model: CohortModel,
        titles: pd.DataFrame | None,
        features: FeatureMatrix | None = None,
    ) -> np.ndarray:
        """Return probabilities [stays, classes].

        If `needs_titles`, `titles` has the stays' TITLES rows. `features` is required if `needs_features`,
        or if `cohort_model` was fitted on features.
        """
        memberships, cohort_means = self.assign_cohorts(visits, cohort_model, features)
        return self.predict_from_memberships(
            visits, memberships, cohort_means, titles, features or FeatureMatrix.empty(len(visits))
        )

    def assign_cohorts(
        self, visits: pd.DataFrame, cohort_model: CohortModel, features: FeatureMatrix | None
    ) -> tuple[sparse.csr_array, np.ndarray]:
        """Return the memberships and cohort means of `visits`, with no columns unless they are inputs."""
        if not self.extractor.needs_cohorts:
            return sparse.csr_array((len(visits), 0)), np.empty((len(visits), 0))
        memberships = cohort_model.predict_memberships(cohort_model.transform(visits, features))
        return memberships, average_cohort_means(memberships, cohort_model.figures)

    def predict_from_memberships(
        self,
        visits: pd.DataFrame,
        memberships: sparse.csr_array,
        cohort_means: np.ndarray,
        titles: pd.DataFrame | None,
        features: FeatureMatrix,
    ) -> np.ndarray:
        probabilities = np.empty((len(visits), len(self.calibration.bias)))
        for start in range(0, len(visits), _BATCH_SIZE):
            rows = slice(start, start + _BATCH_SIZE)
            inputs = self.extractor.extract_features(
                visits.iloc[rows], memberships[rows], cohort_means[rows], titles, features.select_rows(rows)
            )
            probabilities[rows] = self.calibration.predict_probabilities(
                self.learner.predict_logits(inputs)[None]
            )
        return probabilities

    def save(self, directory: Path) -> None:
        extractor, arrays = self.extractor, self.calibration._asdict()
        parts = {"learner": self.learner, "space": extractor.title_projection, "scaler": extractor.scaler}
        for prefix, part in parts.items():
            if part is not None:
                arrays |= {f"{prefix}.{key}": value for key, value in part._asdict().items()}
        if isinstance(self.learner, BoostedTrees):
            write_boosters(arrays.pop("learner.boosters"), directory / "trees.txt")
        settings = {"name": extractor.name, "tuned": self.hyperparameters, "items": extractor.vocabulary}
        settings |= {key: getattr(extractor, key) for key in ("feature_count", "first_cohort_column")}
        serialization.write_model(directory, settings, arrays)


def load_model(directory: Path) -> Baseline:
    metadata, arrays = serialization.read_model(directory)

    def select_arrays(prefix: str) -> dict[str, Any]:
        return {key.removeprefix(prefix): array for key, array in arrays.items() if key.startswith(prefix)}

    name = metadata["name"]
    learner: CohortRateModel | LinearModel | BoostedTrees
    if name == "boosting":
        start = arrays["learner.start"]
        basis = arrays.get("learner.basis", build_class_basis(len(start)))  # release 0.1.0 wrote none
        learner = BoostedTrees(start, read_boosters(directory / "trees.txt"), basis)
    else:
        learner = (CohortRateModel if name == "cohort" else LinearModel)(**select_arrays("learner."))
    extractor = FeatureExtractor(
        name,
        metadata["items"],
        TitleProjection(**select_arrays("space.")) if name == "titles" else None,
        FeatureScaler(**scaler_arrays) if (scaler_arrays := select_arrays("scaler.")) else None,
        # Release 0.1.0 wrote neither of these keys.
        metadata.get("feature_count", 0),
        metadata.get("first_cohort_column", 0),
    )
    return Baseline(
        extractor, learner, LogLinearEnsemble(arrays["weights"], arrays["bias"]), metadata["tuned"]
    )
