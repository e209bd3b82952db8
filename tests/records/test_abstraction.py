"""Tests of abstraction with a scripted model that always responds correctly."""

import datetime as dt
import itertools
import re
from types import SimpleNamespace

import pytest
import record_files
from record_support import ScriptedModel

from intellicare.errors import InputError
from intellicare.records import output_directory, text
from intellicare.records.abstraction import assertions, eras, findings, ordering, reasons, task_config
from intellicare.records.evaluation import histories as history_evaluation
from intellicare.records.pipeline import abstract, structure
from intellicare.records.training.proposals import ExtractionSystem
from intellicare.records.training.synthetic import histories
from intellicare.records.training.synthetic.history_phrasings import SentenceGenerator, load_phrasings

DRUGS = "warfarin|coumadin|metformin|aspirin|zorblat|zorbamide|antibiotics"
EVENTS = {
    "Start": "start",
    "Restart": "start",
    "Stop": "stop",
    "Takes": "taking",
    "Off": "off",
    "Had": "past",
}


def respond_to_request(request):
    """Return a scripted response by parsing "Verb name [date] [due to reason]." and list items."""
    source, term = request.fields.get("text", ""), request.fields.get("term")
    match request.task:
        case "medications":
            return list(dict.fromkeys(re.findall(DRUGS, source, re.IGNORECASE)))
        case "fact":
            return re.findall(r"diagnosis is (\w+)", source)[:1]
        case "era" | "episode":
            pattern = (
                rf"({'|'.join(EVENTS)}|-) {term}(?: \(\w+\))?(?: (?!due)(.+?))??(?: due to (.+?))?(?:\.|$)"
            )
            return [
                {"event": EVENTS.get(verb, "taking")}
                | ({"when": date_phrase} if date_phrase else {})
                | ({"why": reason} if reason else {})
                for verb, date_phrase, reason in re.findall(pattern, source, re.MULTILINE)
            ]
    return {"header": {"type": "progress note"}, "section": "other", "link": 0, "attributes": {}}[
        request.task
    ]


@pytest.fixture
def run_abstraction(tmp_path, settings):
    """Return a function that abstracts `notes`, keyed by date, and returns the rows of `table`."""

    def abstract_notes(notes, tasks=(), table="drug_eras", respond=respond_to_request):
        (tmp_path / "in/p1").mkdir(parents=True, exist_ok=True)
        for day, note in notes.items():
            (tmp_path / f"in/p1/{day}.txt").write_text(note if day == "undated" else f"Date: {day}\n\n{note}")
        run_settings = settings({"documents.tasks": list(map(str, tasks))})
        structure(
            tmp_path / "in",
            tmp_path / "out",
            run_settings,
            ScriptedModel(respond_to_request),
            kinds=["medications"],
        )
        abstract(tmp_path / "out", run_settings, ScriptedModel(respond))
        return output_directory.read_rows(tmp_path / "out" / f"{table}.parquet")

    return abstract_notes


def format_era(row):
    """Format `row` as "warfarin 2020-01-05 2020-03~ cost", where ~ marks a date that is only a known use."""
    bounds = [
        str(row[side])[: {"year": 4, "month": 7}.get(row[f"{side}_precision"])]
        + ("" if row[f"{side}_is_true"] else "~")
        for side in ("start", "end")
    ]
    return " ".join(filter(None, [row["drug"], *bounds, row["stop_reason"]]))


MEDICATION_LIST = "Medications:\n- warfarin"


