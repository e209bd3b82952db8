"""Reading and writing the directory that `structure` creates and the other commands extend."""

import collections
import contextlib
import itertools
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, cast

import filelock
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from intellicare import tables
from intellicare.errors import InputError
from intellicare.io.files import create_private_directory
from intellicare.records import schema
from intellicare.records.inference.model_metadata import UNCERTAINTY_FILE
from intellicare.records.manifest import MADE_BY, Manifest, read_manifest
from intellicare.records.row_types import DocumentRow, HeaderRow, ReviewedDocumentRow, Row, SectionRow

SOURCE_TABLES = (
    "documents.parquet",
    "sections.parquet",
    "proposed/headers.parquet",
    "proposed/mentions.parquet",
)
ABSTRACTED_TABLES = tuple(f"proposed/{table}.parquet" for table in schema.ABSTRACTED)
_PUBLISHED_TABLES = tuple(f"{table}.parquet" for table in schema.VALUES)


@contextlib.contextmanager
def lock_directory(directory: Path) -> Iterator[None]:
    """Hold the lock that every writer of `directory` needs. Readers need no lock."""
    create_private_directory(directory / "review")
    with filelock.FileLock(directory / "review" / ".lock"):
        yield


def _create_file_error(path: Path, problem: str) -> InputError:
    is_published = path.name in _PUBLISHED_TABLES and path.parent.name != "proposed"
    command = "review apply" if is_published else "structure"
    return InputError(
        f"{path} is {problem}; restore it from a backup, or run `intellicare records {command}` "
        "to write it again (verdicts are kept)"
    )


def _is_required(path: Path) -> bool:
    """Return whether the manifest of its directory records that the table `path` was written."""
    directory = path.parent.parent if path.parent.name == "proposed" else path.parent
    if not (directory / "manifest.json").is_file():
        return False
    manifest, name = read_manifest(directory), path.relative_to(directory).as_posix()
    if name in ABSTRACTED_TABLES:
        return manifest.made_by == MADE_BY and bool(manifest.abstracted)
    return manifest.made_by == MADE_BY and name in (*SOURCE_TABLES, *_PUBLISHED_TABLES)


@contextlib.contextmanager
def open_table(path: Path) -> Iterator[pq.ParquetFile | None]:
    """Yield the table `path`, or None if it need not exist. A failure to read it raises InputError."""
    if not path.exists():
        if _is_required(path):
            raise _create_file_error(path, "missing")
        yield None
        return
    try:
        with pq.ParquetFile(path, pre_buffer=False) as file:
            yield file
    except PermissionError:
        raise InputError(f"{path} cannot be read: permission denied") from None
    except OSError, pa.ArrowInvalid:
        raise _create_file_error(path, "truncated or damaged") from None


def read_table(path: Path, columns: list[str] | None = None, filters: Any = None) -> pa.Table | None:
    """Return the rows of `path` that match `filters`, or None if the table need not exist."""
    with open_table(path) as file:
        return None if file is None else pq.read_table(path, columns=columns, filters=filters)


def _is_uncertainty_model_required(directory: Path) -> bool:
    manifest = read_manifest(directory)
    if manifest.has_uncertainty_model is not None or manifest.made_by != MADE_BY:
        return bool(manifest.has_uncertainty_model)
    # The manifest lacks `has_uncertainty_model`; a non-null `confidence` implies such a model.
    try:
        table = read_table(directory / "mentions.parquet", ["confidence"])
    except InputError:  # `write_final_tables` must be able to rewrite that table
        return False
    return table is not None and table[0].null_count < len(table)


def verify_files(directory: Path) -> None:
    """Raise InputError if a file that the published tables are derived from is missing or truncated."""
    for name in (*SOURCE_TABLES, *ABSTRACTED_TABLES):
        read_table(directory / name, columns=[])
    if not (directory / UNCERTAINTY_FILE).exists() and _is_uncertainty_model_required(directory):
        raise _create_file_error(directory / UNCERTAINTY_FILE, "missing")


def write_rows(rows: Sequence[Row], table_schema: pa.Schema, path: Path) -> None:
    """Write `rows` to `path`. A column that a row omits is null."""
    if unknown := {name for row in rows for name in row} - set(table_schema.names):
        raise ValueError(f"columns {sorted(unknown)} are not in the schema")
    tables.write_table(pa.Table.from_pylist(rows, table_schema), table_schema, path)


