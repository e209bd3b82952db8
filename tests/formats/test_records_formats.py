"""The tuned model, records directory, review logs, rule set and JSONL labels that release 0.1.0 wrote."""

import csv
import json
from pathlib import Path

import pyarrow.parquet as pq
import pytest

from intellicare.records.training.corpora import jsonl

TABLES = ("headers", "mentions", "drug_eras", "events", "attributes")


@pytest.fixture
def study(extract_study):
    root = extract_study("records")
    manifest = root / "records/manifest.json"
    original_root = Path(json.loads(manifest.read_text())["model"]).parent
    manifest.write_text(manifest.read_text().replace(str(original_root), str(root)))
    return root


def read_tables(directory, names=TABLES):
    return {name: pq.read_table(directory / f"{name}.parquet").to_pylist() for name in names}


def assert_same_rows(actual, expected):
    """Compare the columns of `expected`; later releases may add others."""
    for table, expected_rows in expected.items():
        assert expected_rows, table
        for row, expected_row in zip(actual[table], expected_rows, strict=True):
            for column, value in expected_row.items():
                tolerant_value = pytest.approx(value, abs=1e-3) if isinstance(value, float) else value
                assert row[column] == tolerant_value, (table, column)


def read_status(run_command):
    return json.loads(run_command("records", "review", "status", "records", "--json"))


def read_json_lines(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def test_review_logs_give_the_same_status(study, run_command):
    assert read_status(run_command) == json.loads((study / "expected/status.json").read_text())


def test_verdicts_confidences_and_rules_give_the_same_tables(study, run_command):
    expected, log = read_tables(study / "records"), (study / "records/review/log.jsonl").read_bytes()
    run_command("records", "review", "apply", "records")
    assert_same_rows(read_tables(study / "records"), expected)
    assert (study / "records/review/log.jsonl").read_bytes() == log


def test_omop_export_has_the_same_rows(study, run_command):
    names = ("person", "visit_occurrence", "condition_occurrence", "drug_era", "note")
    expected = read_tables(study / "records/omop", names)
    run_command("records", "review", "apply", "records")
    assert_same_rows(read_tables(study / "records/omop", names), expected)


def test_tuned_model_gives_the_same_values_and_keeps_the_verdicts(study, run_command):
    expected = read_tables(study / "records")
    run_command("records", "structure", "documents", "--out", "records")
    tasks = ("--task", "drug_eras", "--task", "seizures.yaml", "--task", "diagnosis.yaml")
    run_command("records", "abstract", "records", *tasks)
    for mention in expected["mentions"]:
        if mention["origin"] == "coded" and mention["code"] is None:  # now named by its entry
            mention["concept_name"] = "Lisinopril 10 MG Oral Tablet"
    assert_same_rows(read_tables(study / "records"), expected)
    assert read_status(run_command) == json.loads((study / "expected/status.json").read_text())


def test_exported_sheet_can_be_imported(study, run_command):
    with (study / "pending.csv").open(encoding="utf-8-sig", newline="") as stream:
        rows = list(csv.DictReader(stream))
    with (study / "pending.csv").open("w", newline="") as stream:
        writer = csv.DictWriter(stream, list(rows[0]))
        writer.writeheader()
        writer.writerows(row | {"verdict": "accept"} for row in rows)
    assert f"Logged {len(rows)} accepted" in run_command(
        "records", "review", "import", "records", "pending.csv"
    )
    assert read_status(run_command)["waiting"]["adjudication"] == 2  # the two corrections are now disputed


def test_verdicts_give_the_same_training_examples(study, run_command):
    run_command("records", "review", "examples", "records", "--out", "actual.jsonl")
    assert read_json_lines(study / "actual.jsonl") == read_json_lines(study / "examples.jsonl")


def test_timeline_shows_the_corrected_era(study, run_command):
    run_command("records", "timeline", "records")
    page = (study / "records/timelines/p1.html").read_text()
    assert "lisinopril" in page and "Feb 2021" in page


def test_jsonl_reader_loads_all_labels(study):
    document, example = jsonl.read_items(study / "written.jsonl")
    assert (document.split, example.split) == ("valid", "valid")
    assert document.value == (
        "note-1",
        "No gout. Start prednisone 60 mg.",
        ("conditions", "medications"),
        [
            ("conditions", 3, 7, "ICD10CM:M10.9", {"negated": True}),
            ("medications", 15, 25, None, {"dose": "60 mg"}),
        ],
    )
    assert example.value == (("section", {"text": "Return in two weeks."}), "plan", ("follow-up",))
    assert len(jsonl.read_items(study / "examples.jsonl")) == 12
