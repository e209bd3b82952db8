import collections
import datetime
import json
import re

import pytest
import record_files
import record_review
from click.testing import CliRunner
from record_support import ScriptedModel

from intellicare.cli import main
from intellicare.errors import InputError
from intellicare.io.files import read_json, write_json
from intellicare.records import output_directory, pipeline, schema
from intellicare.records.export.timeline.page import write_timelines
from intellicare.records.extraction import documents, mention_rows, row_builder
from intellicare.records.extraction import run as extraction
from intellicare.records.manifest import read_manifest, write_manifest
from intellicare.records.pipeline import publish, structure
from intellicare.records.training.synthetic import notes

TERM_PATTERNS = {
    "conditions": "essential hypertension|asthma|hives|allergies|pneumonia|alcoholism",
    "medications": "Coumadin|aspirin|penicillin|lisinopril",
    "labs": "sodium",
}


def respond_to_request(request):
    """Return a scripted response that matches the KNOWN terms and ignores family and allergy context."""
    source = request.fields.get("text", "")
    match request.task:
        case "boundary":
            return source.startswith("Clinic note")
        case "header":
            return {"type": "progress note", "provider": "Made Up"} | dict(
                re.findall(r"(date) is (\S+)", source)
            )
        case "section":
            return "family or social history" if re.search("Relatives|mother", source) else "other"
        case "link":
            return 1
        case "attributes":
            negated = {"negated": True} if f"No {request.fields['term']}" in source else {}
            return negated | {"dose": "5 mg", "route": "made up", "value": "140"}
    return [
        *dict.fromkeys(re.findall(TERM_PATTERNS.get(request.task, "$^"), source, re.IGNORECASE)),
        "made up",
    ]


@pytest.fixture
def run_structure(tmp_path, settings):
    """Return a function that runs `structure` on `files` and returns its tables, summary and requests."""

    def structure_files(files=(), changes=None, respond=respond_to_request, **options):
        for name, content in dict(files).items():
            (tmp_path / "in" / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / "in" / name).write_text(content)
        model, output_path = ScriptedModel(respond), tmp_path / "out"
        summary = structure(tmp_path / "in", output_path, settings(changes), model, **options)
        table_rows = {
            name: output_directory.read_rows(output_path / f"{name}.parquet")
            for name in ("documents", "sections", "mentions")
        }
        return table_rows | {"summary": summary, "requests": model.requests}

    return structure_files


def select_columns(rows, *columns):
    return [tuple(row[column] for column in columns) for row in rows]


def store_abstraction(directory, eras):
    for table, table_schema in schema.ABSTRACTED.items():
        output_directory.write_rows(
            eras if table == "drug_eras" else [], table_schema, directory / f"proposed/{table}.parquet"
        )
    manifest = read_manifest(directory)
    manifest.abstracted = {"drug_eras": "every drug"}
    write_manifest(directory, manifest)


def damage_file(path, problem):
    if problem == "missing":
        path.unlink()
    else:
        path.write_bytes(path.read_bytes()[:-20])


def test_mentions_have_exact_spans_and_codes_without_hallucinations(run_structure):
    source = "Date: 2021-03-14\nHPI: Has asthma. No pneumonia.\nMedications:\nCoumadin 5 mg\nLabs: sodium 140"
    result = run_structure({"p1/note.txt": source})
    assert select_columns(
        result["mentions"], "text", "section", "negated", "dose", "route", "value", "drug"
    ) == [
        ("asthma", "present illness", False, None, None, None, None),
        ("pneumonia", "present illness", True, None, None, None, None),
        ("Coumadin", "medications", False, "5 mg", None, None, "warfarin"),
        ("sodium", "labs", False, None, None, "140", None),
    ]
    assert all(source[row["start"] : row["end"]] == row["text"] for row in result["mentions"])
    assert result["mentions"][0]["code"].startswith("J45")
    assert select_columns(result["documents"], "date", "provider") == [(datetime.date(2021, 3, 14), None)]


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("Family history:\nAsthma", [("family", False, False)]),
        ("Social history: alcoholism", [("patient", False, False)]),
        ("Family and social history: asthma", [("patient", False, True)]),
        ("Plan: rest\n\nRelatives:\nasthma", [("patient", False, True)]),
        ("ALLERGIES\npenicillin - hives", [("patient", True, False)] * 2),
        ("Allergies: penicillin\n\nOn aspirin.", [("patient", True, False), ("patient", False, False)]),
        ("FH: asthma\nShe takes aspirin.", [("family", False, False), ("patient", False, False)]),
        ("Came with her mother for asthma.", [("patient", False, False)]),
        (
            "Allergic to latex and penicillin; on aspirin.",
            [("patient", True, False), ("patient", False, False)],
        ),
        ("Allergies:\nFood: eggs\nMedications: aspirin", [("patient", False, True)]),
    ],
)
def test_allergy_and_family_context_sets_negation_and_subject(run_structure, source, expected):
    rows = run_structure({"p1/note.txt": source})["mentions"]
    assert [
        (row["subject"], row["negated"], row_builder.AMBIGUOUS_SECTION in row["reasons"]) for row in rows
    ] == expected


