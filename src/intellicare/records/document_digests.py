"""Comparing the documents of two runs, to decide which stored results and header verdicts still apply."""

import re
from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from intellicare.errors import InputError
from intellicare.io.hashing import hash_to_bytes
from intellicare.io.parquet import write_parquet
from intellicare.records import output_directory, schema
from intellicare.records.row_types import DocumentRow


def _iterate_documents(directory: Path) -> Iterator[DocumentRow]:
    with output_directory.open_table(directory / "documents.parquet") as file:
        for batch in file.iter_batches(64) if file is not None else ():
            yield from batch.to_pylist()


def hash_patients(directory: Path) -> dict[str, bytes]:
    """Return a digest of each patient's documents."""
    digests: dict[str, bytes] = {}
    for row in _iterate_documents(directory):
        previous = digests.get(row["patient_id"], b"")
        digests[row["patient_id"]] = hash_to_bytes(previous + repr(row).encode())
    return digests


def _index_header_digests(directory: Path) -> dict[str, str]:
    """Return each header's digest by a key of its document's id and words, ignoring order and hyphens."""
    rows = output_directory.load_rows(schema.HEADER_SPEC, directory / "proposed", ["document_id", "digest"])
    digests = {row["document_id"]: row["digest"] for row in rows}
    return {
        schema.create_id(row["document_id"], sorted(re.sub(r"-\s*", "", row["text"]).split())): digest
        for row in _iterate_documents(directory)
        if (digest := digests.get(row["document_id"]))
    }


def match_reread_documents(staging_directory: Path, previous_directory: Path) -> dict[str, str]:
    """Map new header digests to old ones, for documents that differ only because a reader changed."""
    try:
        old_digests = _index_header_digests(previous_directory)
    except InputError:  # a rerun replaces a missing or damaged table
        return {}
    return {
        digest: old_digests[key]
        for key, digest in _index_header_digests(staging_directory).items()
        if old_digests.get(key, digest) != digest
    }


def apply_aliases(staging_directory: Path, aliases: dict[str, str]) -> dict[str, str]:
    """Replace the staged headers' digests by their `aliases`, and return the aliases in use."""
    if not aliases:
        return {}
    path = staging_directory / "proposed" / "headers.parquet"
    table = pq.read_table(path)
    digests = table["digest"].to_pylist()
    column = pa.array([aliases.get(digest, digest) for digest in digests], pa.string())
    write_parquet(table.set_column(table.schema.get_field_index("digest"), "digest", column), path)
    return {digest: aliases[digest] for digest in digests if digest in aliases}
