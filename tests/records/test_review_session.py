"""The review application's session, without a server: the log, concurrent reviewers and reruns."""

import functools
import json
import random
import threading

import pytest
import record_review
from record_review import (
    make_mention,
    make_span,
    read_final_rows,
    run_review,
    submit_verdicts,
    write_proposals,
)

from intellicare.errors import InputError
from intellicare.records.app import actions, era_actions, item_views, requests
from intellicare.records.app.session import ReviewSession
from intellicare.records.evaluation import retuning
from intellicare.records.extraction.labels import AnnotatedDocument
from intellicare.records.review import log
from intellicare.records.review.config import load_stored_settings
from intellicare.records.review.examples import build_training_examples
from intellicare.records.review.labelled import assign_patient_split, read_labelled_documents
from intellicare.records.review.patients import UNLABELLED_REASON
from intellicare.records.review.status import compute_status
from intellicare.records.training.corpora import jsonl


@pytest.fixture
def directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_proposals(tmp_path / "out")
    record_review.write_uncertainty(tmp_path / "out")
    run_review("apply", tmp_path / "out", "--audit-rate", 0, "--second-read-rate", 0)
    return tmp_path / "out"


def open_session(directory, reviewer="A"):
    return ReviewSession(directory, reviewer, functools.partial(load_stored_settings, directory))


def list_items(session):
    session.refresh()
    return [item_views.describe_item(state, item) for state in session.patients for item in state.keys]


def find_item(session, name, table="mentions"):
    return next(
        item for item in list_items(session) if (item["table"], item["cells"]["name"]) == (table, name)
    )


def get_identifiers(item):
    return {"key": item["key"], "case_id": item["case_id"]}


def submit_verdict(session, item, cells=None, **fields):
    request = requests.VerdictRequest(
        **get_identifiers(item), cells=item["cells"] | (cells or {}), is_blind=item["is_blind"], **fields
    )
    return actions.submit_verdict(session, request)


def add_mention(session, text, document_id="b", **cells):
    request = requests.VerdictRequest(
        patient="p1",
        table="mentions",
        span=make_span(document_id, text),
        cells={"type": "conditions"} | cells,
    )
    return actions.submit_verdict(session, request)


def split_era(session, era):
    request = requests.SplitRequest(**get_identifiers(era), end="2021-04-01", start="2021-06-01")
    era_actions.split_era(session, request)


def complete_document(session, document_id):
    actions.complete_document(session, requests.CompletionRequest(patient="p1", document_id=document_id))


def perform_random_action(session, rng):
    items = sorted(list_items(session), key=lambda item: item["key"])
    item, eras = rng.choice(items), [item for item in items if item["table"] == "drug_eras"]
    corrections = {
        "mentions": {"negated": "yes"},
        "headers": {"start": "2021-03-01"},
        "drug_eras": {"end": "2022"},
    }
    merge_request = requests.MergeRequest(
        **get_identifiers(rng.choice(eras)), other_key=rng.choice(eras)["key"]
    )
    rng.choice(
        [
            lambda: submit_verdict(session, item),
            lambda: submit_verdict(session, item, is_rejected=True),
            lambda: submit_verdict(session, item, corrections[item["table"]]),
            lambda: add_mention(session, rng.choice(["cough", "to cough", "August"])),
            lambda: split_era(session, rng.choice(eras)),
            lambda: era_actions.merge_eras(session, merge_request),
            lambda: complete_document(session, rng.choice("ab")),
            lambda: actions.undo_action(session, requests.QueueRequest()),
            lambda: actions.undo_action(session, requests.QueueRequest()),
        ]
    )()


def summarize_session(session):
    session.refresh()
    rows = [
        (state.keys[item], item.row, state.pending.get(state.keys[item]))
        for state in session.patients
        for item in state.keys
    ]
    return sorted(rows, key=lambda row: row[0]), len(session.get_queue(requests.QueueFilter()))


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
def test_incremental_state_equals_a_full_replay(directory, seed):
    run_review("apply", directory, "--audit-rate", 0.5, "--second-read-rate", 0.5)
    rng, sessions, action_count = random.Random(seed), [open_session(directory, name) for name in "ABC"], 0
    while action_count < 30:
        session = rng.choice(sessions)
        try:
            perform_random_action(session, rng)
        except InputError:
            continue
        action_count += 1
        assert summarize_session(sessions[0]) == summarize_session(open_session(directory)), action_count


def test_concurrent_reviewers_lose_no_verdict(directory):
    def accept_all(session):
        for item in list_items(session):
            submit_verdict(session, item)

    sessions = [open_session(directory, name) for name in "AB"]
    threads = [threading.Thread(target=accept_all, args=[session]) for session in sessions]
    for thread in threads:
        thread.start()
    submit_verdicts(directory, "C", {"cold": "accept"}, sheet=record_review.export_rows(directory, "--all"))
    for thread in threads:
        thread.join()
    assert len(list(log.read_verdicts(directory))) == 2 * len(list_items(sessions[0])) + 1


