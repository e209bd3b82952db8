"""A format-independent input table, with errors that give the location of an invalid cell."""

import datetime
import decimal
import re
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import pandas as pd

from intellicare.errors import InputError
from intellicare.io.sheet_reader import CELL_TOO_LONG, MAX_CELL_LENGTH

# Missing-value markers of R, SAS, SQL, pandas, spreadsheets and manual data entry.
MISSING_MARKERS = frozenset(
    ("", "-", "--", "\u2013", "\u2014", ".", "?", "na", "n/a", "n.a.", "#n/a", "<na>", "nan", "nat")
) | {"null", "(null)", "\\n", "none", "missing", "unknown"}
TEXT_MISSING_MARKERS = MISSING_MARKERS - {"none"}  # `none` is a category, as in smoking: none


class CellError(Exception):
    """An invalid cell. The message states the cause and the fix, and never quotes the value."""


class Column(NamedTuple):
    header: str  # not normalized
    cells: Sequence[Any]


def format_cell(cell: Any) -> str:
    """Return the CSV text representation of `cell`, which may be of any type."""
    if isinstance(cell, str):
        if len(cell) > MAX_CELL_LENGTH:
            raise CellError(CELL_TOO_LONG)
        cell = cell.strip()
        # Exports write ="0389" to prevent a spreadsheet from converting it to a number.
        return cell[2:-1].strip() if cell.startswith('="') and cell.endswith('"') else cell
    if not pd.api.types.is_scalar(cell) and cell is not None:
        raise CellError("the cell contains several values; expected one")
    if pd.isna(cell):
        return ""
    if isinstance(cell, bytes):
        raise CellError("the cell contains bytes; store the column as text")
    if isinstance(cell, datetime.date):
        return cell.isoformat()
    if isinstance(cell, float | decimal.Decimal) and float(cell).is_integer():
        return str(int(cell))
    return str(cell)


def normalize_unicode(value: str) -> str:
    """Return `value` in NFKC form, without NUL, zero-width characters or surrounding whitespace."""
    return re.sub("[\x00\u200b\u200e\u200f\ufeff]", "", unicodedata.normalize("NFKC", value)).strip()


@dataclass(frozen=True)
class Sheet:
    name: str
    row_numbers: Sequence[int]  # 1-based row numbers, as shown by an editor
    columns: list[Column]
    part_names: Sequence[str] = ()  # the file of each row, for a table stored as a directory

    def format_location(self, index: int) -> str:
        return f"{self.part_names[index] if self.part_names else self.name}, row {self.row_numbers[index]}"

    def build_cell_error(self, index: int, column: Column, message: object) -> InputError:
        return InputError(f"{self.format_location(index)}, column {column.header!r}: {message}")

    def map_cells[T](
        self, column: Column, convert: Callable[[Any], T], cells: Sequence[Any] | None = None
    ) -> list[T]:
        """Apply `convert` to `cells` (default: `column.cells`), raising CellError as a located InputError."""
        values: list[T] = []
        try:
            for cell in column.cells if cells is None else cells:
                values.append(convert(cell))
        except CellError as error:
            raise self.build_cell_error(len(values), column, error) from None
        return values

    def parse_column[T](self, column: Column | None, convert: Callable[[str], T]) -> list[T | None]:
        """Apply `convert` once to each distinct cell text, lowercased. Missing values become None."""
        if column is None:
            return [None] * len(self.row_numbers)
        cache: dict[str, T | None] = {}

        def convert_cached(cell: Any) -> T | None:
            key = format_cell(cell)
            if key not in cache:
                value = normalize_unicode(key).lower()
                cache[key] = None if value in MISSING_MARKERS else convert(value)
            return cache[key]

        return self.map_cells(column, convert_cached)
