"""The precision and the fraction of the mentions that the confidence model accepts without review."""

from pathlib import Path

import numpy as np

from intellicare.records.confidence import classifier
from intellicare.records.evaluation import scorers
from intellicare.records.evaluation.run import EvaluationRun
from intellicare.records.evaluation.scorers import Scores
from intellicare.records.training.confidence import build_coded_predictions, build_held_out_predictions
from intellicare.records.training.observations import observe_mentions

CURVE_POINT_COUNT = 20


def _score_predictions(predictions: classifier.HeldOutPredictions, threshold: float) -> Scores:
    confidences, outcomes = np.array(predictions.confidences), np.array(predictions.right, float)
    accepted_outcomes = outcomes[confidences >= threshold]
    correct_count, accepted_count = float(accepted_outcomes.sum()), len(accepted_outcomes)
    lower_bound = classifier.compute_precision_lower_bound(correct_count, accepted_count, predictions.effect)
    return {
        "accepted": scorers.compute_ratio(accepted_count, len(outcomes)),
        "precision": scorers.compute_ratio(correct_count, accepted_count),
        "lower_bound": round(float(lower_bound), 4),
        "brier": scorers.compute_ratio(float(((confidences - outcomes) ** 2).sum()), len(outcomes)),
    }


def _build_curve(predictions: classifier.HeldOutPredictions) -> list[dict[str, float]]:
    outcomes = np.array(predictions.right, float)
    counts = np.linspace(len(outcomes), 0, CURVE_POINT_COUNT, endpoint=False, dtype=int).tolist()
    return [
        {
            "reviewed": round(1 - count / len(outcomes), 2),
            "precision": round(float(outcomes[:count].mean()), 4),
        }
        for count in dict.fromkeys(counts)
        if count
    ]


def evaluate_acceptance(run: EvaluationRun, corpus: str) -> Scores:
    """Return the acceptance metrics and the precision curve of `corpus`, or {} if it is not calibrated.

    They cover whole rows, and `without_codes` has those of a threshold that ignores the codes.
    The thresholds were selected on the validation split, so that split uses out-of-fold confidences.
    """
    confidence_model = classifier.read_uncertainty_model(Path(run.model_directory))
    mention_classifier = confidence_model and confidence_model.classifiers.get("mentions")
    if not (
        confidence_model
        and mention_classifier
        and corpus in mention_classifier.sources
        and (documents := run.sample_labelled_documents(corpus))
    ):
        return {}
    coded, uncoded = mention_classifier.get_row_predictions(corpus), mention_classifier.sources[corpus]
    precision = run.settings.review.precision
    coded_threshold, uncoded_threshold = coded.find_threshold(precision), uncoded.find_threshold(precision)
    if run.split == "test":
        observations = list(observe_mentions(run.tuned, corpus, confidence_model.lexicons[corpus], documents))
        confidences = mention_classifier.predict_confidences([item.features for item in observations])
        coded = build_coded_predictions(confidences, observations, confidence_model.classifiers.get("codes"))
        uncoded = build_held_out_predictions(confidences, observations)
    return {
        "cases": len(documents),
        "mentions": len(coded.right),
        "requested": precision,
        **_score_predictions(coded, coded_threshold),
        "without_codes": _score_predictions(uncoded, uncoded_threshold),
        "curve": _build_curve(coded),
    }
