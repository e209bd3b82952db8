"""Splitting of input files into documents, and extraction of their headers and sections."""

import itertools
import os
import statistics
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple, TypedDict, cast

from intellicare.records import dates, schema, visits
from intellicare.records.extraction import headers
from intellicare.records.extraction.parallel import ParallelTagger, ReadResult
from intellicare.records.inference.batching import batch_by_weight
from intellicare.records.inference.model import Model, TaskResponse
from intellicare.records.readers import directory, sections
from intellicare.records.readers.config import DocumentsConfig
from intellicare.records.readers.section_types import ALLERGIES, FAMILY, get_section_type
from intellicare.records.readers.sections import NoteSection
from intellicare.records.readers.source import Page, ParsedFile
from intellicare.records.row_types import DocumentRow, HeaderRow
from intellicare.records.tasks import TaskRequest

BATCH_PAGES = 2000  # pages per batch of requests
BATCH_FILES = 256  # files that may be read concurrently

AMBIGUOUS_DATE = "its date can be read with the day or the month first; give --date-order"
NO_DATE = "no date of its own was found in it"
UNLABELLED_DATE = "the model chose a date that the document does not label plainly"
NO_STAY = "the model takes it for a hospital stay, but it has no admission or discharge date"


class UnreadableFile(TypedDict):
    file: str
    reason: str


class InputFile(NamedTuple):
    patient: str
    name: str
    source: ParsedFile
    pages: list[Page]
    order: str | None = None  # of the patient's numeric dates


class Document(NamedTuple):
    row: DocumentRow
    source: ParsedFile
    pages: list[Page]
    sections: list[NoteSection]  # before classification by the model
    types: list[str]  # one for each section
    undated: str | None  # the reason why it has no date
    warnings: list[str]  # reasons for which its header needs review
    header_scores: Sequence[float] = ()  # the tagger's log-probability of each reviewed header column


def _escape_file_name(name: str) -> str:
    return os.fsencode(name).decode(errors="backslashreplace")  # Parquet strings are UTF-8


def read_files(
    root: Path,
    paths: Iterable[tuple[str | None, Path]],
    settings: DocumentsConfig,
    unreadable: list[UnreadableFile],
    read_batch: Callable[[list[Path]], Iterator[ReadResult]],
) -> Iterator[InputFile]:
    """Yield the files of one patient at a time, because any of them may determine the date order."""

    def iterate_readable_files() -> Iterator[InputFile]:
        for batch in itertools.batched(paths, BATCH_FILES, strict=False):
            results = read_batch([path for patient, path in batch if patient is not None])
            for patient, path in batch:
                name = _escape_file_name(path.relative_to(root).as_posix())
                if patient is None:
                    unreadable.append({"file": name, "reason": directory.NO_PATIENT_REASON})
                elif isinstance(result := next(results), str):
                    unreadable.append({"file": name, "reason": result})
                else:
                    yield InputFile(_escape_file_name(patient), name, *result)

    for _, patient_files in itertools.groupby(iterate_readable_files(), lambda file: file.patient):
        files = list(patient_files)
        order = settings.date_order or dates.infer_date_order(
            page.text for file in files for page in file.pages
        )
        yield from (file._replace(order=order) for file in files)


def _run_batches(model: Model | ParallelTagger, requests: Iterable[TaskRequest]) -> Iterator[TaskResponse]:
    for batch in itertools.batched(requests, BATCH_PAGES, strict=False):
        yield from model.run_tasks(list(batch))


def _list_boundary_candidates(file: InputFile) -> list[tuple[int, int]]:
    """Return the index pairs of consecutive non-blank pages, which may be document boundaries."""
    if file.source.format == "ccda" or file.source.header:
        return []
    return list(itertools.pairwise(index for index, page in enumerate(file.pages) if page.text.strip()))


def _split_documents(
    model: Model | ParallelTagger, files: list[InputFile]
) -> Iterator[tuple[InputFile, int, int]]:
    """Yield each document's file, first page index and end page index."""
    requests = (
        headers.build_boundary_request(file.pages[previous_index].text, file.pages[index].text)
        for file in files
        for previous_index, index in _list_boundary_candidates(file)
    )
    responses = _run_batches(model, requests)
    for file in files:
        starts = [index for _, index in _list_boundary_candidates(file) if next(responses).value]
        yield from ((file, *pages) for pages in itertools.pairwise([0, *starts, len(file.pages)]))


def _find_sections(source: ParsedFile, text: str) -> list[NoteSection]:
    coded_sections = []
    for start, end, heading, section in source.sections:
        section = section or get_section_type(heading)
        body_start = start + len(heading) if section and text.startswith(heading, start) else start
        coded_sections.append(NoteSection(start, end, heading, section, body_start))
    return coded_sections or sections.split_sections(text)