@pytest.mark.parametrize(
    ("first_note", "second_note", "third_note", "expected"),
    [
        (
            "Start Coumadin.",
            "Stop warfarin two weeks ago due to a bleed.",
            "",
            ["2020-01-05 2020-06-06 a bleed"],
        ),
        (
            "Start warfarin.",
            f"Stop warfarin due to cost.\n\n{MEDICATION_LIST}",
            MEDICATION_LIST,
            ["2020-01-05 2020-06-20 cost"],
        ),
        (MEDICATION_LIST, "Takes warfarin.", "", ["2020-01-05~ 2020-06-20~"]),
        (MEDICATION_LIST, "", "Off warfarin due to falls.", ["2020-01-05~ 2020-01-05~ falls"]),
        (MEDICATION_LIST, "Start warfarin in 2018.", "Stop warfarin last August.", ["2018 2020-08"]),
        ("Start warfarin. Stop warfarin for 10 days.", "", "", ["2020-01-05 2020-01-15"]),
        ("Discussed warfarin.", "Discussed Coumadin.", "", []),
        ("Allergies: warfarin", "", "", []),
        (
            "Start warfarin.",
            "Stop warfarin in March 2020 due to cost.",
            "Restart Coumadin 3 days ago.",
            ["2020-01-05 2020-03 cost", "2021-02-07 2021-02-07~"],
        ),
        ("Start warfarin.", "She did Stop warfarin in March. Start walking.", "", ["2020-01-05 2020-03"]),
        ("Allergies: none\nHeart: irregular. Start warfarin.", "", "", ["2020-01-05 2020-01-05~"]),
        (
            "STOP these drugs:\n- none\n\nCONTINUE these drugs which have NOT been CHANGED:\n- warfarin",
            MEDICATION_LIST,
            "",
            ["2020-01-05~ 2020-06-20~"],
        ),
        # One stop, stated with month and then day precision.
        (
            "Start warfarin.",
            "Stop warfarin in March 2020.",
            "Stop warfarin on 2020-03-17.",
            ["2020-01-05 2020-03-17"],
        ),
        # A paragraph that is copied forward is not a new start.
        ("Start warfarin.", "Start warfarin.", "Stop warfarin.", ["2020-01-05 2021-02-10"]),
        (MEDICATION_LIST, f"Discontinued {MEDICATION_LIST}", MEDICATION_LIST, ["2020-01-05~ 2020-01-05~"]),
    ],
)
def test_assertions_are_assembled_into_eras(run_abstraction, first_note, second_note, third_note, expected):
    rows = run_abstraction({"2020-01-05": first_note, "2020-06-20": second_note, "2021-02-10": third_note})
    assert [format_era(row) for row in rows] == [f"warfarin {bounds}" for bounds in expected]


@pytest.mark.parametrize(
    ("notes", "warning"),
    [
        ({"2020-01-05": "Start aspirin.", "2020-06-20": "Start aspirin in May 2020."}, eras.TWO_STARTS),
        ({"2020-01-05": "Stop aspirin.", "2020-06-20": "Stop aspirin in May 2020."}, eras.TWO_STOPS),
        ({"2020-01-05": "Stop aspirin.", "2020-06-20": "Takes aspirin."}, eras.UNDOCUMENTED_RESTART),
        ({"2020-06-20": "Start aspirin on 03/04/2020."}, assertions.AMBIGUOUS_DATE),
        ({"2020-06-20": "Start aspirin after the wedding."}, assertions.UNRESOLVED_DATE),
        (
            {"2020-01-05": "Start aspirin.", "2020-02-05": "Stop aspirin.", "2020-06-20": "Start aspirin."},
            eras.COPIED_START,
        ),
        ({"2020-06-20": "Stop aspirin 5 days before surgery."}, assertions.UNRESOLVED_DATE),
        ({"2020-06-20": "Medications:\n- aspirin\n\nPast medications:\n- aspirin"}, ordering.BOTH_LISTS),
        ({"2020-01-05": "Start aspirin.", "2023-06-20": "Takes aspirin."}, eras.LONG_GAP),
        ({"2020-01-05": "Start aspirin. Stop aspirin for 12 months."}, eras.PLANNED_END),
        ({"2020-02-05": "Start aspirin.", "2021-02-05": "Stop aspirin in 2020."}, eras.IMPRECISE_END),
        (
            {"2020-01-05": "Stop aspirin. On hold.", "2020-06-20": "Medications:\n- aspirin"},
            eras.UNDOCUMENTED_RESTART,
        ),
        (
            {"2020-01-05": "Stop aspirin.", "2020-02-05": "Restart aspirin.", "2020-06-20": "Stop aspirin."},
            eras.STALE_STOP,
        ),
        ({"undated": "Start aspirin two weeks ago."}, assertions.UNDATED),
    ],
)
def test_ambiguous_history_needs_review(run_abstraction, notes, warning):
    row = run_abstraction(notes)[-1]
    assert warning in row["reasons"] and row["status"] == "needs review"


def test_hallucinated_date_and_reason_are_dropped(run_abstraction):
    hallucinated = [{"event": "stop", "when": "May 2019", "why": "rash"}]
    (row,) = run_abstraction({"2020-06-20": "Stop aspirin."}, respond=lambda _: hallucinated)
    assert (row["end"], row["stop_reason"], row["stopped"]) == (None, None, True)


def test_brand_alias_is_inferred_and_spans_contain_evidence(run_abstraction, tmp_path):
    (row,) = run_abstraction(
        {"2020-01-05": "Start Zorblat (zorbamide).", "2020-06-20": "Well.\nStop Zorblat."}
    )
    assert format_era(row) == "zorbamide 2020-01-05 2020-06-20"
    texts = {
        document["document_id"]: document["text"]
        for document in output_directory.read_rows(tmp_path / "out/documents.parquet")
    }
    evidence = [texts[span["document_id"]][span["start"] : span["end"]] for span in row["spans"]]
    assert evidence == ["Start Zorblat (zorbamide).", "Stop Zorblat."]