def test_file_is_split_into_documents_across_blank_pages(run_structure, tmp_path):
    pages = ["Clinic note\nDate: 2021-03-14", "", "Has asthma.", "Clinic note\nDate: 2021-05-20\nOn aspirin."]
    record_files.write_pdf(tmp_path / "in/p1/chart.pdf", pages)
    result = run_structure()
    assert select_columns(result["documents"], "first_page", "last_page", "date") == [
        (1, 3, datetime.date(2021, 3, 14)),
        (4, 4, datetime.date(2021, 5, 20)),
    ]
    assert [row["document_id"] for row in result["mentions"]] == [
        row["document_id"] for row in result["documents"]
    ]
    assert sum(request.task == "boundary" for request in result["requests"]) == 2


def test_scanned_mention_has_page_ocr_confidence(run_structure, tmp_path):
    record_files.write_scan(tmp_path / "in/p1/fax.png", ["The patient has asthma."])
    (mention,) = run_structure()["mentions"]
    assert 0.5 < mention["ocr_confidence"] <= 1


def test_date_order_is_inferred_per_patient_or_left_unknown(run_structure):
    files = {
        "a/1.txt": "Date: 03/04/2021",
        "a/2.txt": "The date is 25/12/2021",
        "b/1.txt": "Date: 03/04/2021",
        "b/2.txt": "Feels well.",
    }
    result = run_structure(files)
    assert [str(row["date"]) for row in result["documents"]] == ["2021-04-03", "2021-12-25", "None", "None"]
    undated = [("b/1.txt", documents.AMBIGUOUS_DATE), ("b/2.txt", documents.NO_DATE)]
    assert select_columns(result["summary"]["undated"], "file", "reason") == undated
    assert (
        str(run_structure(changes={"documents.date_order": "month_first"})["documents"][2]["date"])
        == "2021-03-04"
    )


def test_ccda_header_and_entries_are_not_duplicated(run_structure, tmp_path):
    problems = [("Essential hypertension", "I10"), ("Asthma", "J99.999")]
    record_files.write_ccda(tmp_path / "in/p1/stay.xml", problems, course="Treated for pneumonia.")
    result = run_structure()
    assert select_columns(result["documents"], "type", "date", "sex") == [
        ("discharge summary", datetime.date(2021, 3, 5), "female")
    ]
    assert [(row["origin"], row["code"] and row["code"][:3], row["drug"]) for row in result["mentions"]] == [
        ("model", "J18", None),
        ("coded", "I10", None),
        ("coded", "J45", None),  # its own code does not exist
        ("coded", None, "lisinopril"),  # there is no RxNorm to find its code in
    ]
    request_counts = collections.Counter(request.task for request in result["requests"])
    assert (request_counts["header"], request_counts["section"], request_counts["attributes"]) == (0, 0, 1)


def test_duplicate_and_wordless_windows_are_skipped(run_structure):
    source = "Medications:\n" + "1234 ---- " * 30 + "\n\nPlan: aspirin"
    result = run_structure({"p1/1.txt": source, "p1/2.txt": source}, kinds=["medications"])
    requests = [
        (request.task, request.fields["text"]) for request in result["requests"] if request.task != "header"
    ]
    assert requests == [("medications", "Plan: aspirin"), ("attributes", "Plan: aspirin")]
    assert len({row["item_id"] for row in result["mentions"]}) == 2


def test_batch_size_does_not_change_tables(run_structure, tmp_path, monkeypatch):
    notes.write_patients(2, 0, tmp_path / "in")
    expected = run_structure({"p1/long.txt": "\f".join(f"Clinic note {n}\nOn aspirin." for n in range(7))})
    for module, name in (
        (documents, "BATCH_PAGES"),
        (mention_rows, "BATCH_WINDOWS"),
        (extraction, "ROW_GROUP_SIZE"),
    ):
        monkeypatch.setattr(module, name, 3)
    actual = run_structure()
    assert all(actual[name] == expected[name] for name in ("documents", "sections", "mentions", "summary"))
    assert expected["summary"]["documents"] == 13
    assert read_manifest(tmp_path / "out").synthetic


