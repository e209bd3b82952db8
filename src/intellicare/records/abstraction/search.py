"""A full-text index of one patient's documents, and snippet retrieval from it."""

import bisect
import contextlib
import functools
import sqlite3
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from intellicare.records import text
from intellicare.records.abstraction import passages, tables
from intellicare.records.abstraction.task_config import DocumentFilter
from intellicare.records.readers.section_types import ALLERGIES, is_past_medication_heading
from intellicare.records.row_types import DocumentRow, ReviewedDocumentRow, SectionRow
from intellicare.records.text import Span


class Snippet(NamedTuple):
    document: DocumentRow
    section: str
    span: Span
    hit: Span  # the first match of a search term within `span`
    is_former: bool = False  # it is under a heading such as "Discontinued medications"
    table_events: list[dict[str, str]] | None = None  # if `span` is a table row, which needs no model

    @property
    def text(self) -> str:
        return self.document["text"][slice(*self.span)]

    @property
    def term(self) -> str:
        return self.document["text"][slice(*self.hit)]


def _select_shortest(hits: list[Span]) -> list[Span]:
    """Keep the shortest of overlapping hits, such as a drug's name within its name and dose."""
    kept: list[Span] = []
    for hit in sorted(hits, key=lambda hit: (hit.end, -hit.start)):
        if not kept or hit.start >= kept[-1].end:
            kept.append(hit)
    return kept


class SectionSearchIndex:
    """An in-memory index, so that no additional copy of a patient's text is written to disk."""

    def __init__(
        self,
        database: sqlite3.Connection,
        documents: list[ReviewedDocumentRow],
        section_rows: dict[str, list[SectionRow]],
    ) -> None:
        self._database = database
        self._table_rows: dict[str, list[tables.TableRow]] = {}  # by document id
        self._sections = [
            (document, section)
            for document in documents
            for section in section_rows.get(document["document_id"], ())
            if section["section"] != ALLERGIES or not section["heading"]
        ]
        database.execute("CREATE VIRTUAL TABLE parts USING fts5(body, content='')")
        bodies = (document["text"][section["start"] : section["end"]] for document, section in self._sections)
        database.executemany("INSERT INTO parts(rowid, body) VALUES (?, ?)", enumerate(bodies))

    def _find_table_row(self, document: DocumentRow, hit: Span) -> tables.TableRow | None:
        """Return the table row whose drug `hit` names."""
        if (rows := self._table_rows.get(document["document_id"])) is None:
            rows = self._table_rows[document["document_id"]] = list(tables.find_table_rows(document["text"]))
        index = bisect.bisect_right(rows, hit.start, key=lambda row: row.span.start) - 1
        is_name = index >= 0 and any(start <= hit.start < end for start, end in rows[index].name_spans)
        return rows[index] if is_name else None

    def find_snippets(
        self,
        terms: Sequence[str],
        source: DocumentFilter,
        accept_hit: Callable[[DocumentRow, Span], bool],
        *,
        is_drug: bool = False,
    ) -> Iterator[Snippet]:
        """Yield a snippet for each passage and matching term, by section in document order.

        With `is_drug`, table rows are parsed, and a passage includes a cause that it points back to.
        """
        terms_by_row: dict[int, list[str]] = {}
        for term in terms:
            # Within double quotes, FTS5 parses no operators. The prefix query matches a dose with no space.
            phrase = '"' + term.replace('"', '""').replace("\0", " ") + '"*'
            for (row_id,) in self._database.execute("SELECT rowid FROM parts WHERE parts MATCH ?", [phrase]):
                terms_by_row.setdefault(row_id, []).append(term)
        for row_id, matched_terms in sorted(terms_by_row.items()):
            document, section = self._sections[row_id]
            if not source.matches(document):
                continue
            body, start, end = document["text"], section["start"], section["end"]
            matches = [
                hit
                for term in matched_terms
                for hit in text.find_occurrences(body, term, start, end, any_case=True)
            ]
            hits, row_snippets = [], dict[Span, Snippet]()
            is_former = is_past_medication_heading(section["heading"] or "")
            for hit in filter(functools.partial(accept_hit, document), _select_shortest(matches)):
                if is_drug and (row := self._find_table_row(document, hit)):
                    snippet = Snippet(document, "medications", row.span, hit, is_former, row.events)
                    row_snippets.setdefault(row.span, snippet)
                else:
                    hits.append(hit)
            yield from row_snippets.values()
            spans, first_hits = text.find_snippets(body, hits, start, end), dict[tuple[Span, str], Span]()
            for hit in hits:
                first_hits.setdefault(
                    (spans[text.find_span_index(spans, hit.start)], body[slice(*hit)].lower()), hit
                )
            for (span, _), hit in first_hits.items():
                context = passages.include_antecedent(body, span, hit) if is_drug else span
                yield Snippet(document, section["section"], context, hit, is_former)


@contextlib.contextmanager
def open_index(
    documents: list[ReviewedDocumentRow], section_rows: dict[str, list[SectionRow]]
) -> Iterator[SectionSearchIndex]:
    """Yield an index of `documents`. `section_rows` maps document ids to their sections."""
    with contextlib.closing(sqlite3.connect(":memory:")) as database:
        yield SectionSearchIndex(database, documents, section_rows)
