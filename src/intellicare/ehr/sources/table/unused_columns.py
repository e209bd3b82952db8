"""Record the unused columns of a visit table, and check that none can be an unmapped patient id."""

import dataclasses
import json
import re

import pandas as pd
import pyarrow as pa

from intellicare.ehr.sources.table.header import IGNORE, HeaderMapper, to_snake_case
from intellicare.ehr.sources.table.sheet import Column, Sheet
from intellicare.errors import InputError

_HEADERS_KEY = b"unused_columns"
_ERROR_KEY = b"unused_columns_error"


def _is_empty(column: Column) -> bool:
    return all(not cell.strip() if isinstance(cell, str) else pd.isna(cell) is True for cell in column.cells)


def _is_row_index(column: Column) -> bool:
    return any(
        all(
            str(cell) in (str(position), f"{position}.0") for position, cell in enumerate(column.cells, start)
        )
        for start in (0, 1)
    )


def fill_blank_headers(sheet: Sheet) -> Sheet:
    """Name each headerless column `column N`, or drop it if it is empty or a row index from pandas or R."""
    columns = []
    for position, column in enumerate(sheet.columns, 1):
        is_blank = not to_snake_case(column.header)
        is_unnamed = is_blank or re.fullmatch(r"Unnamed: \d+", column.header)
        if is_unnamed and (_is_empty(column) or _is_row_index(column)):
            continue
        columns.append(Column(f"column {position}", column.cells) if is_blank else column)
    return dataclasses.replace(sheet, columns=columns)


def build_column_error(sheet: Sheet, header_mapper: HeaderMapper, unused_columns: list[Column]) -> str:
    """Return the error for a table without patient_id, or "" if every unused column is ignored or empty."""
    headers = [
        column.header
        for column in unused_columns
        if header_mapper.map_header(column.header) != IGNORE and not _is_empty(column)
    ]
    if not headers:
        return ""
    entries = ",".join(f"{key}:{IGNORE}" for key in dict.fromkeys(map(to_snake_case, headers)))
    # DVC's override grammar accepts only ASCII keys.
    override = (
        f" With `dvc exp run`, -S '+data.columns={{{entries}}}' ignores them all."
        if entries.isascii()
        else ""
    )
    return (
        f"{sheet.name}: there is no column patient_id, and these columns are unused: "
        f"{', '.join(map(repr, headers))}. If one identifies the patient, treating each row as a separate "
        f"patient would leak between the splits. In data.columns, map that column (`COLUMN: patient_id`) "
        f"or ignore each one (`COLUMN: {IGNORE}`).{override}"
    )


def set_unused_columns(stays: pa.Table, headers: list[str], error: str) -> pa.Table:
    """Store `headers` and the result of `build_column_error` in the schema metadata of `stays`."""
    return stays.replace_schema_metadata({_HEADERS_KEY: json.dumps(headers), _ERROR_KEY: error})


def raise_deferred_column_error(stays: pa.Table) -> None:
    """Raise the InputError that `allow_unused=True` suppressed when `stays` was read, if there was one."""
    if error := (stays.schema.metadata or {}).get(_ERROR_KEY):
        raise InputError(error.decode())


def get_unused_columns(stays: pa.Table) -> list[str]:
    """Return the unused headers in file order, ignored ones included. Other sources have none."""
    headers: list[str] = json.loads((stays.schema.metadata or {}).get(_HEADERS_KEY, "[]"))
    return headers
