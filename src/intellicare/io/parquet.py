"""Atomic Parquet writes, of an in-memory table or of a stream of rows."""

import contextlib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from intellicare.io.files import write_atomically


def write_parquet(table: pa.Table, path: Path, **options: Any) -> None:
    """Replace `path` with `table` atomically, with mode 0600. `options` are those of `pq.write_table`."""
    with write_atomically(path) as temporary_path:
        pq.write_table(table, temporary_path, **options)


class RowWriter:
    """Buffers rows and writes them one row group at a time. `open_row_writer` creates it."""

    def __init__(self, writer: pq.ParquetWriter, row_group_size: int, max_characters: int | None) -> None:
        self.row_count = 0
        self._writer = writer
        self._row_group_size = row_group_size
        self._max_characters = max_characters
        self._rows: list[Mapping[str, Any]] = []
        self._has_row_group = False
        self._character_count = 0

    def write_row(self, row: Mapping[str, Any], character_count: int = 0) -> None:
        """Append `row`. `character_count` is its contribution to the row group's `max_characters`."""
        is_oversized = self._max_characters is not None and self._character_count > self._max_characters
        if is_oversized or len(self._rows) == self._row_group_size:
            self.flush_rows()
        self._rows.append(row)
        self._character_count += character_count
        self.row_count += 1

    def flush_rows(self) -> None:
        """Write the buffered rows as one row group. Only an empty table gets an empty row group."""
        if self._has_row_group and not self._rows:
            return
        self._has_row_group = True
        self._writer.write_table(pa.Table.from_pylist(self._rows, self._writer.schema))
        self._rows.clear()
        self._character_count = 0


@contextlib.contextmanager
def open_row_writer(
    path: Path, schema: pa.Schema, row_group_size: int, max_characters: int | None = None
) -> Iterator[RowWriter]:
    """Yield a writer whose file replaces `path` atomically, with mode 0600, when the block succeeds.

    A row group ends at `row_group_size` rows, or once its rows exceed `max_characters`.
    """
    with write_atomically(path) as temporary_path, pq.ParquetWriter(temporary_path, schema) as writer:
        row_writer = RowWriter(writer, row_group_size, max_characters)
        yield row_writer
        row_writer.flush_rows()
