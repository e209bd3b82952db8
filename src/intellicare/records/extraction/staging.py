"""Committing staged tables to the output directory, without touching unrelated files in it."""

from pathlib import Path
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from intellicare.errors import InputError
from intellicare.io.files import read_json
from intellicare.io.parquet import write_parquet
from intellicare.records import document_digests, output_directory, schema
from intellicare.records.inference.model_metadata import UNCERTAINTY_FILE
from intellicare.records.manifest import MADE_BY, Manifest, parse_manifest, read_manifest, write_manifest
from intellicare.records.output_directory import ABSTRACTED_TABLES

# Increase it when a correction to a reader, or to the parsing of sections or dates, changes results.
READER_VERSION = 2

# An abstraction is outdated if one of these changes.
_COMPARED_FIELDS = ("model", "tuning", "vocabularies", "reader_version")
_OUTPUT_NAMES = (
    *("manifest.json", "unreadable.json", "undated.json", "documents.parquet", "sections.parquet"),
    *("proposed", "omop", UNCERTAINTY_FILE, *(f"{table}.parquet" for table in schema.VALUES)),
)


class CommitResult(NamedTuple):
    outdated_count: int  # patients that must be abstracted again
    previous_patient_ids: set[str]
    patient_ids: set[str]


def read_previous_manifest(directory: Path) -> Manifest:
    """Return the manifest of the last run in `directory`. If there was none, its `made_by` is None."""
    path = directory / "manifest.json"
    try:
        values = read_json(path)
    except FileNotFoundError, NotADirectoryError, ValueError:
        return Manifest()
    if not isinstance(values, dict) or values.get("made_by") != MADE_BY:
        return Manifest()
    return parse_manifest(values, path)


def validate_output_directory(input_directory: Path, directory: Path) -> None:
    if directory.resolve().is_relative_to(input_directory.resolve()):
        raise InputError(
            f"--out {directory} is inside {input_directory}, where it would be read as a patient directory; "
            "choose a directory outside"
        )
    if directory.exists() and not directory.is_dir():
        raise InputError(f"--out {directory} is a file; name a directory")
    if not read_previous_manifest(directory).made_by and (
        conflicts := [name for name in _OUTPUT_NAMES if (directory / name).exists()]
    ):
        if all((directory / name).exists() for name in output_directory.SOURCE_TABLES):
            read_manifest(directory)  # reports a missing or damaged manifest
        raise InputError(
            f"--out {directory} already contains {conflicts[0]}, which `structure` did not write "
            "and would replace; choose another directory"
        )


def _find_unchanged_patients(staging_directory: Path, directory: Path) -> set[str]:
    """Return the patients whose abstraction in `directory` is valid for the staged documents."""
    try:
        for name in ABSTRACTED_TABLES:
            output_directory.read_table(directory / name)
        old, new = (
            document_digests.hash_patients(directory),
            document_digests.hash_patients(staging_directory),
        )
    except InputError:  # a rerun replaces a missing or damaged table
        return set()
    return {patient for patient in new if new[patient] == old.get(patient)}


def _stage_abstraction(
    staging_directory: Path, directory: Path, patients: set[str], *, is_abstracted: bool
) -> None:
    """Stage the rows that `abstract` proposed for `patients`."""
    for name, table_schema in zip(ABSTRACTED_TABLES, schema.ABSTRACTED.values(), strict=True):
        table = output_directory.read_table(directory / name) if patients else None
        if table is not None:
            is_kept = pc.is_in(table["patient_id"], pa.array(list(patients), pa.string()))
            write_parquet(table.filter(is_kept), staging_directory / name)
        elif is_abstracted or (directory / name).exists():
            write_parquet(table_schema.empty_table(), staging_directory / name)


def _list_patients(directory: Path) -> set[str]:
    try:
        return {
            row["patient_id"]
            for row in output_directory.read_rows(directory / "documents.parquet", ["patient_id"])
        }
    except InputError:
        return set()


def commit(staging_directory: Path, directory: Path, run: Manifest) -> CommitResult:
    """Move the staged files into `directory`, and merge the fields set in `run` into its manifest."""
    with output_directory.lock_directory(directory):
        previous = read_previous_manifest(directory)
        manifest = previous.model_copy(update=run.model_dump(exclude_unset=True))
        manifest.made_by, manifest.reader_version = MADE_BY, READER_VERSION
        manifest.has_uncertainty_model = (staging_directory / UNCERTAINTY_FILE).exists()
        previous_ids, patient_ids = _list_patients(directory), _list_patients(staging_directory)
        is_comparable = all(getattr(previous, name) == getattr(manifest, name) for name in _COMPARED_FIELDS)
        unchanged_ids = _find_unchanged_patients(staging_directory, directory) if is_comparable else set()
        _stage_abstraction(
            staging_directory, directory, unchanged_ids, is_abstracted=bool(previous.abstracted)
        )
        aliases = previous.digest_aliases
        if previous.made_by and previous.reader_version != READER_VERSION:
            aliases = aliases | document_digests.match_reread_documents(staging_directory, directory)
        manifest.digest_aliases = document_digests.apply_aliases(staging_directory, aliases)
        manifest.uncovered = {
            task: sorted(patient_ids - unchanged_ids.difference(previous.uncovered.get(task, ())))
            for task in previous.abstracted
        }
        # Written first, so that the next run recognizes the directory even if this one is interrupted.
        write_manifest(directory, manifest)
        (directory / "proposed").mkdir(exist_ok=True)
        (directory / UNCERTAINTY_FILE).unlink(missing_ok=True)
        for file in sorted(staging_directory.rglob("[!.]*.*"), reverse=True):
            file.replace(directory / file.relative_to(staging_directory))
    return CommitResult(len(set().union(*manifest.uncovered.values())), previous_ids, patient_ids)
