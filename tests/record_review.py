"""Test helpers that write a small records directory, and export, fill in and import its review sheets."""

import csv
import datetime as dt

import record_support
from click.testing import CliRunner

from intellicare.cli import main
from intellicare.io.files import write_json
from intellicare.records import output_directory, schema
from intellicare.records.confidence import classifier
from intellicare.records.inference import model_metadata
from intellicare.records.manifest import Manifest, write_manifest
from intellicare.records.tasks import KINDS

parse_date = dt.date.fromisoformat
NOTES = {
    "a": ("p1", "2021-03-04", "Has hypertension and a cold. Start lisinopril 10 mg daily."),
    "b": (
        "p1",
        "2021-09-20",
        "Lisinopril was stopped on 5 August 2021 due to cough.\nWe discussed metformin.",
    ),
    "c": ("007", "2020-05-06", '=1+1 Type 2 diabetes; "no" fever. Aspirin 1/2 tablet, café ≥ 2 cups.'),
}
HIGH_LOG_PROBABILITY, LOW_LOG_PROBABILITY = -0.01, -3.0


def write_uncertainty(directory, *, accept_all=False):
    """Write a classifier with threshold 0.9 that maps HIGH_LOG_PROBABILITY to 0.99 and the low one to 0.5."""
    weights = {"doubt": 0 if accept_all else -0.82} | {f"own {kind}": 0 for kind in KINDS}
    held_out = classifier.HeldOutPredictions(confidences=[0.9] * 1000, right=[True] * 1000)
    table_classifier = classifier.ConfidenceClassifier(
        weights=weights, intercept=4.6 if accept_all else 0.9, sources={"own": held_out}
    )
    classifiers = dict.fromkeys(("mentions", *schema.ABSTRACTED), table_classifier)
    classifier.write_uncertainty_model(
        classifier.UncertaintyModel(classifiers=classifiers, lexicons={}), directory
    )


def write_accepting_model(directory):
    """Write the metadata of a tuned model whose classifier accepts every value. Return its `llm.model`."""
    write_json({"format": model_metadata.FORMAT}, directory / model_metadata.METADATA_FILE)
    write_uncertainty(directory, accept_all=True)
    return str(directory)


def make_span(document_id, text):
    start = NOTES[document_id][2].index(text)
    return {"document_id": document_id, "start": start, "end": start + len(text)}


def make_mention(document_id, text, kind="conditions", score=LOW_LOG_PROBABILITY, **columns):
    row = {"item_id": schema.create_id(document_id, text), "patient_id": NOTES[document_id][0], "kind": kind}
    row |= {"text": text, "negated": False, "subject": "patient", "origin": "model", "section": "other"}
    return row | make_span(document_id, text) | {"log_probability": score} | columns


def make_era(drug, start, end, evidence, score=LOW_LOG_PROBABILITY, **columns):
    row = {"item_id": schema.create_id(drug, start), "patient_id": "p1", "task": "drugs", "drug": drug}
    row |= {"start": parse_date(start), "start_precision": "day", "start_is_true": True, "stopped": False}
    row |= {"end": parse_date(end), "end_precision": "day", "end_is_true": False, "origin": "model"}
    spans = [make_span(document_id, text) for document_id, text in evidence.items()]
    return row | {"spans": spans, "log_probability": score} | columns


def make_mentions():
    return [
        make_mention("a", "hypertension", score=HIGH_LOG_PROBABILITY, vocabulary="ICD10CM", code="I10"),
        make_mention("a", "cold", vocabulary="ICD10CM", code="J00"),
        make_mention("a", "lisinopril", "medications", drug="lisinopril", dose="10"),
        make_mention("c", "=1+1", "labs", value="7.20"),
        make_mention("c", "diabetes", vocabulary="ICD10CM", code="E13.9"),
        make_mention("c", "fever", vocabulary="ICD10CM", code="R50.9"),
        make_mention("c", "Aspirin", "medications", drug="aspirin", dose="1/2", frequency="café ≥ 2"),
    ]


def make_eras():
    return [
        make_era("lisinopril", "2021-03-04", "2021-09-20", {"a": "lisinopril", "b": "Lisinopril"}),
        make_era("metformin", "2021-09-01", "2021-09-20", {"b": "metformin"}, start_precision="month"),
    ]


def write_proposals(records_directory, notes=NOTES, **rows):
    """Write the outputs of `structure` and `abstract`, leaving the review files unchanged as they do."""
    documents = [
        {
            "patient_id": patient,
            "document_id": document_id,
            "file": f"{patient}/{document_id}.txt",
            "first_page": 1,
        }
        | {"last_page": 1}
        | {
            "text": text,
            "date": parse_date(date),
            "type": "progress note",
            "sex": "female",
            "born": parse_date("1960-01-02"),
        }
        for document_id, (patient, date, text) in sorted(notes.items(), key=lambda note: note[1][0] != "p1")
    ]
    sections = [
        {"document_id": document_id, "start": 0, "end": len(text), "section": "other"}
        for document_id, (*_, text) in notes.items()
    ]
    output_directory.write_rows(documents, schema.DOCUMENTS, records_directory / "documents.parquet")
    output_directory.write_rows(sections, schema.SECTIONS, records_directory / "sections.parquet")
    default_rows = {
        "headers": record_support.create_headers(documents),
        "mentions": make_mentions(),
        "drug_eras": make_eras(),
    }
    for table, table_rows in (default_rows | rows).items():
        output_directory.write_rows(
            table_rows, schema.VALUES[table], records_directory / "proposed" / f"{table}.parquet"
        )
    if not (records_directory / "manifest.json").exists():
        write_manifest(records_directory, Manifest(model=str(records_directory / "model"), synthetic=True))


def run_review(command, records_directory, *arguments, exit_code=0):
    result = CliRunner().invoke(
        main,
        ["records", "review", command, str(records_directory), *map(str, arguments)],
        catch_exceptions=False,
    )
    assert result.exit_code == exit_code, result.output
    return result.output


def export_rows(records_directory, *arguments):
    """Export the sheet and return its rows by name, with the prefix "era " for a drug era."""
    run_review("export", records_directory, "--out", records_directory / "sheet.csv", "--force", *arguments)
    with (records_directory / "sheet.csv").open(encoding="utf-8-sig", newline="") as file:
        return {
            ("era " if row["type"] == "drug era" else "") + row["name"]: row for row in csv.DictReader(file)
        }


def write_csv(rows, file, encoding="utf-8", **dialect):
    with file.open("w", encoding=encoding, errors="replace", newline="") as stream:
        writer = csv.DictWriter(stream, list(rows[0]), **dialect)
        writer.writeheader()
        writer.writerows(rows)
    return file


def submit_verdicts(records_directory, reviewer, edits, *arguments, sheet=None, exit_code=0):
    """Import a sheet with `edits`, which maps a row name to a verdict or to edited cells."""
    sheet = sheet or export_rows(records_directory, "--reviewer", reviewer)
    rows = [
        sheet[name] | ({"verdict": edit} if isinstance(edit, str) else edit) for name, edit in edits.items()
    ]
    return run_review(
        "import",
        records_directory,
        write_csv(rows, records_directory / "filled.csv"),
        "--reviewer",
        reviewer,
        *arguments,
        exit_code=exit_code,
    )


def read_final_rows(records_directory, table="mentions"):
    return {
        row.get("text") or row["drug"]: row
        for row in output_directory.read_rows(records_directory / f"{table}.parquet")
    }


def read_omop_rows(records_directory, table):
    return output_directory.read_rows(records_directory / "omop" / f"{table}.parquet")
