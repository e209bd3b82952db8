"""The reading order of a page, from the positions of its words: rows, or columns where the page has them."""

import math
import re
import statistics
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from intellicare.records.readers import heading_labels
from intellicare.records.readers.section_types import (
    ALLERGIES,
    get_section_type,
    is_family_heading,
    is_field_label,
)

# Distances as multiples of the font height.
BASELINE_TOLERANCE = 0.5
MIN_WORD_GAP = 0.1
MIN_CELL_GAP = 0.75
PARAGRAPH_SPACING = 1.4  # a multiple of the page's usual line spacing


class TextBox(NamedTuple):
    """A word, or a cell: adjacent words of one row. Coordinates are in points, and y grows upwards."""

    text: str
    left: float
    right: float
    baseline: float
    height: float
    draw_index: int  # of its first word, in the order of the content stream
    word_count: int = 1
    starts_paragraph: bool = False


type Row = list[TextBox]


def is_line_continuation(previous: TextBox, word: TextBox) -> bool:
    """Return whether `word` directly follows `previous`. A scanned baseline drifts between words."""
    height = max(previous.height, word.height)
    has_same_baseline = abs(word.baseline - previous.baseline) < BASELINE_TOLERANCE * height
    return has_same_baseline and abs(word.left - previous.right) < MIN_CELL_GAP * height


def _merge_cells(words: list[TextBox]) -> Row:
    cells: Row = []
    previous = None
    for word in sorted(words, key=lambda word: word.left):
        gap = (word.left - cells[-1].right) / word.height if cells else math.inf
        if previous is None or gap > MIN_CELL_GAP:
            cells.append(word)
        else:
            # Parts of one word can be drawn separately.
            is_same_word = abs(gap) < MIN_WORD_GAP and word.draw_index != previous.draw_index + 1
            cell = cells[-1]
            cells[-1] = cell._replace(
                text=cell.text + ("" if is_same_word else " ") + word.text,
                right=max(cell.right, word.right),
                word_count=cell.word_count + 1,
            )
        previous = word
    return cells


def _group_rows(words: list[TextBox]) -> list[Row]:
    groups: list[list[TextBox]] = []
    for word in sorted(words, key=lambda word: -word.baseline):
        top = groups[-1][0] if groups else None
        if top and top.baseline - word.baseline <= BASELINE_TOLERANCE * min(top.height, word.height):
            groups[-1].append(word)
        else:
            groups.append([word])
    return [_merge_cells(group) for group in groups]


def _align_row_labels(rows: list[Row]) -> list[Row]:
    """Move a vertically centred table label up to the first line of the cell that is drawn after it."""
    row_indexes = {row[0].draw_index: index for index, row in enumerate(rows)}
    for index, row in enumerate(rows):
        label = row[0]
        target_index = row_indexes.get(label.draw_index + label.word_count, index)
        if (
            target_index < index
            and (label.text.endswith(":") or get_section_type(label.text))
            and all(other_row and other_row[0].left > label.right for other_row in rows[target_index:index])
            # A centred label has a line of the same cell below it; a column's last line has none.
            and any(
                other_row[0].left == rows[target_index][0].left for other_row in rows[index + 1 : index + 2]
            )
        ):
            rows[target_index].insert(0, row.pop(0)._replace(baseline=rows[target_index][0].baseline))
    return [row for row in rows if row]


def _split_rows(rows: list[Row], gutter: float) -> tuple[list[Row], list[Row]]:
    """Return the cells left and right of `gutter`. Both lists have one entry, possibly empty, per row."""
    return (
        [[cell for cell in row if cell.left < gutter] for row in rows],
        [[cell for cell in row if cell.left >= gutter] for row in rows],
    )


def _is_prose(cells: list[TextBox]) -> bool:
    return (
        len(cells) > 1
        and statistics.median(cell.word_count for cell in cells) >= 4
        and any(re.search(r"[a-z]{3}\.(?: [A-Z]|$)", cell.text) for cell in cells)
    )


def _is_heading(cell: TextBox) -> bool:
    name, colon, _ = cell.text.partition(":")
    return bool(get_section_type(name)) and not is_field_label(name) and (bool(colon) or name[0].isupper())


