"""Selects the values in a reviewer's queue, and exports them as a sheet."""

from collections.abc import Collection, Iterator
from pathlib import Path

from intellicare.errors import InputError
from intellicare.records import schema
from intellicare.records.output_directory import lock_directory
from intellicare.records.review import cells, headers, log, sheet
from intellicare.records.review.cases import PendingAction, build_case, get_pending_action, is_assigned
from intellicare.records.review.config import ReviewConfig, ReviewSettings
from intellicare.records.review.item_index import ReviewItem, ReviewItemIndex
from intellicare.records.review.items import (
    DocumentIndex,
    ReviewCase,
    ReviewDecision,
    Verdict,
    deserialize_dates,
    normalize_reviewer,
)
from intellicare.records.review.log_entries import CaseLogEntry
from intellicare.records.review.patients import PatientReview, iterate_patients
from intellicare.records.review.sheet_specs import SHEET_SPECS
from intellicare.records.row_types import Row
from intellicare.terminology import vocabulary

EVIDENCE_CONTEXT_LENGTH = 150  # characters of evidence on each side of a span
MAX_CELL_LENGTH = 30_000  # Excel's limit is 32,767
MAX_ROWS = 100_000


def _format_document_excerpt(header: Row, document_index: DocumentIndex) -> str:
    document = document_index.documents[header["document_id"]]
    source, end = document["text"], header["end"]
    pages = f"{document['file']}, pages {document['first_page']} to {document['last_page']}"
    if header["origin"] == "coded":
        pages += "; its header is coded in the file"
    ellipsis = " ... " if len(source) > end else ""
    return sheet.sanitize_text(
        f"({pages}) {source[:end]}{ellipsis}{source[end:][-2 * EVIDENCE_CONTEXT_LENGTH :]}"
    )


def _format_evidence(item: ReviewItem, document_index: DocumentIndex) -> str:
    if SHEET_SPECS[item.table].is_document:
        return _format_document_excerpt(item.displayed_row, document_index)
    passages = []
    for span in schema.VALUE_SPECS[item.table].get_spans(item.displayed_row):
        document, start, end = (
            document_index.documents[span["document_id"]],
            span["start"] or 0,
            span["end"] or 0,
        )
        source = document["text"] or ""
        before, after = (
            source[max(start - EVIDENCE_CONTEXT_LENGTH, 0) : start],
            source[end : end + EVIDENCE_CONTEXT_LENGTH],
        )
        page = document_index.get_page_number(span["document_id"], start)
        excerpt = (
            f"{before}[[{source[start:end][: MAX_CELL_LENGTH // 4]}]]{after}" if end else "(a coded entry)"
        )
        passages.append(
            sheet.sanitize_text(
                f"({document['date'] or 'undated'}, {document['file']}, page {page}) {excerpt}"
            )
        )
    evidence = "\n".join(sorted(passages))
    half_length = MAX_CELL_LENGTH // 2
    return (
        evidence
        if len(evidence) <= MAX_CELL_LENGTH
        else f"{evidence[:half_length]}\n(cut: see the timeline)\n{evidence[-half_length:]}"
    )


def format_verdict(case: ReviewCase, verdict: Verdict) -> str:
    original_cells, corrected_cells = (
        cells.format_cells(case.table, case.row | deserialize_dates(case.table, changes))
        for changes in ({}, verdict.changes)
    )
    edits = [
        f"{column} to {value or 'nothing'}"
        for column, value in corrected_cells.items()
        if value != original_cells[column]
    ]
    return f"fix {', '.join(edits)}" if verdict.changes else verdict.kind


def _format_dispute(decision: ReviewDecision | None) -> list[str]:
    if decision is None or decision.final:
        return []
    return [
        "readers disagree: "
        + " / ".join(format_verdict(decision.case, verdict) for verdict in decision.verdicts.values())
    ]