def test_unreadable_files_are_reported_and_skipped(run_structure, tmp_path):
    files = {"loose.txt": "x", "p1/a.pdf": "not a PDF", "p1/b.txt": "", "p1/caf\udce9.txt": "On aspirin."}
    result = run_structure(files)
    failures = json.loads((tmp_path / "out/unreadable.json").read_text())
    assert [entry["file"] for entry in failures] == ["loose.txt", "p1/a.pdf", "p1/b.txt"]
    assert "empty" in failures[2]["reason"]
    assert select_columns(result["mentions"], "text") == [("aspirin",)]


def test_failed_rerun_leaves_output_unchanged(run_structure, tmp_path):
    def read_contents():
        return {path: path.read_bytes() for path in (tmp_path / "out").rglob("*") if path.is_file()}

    def raise_on_attributes(request):
        if request.task == "attributes":
            raise KeyboardInterrupt
        return respond_to_request(request)

    run_structure({"p1/1.txt": "On aspirin."})
    before = read_contents()
    with pytest.raises(KeyboardInterrupt):
        run_structure({"p1/1.txt": "On Coumadin."}, respond=raise_on_attributes)
    with pytest.raises(InputError, match=r"(?s)no document .*p1/1\.txt: the file is empty"):
        run_structure({"p1/1.txt": ""})
    assert read_contents() == before


@pytest.mark.slow
def test_rerun_keeps_ids_unrelated_files_and_eras_of_unchanged_patients(run_structure, tmp_path):
    first, output_path = run_structure({"a/2.txt": "On aspirin.", "b/2.txt": "On aspirin."}), tmp_path / "out"
    eras = [{"item_id": name, "patient_id": name, "drug": "aspirin", "origin": "model"} for name in "ab"]
    store_abstraction(output_path, eras)
    for name in ("mine.txt", "review/log.jsonl"):
        (output_path / name).write_text("\n")
    second = run_structure({"a/1.txt": "Stopped aspirin."})
    assert select_columns(second["mentions"], "item_id")[1:] == select_columns(first["mentions"], "item_id")
    assert select_columns(output_directory.read_rows(output_path / "drug_eras.parquet"), "patient_id") == [
        ("b",)
    ]
    assert second["summary"]["outdated"] == run_structure()["summary"]["outdated"] == 1
    assert (output_path / "mine.txt").read_text() == (output_path / "review/log.jsonl").read_text() == "\n"
    assert run_structure(changes={"llm.model": "another"})["summary"]["outdated"] == 2


def test_declined_drug_stays_excluded_when_other_patients_change(run_structure, tmp_path):
    changes = {"llm.model": record_review.write_accepting_model(tmp_path / "model")}
    output_path = tmp_path / "out"
    run_structure(
        {"a/1.txt": "DOB: 1960-05-06\nDate: 2021-03-14\nDeclined aspirin.", "b/1.txt": "Asthma."}, changes
    )
    store_abstraction(output_path, [])
    write_timelines(output_path)
    (tmp_path / "in/b/1.txt").unlink()
    run_structure({"c/1.txt": "DOB: 1960-05-06\nDate: 2021-03-14\nOn lisinopril."}, changes)
    assert select_columns(
        output_directory.read_rows(output_path / "omop/drug_exposure.parquet"), "drug_source_value"
    ) == [("lisinopril",)]
    assert [file.name for file in (output_path / "timelines").glob("*.html")] == ["a.html"]


def test_invalid_arguments_are_rejected_before_inference(tmp_path, settings):
    notes.write_patients(1, 0, tmp_path / "in")
    (tmp_path / "theirs/omop").mkdir(parents=True)
    (tmp_path / "link").symlink_to(tmp_path / "in")
    model = ScriptedModel(respond_to_request)
    for output_path, changes, options, message in (
        ("link/out", {}, {}, "choose a directory outside"),
        ("theirs", {}, {}, "already contains omop"),
        ("out", {"documents.rules": ["absent"]}, {}, "absent is not a file"),
        ("out", {}, {"kinds": ["drugs"]}, "choose from conditions"),
    ):
        with pytest.raises(InputError, match=message):
            structure(tmp_path / "in", tmp_path / output_path, settings(changes), model, **options)
    assert not model.requests
    assert not (tmp_path / "out").exists()


