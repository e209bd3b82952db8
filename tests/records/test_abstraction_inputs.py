"""Tests of what abstraction derives from text without a model: masks, passages, table rows and reasons."""

import datetime as dt
import re

import pytest
from record_support import ScriptedModel

from intellicare.records import dates, tasks, text
from intellicare.records.abstraction import passages, reasons, tables, task_config
from intellicare.records.abstraction.date_phrases import find_date_candidates
from intellicare.records.abstraction.masking import MaskedRequest
from intellicare.records.abstraction.requests import run_requests
from intellicare.records.evaluation.histories import load_written_patients
from intellicare.records.training.synthetic import history_examples
from intellicare.records.training.synthetic.history_phrasings import load_phrasings
from intellicare.records.training.tuning import mix

ERA_TASK = task_config.load_builtin_task("drug_eras")


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("Stopped Warfarin 2.5 mg on Sept. 5, 2018.", "Stopped X mg in January."),
        ("warfarin 3/2014-9/2015, X-ray 2 weeks later", "X January-February, x-ray days later"),
        ("On warfarin for the past year; stop in 2 weeks", "On X since January; stop next February"),
        ("warfarin x7d, begun about 3 yrs ago in March", "X for days, begun in January"),
        (
            "He may take warfarin 2000 mg, 1/2 tab, every 6 months",
            "He may take X mg, 1/2 tab, every 6 months",
        ),
        ("58-year-old, BP 120/80, warfarin twice a day", "58-year-old, BP 120/80, X twice a day"),
    ],
)
def test_term_dates_and_doses_are_masked(source, expected):
    assert (
        MaskedRequest(ERA_TASK.build_request("plan", source, "warfarin")).request.fields["text"] == expected
    )


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("stopped on 3/19 for cough", dt.date(2021, 3, 19)),
        ("stopped in 3/19 for cough", dt.date(2019, 3, 1)),
        ("stopped in March of last year", dt.date(2020, 3, 1)),
        ("stopped a couple of weeks back", dt.date(2021, 7, 27)),
        ("stopped 5 days before surgery", None),
        ("stopped before 2019", None),
        ("taken for 3 months during pregnancy", None),
    ],
)
def test_candidate_keeps_the_words_that_determine_its_date(source, expected):
    (candidate,) = find_date_candidates(source)
    resolved = dates.resolve_date(candidate.phrase, dt.date(2021, 8, 10), "month_first")
    assert (resolved and resolved.date) == expected


def test_generated_answers_survive_masking():
    examples = history_examples.generate_corpus("train", 12, 3).examples
    assert len(examples) > 240
    for example in examples:
        masked = MaskedRequest(example.question)
        assert [masked.decode_item(item) for item in masked.encode_answer(example.answer)] == example.answer


def test_only_a_custom_protocol_is_in_the_masked_prompt():
    custom_task = ERA_TASK.model_copy(update={"protocol": "Count infusions only."})
    request = MaskedRequest(custom_task.build_request("plan", "Stop warfarin.", "warfarin")).request
    assert request.fields["text"] == "Count infusions only.\nStop X."


def test_inference_uses_the_prompts_of_tuning(tmp_path, settings):
    request = ERA_TASK.build_request("plan", "Stop warfarin in May due to a 2 g bleed.", "warfarin")
    answer = [{"event": "stop", "when": "May", "why": "2 g bleed"}]
    corpora = {"own": mix.labels.Split([], [mix.Example(request, answer)])}
    for metadata, is_masked in (('{"format": 1}', False), ('{"format": 1, "masked": true}', True)):
        (tmp_path / "records.json").write_text(metadata)
        group = mix.build_training_groups(corpora, settings().tuning, masked=is_masked)[0]
        model = ScriptedModel(lambda _, group=group: tasks.parse_completion(group.completions[0]))
        assert run_requests(model, str(tmp_path), [request])[0].value == answer
        assert [tasks.render_prompt(model.requests[0], False)] == group.prompts
        assert ("warfarin" not in group.prompts[0]) == group.masked == is_masked


def test_responses_about_separate_sentences_are_concatenated(tmp_path):
    (tmp_path / "records.json").write_text('{"format": 1, "masked": true}')
    replies = {"Began X in January.": ["start January"], "Quit X in January.": ["stop January: cost", "sold"]}
    request = ERA_TASK.build_request("plan", "Began foo in 2018. Feels well. Quit foo in 2019.", "foo")
    (response,) = run_requests(ScriptedModel(lambda r: replies[r.fields["text"]]), str(tmp_path), [request])
    assert response.value == [
        {"event": "start", "when": "2018"},
        {"event": "stop", "when": "2019", "why": "cost"},
        {},
    ]
    assert (response.log_probability, len(response.items)) == (pytest.approx(-0.02), 3)


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("Quit smoking in May. Takes foo. Stop aspirin.", ["Takes foo."]),
        ("He has a rash. Therefore stop foo. Well.", ["He has a rash. Therefore stop foo."]),
        ("Seen in May. Foo was begun then. It was stopped in June.", None),
        ("Began foo. She had a rash. It was stopped in May.", None),
        ("Sleepy on foo. Last dose was in May.", None),
        ("Takes foo. Aspirin was started in May.", ["Takes foo."]),
        ("Rash on foo. So foo was stopped.", None),
        ("Feels well. Stop foo for this week.", ["Stop foo for this week."]),
    ],
)
def test_passages_have_only_linked_sentences(source, expected):
    assert passages.select_passages(source, "foo") == (expected or [source])