def read_rows(path: Path, columns: list[str] | None = None) -> list[Row]:
    """Return the rows of `path`, or [] if the table need not exist."""
    table = read_table(path, columns)
    return [] if table is None else table.to_pylist()


def load_rows[R: Row](
    spec: schema.TableSpec[R], directory: Path, columns: list[str] | None = None
) -> list[R]:
    """Return the rows of the table `spec` in `directory`, or [] if it need not exist."""
    return cast(list[R], read_rows(directory / spec.file_name, columns))


def read_patient_ids(directory: Path) -> pa.Array:
    """Return the patient ids in table order."""
    verify_files(directory)
    table = read_table(directory / "documents.parquet", ["patient_id"])
    if table is None:
        raise _create_file_error(directory / "documents.parquet", "missing")
    return table[0].combine_chunks().unique()


def read_sections(directory: Path) -> dict[str, list[SectionRow]]:
    """Return the section rows by document id, in document order."""
    sections_by_document = collections.defaultdict(list)
    for section in load_rows(schema.SECTION_SPEC, directory):
        sections_by_document[section["document_id"]].append(section)
    return sections_by_document


def group_rows[R: Row](
    spec: schema.TableSpec[R], directory: Path, patient_ids: pa.Array, columns: list[str] | None = None
) -> Iterator[list[R]]:
    """Yield the rows of the table `spec` for each of `patient_ids` in order; skip other patients' rows."""
    batch_size = 64 if spec is schema.DOCUMENT_SPEC else 4096  # a document row contains its full text
    with open_table(directory / spec.file_name) as file:
        ranks, batches = np.empty(0, int), iter(list[pa.RecordBatch]())
        if file is not None:
            ranks = pc.index_in(file.read(["patient_id"])[0], patient_ids).fill_null(-1).to_numpy()
            batches = file.iter_batches(batch_size, columns=columns)
            # `structure` writes the rows in the order of `patient_ids`. Any other order is sorted in memory.
            if (np.diff(ranks, prepend=0) < 0).any():
                order = np.argsort(ranks, kind="stable")[np.count_nonzero(ranks < 0) :]
                batches = iter(file.read(columns).take(order).to_batches(batch_size))
        rows = (row for batch in batches for row in batch.to_pylist())
        for row_count in np.bincount(ranks[ranks >= 0], minlength=len(patient_ids)).tolist():
            yield list(itertools.islice(rows, row_count))


def _join_header(document: DocumentRow, header: HeaderRow | None) -> ReviewedDocumentRow:
    if header is None:  # the run was interrupted before it finalized the headers
        return {**document, "status": None, "amended": False}
    # Abstraction reads `date` and `type`, and skips a suppressed document.
    is_amended = document["date"] != header["date"] or document["type"] != header["type"]
    return {
        **document,
        **schema.get_header_columns(header),
        "status": header["status"],
        "amended": is_amended or header["status"] == schema.SUPPRESSED,
    }


def join_headers(documents: list[DocumentRow], headers: list[HeaderRow]) -> list[ReviewedDocumentRow]:
    """Join each document with its reviewed header, the header's `status`, and the flag `amended`."""
    by_document = {header["document_id"]: header for header in headers}
    return [_join_header(document, by_document.get(document["document_id"])) for document in documents]


def iterate_documents(
    directory: Path, patient_ids: pa.Array, *, text: bool = True
) -> Iterator[list[ReviewedDocumentRow]]:
    """Yield the documents of each of `patient_ids`, joined with their published headers."""
    columns = [name for name in schema.DOCUMENTS.names if text or name != "text"]
    document_groups = group_rows(schema.DOCUMENT_SPEC, directory, patient_ids, columns)
    return map(
        join_headers, document_groups, group_rows(schema.HEADER_SPEC, directory, patient_ids), strict=True
    )


def hash_amendments(documents: Iterable[ReviewedDocumentRow]) -> str | None:
    """Return a digest of the reviewers' changes to one patient's headers; None if there are none."""
    amended = [
        [document["document_id"], document["date"], document["type"], document["status"] == schema.SUPPRESSED]
        for document in documents
        if document["amended"]
    ]
    return schema.create_id(amended) if amended else None


def find_outdated_tasks(manifest: Manifest, documents: list[ReviewedDocumentRow]) -> set[str]:
    """Return the tasks that were run on the patient of `documents` before one of their headers changed."""
    patient_id, digest = documents[0]["patient_id"], hash_amendments(documents)
    return {
        task for task in manifest.abstracted if manifest.amendments.get(task, {}).get(patient_id) != digest
    }
