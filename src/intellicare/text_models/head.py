"""A ridge logistic head on dense features, tuned and calibrated out of fold."""

from collections.abc import Mapping
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from scipy import sparse

from intellicare import tables
from intellicare.baselines.cross_validation import BaselineInputs, create_cross_validation
from intellicare.baselines.ensemble import LogLinearEnsemble, fit_ensemble
from intellicare.baselines.linear import fit_linear
from intellicare.cohorts.statistics import get_training_folds
from intellicare.registry.tasks import get_task

_PENALTIES = tuple(400 * 0.4**index for index in range(11))
_TOTAL_VARIANCE = 4.0  # of the scaled features, so that one grid of penalties suits every embedder
_CALIBRATION_PRIOR_STD = 0.5
_MIN_HELD_OUT_STAYS = 12_000  # no fewer than a linear baseline holds out, so that the stack loses no stay


class LinearHead(NamedTuple):
    coefficients: np.ndarray  # [features, classes]
    intercepts: np.ndarray  # [classes]
    calibration: LogLinearEnsemble

    def predict_logits(self, features: np.ndarray) -> np.ndarray:
        """Return the uncalibrated logits [stays, classes]."""
        return features @ self.coefficients + self.intercepts

    def predict(self, features: np.ndarray) -> np.ndarray:
        return self.calibration.predict_probabilities(self.predict_logits(features)[None])

    def recalibrate(self, logits: np.ndarray, labels: np.ndarray) -> Self:
        """Return this head with a slope and a bias that are fitted to its held-out `logits`."""
        return self._replace(calibration=fit_ensemble(logits[None], labels, _CALIBRATION_PRIOR_STD))

    def get_arrays(self) -> dict[str, np.ndarray]:
        return {"coefficients": self.coefficients, "intercepts": self.intercepts} | self.calibration._asdict()

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> Self:
        calibration = LogLinearEnsemble(arrays["weights"], arrays["bias"])
        return cls(arrays["coefficients"], arrays["intercepts"], calibration)


def fit_head(features: np.ndarray, visits: pd.DataFrame, task: str) -> tuple[LinearHead, np.ndarray]:
    """Fit a head on the training stays of `visits`, which all have a label.

    Return it and the probabilities [stays, classes]. Those of a training stay are out of fold, or NaN if its
    fold is not held out.
    """
    labels, folds = tables.get_labels(visits, task), get_training_folds(visits)
    training_rows, class_count = np.flatnonzero(folds >= 0), get_task(task).class_count
    validation = create_cross_validation(
        labels[training_rows], class_count, folds[training_rows], _MIN_HELD_OUT_STAYS
    )
    training_features, fit_count = features[training_rows], len(validation.held_out_folds) + 1
    variance = training_features.var(axis=0, dtype=np.float64).sum()
    scale = float(np.sqrt(_TOTAL_VARIANCE / variance)) if variance > 1e-10 else 0.0
    inputs = BaselineInputs(
        sparse.csr_array((len(training_rows), 0), dtype=np.float32),
        training_features * scale,
        np.empty((fit_count, len(training_rows), 0)),
    )
    model, logits, _ = fit_linear(inputs, validation, _PENALTIES)
    head = LinearHead(
        model.weights[:-1] * scale,
        model.weights[-1] - model.centre @ model.weights[:-1],
        LogLinearEnsemble(np.ones(1), np.zeros(class_count)),
    ).recalibrate(logits, validation.labels[validation.held_out_mask])
    probabilities = head.predict(features)
    probabilities[training_rows] = np.nan
    probabilities[training_rows[validation.held_out_mask]] = head.calibration.predict_probabilities(
        logits[None]
    )
    return head, probabilities