@pytest.mark.parametrize(
    ("passage", "quotation", "expected"),
    [
        ("She developed a rash. Because of this, foo was stopped.", "this", "a rash"),
        ("She has had cramps since May. Foo was stopped for that reason.", "that reason", "cramps"),
        ("She reports nausea. Foo was stopped due to these side effects.", "these side effects", "nausea"),
        ("Her INR is labile. Foo is therefore stopped.", None, "Her INR is labile"),
        ("She had falls, and foo was stopped because of this.", "this", "falls"),
        ("Foo was stopped because of this.", "this", None),
        ("She had a rash. Foo was stopped due to side effects.", "side effects", "side effects"),
        ("She had a rash. Foo was stopped.", None, None),
        ("Foo was stopped by her PCP. It gave her hives.", "her PCP", "It gave her hives"),
        ("Foo was stopped for nausea.", None, "nausea"),
        ("Foo was stopped for two weeks.", None, None),
    ],
)
def test_pointer_is_replaced_by_the_reason(passage, quotation, expected):
    assert reasons.extract_stop_reason(passage, "foo", quotation) == expected


def test_passage_is_normalized_to_the_wording_of_tuning():
    assert passages.normalize_passage("- c/w foo", "foo") == "Continue foo"
    passage = "Quit bar on May 3 and began foo the same day."
    assert passages.normalize_passage(passage, "foo") == "Quit bar on May 3 and began foo on May 3."


COURSE = ["start 3/14/2019", "stop 6/20/2019"]


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("Drug | Dose | Start | Stop\nfoo | 5 mg | 3/14/2019 | 6/20/2019", COURSE),
        ("| Stop date | Drug | Start date |\n|--|--|--|\n| 6/20/2019 | foo | 3/14/2019 |", COURSE),
        ("DRUG\tDOSE\tBEGUN\tENDED\r\nfoo\t\t3/14/2019\t6/20/2019\r\n", COURSE),
        ("Drug    Dose    Started      Stopped\nfoo             3/14/2019    6/20/2019", COURSE),
        ("Drug    Dose    Started      Stopped\nfoo     5 mg                 6/20/2019", COURSE[1:]),
        ("Medication: foo | StartDate: 3/14/2019 | StopDate: 6/20/2019 | Modified: 1/1/2020", COURSE),
        ("foo 5 mg | Ordered: 1/1/2019 | Start: 3/14/2019 End: 6/20/2019; Status: Inactive", COURSE),
        ("Medication: foo | Dates: 3/14/2019 - 6/20/2019", COURSE),
        ("foo 5 mg\n  Sig: daily\n  Start date: 3/14/2019\n  End date: 6/20/2019", COURSE),
        ("Medication: foo | Start Date: 3/14/2019 | End Date: Unknown", [COURSE[0], "taking"]),
        ("Medication: foo | Start Date: 3/14/2019 | Status: Discontinued", [COURSE[0], "off"]),
        ("Medication: foo | Sig: for 7 days | Start: 3/14/2019", [COURSE[0], "stop for 7 days"]),
        ("Drug | From | To | Stop reason\nfoo | 2018 | 2019 | rash", ["start 2018", "stop 2019 rash"]),
        ("Date: 3/14/2019 | Name: foo", ["taking 3/14/2019"]),
        # The model reads these.
        ("Drug | Dose | Start | Stop\nfoo | 3/14/2019 | 6/20/2019", None),
        ("Date | Event\n3/14/2019 | stopped foo", None),
        ("Medication: foo | Start Date: 3/14/2019 | Status: Cancelled", None),
        ("STOP: foo | START: bar", None),
        ("Drug | Start\nbar | 2018\n\nShe stopped foo in 2019.", None),
        ("Drug | Start | Comment\nbar | 2018 | replaces foo", None),
    ],
)
def test_table_row_events_follow_the_column_labels(source, expected):
    offset = source.index("foo")
    rows = [
        [" ".join(event.values()) for event in row.events]
        for row in tables.find_table_rows(source)
        if any(start <= offset < end for start, end in row.name_spans)
    ]
    assert rows == ([expected] if expected else [])


@pytest.mark.parametrize("split", ["valid", "test"])
def test_written_labels_are_consistent_with_their_notes(split):
    for patient in load_written_patients(split):
        notes = " ".join(note for _, note in patient.notes)
        for era in patient.eras:
            assert era.start.date <= era.end.last_day and text.align_quote(notes, era.names[0])
            assert not era.stop_reason or text.align_quote(notes, era.stop_reason)


def test_training_phrasings_share_no_six_words_with_the_written_test_set():
    def collect_ngrams(source):
        words = re.findall(r"[a-z']+", source.lower())
        return set(zip(*(words[index:] for index in range(6)), strict=False))

    notes = " ".join(note for patient in load_written_patients("test") for _, note in patient.notes)
    assert not collect_ngrams(notes) & collect_ngrams(str(load_phrasings("train")))
