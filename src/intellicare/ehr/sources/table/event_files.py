"""Stream an event table from CSV, Parquet, a workbook, a directory of parts or a data frame."""

import collections
import contextlib
import datetime
import gzip
import itertools
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet as pq

from intellicare.ehr.config import DataConfig
from intellicare.ehr.sources.table import files
from intellicare.ehr.sources.table.event_header import EventHeaderMapper
from intellicare.ehr.sources.table.sheet import Column, Sheet, format_cell
from intellicare.errors import InputError
from intellicare.io import sheet_reader
from intellicare.io.parts import is_parquet, list_parts, parse_partitions

BATCH_ROWS = 500_000
BLOCK_BYTES = 8 << 20


class RawBatch(NamedTuple):
    name: str  # of the file
    row_numbers: Sequence[int]
    headers: Sequence[str]
    arrays: Sequence[pa.Array]


def _format_workbook_cell(cell: Any) -> str:
    if type(cell) is datetime.date:  # a workbook does not distinguish a date from its midnight
        return f"{cell} 00:00"
    if isinstance(cell, float) and abs(cell) >= 1e15:  # so that a rounded id is recognized
        return f"{cell:.15e}"
    return format_cell(cell)


def _convert_sheet(sheet: Sheet, mapper: EventHeaderMapper) -> RawBatch:
    columns = [
        column if mapper.is_used(column.header) else Column(column.header, [None] * len(sheet.row_numbers))
        for column in sheet.columns
    ]
    arrays = [pa.array(sheet.map_cells(column, _format_workbook_cell), pa.string()) for column in columns]
    return RawBatch(sheet.name, sheet.row_numbers, [column.header for column in columns], arrays)


def _read_workbook(path: Path, mapper: EventHeaderMapper) -> RawBatch:
    worksheets = sheet_reader.read_worksheets(path)
    scores = {
        title: max(map(mapper.score_header_row, rows[: sheet_reader.MAX_HEADER_ROW]), default=0)
        for title, rows in worksheets.items()
    }
    titles = [title for title, score in scores.items() if score and score == max(scores.values())]
    if not titles:
        raise mapper.build_missing_header_error(path)
    if len(titles) > 1:
        raise InputError(f"{path}: the sheets {titles} each have an event table header; keep one")
    rows = sheet_reader.iterate_worksheet(worksheets[titles[0]], mapper.score_header_row)
    return _convert_sheet(files.build_sheet(f"{path} (sheet {titles[0]!r})", next(rows)[1], rows), mapper)


def _iterate_parquet(path: Path, mapper: EventHeaderMapper) -> Iterator[RawBatch]:
    with pq.ParquetFile(path, pre_buffer=False) as file:
        headers, row_number = file.schema_arrow.names, 1
        for batch in file.iter_batches(BATCH_ROWS, columns=list(filter(mapper.is_used, headers))):
            arrays = [batch[name] if name in batch.schema.names else pa.nulls(len(batch)) for name in headers]
            yield RawBatch(str(path), range(row_number, row_number + len(batch)), headers, arrays)
            row_number += len(batch)


def _validate_delimited(path: Path, rows: Iterator[sheet_reader.NumberedRow], header: Sequence[Any]) -> None:
    """Consume `rows`, which come from the strict reader, to raise an InputError that names the bad row."""
    collections.deque(files.iterate_data_rows(str(path), header, rows), maxlen=0)