@pytest.mark.parametrize("word", ["antibiotics", "Antibiotics"])
def test_drug_class_is_not_a_brand_alias(run_abstraction, word):
    rows = run_abstraction({"2020-01-05": f"Start {word} (zorbamide).", "2021-06-05": "Stop antibiotics."})
    assert not [row for row in rows if row["drug"] == "zorbamide" and row["stopped"]]


@pytest.mark.parametrize(
    ("passage", "quotation", "expected"),
    [
        ("Stop warfarin. It gave her a rash.", "a rash", "a rash"),
        ("She has a rash. Stop warfarin.", "a rash", "a rash"),
        ("Stop warfarin. Currently having a seizure.", "seizure", None),
        ("Off warfarin since May, when he stopped it.", "it", None),
        ("Stop warfarin now, as it is not helping.", None, "it is not helping"),
        ("Because of falls, warfarin was stopped.", "made up", "falls"),
        ("Stop warfarin, and start aspirin because of angina.", None, None),
        ("Started warfarin due to a clot. Stopped warfarin in May.", None, None),
    ],
)
def test_stop_reason_must_refer_to_the_drug(passage, quotation, expected):
    assert reasons.extract_stop_reason(passage, "warfarin", quotation) == expected


def test_coded_entries_and_notes_merge_into_one_era(run_abstraction, tmp_path):
    record_files.write_ccda(
        tmp_path / "in/p1/summary.xml", medications=[("Warfarin Sodium 5 MG Oral Tablet", "855332")]
    )
    (row,) = run_abstraction({"2021-06-20": "Stop Coumadin due to cost."})
    assert format_era(row) == "warfarin 2021-03-01 2021-06-20 cost"


def test_later_tasks_keep_eras_of_previous_run(run_abstraction, tmp_path):
    notes = {
        "2020-01-05": "Start aspirin.\nHad relapse in March 2019.\nThe diagnosis is lupus.",
        "2020-06-20": "Had relapse on 2019-03-17.\nHad relapse 2 days ago.\nThe diagnosis is gout.",
    }
    run_abstraction(notes)
    events = run_abstraction(notes, ["relapses", "primary_diagnosis"], "events")
    assert [row["date"] for row in events] == [dt.date(2019, 3, 17), dt.date(2020, 6, 18)]
    (attribute,) = output_directory.read_rows(tmp_path / "out/attributes.parquet")
    assert attribute["value"] == "gout" and findings.CONFLICTING_VALUES in attribute["reasons"]
    assert len(output_directory.read_rows(tmp_path / "out/drug_eras.parquet")) == 1


def test_consecutive_notes_merge_into_one_episode(run_abstraction):
    notes = {f"2020-01-0{day}": "In relapse." for day in (5, 6, 8)} | {"2020-03-01": "In relapse."}
    events = run_abstraction(notes, ["relapses"], "events", lambda _: [{"event": "now"}])
    assert [row["date"] for row in events] == [dt.date(2020, 1, 5), dt.date(2020, 3, 1)]


def test_output_directory_is_private_and_retuned_model_is_rejected(run_abstraction, tmp_path, settings):
    run_abstraction({"2020-01-05": "Start aspirin."})
    directory = tmp_path / "out"
    assert directory.stat().st_mode & 0o777 == 0o700 and (directory / ".gitignore").read_text() == "*\n"
    (tmp_path / "records.json").write_text('{"format": 1}')
    with pytest.raises(InputError, match="has changed"):
        abstract(directory, settings({"llm.model": str(tmp_path)}), ScriptedModel(respond_to_request))


def test_source_filters_documents_and_terms_match_literally(run_abstraction, tmp_path):
    (task := tmp_path / "mine.yaml").write_text(
        "concept: Coumadin\ntype: era\nprotocol: Report {it}.\n"
        "source: {after: 2020-02-01, types: [Progress Note], terms: ['a\" OR b', 'NEAR(x', 'body:']}"
    )
    notes = {"2020-01-05": "Start warfarin.", "2020-06-20": "Takes warfarin. Start aspirin."}
    assert [(row["task"], format_era(row)) for row in run_abstraction(notes, [task])] == [
        ("mine", "warfarin 2020-06-20~ 2020-06-20~")
    ]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("concept: x\ntype: eras\nprotocol: y", "type"),
        ("concept: x\ntype: era", "protocol"),
        ("concept: x\ntype: era\nprotocol: y\nsource: {term: [z]}", "term"),
        ("concept: [", "mine.yaml"),
        ("", "mine.yaml"),
    ],
)
def test_invalid_task_error_names_field_or_file(tmp_path, content, message):
    (tmp_path / "mine.yaml").write_text(content)
    with pytest.raises(InputError, match=message):
        task_config.load_tasks([str(tmp_path / "mine.yaml")])


