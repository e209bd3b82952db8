"""Aggregation of tables with one code per row into one code list per stay."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np
import pandas as pd
import pyarrow as pa

from intellicare import tables
from intellicare.ehr import ragged
from intellicare.io import sql_reader

_RANK_COUNT = 256

TitledCode = tuple[str, str | None]  # a code and the source's title for it
CodeColumns = tuple[pa.ChunkedArray, pa.ChunkedArray]  # codes and titles, one list per stay


class CodeEvents(NamedTuple):
    stay_indices: np.ndarray
    ranks: np.ndarray  # each code's priority within its stay
    value_indices: np.ndarray  # indices into `values`
    values: list[tuple[str, ...]]


def concatenate_events(parts: Sequence[CodeEvents]) -> CodeEvents:
    offsets = np.cumsum([0, *(len(part.values) for part in parts)], dtype=np.int32)
    return CodeEvents(
        ragged.concatenate_arrays([part.stay_indices for part in parts]),
        ragged.concatenate_arrays([part.ranks for part in parts]),
        ragged.concatenate_arrays(
            [part.value_indices + offset for part, offset in zip(parts, offsets, strict=False)]
        ),
        [value for part in parts for value in part.values],
    )


class UnmatchedRows(Protocol):
    """A collector of the rows that `collect_events` finds in no stay."""

    columns: list[str]  # the columns of the table that `rows` must have

    def add_rows(
        self, visit_ids: pa.Array, code_columns: Sequence[pa.Array], rows: pa.RecordBatch
    ) -> None: ...


class UnmatchedVisits:
    """The distinct visit and patient ids of the rows that name a visit which is no stay."""

    def __init__(self, visit_column: str, patient_column: str) -> None:
        self.columns = [patient_column]
        self._parts = [pa.schema({visit_column: pa.int64(), patient_column: pa.int64()}).empty_table()]

    def add_rows(self, visit_ids: pa.Array, code_columns: Sequence[pa.Array], rows: pa.RecordBatch) -> None:
        ids = pa.table([visit_ids, rows[self.columns[0]]], schema=self._parts[0].schema)
        self._parts.append(ids.filter(visit_ids.is_valid()).group_by(ids.column_names).aggregate([]))

    def restrict_table(self, table: sql_reader.SqlTable) -> sql_reader.SqlTable:
        """Return `table` with only these rows, so that a query on them does not scan its file again."""
        return table.copy_with_rows("unmatched_visits", pa.concat_tables(self._parts))


def collect_events(
    table: sql_reader.SqlTable,
    columns: str,
    visit_ids: pa.ChunkedArray,
    clauses: str = "",
    collectors: Sequence[UnmatchedRows] = (),
) -> CodeEvents:
    """Stream the rows of `table` that belong to `visit_ids`, and add the others to `collectors`.

    `columns` selects the visit id, the rank, then the columns that identify the code. `clauses` are any
    JOIN and WHERE clauses.
    """
    encoder, stay_indices, ranks, value_indices = ragged.DictionaryEncoder(), [], [], []
    visit_index = pd.Index(visit_ids.to_numpy())  # a SQL join would disable DuckDB's progress estimate
    extra_names = list(dict.fromkeys(name for collector in collectors for name in collector.columns))
    for rows in table.stream(f"SELECT {', '.join([columns, *extra_names])} FROM {table.sql} {clauses}"):
        code_slice = slice(2, rows.num_columns - len(extra_names))
        # A filter in the query would parse each visit id twice.
        batch_stay_indices = visit_index.get_indexer(rows[0].fill_null(0).to_numpy()).astype(np.int32)
        matched_rows, is_matched = rows, (batch_stay_indices >= 0) & np.asarray(rows[0].is_valid())
        if not is_matched.all():
            if collectors:
                other_rows = rows.filter(~is_matched)
                for collector in collectors:
                    collector.add_rows(other_rows[0], other_rows.columns[code_slice], other_rows)
            matched_rows = rows.select(range(code_slice.stop)).filter(is_matched)
        stay_indices.append(batch_stay_indices[is_matched])
        ranks.append(
            matched_rows[1].fill_null(_RANK_COUNT).to_numpy().clip(0, _RANK_COUNT - 1).astype(np.uint8)
        )
        value_indices.append(encoder.encode(matched_rows.columns[code_slice]))
    return CodeEvents(
        ragged.concatenate_arrays(stay_indices),
        ragged.concatenate_arrays(ranks),
        ragged.concatenate_arrays(value_indices),
        encoder.values,
    )


def group_by_stay(events: CodeEvents, codes: Sequence[TitledCode | None], stay_count: int) -> CodeColumns:
    """Return each stay's codes and titles, sorted by rank and then title, independent of row order.

    `codes` is parallel to `events.values`; None marks a value that has no code.
    """
    unique_codes = sorted(
        {code for code in codes if code}, key=lambda code: ((code[1] or "").lower(), code[0], code[1] or "")
    )
    index_by_code: dict[TitledCode | None, int] = {code: index for index, code in enumerate(unique_codes)}
    null_index = len(unique_codes)
    # Sort one packed integer key per row, in place: there may be a hundred million rows.
    keys = events.stay_indices.astype(np.int64)
    keys *= _RANK_COUNT
    keys += events.ranks
    keys *= null_index + 1
    keys += np.array([index_by_code.get(code, null_index) for code in codes], np.int32)[events.value_indices]
    keys.sort()
    items = np.remainder(keys, null_index + 1, out=np.empty(len(keys), np.int32), casting="unsafe")
    keep_mask = items != null_index
    keep_mask[1:] &= keys[1:] != keys[:-1]
    del keys
    starts = np.append(0, np.cumsum(np.bincount(events.stay_indices, minlength=stay_count)))
    index_lists = ragged.build_lists(
        np.diff(np.searchsorted(np.flatnonzero(keep_mask), starts)), items[keep_mask]
    )
    code_lists = ragged.decode_lists(index_lists, [code for code, _ in unique_codes])
    return code_lists, ragged.decode_lists(index_lists, [title for _, title in unique_codes])


def append_code_columns(stays: pa.Table, code_columns: Sequence[CodeColumns]) -> pa.Table:
    """Return a STAYS table from the scalar columns in `stays` and one `code_columns` pair per kind."""
    for kind, titles, columns in zip(tables.CODE_KINDS, tables.TITLE_COLUMNS, code_columns, strict=True):
        stays = stays.append_column(kind, columns[0]).append_column(titles, columns[1])
    return tables.cast_to_schema(stays, tables.STAYS)