def test_collision_moves_the_reviewer_to_another_patient(directory):
    first, second = open_session(directory, "A"), open_session(directory, "B")
    item = find_item(second, "cold")
    submit_verdict(first, item)
    response = submit_verdict(second, item, is_rejected=True)
    assert response["is_collision"] and response["item"]["patient"] == "007"
    assert find_item(first, "cold")["state"] == "disputed"


def test_verdict_that_saw_another_is_not_a_second_read(directory):
    submit_verdicts(directory, "B", {"cold": "accept"})
    session = open_session(directory)
    submit_verdict(session, find_item(session, "cold"))
    assert compute_status(directory, session.settings)["agreement"]["pairs"] == 0


def test_interrupted_append_is_rolled_back_but_truncation_is_an_error(directory, monkeypatch):
    session, path = open_session(directory), directory / log.LOG_PATH
    submit_verdict(session, find_item(session, "cold"))
    confirmed_size = path.stat().st_size

    def interrupt_write(descriptor):
        if path.stat().st_size > confirmed_size:
            with path.open("r+b") as file:
                file.truncate(confirmed_size + 50)
            raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr("os.fsync", interrupt_write)
        submit_verdict(session, find_item(session, "fever"))
    assert len(list(log.read_verdicts(directory))) == 1
    submit_verdict(open_session(directory), find_item(session, "diabetes"))
    assert [json.loads(line)["format"] for line in path.read_text().splitlines()] == [2, 2]
    path.write_bytes(path.read_bytes()[:-50])
    with pytest.raises(InputError, match="truncated"):
        session.refresh()


@pytest.mark.slow
def test_added_values_survive_reruns_and_become_examples(directory):
    session = open_session(directory)
    add_mention(session, "cough", code="ICD10CM:R05.9")
    split_era(session, find_item(session, "lisinopril", "drug_eras"))
    answers = [example.answer for example in build_training_examples(directory)]
    assert ["cough"] in answers
    notes = record_review.NOTES | {
        "b": (*record_review.NOTES["b"][:2], record_review.NOTES["b"][2] + " " * 70)
    }
    for proposals in (
        [],
        [make_mention("b", "to cough")],
        [make_mention("b", "cough", vocabulary="ICD10CM", code="R05.9")],
    ):
        write_proposals(directory, notes, mentions=proposals)
        run_review("apply", directory)
        assert [(name, row["status"]) for name, row in read_final_rows(directory).items()] == [
            ("cough", "accepted")
        ]
        assert len(record_review.read_omop_rows(directory, "drug_era")) == 2


def test_verdict_on_a_value_that_a_rerun_changed_is_refused(directory):
    session = open_session(directory)
    item = find_item(session, "cold")
    write_proposals(directory, mentions=[make_mention("a", "cold", negated=True)])
    with pytest.raises(InputError, match="has changed"):
        submit_verdict(session, item)


def test_labels_persist_when_a_rerun_proposes_other_mentions(directory):
    complete_document(open_session(directory), "a")
    ((_, expected),) = read_labelled_documents(directory)
    write_proposals(
        directory, mentions=[make_mention("a", "daily", score=record_review.HIGH_LOG_PROBABILITY)]
    )
    run_review("apply", directory)
    assert read_final_rows(directory)["daily"]["reasons"] == [UNLABELLED_REASON]
    assert "0 of 3 mentions" in run_review("status", directory)
    run_review("labels", directory)
    (item,) = jsonl.read_items(directory / "review/labels.jsonl")
    assert (item.split, item.value) == (assign_patient_split("p1"), expected)


def test_retuning_splits_share_no_patient_or_text():
    documents = [
        (f"p{i % 40}", AnnotatedDocument(f"p{i % 40}", f"text {i % 97}", (), [])) for i in range(120)
    ]
    splits = retuning.split_documents(documents)
    patients = [{document.id for document in members} for members in splits.values()]
    assert all(patients) and sum(map(len, patients)) == len(set().union(*patients))
    assert sum(map(len, splits.values())) == 97


def test_calibration_takes_training_patients_but_never_test_patients():
    patient_ids = [f"p{i}" for i in range(40) if assign_patient_split(f"p{i}") != "valid"]
    splits = retuning.split_documents(
        [(name, AnnotatedDocument(name, f"text {name}", (), [])) for name in patient_ids]
    )
    assert [assign_patient_split(document.id) for document in splits["valid"]] == ["train"] * 5


def test_retuning_requires_labelled_documents(directory):
    output = run_review("retune", directory, "--out", "new", "--model", directory, exit_code=1)
    assert "no completely labelled document" in output
