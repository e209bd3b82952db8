"""Load a CSV file, workbook, Parquet file or data frame as a Sheet."""

import contextlib
import itertools
import re
import zlib
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from python_calamine import CalamineError

from intellicare.ehr.sources.table.header import HeaderMapper
from intellicare.ehr.sources.table.sheet import Column, Sheet
from intellicare.errors import InputError
from intellicare.io import sheet_reader
from intellicare.io.parts import verify_gzip
from intellicare.io.sheet_reader import MAX_HEADER_ROW, NumberedRow

WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xls", ".ods")

_ENCODING_HINT = "save the file as UTF-8, or set data.encoding (cp1252 and utf-16 are usual on Windows)"


@contextlib.contextmanager
def translate_read_errors(path: Path, table_name: str) -> Iterator[None]:
    """Raise InputError for a damaged or unreadable file. `table_name` includes its article."""
    try:
        yield
    except (OSError, EOFError, zlib.error, pa.ArrowException, CalamineError) as error:
        raise InputError(
            f"cannot read {path}: {error}; {table_name} must be a valid .csv, .csv.gz, .parquet or .xlsx file"
        ) from None


def load_sheet(
    path: Path,
    header_mapper: HeaderMapper,
    encoding: str,
    sheet_title: str | None,
    min_rows: int | None = None,
) -> Sheet:
    """Load the file `path`. With `min_rows`, the rows after the first `min_rows` may be omitted."""
    with translate_read_errors(path, "a visit table"):
        verify_gzip(path)
        match path.suffix.lower():
            case ".parquet" | ".pq":
                with pq.ParquetFile(path) as file:
                    table = file.read().slice(0, min_rows)
                    return convert_frame(table.to_pandas(integer_object_nulls=True), str(path))
            case suffix if suffix in WORKBOOK_SUFFIXES:
                return _read_workbook(path, header_mapper, sheet_title)
            case _:
                return _read_delimited(path, header_mapper, encoding, min_rows)


def convert_frame(frame: pd.DataFrame, name: str) -> Sheet:
    """Convert `frame` to a Sheet. Each named index level becomes a column."""
    levels = [level for level in frame.index.names if level is not None and level not in frame.columns]
    series = [*((level, frame.index.get_level_values(level)) for level in levels), *frame.items()]
    columns = [Column(str(header), values.tolist()) for header, values in series]
    return Sheet(name, range(1, len(frame) + 1), columns)


def _build_missing_header_error(source_name: object, parameter_name: str) -> InputError:
    return InputError(
        f"{source_name}: none of the first {MAX_HEADER_ROW} rows is a header with names such as age, sex and "
        f"conditions; add one, map your columns in data.columns, or check {parameter_name}"
    )


def iterate_data_rows(
    name: str, header: Sequence[Any], records: Iterable[NumberedRow]
) -> Iterator[NumberedRow]:
    """Yield the `records` that are not empty. Raise InputError for one that does not fit `header`."""
    for row_number, cells in records:
        if all(isinstance(cell, str) and not cell.strip() for cell in cells):
            continue
        if len(cells) != len(header):
            # Extra cells may indicate shifted columns even if they are empty.
            raise InputError(
                f"{name}, row {row_number}: it has {len(cells)} cells and the header has {len(header)}; "
                "quote a cell that contains the delimiter, separate codes with |, and remove any footer"
            )
        yield row_number, cells


def build_sheet(name: str, header: Sequence[Any], records: Iterable[NumberedRow]) -> Sheet:
    data_rows = list(iterate_data_rows(name, header, records))
    if data_rows and re.fullmatch(r"(grand )?totals?:?|sum:?", str(data_rows[-1][1][0]).strip().lower()):
        raise InputError(f"{name}, row {data_rows[-1][0]}: the row contains totals, not a stay; remove it")
    columns = [
        Column(str(title).strip(), [cells[index] for _, cells in data_rows])
        for index, title in enumerate(header)
    ]
    return Sheet(name, [row_number for row_number, _ in data_rows], columns)


def _read_workbook(path: Path, header_mapper: HeaderMapper, requested_title: str | None) -> Sheet:
    try:
        worksheets = sheet_reader.read_worksheets(path, requested_title)
    except sheet_reader.MissingWorksheetError as error:
        raise InputError(
            f"{path} has no sheet {requested_title!r}; set data.sheet to one of {error.titles}"
        ) from None
    scores = {
        title: max(map(header_mapper.score_header_row, rows[:MAX_HEADER_ROW]), default=0)
        for title, rows in worksheets.items()
    }
    # A cover sheet or a data dictionary names at most one known column in a row.
    titles = [title for title in scores if scores[title] > 1] or [title for title in scores if scores[title]]
    if not titles:
        raise _build_missing_header_error(path, "data.sheet")
    if len(titles) > 1:
        raise InputError(
            f"{path}: several sheets have a visit table header; set data.sheet to one of {titles}"
        )
    rows = sheet_reader.iterate_worksheet(worksheets[titles[0]], header_mapper.score_header_row)
    return build_sheet(f"{path} (sheet {titles[0]!r})", next(rows)[1], rows)


def iterate_rows(path: Path, score_header: sheet_reader.HeaderScorer, encoding: str) -> Iterator[NumberedRow]:
    """Yield the header of a delimited file and the rows below it; nothing if it has no header."""
    is_gzip = path.suffix.lower() == ".gz"
    decoding = sheet_reader.Decoding(encoding, _ENCODING_HINT, "surrogateescape", is_gzip)
    try:
        yield from sheet_reader.iterate_delimited(path, score_header, decoding)
    except LookupError:
        raise InputError(f"data.encoding: {encoding!r} is unknown; try utf-8, cp1252 or utf-16") from None


def _read_delimited(path: Path, header_mapper: HeaderMapper, encoding: str, max_rows: int | None) -> Sheet:
    rows = iterate_rows(path, header_mapper.score_header_row, encoding)
    header = next(rows, None)
    if header is None:
        raise _build_missing_header_error(path, "data.encoding")
    return build_sheet(str(path), header[1], itertools.islice(rows, max_rows))
