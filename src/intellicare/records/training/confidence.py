"""Fitting of a logistic regression that predicts whether a held-out value is correct."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from sklearn.feature_extraction import DictVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GroupKFold

from intellicare.records.confidence.classifier import (
    ConfidenceClassifier,
    HeldOutPredictions,
    compute_design_effect,
    predict_code_confidence,
)
from intellicare.records.confidence.features import ConfidenceFeatures

FOLD_COUNT = 5


class Observation(NamedTuple):
    source: str  # the corpus that provides the label
    group: str  # the document or patient id, for grouped cross-validation
    features: ConfidenceFeatures
    is_correct: bool  # regardless of the code
    code_features: ConfidenceFeatures | None = None  # None without a retrieved code
    is_code_correct: bool | None = None  # None if no label has a code in the same vocabulary
    is_acceptable: bool = True  # False for a row that goes to review at any confidence


def _fit_logistic_regression(inputs: np.ndarray, is_correct: np.ndarray) -> LogisticRegression:
    # Add one pseudo-observation per class at the feature mean, so that single-class labels can be fitted.
    pseudo_inputs = np.tile(inputs.mean(0), (2, 1))
    return LogisticRegression(max_iter=1000).fit(
        np.vstack([inputs, pseudo_inputs]), [*is_correct, True, False]
    )


def _sort_predictions(
    confidences: np.ndarray, outcomes: Sequence[float], observations: Sequence[Observation]
) -> HeldOutPredictions:
    confidences = confidences.round(6)
    order, groups = np.argsort(-confidences, kind="stable"), [item.group for item in observations]
    return HeldOutPredictions(
        confidences=confidences[order].tolist(),
        right=[outcomes[index] for index in order],
        effect=compute_design_effect(confidences.tolist(), outcomes, groups),
    )


def build_held_out_predictions(
    confidences: Sequence[float], observations: Sequence[Observation]
) -> HeldOutPredictions:
    """Return the outcomes of `observations` without their codes, sorted by descending confidence."""
    outcomes = [bool(observation.is_correct) for observation in observations]
    return _sort_predictions(np.array(confidences), outcomes, observations)


def build_coded_predictions(
    confidences: Sequence[float],
    observations: Sequence[Observation],
    code_classifier: ConfidenceClassifier | None,
) -> HeldOutPredictions:
    """Return the outcomes of whole rows, whose confidence is that of the mention times that of its code.

    A code without a label counts as correct with the probability that `code_classifier` gives it.
    A row that is never accepted has confidence and outcome 0.
    """
    code_confidences = [
        predict_code_confidence(code_classifier, observation.code_features) * observation.is_acceptable
        for observation in observations
    ]
    outcomes = [
        float(observation.is_correct and code_confidence > 0)
        * (code_confidence if observation.is_code_correct is None else observation.is_code_correct)
        for observation, code_confidence in zip(observations, code_confidences, strict=True)
    ]
    return _sort_predictions(np.multiply(confidences, code_confidences), outcomes, observations)


def fit_classifier(
    observations: list[Observation], code_classifier: ConfidenceClassifier | None = None
) -> ConfidenceClassifier | None:
    """Return a classifier with out-of-fold confidences, or None if there are fewer groups than folds."""
    groups = [f"{observation.source} {observation.group}" for observation in observations]
    if len(set(groups)) < FOLD_COUNT:
        return None
    vectorizer = DictVectorizer(sparse=False)
    inputs, is_correct = (
        vectorizer.fit_transform([observation.features for observation in observations]),
        np.array([observation.is_correct for observation in observations]),
    )
    confidences = np.empty(len(observations))
    for train_indices, indices in GroupKFold(FOLD_COUNT).split(inputs, groups=groups):
        confidences[indices] = _fit_logistic_regression(
            inputs[train_indices], is_correct[train_indices]
        ).predict_proba(inputs[indices])[:, 1]
    sources, coded_sources = {}, {}
    for source in dict.fromkeys(observation.source for observation in observations):
        members = [observation for observation in observations if observation.source == source]
        member_confidences = confidences[[item.source == source for item in observations]].tolist()
        sources[source] = build_held_out_predictions(member_confidences, members)
        if any(member.code_features or not member.is_acceptable for member in members):
            coded_sources[source] = build_coded_predictions(member_confidences, members, code_classifier)
    final_model = _fit_logistic_regression(inputs, is_correct)
    weights = dict(zip(vectorizer.feature_names_, final_model.coef_[0].tolist(), strict=True))
    return ConfidenceClassifier(
        weights=weights, intercept=final_model.intercept_[0], sources=sources, coded_sources=coded_sources
    )