def test_oracle_recovers_synthetic_ground_truth(monkeypatch, settings):
    sentences, original_method = [], SentenceGenerator.generate_sentence

    def record_sentence(self, kind, *dates, **names):
        sentences.append((sentence := original_method(self, kind, *dates, **names), kind, names))
        return sentence

    monkeypatch.setattr(SentenceGenerator, "generate_sentence", record_sentence)
    cases = histories.generate_histories("valid", 25, 1)
    drugs = [name for pair in load_phrasings("valid")["drugs"] for name in pair]

    def respond_as_oracle(request):
        source = request.fields.get("text", "")
        matches = [entry for entry in sentences if entry[0].text in source]
        if request.task == "medications":
            return [spelling for name in drugs if (spelling := text.align_quote(source, name))]
        if request.task == "fact":
            return [names["condition"] for _, kind, names in matches if kind == "diagnosis"][:1]
        if request.task in ("era", "episode"):
            # Skip a sentence that matches only as a substring of a longer one.
            matches = {
                sentence.text: sentence
                for sentence, *_ in matches
                if not any(sentence.text in longer.text != sentence.text for longer, *_ in matches)
            }
            answers = (
                pair for key in sorted(matches, key=source.index) for pair in matches[key].answers.items()
            )
            return [
                event
                for name, events in answers
                if name.lower() == request.fields["term"].lower()
                for event in events
            ]
        return respond_to_request(request)

    monkeypatch.setattr(history_evaluation, "generate_patients", lambda _: cases)
    scores = history_evaluation.evaluate_histories(
        SimpleNamespace(tuned=ExtractionSystem(ScriptedModel(respond_as_oracle), settings()))
    )
    assert scores["eras"]["tuned"]["with_flags"] > 0.97 > 0.4 > scores["eras"]["first_to_last"]["recall"]
    assert scores["events"]["f1"] > 0.95 and scores["attributes"]["f1"] > 0.9


def test_history_splits_share_no_template_or_drug():
    def collect_phrases(split):
        words = load_phrasings(split)
        drugs = {name.lower() for pair in words["drugs"] for name in pair}
        return drugs | {
            template for key in words if key != "parts" for template in words[key] if "{drug}" in template
        }

    for first, second in itertools.combinations(("train", "valid", "test"), 2):
        assert len(collect_phrases(first) & collect_phrases(second)) == 0, (first, second)


@pytest.mark.parametrize(
    ("phrase", "warnings"),
    [
        ("about 12 weeks ago", []),
        ("2 months ago", []),
        ("in February 2020", []),
        ("in 2020", []),
        ("in June 2020", [eras.TWO_STOPS]),
    ],
)
def test_later_vague_stop_does_not_displace_an_exact_date(run_abstraction, phrase, warnings):
    (row,) = run_abstraction(
        {
            "2020-01-05": "Start warfarin.",
            "2020-03-10": "Takes warfarin.",
            "2020-03-28": "Stop warfarin on 2020-03-20 due to cost.",
            "2020-06-02": f"Stop warfarin {phrase}.",
        }
    )
    assert format_era(row) == "warfarin 2020-01-05 2020-03-20 cost"
    assert [reason for reason in row["reasons"] if reason == eras.TWO_STOPS] == warnings


def test_vague_stop_of_an_earlier_era_stays_separate(run_abstraction):
    rows = run_abstraction(
        {
            "2020-03-28": "Restart warfarin on 2020-03-03. Stop warfarin on 2020-03-20.",
            "2020-06-02": "Stop warfarin in February 2020.",
        }
    )
    assert [str(row["end"]) for row in rows] == ["2020-02-01", "2020-03-20"]


def test_reason_on_the_previous_line_replaces_a_pointer(run_abstraction):
    (row,) = run_abstraction({"2020-06-20": "He developed hives.\nStop aspirin due to this."})
    assert row["stop_reason"] == "hives"


@pytest.mark.parametrize("start", ["20190314", "Mar-14-2019", "14-Mar-2019", "Thu Mar 14 00:00:00 EDT 2019"])
def test_table_dates_are_read_without_the_model(run_abstraction, start):
    table = f"Drug | Start | End\nwarfarin (Coumadin) | {start} | 2019-06-20\naspirin | 2018 |"
    rows = run_abstraction({"2020-01-05": table}, respond=lambda _: pytest.fail("the model was queried"))
    assert [format_era(row) for row in rows] == ["aspirin 2018 2020-01-05~", "warfarin 2019-03-14 2019-06-20"]


def test_future_table_row_is_not_a_current_use(run_abstraction):
    (row,) = run_abstraction({"2020-01-05": "Medication: aspirin | Start Date: 2020-01-07"})
    assert format_era(row) == "aspirin 2020-01-07 2020-01-07~"
