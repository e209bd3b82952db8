import math

import numpy as np
import pytest
from scipy import special, stats

from intellicare.errors import InputError
from intellicare.records import confidence
from intellicare.records.confidence import classifier, lexicon
from intellicare.records.confidence.classifier import UncertaintyModel
from intellicare.records.evaluation import scorers, spans
from intellicare.records.evaluation.dictionary import DictionaryBaseline
from intellicare.records.extraction.labels import AnnotatedDocument, Mention
from intellicare.records.training.confidence import Observation, fit_classifier


def make_observations(count, seed, strength=2.0):
    rng = np.random.default_rng(seed)
    uncertainties = rng.normal(size=count)
    is_correct = rng.random(count) < special.expit(2 - strength * uncertainties)
    return [
        Observation(
            "own",
            str(index // 5),
            {"doubt": uncertainties[index], "own conditions": 1},
            bool(is_correct[index]),
        )
        for index in range(count)
    ]


def test_threshold_meets_target_precision_and_confidences_are_calibrated():
    fitted_classifier, observations = fit_classifier(make_observations(3000, 0)), make_observations(20_000, 1)
    confidences = np.array(
        fitted_classifier.predict_confidences([observation.features for observation in observations])
    )
    is_correct = np.array([observation.is_correct for observation in observations])
    for precision in (0.9, 0.95, 0.98):
        accepted = is_correct[confidences >= fitted_classifier.find_threshold("own", precision)]
        assert precision <= accepted.mean() < precision + 0.025
    is_mid_range = (confidences > 0.4) & (confidences < 0.8)
    assert is_correct[is_mid_range].mean() == pytest.approx(confidences[is_mid_range].mean(), abs=0.04)


def test_insufficient_labels_give_no_classifier_or_infinite_threshold():
    assert fit_classifier(make_observations(10, 0)) is None
    assert fit_classifier(make_observations(3000, 0, strength=0)).find_threshold("own", 0.97) == math.inf
    assert (
        fit_classifier(
            [observation._replace(is_correct=True) for observation in make_observations(40, 0)]
        ).find_threshold("own", 0.95)
        == math.inf
    )


def test_lower_bound_matches_exact_binomial_interval():
    exact = stats.binomtest(95, 100, alternative="greater").proportion_ci().low
    assert (
        classifier.compute_precision_lower_bound(95, 100) == pytest.approx(exact)
        and classifier.compute_precision_lower_bound(0, 0) == 0
    )


def test_stored_model_rejects_low_confidence_scans_and_unseen_kinds(tmp_path, settings):
    classifier.write_uncertainty_model(
        UncertaintyModel(classifiers={"mentions": fit_classifier(make_observations(3000, 0))}, lexicons={}),
        tmp_path,
    )
    row = {"document_id": "d", "kind": "conditions", "text": "gout", "start": 0, "end": 4, "agreement": 1.0}
    row |= {"log_probability": -0.001, "answer_log_probability": -0.001}
    rows = [row, row | {"log_probability": -3.0}, row | {"ocr_confidence": 0.9}, row | {"kind": "labs"}]

    def predict_rows(overrides=None):
        review = settings(overrides).review
        return confidence.predict_confidence(
            "mentions", rows, {"d": {"text": "gout"}}, tmp_path, review.precision, review.calibration
        )

    assert [meets_threshold for _, meets_threshold in predict_rows()] == [True, False, False, False]
    with pytest.raises(InputError, match="calibrated on own"):
        predict_rows({"review.calibration": "bc5cdr"})
    (tmp_path / classifier.UNCERTAINTY_FILE).write_bytes(b"damaged")
    with pytest.raises(InputError, match="damaged"):
        predict_rows()


def test_span_scorer_requires_exact_match_and_dictionary_prefers_longest_name():
    def make_document(text, *names):
        mentions = [Mention("conditions", text.index(name), text.index(name) + len(name)) for name in names]
        return AnnotatedDocument("", text, ("conditions",), mentions)

    dictionary = DictionaryBaseline(
        [make_document("Breast cancer", "Breast cancer"), make_document("cancer, AS", "cancer", "AS")]
    )
    document = make_document("as breast cancer, lung cancer or gout", "breast cancer", "lung cancer", "gout")
    predicted, expected = [dictionary.find_spans(document)], [[mention[:3] for mention in document.mentions]]
    assert [document.text[start:end] for _, start, end in predicted[0]] == ["breast cancer", "cancer"]
    assert scorers.score_spans(expected, predicted) == {
        "precision": 0.5,
        "recall": 0.3333,
        "f1": 0.4,
        "n": 3,
        "predicted": 2,
    }
    assert spans._score_overlap(expected, predicted)["f1"] == 0.8


def test_private_lexicon_contains_only_labelled_terms():
    note = AnnotatedDocument("1", "Name, 4471923, has gout", ("conditions",), [Mention("conditions", 19, 23)])
    assert lexicon.build_lexicon([note], is_public=False) == {"conditions gout": (1, 1)}
    assert lexicon.build_lexicon([note], is_public=True)["conditions has"] == (0, 1)


def test_design_effect_cancels_duplicates_within_a_document():
    observations = [
        observation._replace(group=str(index)) for index, observation in enumerate(make_observations(600, 0))
    ]
    single, repeated = (fit_classifier(observations * repeat_count).sources["own"] for repeat_count in (1, 5))
    assert (single.effect, repeated.effect) == pytest.approx((1, 5))
    assert repeated.precision_bounds[-1] == pytest.approx(single.precision_bounds[-1])
