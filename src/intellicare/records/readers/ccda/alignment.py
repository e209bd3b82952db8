"""Alignment of coded statements to spans of their section's narrative.

References are often missing or dangling, or point to a whole row or to the dosing instructions, so they only
determine where the search starts.
"""

import bisect
import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import islice

from intellicare.records import text
from intellicare.records.readers.ccda.entries import ClinicalStatement
from intellicare.records.readers.ccda.narrative import CELL, Narrative
from intellicare.records.text import Span

MAX_CANDIDATE_CELLS = 40  # per reference or word, which keeps the running time linear
MAX_NAME_LENGTH = 130  # the longest cell that can be used whole as a name

_STOP_WORD = re.compile(
    "the|and|for|with|per|disorder|finding|procedure|situation|mass|volume|moles|presence|method|mcg|unt"
    "|oral|tablets?|tabs?|capsules?|solution|suspension|injection|injectable|prefilled|syringe|vaccine"
)
_NON_NAME_COLUMN = re.compile(  # columns
    r"(?i)(\w+ )?(code( system)?|date|time|status|directions?|instructions?|sig|dose|dosage|frequency|value"
    r"|interpretation|flag|range|units?)"
)
# A cell under one of these columns may name a test, but the column's label does not.
_GENERIC_COLUMN = re.compile(
    r"(?i).*\b(results?|values?|tests?|names?|observations?|components?|descriptions?|readings?|measurements?"
    r"|details?|findings?|vitals?|signs?|actual|comments?|notes?|information|type)\b.*"
)
_QUALIFIER = re.compile(  # cells
    r"(?i)(ab)?normal|high|low|critical|[hlna]|final|preliminary|pending|completed|(in)?active|resolved"
    r"|negative|positive|discontinued"
)
_DATE = re.compile(r"(?i)[a-z]{3,9}\.?[ -]\d\d?,?[ -]\d{4}\b|\d+[-/ ]\w+[-/ ]\d{2,4}\b")
_NUMBER = re.compile(r"\d*\.?\d+")

type CellIndex = dict[str, dict[Span, None]]  # word or code -> the cells that contain it, in order


def _extract_keywords(name: str) -> list[str]:
    return [word for word in re.findall(r"[^\W\d_]\w+", name.lower()) if not _STOP_WORD.fullmatch(word)]


def _is_measurement(statement: ClinicalStatement) -> bool:
    return statement.entry.kind in ("labs", "vitals")