def test_command_prints_summary_and_rerun_reuses_options(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(pipeline, "Model", lambda *_: ScriptedModel(respond_to_request))
    (tmp_path / "in/p1").mkdir(parents=True)
    (tmp_path / "in/p1/1.txt").write_text("Date: 03/04/2021\nAsthma; on aspirin.")
    (tmp_path / "in/p1/2.docx").write_text("x")
    command = ["records", "structure", "in", "--out", "out", "--model", "tuned", "--kind", "medications"]
    first = CliRunner().invoke(main, [*command, "--profile", "research"])
    assert first.exit_code == 0, first.output
    for expected_text in (
        "Read 1 document (1 page, 1 file) of 1 patient",
        "1 mention to",
        "2.docx: unsupported file type",
        "--date-order",
    ):
        assert expected_text in first.output
    assert (
        "without a date" not in CliRunner().invoke(main, [*command[:5], "--date-order", "day_first"]).output
    )
    manifest = read_manifest(tmp_path / "out")
    assert (manifest.model, manifest.kinds) == ("tuned", ["medications"])
    assert manifest.review["profile"] == "research"


def test_inline_headings_assign_mentions_to_their_sections(run_structure):
    source = "ALLERGIES: penicillin. MEDICATIONS: aspirin. FAMILY HISTORY: asthma. PLAN: treat the pneumonia."
    assert select_columns(
        run_structure({"p1/note.txt": source})["mentions"], "text", "negated", "subject"
    ) == [
        ("penicillin", True, "patient"),
        ("aspirin", False, "patient"),
        ("asthma", False, "family"),
        ("pneumonia", False, "patient"),
    ]


@pytest.mark.parametrize(
    ("born", "date", "expected"),
    [("2190-05-06", "2251-01-04", schema.ACCEPTED), ("1960-05-06", "2121-01-04", schema.REVIEW)],
)
def test_shifted_year_is_accepted_unless_it_is_mistyped(run_structure, tmp_path, born, date, expected):
    run_structure({"p1/note.txt": f"DOB: {born}\nDate: {date}\nHas asthma."})
    [header] = output_directory.read_rows(tmp_path / "out/headers.parquet")
    assert (str(header["date"]), header["status"]) == (date, expected)


def remove_reader_version(directory):
    manifest = read_json(directory / "manifest.json")
    del manifest["reader_version"]
    write_json(manifest, directory / "manifest.json")


@pytest.mark.slow
def test_rerun_with_new_readers_discards_the_abstraction(run_structure, tmp_path):
    run_structure({"a/1.txt": "On aspirin."})
    directory = tmp_path / "out"
    store_abstraction(directory, [{"item_id": "a", "patient_id": "a", "drug": "aspirin", "origin": "model"}])
    assert run_structure()["summary"]["outdated"] == 0
    remove_reader_version(directory)
    assert run_structure()["summary"]["outdated"] == 1
    assert output_directory.read_rows(directory / "drug_eras.parquet") == []


@pytest.mark.slow
def test_header_digest_survives_a_new_reading_order(run_structure, tmp_path):
    def read_digests():
        return select_columns(output_directory.read_rows(tmp_path / "out/headers.parquet"), "digest")

    run_structure({"a/1.txt": "Allergies:\nMedications:\npenicillin", "a/2.txt": "Has asthma."})
    original = read_digests()
    remove_reader_version(tmp_path / "out")
    run_structure({"a/1.txt": "Allergies: penicillin\nMedications:", "a/2.txt": "Has pneumonia."})
    assert [old == new for old, new in zip(original, read_digests(), strict=True)] == [True, False]
    run_structure()
    assert read_digests()[0] == original[0]
    run_structure({"a/1.txt": "Allergies:\nMedications: penicillin"})
    assert read_digests()[0] != original[0]


@pytest.mark.slow
@pytest.mark.parametrize("problem", ["missing", "truncated"])
@pytest.mark.parametrize("name", [*output_directory.SOURCE_TABLES, "proposed/drug_eras.parquet"])
def test_damaged_table_is_reported_and_a_rerun_replaces_it(run_structure, tmp_path, settings, name, problem):
    expected, directory = run_structure({"a/1.txt": "On aspirin."})["mentions"], tmp_path / "out"
    store_abstraction(directory, [])
    damage_file(directory / name, problem)
    with pytest.raises(InputError, match=f"{name} is {problem}"):
        publish(directory, settings())
    assert output_directory.read_rows(directory / "mentions.parquet") == expected
    assert run_structure()["mentions"] == expected


@pytest.mark.parametrize("problem", ["missing", "truncated"])
def test_damaged_published_table_or_manifest_is_reported(run_structure, tmp_path, settings, problem):
    expected, directory = run_structure({"a/1.txt": "On aspirin."})["mentions"], tmp_path / "out"
    damage_file(directory / "mentions.parquet", problem)
    with pytest.raises(InputError, match=f"mentions.parquet is {problem}.*review apply"):
        write_timelines(directory)
    publish(directory, settings())
    assert output_directory.read_rows(directory / "mentions.parquet") == expected
    damage_file(directory / "manifest.json", problem)
    for command in (run_structure, lambda: publish(directory, settings())):
        with pytest.raises(InputError, match=f"manifest.json is {problem}"):
            command()