def _find_column_rows(left: list[Row], right: list[Row]) -> range | None:
    """Return the rows in which the two sides are separate columns; None for a table or a form."""
    left_cells, right_cells = [row[-1] for row in left if row], [row[0] for row in right if row]
    if not left_cells or not right_cells:
        return None
    paired_count = sum(bool(left_row and right_row) for left_row, right_row in zip(left, right, strict=True))
    is_unaligned = min(len(left_cells), len(right_cells)) > max(2, 2 * paired_count)
    first_right_index = next(index for index, row in enumerate(right) if row)
    is_beside = any(left[first_right_index:])
    has_labels = sum(cell.text.endswith(":") for cell in left_cells) * 2 > len(left_cells)
    if is_beside and not has_labels and (is_unaligned or (_is_prose(left_cells) and _is_prose(right_cells))):
        # Leading rows of fields are the page's header, which belongs to neither column.
        start = 0
        while start < len(left) and all(
            re.match(r"[^:]{1,30}: ", row[0].text) and not _is_heading(row[0])
            for row in (left[start], right[start])
            if row
        ):
            start += 1
        return range(start, len(left))
    has_left_heading = False
    for start, (left_row, right_row) in enumerate(zip(left, right, strict=True)):
        has_left_heading = has_left_heading or bool(left_row and _is_heading(left_row[0]))
        is_label = len(right_row) == 1 and right_row[0].text.endswith(":")
        if right_row and (_is_heading(right_row[0]) or (is_label and has_left_heading)):
            stop = next(
                (index for index in range(start + 1, len(left)) if _is_field(left, right, index)), len(left)
            )
            return range(start, stop)
    return None


def _find_sidebar_rows(left: list[Row], right: list[Row]) -> range | None:
    """Return the rows in which a list under a known heading is beside unrelated text; None for a table."""
    for start, (heading_row, item_row) in enumerate(pairwise(left)):
        if len(heading_row) != 1 or len(item_row) != 1 or not _is_heading(heading_row[0]):
            continue
        heading, item = heading_row[0].text, item_row[0].text
        cells = [cell for row in right[start:] for cell in row]
        if ":" in item or get_section_type(item) or not cells or any(len(row) > 1 for row in right[start:]):
            continue
        title = cells[0].text
        if not right[start] or heading_labels.is_item_name(title) or is_field_label(title):
            continue
        is_wrapped = cells[0].word_count > 3 and any(cell.text[0].islower() for cell in cells[1:])
        has_title = title[0].isupper() and bool(heading_labels.SECTION_WORD.search(title) or item.islower())
        is_allergy = get_section_type(heading) == ALLERGIES
        is_scoped = is_allergy or is_family_heading(heading)
        has_list = item.islower() or heading_labels.is_item_name(item.split()[0])
        if (is_wrapped and _is_prose(cells)) or (is_scoped and (has_title or (is_wrapped and has_list))):
            return range(start, len(left))
    return None


def _is_field(left: list[Row], right: list[Row], index: int) -> bool:
    """Return whether row `index` is a label on the left whose value is on the right, and not below it."""
    if not (left[index] and right[index] and left[index][-1].text.endswith(":")):
        return False
    below = next((row[0] for row in left[index + 1 :] if row), None)
    return not _is_heading(right[index][0]) and (below is None or ":" in below.text)


def _find_bands(rows: list[Row], gutter: float) -> Iterator[range]:
    """Yield each maximal range of rows in which no cell crosses `gutter`."""
    crossing_indexes = [
        index for index, row in enumerate(rows) if any(cell.left < gutter < cell.right for cell in row)
    ]
    return (
        range(above + 1, below)
        for above, below in pairwise([-1, *crossing_indexes, len(rows)])
        if below - above > 2
    )


def _order_rows(rows: list[Row]) -> list[Row]:
    """Return `rows` in reading order: each column from top to bottom, and the columns from left to right."""
    rows = [row for row in rows if row]
    for gutter in sorted({math.floor(cell.left) - 1 for row in rows for cell in row})[1:]:
        for band in _find_bands(rows, gutter):
            left, right = _split_rows(rows[band.start : band.stop], gutter)
            span = _find_column_rows(left, right)
            if span is None and (span := _find_sidebar_rows(left, right)):
                # The paragraph break ends the sidebar's section, even if no known heading follows.
                right[span.start] = [cell._replace(starts_paragraph=True) for cell in right[span.start]]
            if span and any(left[span.start : span.stop]) and any(right[span.start : span.stop]):
                parts = (
                    rows[: band.start + span.start],
                    left[span.start : span.stop],
                    right[span.start : span.stop],
                    rows[band.start + span.stop :],
                )
                return [row for part in parts for row in _order_rows(part)]
    return rows


def format_page(words: list[TextBox]) -> str:
    """Return the text of `words` in reading order, with a blank line at each wider line spacing."""
    rows = _order_rows(_align_row_labels(_group_rows(words)))
    gaps = [above[0].baseline - below[0].baseline for above, below in pairwise(rows)]
    spacings = sorted(gap for gap in gaps if gap > 4)
    typical_spacing = spacings[len(spacings) // 4] if spacings else math.inf
    return "".join(
        ("\n\n" if row[0].starts_paragraph or gap > PARAGRAPH_SPACING * typical_spacing else "\n")
        + " ".join(cell.text for cell in row)
        for row, gap in zip(rows, [0, *gaps], strict=False)
    )[1:]
