"""Time the records commands on ACI-BENCH's notes, start-up included.

`make records` must have run, or INTELLICARE_RECORDS_MODEL must name a model directory.
"""

import functools

import pandas as pd
import pytest
import record_support
import support
from process_benchmark import create_study, interrupt_command, measure_command

from intellicare.records import output_directory
from intellicare.records.app import actions, requests
from intellicare.records.app.session import ReviewSession
from intellicare.records.review.config import load_stored_settings

NOTE_COUNTS = [8, 40]
MODEL = record_support.TUNED_MODEL
# Each command reads the outputs of the earlier ones. The values are a command and a path that it writes.
COMMANDS = {
    "structure": (f"structure data/notes --out data/records --model '{MODEL}'", "data/records/omop"),
    "abstract": ("abstract data/records", "data/records/drug_eras.parquet"),
    "labels": ("review labels data/records", "data/records/review/labels.jsonl"),
    "retune": ("review retune data/records --out data/model", "data/model/tagger"),
}

pytestmark = pytest.mark.skipif(not (MODEL / "tagger").exists(), reason="`make records` has not been run")


@pytest.fixture(scope="module", params=NOTE_COUNTS)
def study_directory(request, tmp_path_factory):
    directory = create_study(tmp_path_factory.mktemp("records"), {})
    notes = pd.read_csv(support.require_open_data("records/aci_bench/clef_taskC_test3.csv"))["note"]
    for index, note in enumerate(notes[: request.param]):
        file = directory / f"data/notes/{index}/note.txt"
        file.parent.mkdir(parents=True)
        file.write_text(f"Date of service: March 4, 2021\n\n{note}")
    return directory


def accept_all_mentions(directory):
    """Mark every document as completely labelled, as a reviewer does in the application."""
    session = ReviewSession(directory, "benchmark", functools.partial(load_stored_settings, directory))
    for row in output_directory.read_rows(directory / "documents.parquet", ["patient_id", "document_id"]):
        request = requests.CompletionRequest(patient=row["patient_id"], document_id=row["document_id"])
        actions.complete_document(session, request)


@pytest.mark.benchmark(group="records commands")
@pytest.mark.parametrize("name", COMMANDS)
def test_command(benchmark, study_directory, name):
    command, output_path = COMMANDS[name]
    if name == "labels":
        accept_all_mentions(study_directory / "data/records")
    measure_command(benchmark, study_directory, f"intellicare records {command}")
    assert (study_directory / output_path).exists()


@pytest.mark.benchmark(group="records commands")
def test_interrupted_structure(benchmark, study_directory):
    """Time the rest of a run that was interrupted at 70% of a complete run's time."""
    command = f"intellicare records structure data/notes --model '{MODEL}' --out data/interrupted"
    interrupt_command(study_directory, command, "data/interrupted")
    measure_command(benchmark, study_directory, command)
    assert output_directory.read_rows(study_directory / "data/interrupted/mentions.parquet", ["code"])