def _format_previous_verdict(decision: ReviewDecision | None, reviewer: str | None) -> list[str]:
    """Format the earlier verdict of `reviewer` only, because a second read is blind."""
    verdict = decision and reviewer and decision.verdicts.get(normalize_reviewer(reviewer))
    return [f"you said: {format_verdict(decision.case, verdict)}"] if decision and verdict else []


def _get_sort_key(item: ReviewItem) -> tuple[str, str, int]:
    """Order by document and offset, so that audits and second reads are mixed with the other rows."""
    if item.table in schema.ABSTRACTED:
        return item.table, "", 0
    (span,) = item.get_spans()
    offset = -1 if SHEET_SPECS[item.table].is_document else span["start"] or 0
    return schema.MENTION_SPEC.name, span["document_id"], offset


def _select_queue_items(
    patient: PatientReview, review_config: ReviewConfig, reviewer: str | None, include_all: bool
) -> Iterator[tuple[ReviewItem, PendingAction | None]]:
    for item in sorted(patient.items, key=_get_sort_key):
        if headers.OUTDATED_TASK_REASON in item.row["reasons"]:
            continue  # the evidence would show corrected dates for a value derived from the previous ones
        pending_action = get_pending_action(item, patient.document_index, review_config)
        if include_all or is_assigned(item, pending_action, reviewer):
            yield item, pending_action


def export_sheet(
    records_directory: Path,
    settings: ReviewSettings,
    file: Path,
    reviewer: str | None = None,
    *,
    include_all: bool = False,
    only_tables: Collection[str] = (),
    only_patients: Collection[str] = (),
    limit: int = MAX_ROWS,
) -> tuple[int, int]:
    """Write the sheet to `file`. Return its row count and the number of rows omitted by `limit`."""
    if file.suffix.lower() not in (".xlsx", ".csv"):
        raise InputError(f"{file}: a sheet's name must end in .xlsx or .csv")
    loaded_vocabulary, missing_patients = (
        vocabulary.load_vocabulary(settings.documents.vocabularies),
        set(only_patients),
    )
    cases, rows, omitted_count = list[ReviewCase](), list[dict[str, str]](), 0
    for patient in iterate_patients(records_directory, settings, loaded_vocabulary):
        missing_patients.discard(patient.id)
        if only_patients and patient.id not in only_patients:
            continue
        index = ReviewItemIndex(patient.items, loaded_vocabulary)
        for item, pending_action in _select_queue_items(patient, settings.review, reviewer, include_all):
            if only_tables and item.table not in only_tables:
                continue
            if len(rows) == limit:
                omitted_count += 1
                continue
            cases.append(case := build_case(item, patient.document_index, index, pending_action == "audit"))
            returned_verdict = pending_action == "review" and item.decision and item.decision.final
            warnings = item.warnings if pending_action == "review" else case.warnings
            metadata_cells = {
                "warnings": "; ".join(
                    [
                        *warnings,
                        *_format_dispute(item.decision),
                        *_format_previous_verdict(item.decision, reviewer),
                    ]
                ),
                "patient": patient.id,
                "reviewer": reviewer or "",
            }
            rows.append(
                cells.format_cells(
                    case.table,
                    case.row
                    | deserialize_dates(case.table, returned_verdict.changes if returned_verdict else {}),
                )
                | {column: sheet.sanitize_text(value) for column, value in metadata_cells.items()}
                | {"id": case.id, "evidence": _format_evidence(item, patient.document_index)}
            )
    if missing_patients:
        raise InputError(
            f"--patient: {len(missing_patients)} of the requested patients are not in {records_directory}; "
            "use their directory names"
        )
    with lock_directory(records_directory):
        case_ids = {case.id for case in cases}
        exported_cases = log.read_exported_cases(records_directory, case_ids)
        log.append_entries(
            records_directory / log.EXPORTED_PATH,
            (CaseLogEntry(case=case) for case in cases if exported_cases.get(case.id) != case),
        )
    sheet.write_sheet(rows, file)
    return len(rows), omitted_count
