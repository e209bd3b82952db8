"""Applies verdicts to headers, and propagates a header's status to the values from its document."""

from collections import defaultdict

from intellicare.records import output_directory, schema
from intellicare.records.review.header_checks import IDENTITY_WARNINGS
from intellicare.records.review.item_index import ReviewItem
from intellicare.records.review.items import DocumentIndex, ReviewDecision, deserialize_dates
from intellicare.records.row_types import DocumentRow, HeaderRow, Row, replace_columns

PAGES_CHANGED_REASON = "these pages have changed since a reviewer corrected or rejected their header"
UNCONFIRMED_HEADER_REASON = "the header of a document that it rests on needs review"
OUTDATED_TASK_REASON = (
    "a header of this patient has changed; run `intellicare records abstract` with its task again"
)
SUPPRESSED_HEADER_REASON = "the header of its document is suppressed"


def _get_document_key(row: Row) -> tuple[str, str]:
    return row["document_id"], row["digest"]


def _match_headers(
    items: list[ReviewItem[HeaderRow]], decisions: list[ReviewDecision]
) -> dict[tuple[str, str], ReviewItem[HeaderRow]]:
    """Map the key of each reviewed document to its current header item.

    A renamed document is matched by digest, but never to a duplicate that existed at review time.
    """
    items_by_key = {_get_document_key(item.row): item for item in items}
    cases = {_get_document_key(decision.case.row): decision.case for decision in decisions}
    matches = {key: items_by_key[key] for key in cases.keys() & items_by_key}
    unmatched_by_digest = defaultdict[str, list[ReviewItem[HeaderRow]]](list)
    for (document_id, digest), item in items_by_key.items():
        if (document_id, digest) not in matches:
            unmatched_by_digest[digest].append(item)
    for key, case in cases.items():
        candidates = (
            candidate
            for candidate in unmatched_by_digest[case.row["digest"]]
            if candidate.row["document_id"] not in case.neighbours
        )
        if key not in matches and (renamed_item := next(candidates, None)):
            matches[key] = renamed_item
            unmatched_by_digest[case.row["digest"]].remove(renamed_item)
    return matches


def _get_pages(row: Row) -> set[tuple[str, int]]:
    return {(row["file"], page) for page in range(row["first_page"], row["last_page"] + 1)}


def apply_decisions(items: list[ReviewItem[HeaderRow]], decisions: list[ReviewDecision]) -> int:
    """Apply `decisions` to `items`. Return the number that lapsed because their document changed."""
    matches, lapsed_count, changed_pages = _match_headers(items, decisions), 0, set[tuple[str, int]]()
    proposed_rows = {item: item.row for item in items}
    for decision in decisions:
        verdict, kind = decision.final, decision.final and decision.final.kind
        if (item := matches.get(_get_document_key(decision.case.row))) is None:
            lapsed_count += 1
            changed_pages |= set() if kind == "accept" else _get_pages(decision.case.row)
            continue
        item.displayed_row = {**proposed_rows[item], **schema.get_header_columns(decision.case.row)}
        item.decision, item.is_proposed = decision, item.displayed_row == proposed_rows[item]
        item.row = replace_columns(
            item.displayed_row, {"status": schema.SUPPRESSED if kind == "reject" else None}
        )
        if verdict and verdict.changes:
            item.row = replace_columns(
                item.row, deserialize_dates(item.table, verdict.changes) | {"origin": "reviewer"}
            )
    for item in items if changed_pages else ():
        if not item.decision and not changed_pages.isdisjoint(_get_pages(item.row)):
            item.warnings.append(PAGES_CHANGED_REASON)
    return lapsed_count


def build_document_index(documents: list[DocumentRow], headers: list[ReviewItem[HeaderRow]]) -> DocumentIndex:
    return DocumentIndex(output_directory.join_headers(documents, [header.row for header in headers]))


def propagate_warnings(headers: list[ReviewItem[HeaderRow]], items: list[ReviewItem]) -> None:
    """Warn on the abstracted `items` that depend on unconfirmed `headers`.

    Abstracted dates are derived from document dates. A mention needs no warning: it is withheld with its
    document.
    """
    unconfirmed_ids = {
        header.row["document_id"]
        for header in headers
        if header.row["status"] == schema.REVIEW
        and (
            (header.row["date"] and (header.warnings or header.decision or not header.meets_threshold))
            or any(warning in header.warnings for warning in IDENTITY_WARNINGS.values())
        )
    }
    for item in items if unconfirmed_ids else ():
        if item.table in schema.ABSTRACTED and any(
            span["document_id"] in unconfirmed_ids for span in item.get_spans()
        ):
            item.warnings.append(UNCONFIRMED_HEADER_REASON)


def has_only_suppressed_evidence(item: ReviewItem, document_index: DocumentIndex) -> bool:
    return {document_index.is_suppressed(span) for span in item.get_spans()} == {True}
