"""From completely labelled documents to a retuned model, with a tiny real tagger."""

import functools
import json

import pytest
import record_review
import record_support
import record_tagger
from record_review import run_review

from intellicare.records.app import actions, requests
from intellicare.records.app.session import ReviewSession
from intellicare.records.review.config import load_stored_settings
from intellicare.records.review.labelled import assign_patient_split

PATIENT_COUNT = 24


@pytest.mark.slow
def test_retune_compares_models_on_held_out_patients(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "dvc.yaml").touch()
    (tmp_path / "pipelines/records").mkdir(parents=True)
    (tmp_path / "pipelines/records/params.yaml").write_text(
        "{corpora: {generated_notes: 4}, compute: {device: cpu}}"
    )
    settings = record_support.create_settings(
        tmp_path, {"compute.device": "cpu", "corpora.generated_notes": 4}
    )
    base_directory = record_tagger.train_tiny_tagger(settings, tmp_path)
    labels, directory = record_tagger.label_text(record_tagger.NOTE).mentions, tmp_path / "out"
    # The leading line breaks shift the labels, whether or not the reader keeps them.
    notes = {
        f"p{i}": (f"p{i}", "2021-03-04", f"\r\n{record_tagger.NOTE} Visit {i}.") for i in range(PATIENT_COUNT)
    }
    mentions = [
        record_review.make_mention("a", "cold", label.kind, item_id=f"{patient_id} {label.start}")
        | {
            "patient_id": patient_id,
            "document_id": patient_id,
            "start": label.start + 2,
            "end": label.end + 2,
        }
        | {"text": record_tagger.NOTE[label.start : label.end]}
        for patient_id in notes
        for label in labels
    ]
    record_review.write_proposals(directory, notes, mentions=mentions, drug_eras=[])
    session = ReviewSession(directory, "A", functools.partial(load_stored_settings, directory))
    for patient_id in notes:
        actions.complete_document(
            session, requests.CompletionRequest(patient=patient_id, document_id=patient_id)
        )

    output = run_review("retune", directory, "--model", base_directory, "--out", "own", "--json")
    summary = json.loads(output[output.index("{\n") :])
    test_count = sum(assign_patient_split(patient_id) == "test" for patient_id in notes)
    assert summary["documents"]["test"] == test_count and sum(summary["documents"].values()) == PATIENT_COUNT
    assert summary["after"]["labels"] == test_count * len(labels)
    assert summary["before"]["recall"] > 0.5 and summary["after"]["recall"] > 0.5
    assert (summary["before"]["accepted"], (tmp_path / "own").stat().st_mode & 0o777) == (0, 0o700)
    assert "is not empty" in run_review(
        "retune", directory, "--model", base_directory, "--out", "own", exit_code=1
    )
