"""The logistic classifier of value correctness, its acceptance thresholds, and its serialization."""

import functools
import gzip
import math
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

import numpy as np
from pydantic import BaseModel, ValidationError
from scipy import special

from intellicare.errors import InputError
from intellicare.io.files import write_atomically
from intellicare.records.confidence.features import INEXACT, SCANNED, ConfidenceFeatures
from intellicare.records.confidence.lexicon import Lexicon
from intellicare.records.inference.model_metadata import UNCERTAINTY_FILE

SOURCE_PREFERENCE = ("own", "maccrobat", "notes", "histories")  # most similar to clinical documents first
CLINICAL_SOURCES = ("own", "maccrobat")  # real clinical text; other thresholds do not transfer to it
CONFIDENCE_LEVEL = 0.95  # of the one-sided lower bound on a precision


def compute_precision_lower_bound(
    correct_count: np.ndarray | float, total_count: np.ndarray | int, effect: float = 1
) -> np.ndarray:
    """Return the Clopper-Pearson lower bound, with both counts divided by the design effect `effect`."""
    return np.nan_to_num(
        special.betaincinv(
            correct_count / effect, (total_count - correct_count) / effect + 1, 1 - CONFIDENCE_LEVEL
        )
    )


def compute_design_effect(
    confidences: Sequence[float], is_correct: Sequence[float], groups: Sequence[str]
) -> float:
    """Return the variance inflation, at least 1, from errors that are correlated within `groups`.

    A group is a document, whose repeated terms cause repeated errors.
    """
    residuals = np.subtract(is_correct, confidences)
    group_sums = np.bincount(np.unique(groups, return_inverse=True)[1], residuals)
    return max(1.0, float(group_sums @ group_sums / (residuals @ residuals or 1)))


class HeldOutPredictions(BaseModel):
    """Out-of-fold confidences in descending order, each computed without its document's labels."""

    confidences: list[float]
    right: list[bool | float]  # whether each value is correct; a probability if its code has no label
    effect: float = 1  # the design effect

    @functools.cached_property
    def precision_bounds(self) -> np.ndarray:
        """The precision lower bound with each confidence as the threshold; 0 where the next one ties."""
        bounds = compute_precision_lower_bound(
            np.cumsum(self.right), np.arange(1, len(self.right) + 1), self.effect
        )
        return bounds * (np.diff(self.confidences, append=-1) < 0)

    def find_threshold(self, precision: float) -> float:
        """Return the lowest confidence whose lower bound reaches `precision`, or infinity if none does."""
        indices = np.flatnonzero(self.precision_bounds >= precision)
        return self.confidences[indices[-1]] if len(indices) else math.inf


class ConfidenceClassifier(BaseModel):
    weights: ConfidenceFeatures
    intercept: float
    sources: dict[str, HeldOutPredictions]
    coded_sources: dict[str, HeldOutPredictions] = {}  # the same mentions, including their codes

    def predict_confidences(self, feature_rows: list[ConfidenceFeatures]) -> list[float]:
        logits = [
            sum(self.weights.get(name, 0) * value for name, value in features.items())
            for features in feature_rows
        ]
        return special.expit(np.add(logits, self.intercept)).round(6).tolist()

    def supports_features(self, features: ConfidenceFeatures) -> bool:
        """Return False for the `features` of a scan, or of an inexact code, unlike all training data."""
        return all(name in self.weights for name in features if name.startswith((SCANNED, INEXACT)))

    def resolve_source(self, requested_source: str | None) -> str:
        if requested_source is None:
            return next(name for name in (*SOURCE_PREFERENCE, *self.sources) if name in self.sources)
        if requested_source not in self.sources:
            raise InputError(f"review.calibration: this model was calibrated on {', '.join(self.sources)}")
        return requested_source

    def get_row_predictions(self, source: str) -> HeldOutPredictions:
        """Return the held-out predictions that cover the most columns of a row."""
        return self.coded_sources.get(source, self.sources[source])

    def find_threshold(self, source: str, precision: float) -> float:
        return self.get_row_predictions(source).find_threshold(precision)


def predict_code_confidence(
    code_classifier: ConfidenceClassifier | None, features: ConfidenceFeatures | None
) -> float:
    """Return the probability that a code is correct, or 0 if no label supports such a code.

    `features` is None for a row without a retrieved code.
    """
    if features is None:
        return 1.0
    if code_classifier is None:
        return features["exact"]
    return code_classifier.predict_confidences([features])[0] * code_classifier.supports_features(features)


class UncertaintyModel(BaseModel):
    format: Literal[1, 2] = 2
    classifiers: dict[str, ConfidenceClassifier]  # by table, and "codes" for the codes of mentions
    lexicons: dict[str, Lexicon]  # by source

    def is_default_source(self, source: str) -> bool:
        """Return whether `source` supports acceptance if `review.calibration` is null."""
        return self.format == 1 or source in CLINICAL_SOURCES


def write_uncertainty_model(uncertainty: UncertaintyModel, directory: Path) -> None:
    with write_atomically(directory / UNCERTAINTY_FILE) as temporary_path:
        temporary_path.write_bytes(gzip.compress(uncertainty.model_dump_json().encode(), mtime=0))


@functools.lru_cache(2)
def _read_cached(path: Path, mtime_ns: int) -> UncertaintyModel:
    try:
        return UncertaintyModel.model_validate_json(gzip.decompress(path.read_bytes()))
    except ValidationError, OSError, EOFError, zlib.error:
        raise InputError(f"{path} is damaged, or is of a format that needs a newer IntelliCare") from None


def read_uncertainty_model(directory: Path) -> UncertaintyModel | None:
    path = directory / UNCERTAINTY_FILE
    return _read_cached(path, path.stat().st_mtime_ns) if path.is_file() else None
