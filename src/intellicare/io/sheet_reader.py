"""The rows of a delimited text file or a workbook, whose header can follow a title."""

import csv
import gzip
import itertools
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

from python_calamine import CalamineWorkbook

from intellicare.errors import InputError

MAX_HEADER_ROW = 50
MAX_CELL_LENGTH = 100_000
CELL_TOO_LONG = f"the cell is over the limit of {MAX_CELL_LENGTH:,} characters; shorten it"

_MAX_LINE_LENGTH = 20 * MAX_CELL_LENGTH
_SEPARATORS = "\t;,|"
_SURROGATE = re.compile("[\udc80-\udcff]")  # an undecodable byte under errors="surrogateescape"

type NumberedRow = tuple[int, Sequence[Any]]  # the 1-based row number and the cells
type HeaderScorer = Callable[[Sequence[Any]], int]  # positive for the cells of a header


class Decoding(NamedTuple):
    """How to decode a text file."""

    encoding: str = "UTF-8"
    remedy: str = "save it as UTF-8"  # the end of the message about undecodable text
    errors: str = "strict"  # with "surrogateescape", that message names the row and the column
    is_gzip: bool = False


class MissingWorksheetError(LookupError):
    """A workbook lacks the requested worksheet. `titles` lists those that it has."""

    def __init__(self, titles: list[str]) -> None:
        super().__init__(titles)
        self.titles = titles


def read_worksheets(source: Path | BinaryIO, title: str | None = None) -> dict[str, list[list[Any]]]:
    """Return the typed cells of the worksheet `title`, or of every worksheet, by title."""
    with CalamineWorkbook.from_object(source) as workbook:
        if title is not None and title not in workbook.sheet_names:
            raise MissingWorksheetError(workbook.sheet_names)
        return {
            name: workbook.get_sheet_by_name(name, load_merged_cells=False).to_python(skip_empty_area=False)
            for name in (workbook.sheet_names if title is None else [title])
        }


def find_header(rows: Sequence[Sequence[Any]], score_header: HeaderScorer) -> int | None:
    """Return the index of the first row with the highest score, or None if no score is positive."""
    scores = [score_header(cells) for cells in rows[:MAX_HEADER_ROW]]
    return scores.index(max(scores)) if any(scores) else None


def iterate_worksheet(rows: Sequence[Sequence[Any]], score_header: HeaderScorer) -> Iterator[NumberedRow]:
    """Yield the header of a worksheet and the rows below it; nothing if it has no header."""
    header_index = find_header(rows, score_header)
    if header_index is not None:
        yield from enumerate(rows[header_index:], header_index + 1)


def split_header(lines: Sequence[str], score_header: HeaderScorer) -> tuple[str, list[str]]:
    """Return the separator that gives the first row of `lines` the highest score, and that row's cells.

    Only the header determines the separator, since other rows have semicolons and bars between codes.
    """
    candidates = [(separator, _parse_first_row(lines, separator)) for separator in _SEPARATORS]
    return max(candidates, key=lambda candidate: (score_header(candidate[1]), len(candidate[1])))


def _parse_first_row(lines: Sequence[str], separator: str) -> list[str]:
    try:
        return next(csv.reader(lines, delimiter=separator, skipinitialspace=True))
    except csv.Error:
        return []


def iterate_delimited(
    path: Path,
    score_header: HeaderScorer | None,
    decoding: Decoding | None = None,
    *,
    source: str | None = None,
    allow_multiline: bool = True,
) -> Iterator[NumberedRow]:
    """Yield the header of `path` and the rows below it, numbered by line; nothing if it has no header.

    Without `score_header`, the file is comma-separated and every row is yielded. No row is skipped or
    padded. Without `allow_multiline`, a quoted cell ends with its line. `source` replaces `path` in messages.
    """
    decoding, source = decoding or Decoding(), source or str(path)
    open_file: Any = gzip.open if decoding.is_gzip else open
    try:
        with open_file(path, "rt", encoding=decoding.encoding, errors=decoding.errors, newline="") as stream:
            lines = iter(lambda: stream.readline(_MAX_LINE_LENGTH), "")
            leading_lines = [line.removeprefix("\ufeff") for line in itertools.islice(lines, MAX_HEADER_ROW)]
            header_index, separator = 0, ","
            if score_header is not None:
                candidates = [
                    split_header(leading_lines[index:], score_header) for index in range(len(leading_lines))
                ]
                best_index = find_header([cells for _, cells in candidates], score_header)
                if best_index is None:
                    return
                header_index, separator = best_index, candidates[best_index][0]
            rows = _parse_rows(
                itertools.chain(leading_lines[header_index:], lines), separator, allow_multiline
            )
            yield from _validate_rows(rows, header_index + 1, source, decoding.remedy)
    except UnicodeError:
        raise InputError(f"{source} is not {decoding.encoding} text; {decoding.remedy}") from None


def _parse_rows(
    lines: Iterable[str], separator: str, allow_multiline: bool
) -> Iterator[tuple[int, list[str]]]:
    """Yield the number of lines consumed so far and the cells of each row."""
    if allow_multiline:
        reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
        return ((reader.line_num, cells) for cells in reader)
    return enumerate(
        (next(csv.reader([line], delimiter=separator, skipinitialspace=True)) for line in lines), 1
    )


def _validate_rows(
    rows: Iterable[tuple[int, list[str]]], first_line_number: int, source: str, encoding_remedy: str
) -> Iterator[NumberedRow]:
    """Yield each row with the line on which it starts. Raise InputError for invalid quoting or encoding."""
    header: list[str] = []
    line_number = first_line_number
    try:
        for line_count, cells in rows:
            text = "".join(cells)
            if not text.isascii() and _SURROGATE.search(text):
                index = next(index for index, cell in enumerate(cells) if _SURROGATE.search(cell))
                column = header[index].strip() if index < len(header) else index + 1
                raise InputError(
                    f"{source}, row {line_number}, column {column!r}: "
                    f"the text is in another encoding; {encoding_remedy}"
                )
            header = header or cells
            yield line_number, cells
            line_number = first_line_number + line_count
    except csv.Error as error:
        message = (
            f"{CELL_TOO_LONG}, or close its quote"
            if "field limit" in str(error)
            else "a quoted cell does not end where it should; close the quote, and double any quote inside it"
        )
        raise InputError(f"{source}, row {line_number}: {message}") from None
