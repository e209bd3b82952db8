"""Rendering of section narratives as plain text, with the span of each element and cell."""

import re

from intellicare.records.readers.ccda.values import Element, get_text, normalize_whitespace
from intellicare.records.text import Span

# In order of precedence: of consecutive separators, the one listed last is written.
SPACE, PART, CELL, LINE, PARAGRAPH = _SEPARATORS = (" ", "; ", " | ", "\n", "\n\n")
_SEPARATOR_BY_TAG = {
    "paragraph": PARAGRAPH,
    "table": PARAGRAPH,
    "list": PARAGRAPH,
    "item": LINE,
    "caption": LINE,
    "br": LINE,
    "footnote": LINE,
}
_MAX_LABEL_LENGTH = 60  # a label is repeated on every row


def _list_cells(row: Element) -> list[Element]:
    return list(row.iterchildren("th", "td"))


def _has_no_merged_cells(row: Element) -> bool:
    return all(cell.get(span, "1") == "1" for cell in _list_cells(row) for span in ("colspan", "rowspan"))


class Narrative:
    def __init__(self) -> None:
        self.length = 0
        self.spans_by_id: dict[str, Span] = {}  # by ID attribute
        self.cells: list[Span] = []  # runs of text between separators
        self.labels: dict[int, Span] = {}  # column label, by the start offset of its cell
        self._parts: list[str] = []
        self._pending_separator, self._pending_label = "", ""
        self._starts: list[int | None] = []  # of the open elements; None until an element has text

    def get_text(self) -> str:
        return "".join(self._parts)

    def add_separator(self, separator: str) -> None:
        if not self._pending_separator or _SEPARATORS.index(separator) > _SEPARATORS.index(
            self._pending_separator
        ):
            self._pending_separator = separator

    def write(self, raw_text: str | None) -> Span:
        if raw_text and raw_text[0].isspace():
            self.add_separator(SPACE)
        start = self.length
        if raw_text and (text := normalize_whitespace(raw_text)):
            prefix = (self._pending_separator if self.length else "") + self._pending_label
            start += len(prefix)
            if self._pending_label.endswith(": "):
                self.labels[start] = Span(start - len(self._pending_label), start - 2)
            self._parts += [prefix, text]
            self.length = start + len(text)
            continues_cell = self.cells and prefix in ("", SPACE)
            self.cells.append(Span(self.cells.pop().start if continues_cell else start, self.length))
            self._starts = [start if offset is None else offset for offset in self._starts]
            self._pending_separator, self._pending_label = SPACE if raw_text[-1].isspace() else "", ""
        return Span(start, self.length)

    def add_element(self, element: Element, is_in_cell: bool = False) -> None:
        if element.get("revised") == "delete":
            return
        separator = _SEPARATOR_BY_TAG.get(element.tag)
        if separator and is_in_cell:  # a row stays one line
            separator = PART
        if separator:
            self.add_separator(separator)
        self._starts.append(None)
        if element.tag == "item" and not is_in_cell:
            self._pending_label = "- "
        elif element.tag == "sup" and re.fullmatch(r"-?\d+", get_text(element)):
            self.write("^")  # otherwise 10^3 would be rendered as 103
        self.write(element.text)
        if element.tag == "table":
            self._add_table(element, is_in_cell)
        else:
            self._add_children(element, is_in_cell)
        self._close_element(element)
        if element.tag == "item" and not is_in_cell:
            self._pending_label = ""
        if separator:
            self.add_separator(separator)

    def _add_children(self, element: Element, is_in_cell: bool) -> None:
        previous_child = None
        for child in element:
            # Adjacent <content> elements are fields that a stylesheet would separate.
            if (
                previous_child is not None
                and previous_child.tag == child.tag == "content"
                and not previous_child.tail
            ):
                self.add_separator(SPACE)
            self.add_element(child, is_in_cell)
            self.write(child.tail)
            previous_child = child

    def _close_element(self, element: Element) -> None:
        start = self._starts.pop()
        if start is not None and element.get("ID"):
            self.spans_by_id.setdefault(element.get("ID").strip(), Span(start, self.length))

    def _add_table(self, table: Element, is_in_cell: bool) -> None:
        """Write `table` with each cell prefixed by its column label, so that each row is self-contained."""
        rows = table.xpath("tr | thead/tr | tbody/tr | tfoot/tr")
        header_rows = {
            row
            for row in rows
            if row.getparent().tag == "thead" or all(cell.tag == "th" for cell in _list_cells(row))
        }
        labels_by_row: dict[Element, list[str]] = {}
        consumed_headers, current_header, labels = set(), None, list[str]()
        for row in rows:
            if row in header_rows:
                labels = [get_text(cell).rstrip(": ") for cell in _list_cells(row)]
                is_usable = _has_no_merged_cells(row) and all(
                    len(label) <= _MAX_LABEL_LENGTH for label in labels
                )
                current_header = row if is_usable and len(labels) > 1 else None
            elif current_header is not None and len(_list_cells(row)) == len(labels) and get_text(row):
                labels_by_row[row] = labels
                consumed_headers.add(current_header)
        # A header row that an entry references, such as a test name, needs its own span.
        consumed_headers = {row for row in consumed_headers if not row.xpath("*//@ID")}
        self._add_row_groups(table, labels_by_row, consumed_headers, is_in_cell)

    def _add_row_groups(
        self,
        group: Element,
        labels_by_row: dict[Element, list[str]],
        consumed_headers: set[Element],
        is_in_cell: bool,
    ) -> None:
        for child in group:
            if child.tag not in ("thead", "tbody", "tfoot", "tr"):
                self.add_element(child, is_in_cell)
            elif child not in consumed_headers:
                self._starts.append(None)
                if child.tag == "tr":
                    self._add_row(child, labels_by_row.get(child), is_in_cell)
                else:
                    self._add_row_groups(child, labels_by_row, consumed_headers, is_in_cell)
                self._close_element(child)

    def _add_row(self, row: Element, labels: list[str] | None, is_in_cell: bool) -> None:
        self.add_separator(PART if is_in_cell else LINE)
        cells = _list_cells(row)
        for cell, label in zip(cells, labels or [""] * len(cells), strict=True):
            self.add_separator(PART if is_in_cell else CELL)
            label = "" if cell.tag == "th" else label  # a row header
            if label or not is_in_cell:
                self._pending_label = f"{label}: " if label else ("- " if len(cells) == 1 else "")
            # A row's only cell may be just a wrapper around a nested table.
            self.add_element(cell, is_in_cell or len(cells) > 1)
            self._pending_label = ""
        self.add_separator(PART if is_in_cell else LINE)