def _iterate_delimited(path: Path, mapper: EventHeaderMapper, encoding: str) -> Iterator[RawBatch]:
    """Parse with Arrow. The slower strict reader finds the header, and checks the file if in doubt."""
    rows = files.iterate_rows(path, mapper.score_header_row, encoding)
    header_number, header = next(rows, (0, []))
    if not header:
        raise mapper.build_missing_header_error(path)
    is_gzip = path.suffix.lower() == ".gz"
    with (gzip.open if is_gzip else open)(path, "rt", encoding=encoding, errors="replace") as stream:
        lines = list(itertools.islice(stream, header_number - 1, header_number + sheet_reader.MAX_HEADER_ROW))
    separator = sheet_reader.split_header(
        [lines[0].removeprefix("\ufeff"), *lines[1:]], mapper.score_header_row
    )[0]
    names, row_number = [str(index) for index in range(len(header))], header_number + 1
    try:
        with pa.input_stream(path, compression="gzip" if is_gzip else None) as source:
            for batch in pyarrow.csv.open_csv(
                source,
                pyarrow.csv.ReadOptions(
                    block_size=BLOCK_BYTES,
                    skip_rows=header_number - 1,
                    skip_rows_after_names=1,
                    column_names=names,
                    encoding=encoding,
                ),
                pyarrow.csv.ParseOptions(
                    delimiter=separator,
                    newlines_in_values=True,
                    ignore_empty_lines=False,
                    invalid_row_handler=lambda row: "error" if row.text.strip(f' \t"{separator}') else "skip",
                ),
                pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
            ):
                # Arrow lets a stray quote absorb the following rows.
                if any(b"\n" in (data := _get_bytes(array)) or b"\r" in data for array in batch.columns):
                    _validate_delimited(path, rows, header)
                yield RawBatch(str(path), range(row_number, row_number + len(batch)), header, batch.columns)
                row_number += len(batch)
    except pa.ArrowInvalid, UnicodeError:  # their messages quote the row
        _validate_delimited(path, rows, header)
        raise InputError(
            f"{path}: the quoting is invalid; put no space before an opening quote, or export it again"
        ) from None


def _get_bytes(texts: pa.Array) -> bytes:
    buffer = texts.buffers()[2]
    return b"" if buffer is None else bytes(buffer)


def _iterate_file(path: Path, mapper: EventHeaderMapper, encoding: str) -> Iterator[RawBatch]:
    with files.translate_read_errors(path, "an event table"):
        if is_parquet(path):
            yield from _iterate_parquet(path, mapper)
        elif path.suffix.lower() in files.WORKBOOK_SUFFIXES:
            yield _read_workbook(path, mapper)
        else:
            yield from _iterate_delimited(path, mapper, encoding)


def _convert_frame(frame: pd.DataFrame, mapper: EventHeaderMapper) -> RawBatch:
    levels = [level for level in frame.index.names if level is not None and level not in frame.columns]
    frame = frame.reset_index(levels) if levels else frame
    sheet, arrays = Sheet("the event data frame", range(1, len(frame) + 1), []), []
    for header, series in frame.items():
        array = None if mapper.is_used(header) else pa.nulls(len(frame))
        with contextlib.suppress(pa.ArrowException, OverflowError):  # raised for mixed types
            array = pa.chunked_array([pa.array(series)]).combine_chunks() if array is None else array
        if array is None:
            array = pa.array(sheet.map_cells(Column(str(header), series.tolist()), format_cell), pa.string())
        arrays.append(array)
    return RawBatch(sheet.name, sheet.row_numbers, list(map(str, frame.columns)), arrays)


def iterate_raw_batches(
    source: Path | pd.DataFrame, mapper: EventHeaderMapper, data: DataConfig
) -> Iterator[RawBatch]:
    if isinstance(source, pd.DataFrame):
        yield _convert_frame(source, mapper)
        return
    for path in list_parts(source):
        path_values = parse_partitions(path.relative_to(source))
        for batch in _iterate_file(path, mapper, data.encoding):
            partitions = {key: value for key, value in path_values.items() if key not in batch.headers}
            row_count = len(batch.row_numbers)
            constants = [pa.repeat(pa.scalar(value, pa.string()), row_count) for value in partitions.values()]
            yield batch._replace(headers=[*batch.headers, *partitions], arrays=[*batch.arrays, *constants])


def normalize_texts(array: pa.Array) -> pa.Array:
    """Return `array` as trimmed text with null for an empty cell, without a spreadsheet's `="..."`."""
    texts = array.cast(pa.string())
    data = _get_bytes(texts)
    if not data.isascii() or b"\0" in data:
        texts = pc.replace_substring_regex(texts, r"[\x00\x{200b}\x{200e}\x{200f}\x{feff}]", "")
    texts = pc.utf8_trim_whitespace(texts)
    if b'"' in data:
        texts = pc.replace_substring_regex(texts, r'^=?"\s*(.*?)\s*"$', r"\1")
    is_empty = pc.equal(pc.binary_length(texts), 0)
    return pc.if_else(is_empty, None, texts) if pc.any(is_empty).as_py() else texts
