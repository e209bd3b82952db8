"""Builds the final tables from the proposed values by applying confidence, verdicts and rules."""

import contextlib
from pathlib import Path

from intellicare.io.parquet import open_row_writer
from intellicare.records import output_directory, rules, schema
from intellicare.records.manifest import read_manifest, write_manifest
from intellicare.records.review import log
from intellicare.records.review.config import ReviewSettings
from intellicare.records.review.patients import iterate_patients
from intellicare.terminology.vocabulary import Vocabulary

ROW_GROUP_SIZE = 20_000


def _update_manifest(records_directory: Path, settings: ReviewSettings, verdict_count: int) -> None:
    # Absolute paths, since the next command may run in another working directory.
    vocabularies = [str(path.resolve()) for path in settings.documents.vocabularies]
    documents = settings.documents.model_dump(mode="json") | {
        "vocabularies": vocabularies,
        "rules": [rules.resolve_rule_set(name) for name in settings.documents.rules],
    }
    manifest = read_manifest(records_directory)
    manifest.vocabularies, manifest.documents = vocabularies, documents
    manifest.review = settings.review.model_dump()
    manifest.verdict_count = verdict_count
    write_manifest(records_directory, manifest)


def find_outdated_tasks(records_directory: Path) -> set[str]:
    """Return the abstraction tasks that must be rerun because a verdict has changed a header."""
    manifest, documents = (
        read_manifest(records_directory),
        output_directory.iterate_documents(
            records_directory, output_directory.read_patient_ids(records_directory), text=False
        ),
    )
    return {
        task
        for patient_documents in documents
        for task in output_directory.find_outdated_tasks(manifest, patient_documents)
    }


def write_final_tables(
    records_directory: Path, settings: ReviewSettings, vocabulary: Vocabulary | None = None
) -> dict[str, dict[str, int]]:
    """Write the final tables, and return the row counts by table and status. The caller holds the lock."""
    # Counted first: without a stored count, the log is checked against the tables that are replaced below.
    verdict_count = sum(1 for _ in log.read_verdicts(records_directory))
    counts = {table: dict.fromkeys(schema.STATUSES, 0) for table in schema.VALUES}
    with contextlib.ExitStack() as stack:
        writers = {
            table: stack.enter_context(
                open_row_writer(records_directory / spec.file_name, spec.schema, ROW_GROUP_SIZE)
            )
            for table, spec in schema.VALUE_SPECS.items()
        }
        for patient in iterate_patients(records_directory, settings, vocabulary):
            for item in patient.items:
                counts[item.table][item.row["status"]] += 1
                writers[item.table].write_row(item.row)
        for writer in writers.values():  # an invalid row must fail before any table is replaced
            writer.flush_rows()
    _update_manifest(records_directory, settings, verdict_count)
    return counts
