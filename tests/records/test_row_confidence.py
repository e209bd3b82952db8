"""Acceptance of whole rows and of headers, and the sources that may support it."""

import numpy as np
import pytest
from scipy import special

from intellicare.records import confidence
from intellicare.records.confidence import classifier, features
from intellicare.records.extraction import titles
from intellicare.records.training.calibration import fit_classifiers
from intellicare.records.training.confidence import Observation

DOCUMENTS = {"d": {"text": "gout"}}


def simulate_rows(count, seed):
    """Return mention rows, and whether the span and the code of each are correct."""
    rng = np.random.default_rng(seed)
    logits, margins = rng.normal(3, 2, count), rng.choice([0.0, 1.0], count, p=[0.3, 0.7])
    common = {"document_id": "d", "kind": "conditions", "text": "gout", "start": 0, "end": 4}
    common |= {"code_similarity": 1.0, "vocabulary": "ICD10CM"}
    rows = [
        common | {"log_probability": score, "answer_log_probability": score, "code_margin": margin}
        for score, margin in zip(special.log_expit(logits), margins, strict=True)
    ]
    return rows, rng.random(count) < special.expit(logits), rng.random(count) < 0.85 + 0.14 * margins


def write_model(directory, source, *, has_code_labels=True, version=2):
    observations = {"mentions": [], "codes": []}
    for index, (row, is_correct, is_code_correct) in enumerate(zip(*simulate_rows(3000, 0), strict=True)):
        (vector,) = features.extract_features("mentions", [row], DOCUMENTS, source, {})
        code_vector, label = features.extract_code_features(row), is_code_correct if has_code_labels else None
        observations["mentions"].append(
            Observation(source, str(index), vector, is_correct, code_vector, label)
        )
        observations["codes"].append(Observation("bc5cdr", str(index), code_vector, is_code_correct))
    model = classifier.UncertaintyModel(
        format=version, classifiers=fit_classifiers(observations), lexicons={}
    )
    classifier.write_uncertainty_model(model, directory)


def find_accepted(directory, rows, calibration=None):
    # One row a call, because the rows of one document affect each other's features.
    return np.array(
        [
            confidence.predict_confidence("mentions", [row], DOCUMENTS, directory, 0.95, calibration)[0][1]
            for row in rows
        ]
    )


@pytest.mark.parametrize("has_code_labels", [True, False])
def test_requested_precision_holds_for_span_and_code_together(tmp_path, has_code_labels):
    write_model(tmp_path, "own", has_code_labels=has_code_labels)
    rows, is_correct, is_code_correct = simulate_rows(4000, 1)
    is_accepted = find_accepted(tmp_path, rows)
    assert is_accepted.mean() > 0.3 and (is_correct & is_code_correct)[is_accepted].mean() >= 0.95


@pytest.mark.parametrize(
    ("source", "version", "expected"), [("notes", 2, False), ("bc5cdr", 2, False), ("notes", 1, True)]
)
def test_non_clinical_source_accepts_only_on_request(tmp_path, source, version, expected):
    write_model(tmp_path, source, version=version)
    rows = simulate_rows(50, 1)[0]
    assert find_accepted(tmp_path, rows).any() == expected
    assert find_accepted(tmp_path, rows, source).any()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Mercy Hospital\n\nDISCHARGE  SUMMARY\nDate: 2022-02-01", "discharge summary"),
        ("# Cardiology Progress Note - 03/04/2021", "progress note"),
        ("Note type: ED Provider Note", "emergency note"),
        ("Surgical Pathology Report (final)", "pathology report"),
        ("Admitted 3 March 2022 with pneumonia. Discharged 8 March 2022.", None),
        ("Date: 2022-02-01\nSee discharge summary\nReason for consultation", None),
        ("Assessment:\nLab results\nGlucose 180", None),
        ("", None),
    ],
)
def test_title_states_the_document_type(text, expected):
    assert titles.find_stated_type(text) == expected


@pytest.mark.parametrize(("source", "is_untitled_accepted"), [(None, False), ("notes", False), ("own", True)])
def test_untitled_header_is_accepted_only_with_own_labels(tmp_path, source, is_untitled_accepted):
    if source:
        held_out = classifier.HeldOutPredictions(confidences=[0.9] * 1000, right=[True] * 1000)
        fitted = classifier.ConfidenceClassifier(weights={}, intercept=5, sources={source: held_out})
        model = classifier.UncertaintyModel(classifiers={"headers": fitted}, lexicons={})
        classifier.write_uncertainty_model(model, tmp_path)
    documents = {"titled": {"text": "Progress Note\nGout."}, "untitled": {"text": "Admitted with gout."}}
    header = {"type": "progress note", "log_probability": -0.01, "answer_log_probability": -0.01}
    rows = [header | {"document_id": name} for name in documents]
    predictions = confidence.predict_confidence("headers", rows, documents, tmp_path, 0.95, None)
    assert [is_accepted for _, is_accepted in predictions] == [True, is_untitled_accepted]
