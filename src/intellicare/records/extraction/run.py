"""The extraction step: input files -> documents, sections, and proposed headers and mentions."""

import contextlib
import functools
import shutil
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TypedDict

import pyarrow as pa

from intellicare.compute_config import ComputeConfig
from intellicare.errors import InputError
from intellicare.io.files import create_private_directory, write_json
from intellicare.io.parquet import RowWriter, open_row_writer
from intellicare.io.temporary import create_temporary_directory
from intellicare.records import schema
from intellicare.records.extraction import documents, mention_rows, parallel, staging, tagged_rows
from intellicare.records.extraction.checkpoint import open_checkpoint
from intellicare.records.extraction.documents import Document, UnreadableFile
from intellicare.records.extraction.tagger.predictor import Tagger
from intellicare.records.extraction.worker_pool import WorkerPool
from intellicare.records.inference import model_metadata
from intellicare.records.inference.model import Model
from intellicare.records.manifest import Manifest
from intellicare.records.readers.config import DocumentsConfig
from intellicare.records.readers.source import SYNTHETIC_MARKER
from intellicare.records.row_types import SectionRow
from intellicare.terminology.vocabulary import Vocabulary

# A row group ends at whichever limit it reaches first.
ROW_GROUP_SIZE, ROW_GROUP_CHARACTERS = 20_000, 16_000_000


class UndatedDocument(TypedDict):
    file: str
    first_page: int
    reason: str


class ExtractionSummary(TypedDict):
    patients: int
    files: int
    documents: int
    pages: int
    unreadable: list[UnreadableFile]
    undated: list[UndatedDocument]


def _open_writer(path: Path, table_schema: pa.Schema) -> contextlib.AbstractContextManager[RowWriter]:
    return open_row_writer(path, table_schema, ROW_GROUP_SIZE, ROW_GROUP_CHARACTERS)


def _write_documents(
    extracted_documents: Iterable[Document], staging_directory: Path, summary: ExtractionSummary
) -> Iterator[Document]:
    """Write each document with its header and sections, count it in `summary`, and yield it."""
    previous_patient_id = None
    with (
        _open_writer(staging_directory / "documents.parquet", schema.DOCUMENTS) as document_writer,
        _open_writer(staging_directory / "sections.parquet", schema.SECTIONS) as section_writer,
        _open_writer(staging_directory / "proposed" / "headers.parquet", schema.HEADERS) as header_writer,
    ):
        for document in extracted_documents:
            row = document.row
            document_writer.write_row(row, len(row["text"]))
            header_writer.write_row(documents.build_header_row(document))
            for section, section_type in zip(document.sections, document.types, strict=True):
                section_row: SectionRow = {
                    "document_id": row["document_id"],
                    "start": section.start,
                    "end": section.end,
                    "heading": section.heading,
                    "section": section_type,
                }
                section_writer.write_row(section_row)
            summary["patients"] += row["patient_id"] != previous_patient_id
            summary["files"] += row["first_page"] == 1
            summary["documents"] += 1
            summary["pages"] += len(document.pages)
            previous_patient_id = row["patient_id"]
            if document.undated:
                summary["undated"].append(
                    {"file": row["file"], "first_page": row["first_page"], "reason": document.undated}
                )
            yield document


def _create_no_documents_error(input_directory: Path, unreadable: list[UnreadableFile]) -> InputError:
    reasons = "".join(f"\n  {failure['file']}: {failure['reason']}" for failure in unreadable[:10])
    return InputError(
        f"no document in {input_directory} could be read{reasons or ': its subdirectories contain no files'}"
    )


def extract_documents(
    input_directory: Path,
    paths: Iterable[tuple[str | None, Path]],
    output_directory: Path,
    *,
    settings: DocumentsConfig,
    model: Model | Tagger,
    model_name: str,
    codes: Vocabulary,
    kinds: list[str],
    compute: ComputeConfig,
) -> tuple[ExtractionSummary, staging.CommitResult]:
    """Extract `paths`, which are (patient id, file) pairs, and commit the tables to `output_directory`.

    `model_name` is the directory or hub name of `model`, and `kinds` are the mention kinds to extract.
    A tagger runs in parallel, and leaves a checkpoint in `output_directory` for the caller to remove.
    """
    summary = ExtractionSummary(patients=0, files=0, documents=0, pages=0, unreadable=[], undated=[])
    create_private_directory(output_directory)
    with create_temporary_directory(output_directory) as staging_directory, contextlib.ExitStack() as stack:
        (staging_directory / "proposed").mkdir()
        extractor: Model | parallel.ParallelTagger
        if isinstance(model, Tagger):
            checkpoint = stack.enter_context(open_checkpoint(output_directory))
            pool = stack.enter_context(WorkerPool())
            extractor = parallel.ParallelTagger(model, Path(model_name), compute, pool, checkpoint)
            read_batch = functools.partial(parallel.read_in_parallel, settings, pool, checkpoint)
        else:
            extractor, read_batch = model, functools.partial(parallel.read_serially, settings)
        files = documents.read_files(input_directory, paths, settings, summary["unreadable"], read_batch)
        written_documents = _write_documents(
            documents.iterate_documents(extractor, files), staging_directory, summary
        )
        rows = (
            tagged_rows.extract_rows(extractor, codes, written_documents, kinds)
            if isinstance(extractor, parallel.ParallelTagger)
            else mention_rows.extract_rows(extractor, codes, written_documents, kinds)
        )
        with _open_writer(staging_directory / "proposed" / "mentions.parquet", schema.MENTIONS) as writer:
            for row in rows:
                writer.write_row(row, len(row["text"]))
        if not summary["documents"]:
            raise _create_no_documents_error(input_directory, summary["unreadable"])
        write_json(summary["unreadable"], staging_directory / "unreadable.json")
        write_json(summary["undated"], staging_directory / "undated.json")
        # With this copy, review needs no model, and tuning again does not change any confidence.
        for file in Path(model_name).glob(model_metadata.UNCERTAINTY_FILE):
            shutil.copyfile(file, staging_directory / file.name)
        manifest = Manifest(
            model=model_name,
            tuning=model_metadata.hash_metadata(model_name),
            input_directory=str(input_directory.resolve()),
            synthetic=(input_directory / SYNTHETIC_MARKER).exists(),
            kinds=kinds,
            vocabularies=[str(path.resolve()) for path in settings.vocabularies],
        )
        return summary, staging.commit(staging_directory, output_directory, manifest)