class NarrativeAligner:
    def __init__(self, narrative: Narrative) -> None:
        self.text = full_text = narrative.get_text()
        self.references, self.labels = narrative.spans_by_id, narrative.labels
        # A vital-signs table names the measurements in its header.
        self.column_labels = set(self.labels.values())
        self.cells = [
            part
            for cell in sorted([*narrative.cells, *self.column_labels])
            for part in (
                [cell] if cell.end - cell.start <= MAX_NAME_LENGTH else text.split_sentences(full_text, *cell)
            )
        ]
        self.line_breaks = [-1, *(match.start() for match in re.finditer("\n", full_text)), len(full_text)]
        self.assigned_spans: set[tuple[str, Span]] = set()

    def resolve_reference(self, element_id: str) -> str:
        """Return the narrative text of `element_id`, or "" if there is no such element."""
        return " ".join(self.text[slice(*self.references.get(element_id, Span(0, 0)))].split())

    def _get_overlapping_cells(self, span: Span) -> list[Span]:
        start_index = bisect.bisect_right(self.cells, span.start, key=lambda cell: cell.end)
        end_index = bisect.bisect_left(self.cells, span.end, key=lambda cell: cell.start)
        return self.cells[start_index:end_index]

    def _get_line_span(self, span: Span) -> Span:
        start = self.line_breaks[bisect.bisect_left(self.line_breaks, span.start) - 1] + 1
        end = self.line_breaks[bisect.bisect_left(self.line_breaks, span.end)]
        return Span(
            max(start, span.start - text.MAX_SENTENCE_LENGTH), min(end, span.start + text.MAX_SENTENCE_LENGTH)
        )

    def _can_be_name(self, cell: Span) -> bool:
        """Return False for a qualifier, a quantity, a date, or a column of codes, dates or directions."""
        label = cell if cell in self.column_labels else self.labels.get(cell.start, Span(0, 0))
        content = self.text[slice(*cell)]
        if (
            re.fullmatch(r"[<>=]*[\d./]+ ?\S{0,8}", content)
            or _QUALIFIER.fullmatch(content)
            or _DATE.match(content)
        ):
            return False
        return not _NON_NAME_COLUMN.fullmatch(self.text[slice(*label)])

    def _get_value_span(self, cell: Span) -> Span:
        """Return where the value named by `cell` is: the next cell for a column label, else the row."""
        line = self._get_line_span(cell)
        if cell not in self.column_labels:
            return line
        separator = self.text.find(CELL, cell.end, line.end)
        return Span(cell.end, line.end if separator < 0 else separator)

    def _find_column_label(self, statement: ClinicalStatement) -> Span | None:
        """Return the label of the column in which a measurement's reference points at its value."""
        scope = self.references.get(statement.statement_reference) or self.references.get(
            statement.concept_reference
        )
        cells = self._get_candidate_cells(scope) if scope and _is_measurement(statement) else []
        label = self.labels.get(cells[0].start) if len(cells) == 1 else None
        if not label or not self._can_be_name(label) or _GENERIC_COLUMN.fullmatch(self.text[slice(*label)]):
            return None
        has_number = _NUMBER.match(self.text, cells[0].start) and "value" in statement.entry.attributes
        return label if has_number and self._contains_value(statement, self._get_value_span(label)) else None

    def _score_cell(
        self, statement: ClinicalStatement, cell: Span, is_referenced: bool
    ) -> tuple[float, Span]:
        """Return the score (0 for no match) and the span of the statement's name in `cell`."""
        if not self._can_be_name(cell) or (cell in self.column_labels and not _is_measurement(statement)):
            return 0, cell
        cell_keywords, best_match = _extract_keywords(self.text[slice(*cell)]), (0.0, cell)
        for name in statement.names:
            name_keywords = _extract_keywords(name)
            shared_keywords = set(name_keywords) & set(cell_keywords)
            if not shared_keywords:
                continue
            similarity = 2 * len(shared_keywords) / (len(set(name_keywords)) + len(set(cell_keywords)))
            drug = statement.entry.kind == "medications" and next(
                (word for word in name_keywords if len(word) > 3), ""
            )
            is_subset = similarity >= 0.5 and len(shared_keywords) == min(
                len(set(name_keywords)), len(set(cell_keywords))
            )
            if exact_matches := text.find_occurrences(self.text, name, *cell):
                best_match = max(best_match, (1 + similarity, exact_matches[0]))
            elif cell.end - cell.start <= MAX_NAME_LENGTH and (
                is_referenced or is_subset or drug in shared_keywords
            ):
                best_match = max(best_match, (similarity, cell))
            elif drug and (ingredient_matches := text.find_occurrences(self.text, drug, *cell)):
                best_match = max(best_match, (similarity, ingredient_matches[0]))
        return best_match

    def _find_best_span(
        self, statement: ClinicalStatement, cells: list[Span], is_referenced: bool
    ) -> Span | None:
        candidates, keywords = [], set(_extract_keywords(" ".join(statement.names)))
        for position, cell in enumerate(cells):
            score, span = self._score_cell(statement, cell, is_referenced)
            is_available = score and (statement.entry.kind, span) not in self.assigned_spans
            # The narrative may round or convert a value, so a reference and a matching name suffice.
            is_named = is_referenced and (
                score > 1 or set(_extract_keywords(self.text[slice(*cell)])) <= keywords
            )
            if is_available and (is_named or self._contains_value(statement, self._get_value_span(cell))):
                candidates.append((score, -position, span))
        return max(candidates)[-1] if candidates else None

    def _find_name_cell(self, row: Span) -> Span | None:
        """Return the first cell of `row` that can be the name of its concept."""
        for cell in self._get_candidate_cells(row):
            is_short_text = (
                re.match(r"\W*[^\W\d_]", self.text[slice(*cell)]) and cell.end - cell.start <= MAX_NAME_LENGTH
            )
            if is_short_text and cell not in self.column_labels and self._can_be_name(cell):
                return cell
        return None

    def _iter_synonym_spans(
        self, statement: ClinicalStatement, cell_index: CellIndex
    ) -> Iterator[Span | None]:
        """Yield candidate spans that may name `statement` by a synonym, an abbreviation or a brand."""
        concept_span, statement_span = (
            self.references.get(reference)
            for reference in (statement.concept_reference, statement.statement_reference)
        )
        if concept_span:
            is_single_cell = (
                concept_span.end - concept_span.start <= MAX_NAME_LENGTH
                and len(self._get_candidate_cells(concept_span)) == 1
            )
            yield (
                concept_span
                if is_single_cell and self._can_be_name(concept_span)
                else self._find_name_cell(self._get_line_span(concept_span))
            )
        if statement_span and self._contains_value(statement, self._get_line_span(statement_span)):
            yield self._find_name_cell(self._get_line_span(statement_span))
        for _, code in statement.entry.codes:
            rows = (
                self._get_line_span(cell)
                for cell in islice(cell_index.get(code.lower(), ()), MAX_CANDIDATE_CELLS)
            )
            yield from (
                self._find_name_cell(row)
                for row in rows
                if len(code) > 3 and self._contains_value(statement, row)
            )

    def _contains_value(self, statement: ClinicalStatement, row: Span) -> bool:
        """Return whether `row` contains the statement's numeric value. True if there is no such value."""
        value = statement.entry.attributes.get("value", "")
        if not re.fullmatch(rf"[<>=-]*{_NUMBER.pattern}", value):
            return True
        row_text = self.text[slice(*row)]
        # A comma may be a thousands separator or a delimiter.
        numbers = _NUMBER.findall(f"{row_text} {row_text.replace(',', '')}")
        return float(value.lstrip("<>=-")) in map(float, numbers)

    def _find_span(self, statement: ClinicalStatement, cell_index: CellIndex) -> Span | None:
        label = self._find_column_label(statement)
        if label and (statement.entry.kind, label) not in self.assigned_spans:
            return label
        for reference in (statement.concept_reference, statement.statement_reference):
            if scope := self.references.get(reference):
                clipped_cells = [
                    Span(max(start, scope.start), min(end, scope.end))
                    for start, end in self._get_candidate_cells(scope)
                ]
                if best_span := self._find_best_span(
                    statement,
                    clipped_cells + self._get_candidate_cells(self._get_line_span(scope)),
                    is_referenced=True,
                ):
                    return best_span
        keywords = dict.fromkeys(word for name in statement.names for word in _extract_keywords(name))
        rarest_postings = sorted((cell_index[word] for word in keywords if cell_index.get(word)), key=len)[:4]
        cells = sorted(
            {cell for postings in rarest_postings for cell in islice(postings, MAX_CANDIDATE_CELLS)}
        )
        synonym_spans = filter(None, self._iter_synonym_spans(statement, cell_index))
        available_spans = (
            span for span in synonym_spans if (statement.entry.kind, span) not in self.assigned_spans
        )
        return self._find_best_span(statement, cells, is_referenced=False) or next(available_spans, None)

    def _get_candidate_cells(self, span: Span) -> list[Span]:
        window = Span(span.start, min(span.end, span.start + text.MAX_SENTENCE_LENGTH))
        return self._get_overlapping_cells(window)[:MAX_CANDIDATE_CELLS]

    def align_statements(self, statements: list[ClinicalStatement], body: Span) -> list[Span | None]:
        """Return each statement's span in `body`, or None if unaligned. Spans are unique per kind."""
        cell_index: CellIndex = defaultdict(dict)
        for cell in self._get_overlapping_cells(body):
            cell_text = self.text[slice(*cell)].lower()
            for word in _extract_keywords(cell_text) + re.findall(r"\b[a-z]?\d+(?:[.-]\d+)?", cell_text):
                cell_index[word][cell] = None
        spans = []
        for statement in statements:
            spans.append(span := self._find_span(statement, cell_index))
            if span:
                self.assigned_spans.add((statement.entry.kind, span))
                cell = self.cells[text.find_span_index(self.cells, span.start)]
                if 2 * (span.end - span.start) > cell.end - cell.start:  # too short for a second name
                    for word in _extract_keywords(self.text[slice(*cell)]):
                        cell_index[word].pop(cell, None)
        return spans