def _create_document(file: InputFile, first: int, end: int) -> Document:
    pages = file.pages[first:end]
    text = "\f".join(page.text for page in pages)
    ocr_confidences = [page.ocr_confidence for page in pages if page.ocr_confidence is not None]
    row: DocumentRow = {
        "patient_id": file.patient,
        "document_id": schema.create_id(file.name, first + 1),
        "file": file.name,
        "first_page": first + 1,
        "last_page": end,
        "format": file.source.format,
        "text": text,
        "ocr_confidence": statistics.fmean(ocr_confidences) if ocr_confidences else None,
        # If a patient's documents disagree on the order, infer it for each document.
        "date_order": file.order or dates.infer_date_order([text]),
    }
    return Document(row, file.source, pages, _find_sections(file.source, text), [], None, [])


def _build_header(document: Document, quotations: dict[str, str]) -> tuple[DocumentRow, bool]:
    row, is_ambiguous = headers.parse_columns(quotations, document.row["date_order"])
    row |= {name: value for name, value in document.source.header.items() if value}
    if row["born"]:
        row["birth_year"] = row["birth_month"] = None
    elif document.source.birth_year:
        row["birth_year"], row["birth_month"] = (
            document.source.birth_year,
            document.source.header.get("birth_month"),
        )
    row["type"], row["date"] = row["type"] or "other", row["date"] or row["discharged"] or row["admitted"]
    return cast(DocumentRow, row), is_ambiguous


def _extract_headers(model: Model | ParallelTagger, drafts: list[Document]) -> Iterator[Document]:
    responses = _run_batches(
        model,
        (
            headers.build_header_request(document.row["text"])
            for document in drafts
            if not document.source.sections
        ),
    )
    for document in drafts:
        text, quotations, labelled_dates = document.row["text"], {}, {}
        if not document.source.sections:  # a structured C-CDA has a coded header
            labelled_dates = headers.find_labelled_dates(text)
            response = next(responses)
            document = document._replace(header_scores=response.items)
            quotations = (
                headers.verify_quotations(headers.build_header_request(text), response.value) | labelled_dates
            )
        (row, is_ambiguous), (labelled_row, _) = (
            _build_header(document, quotations),
            _build_header(document, labelled_dates),
        )
        undated_reason = None if row["date"] else AMBIGUOUS_DATE if is_ambiguous else NO_DATE
        warnings = [undated_reason] if undated_reason else []
        warnings += document.source.warnings
        if any(row.get(name) != labelled_row.get(name) for name in (*headers.DATE_FIELDS, "birth_year")):
            warnings.append(UNLABELLED_DATE)
        if visits.is_stay(row) and not (visits.is_stay(labelled_row) or row["admitted"] or row["discharged"]):
            warnings.append(NO_STAY)
        yield document._replace(row=document.row | row, undated=undated_reason, warnings=warnings)


def build_header_row(document: Document) -> HeaderRow:
    row = document.row
    return {
        **schema.get_header_columns(row),
        "item_id": schema.create_id(row["document_id"], "header"),
        "patient_id": row["patient_id"],
        "document_id": row["document_id"],
        "file": row["file"],
        "first_page": row["first_page"],
        "last_page": row["last_page"],
        "digest": schema.create_id(row["text"], document.source.header),
        "start": 0,
        "end": min(len(row["text"]), headers.SEARCH_LENGTH),
        "origin": "coded" if document.source.sections else "model",
        "ocr_confidence": row["ocr_confidence"],
        **headers.get_score_columns(document.header_scores),
        "reasons": document.warnings,
    }


def _classify_sections(model: Model | ParallelTagger, drafts: list[Document]) -> Iterator[Document]:
    def build_request(document: Document, section: NoteSection) -> TaskRequest:
        return sections.build_section_request(document.row["text"][section.start : section.end])

    responses = _run_batches(
        model,
        (
            build_request(document, section)
            for document in drafts
            for section in document.sections
            if not section.type
        ),
    )
    for document in drafts:
        types = [section.type or next(responses).value or "other" for section in document.sections]
        # A note that only begins with a relative or an allergy is still about the patient.
        if not document.sections[0].type and not document.sections[0].heading:
            types[0] = "other" if types[0] in (FAMILY, ALLERGIES) else types[0]
        yield document._replace(types=types)


def iterate_documents(model: Model | ParallelTagger, files: Iterable[InputFile]) -> Iterator[Document]:
    for batch in batch_by_weight(files, lambda file: len(file.pages), BATCH_PAGES):
        for page_ranges in itertools.batched(_split_documents(model, batch), BATCH_PAGES, strict=False):
            yield from _classify_sections(
                model,
                list(_extract_headers(model, [_create_document(*page_range) for page_range in page_ranges])),
            )
