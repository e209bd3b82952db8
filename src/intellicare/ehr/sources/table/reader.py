"""The `table` source: an input file with one row per stay. See docs/prediction/visit-table.md."""

import dataclasses
import datetime
import functools
import itertools
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
import pyarrow as pa

from intellicare.ehr.config import DataConfig
from intellicare.ehr.sources.table import files, predictors, values
from intellicare.ehr.sources.table.codes import read_codes
from intellicare.ehr.sources.table.dates import DateColumnParser, find_utc_offsets
from intellicare.ehr.sources.table.header import (
    COLUMN_ALIASES,
    LABEL_COLUMNS,
    HeaderMapper,
    build_duplicate_column_error,
)
from intellicare.ehr.sources.table.parts import load_parts
from intellicare.ehr.sources.table.sheet import Column, Sheet
from intellicare.ehr.sources.table.unused_columns import (
    build_column_error,
    fill_blank_headers,
    set_unused_columns,
)
from intellicare.errors import InputError
from intellicare.tables import COHORTS, DEATH_DATE_COLUMN, FEATURE_PREFIX, STAYS, TITLE_COLUMNS, VISITS

# Labels are stored as extra columns of these tables, and `los` is the class derived from los_days.
_RESERVED_NAMES = {"los", *STAYS.names, *VISITS.names, *COHORTS.names}
_INSPECTED_ROWS = 1_000


class VisitKeys(NamedTuple):
    """What an event table must agree with."""

    names: set[str]  # the visit table's column names
    utc_offsets: set[datetime.timedelta | None]  # None for times with no zone; empty if it has only dates


def _load_sheet(path: Path, data: DataConfig, min_rows: int | None = None) -> Sheet:
    load_file = functools.partial(
        files.load_sheet,
        header_mapper=HeaderMapper(data.columns),
        encoding=data.encoding,
        sheet_title=data.sheet,
        min_rows=min_rows,
    )
    return load_parts(path, load_file) if path.is_dir() else load_file(path)


def inspect_visit_keys(visits: Path | pd.DataFrame, data: DataConfig) -> VisitKeys:
    """Return the VisitKeys of a visit table, from its header and first rows."""
    sheet = (
        files.convert_frame(visits.head(_INSPECTED_ROWS), "the data frame")
        if isinstance(visits, pd.DataFrame)
        else _load_sheet(visits, data, _INSPECTED_ROWS)
    )
    header_mapper = HeaderMapper(data.columns)
    columns = {
        header_mapper.map_header(column.header): column for column in fill_blank_headers(sheet).columns
    }
    return VisitKeys(set(columns), find_utc_offsets(sheet, columns.get("admitted")))


def read_visit_table(data: DataConfig, *, allow_unused: bool = False) -> pa.Table:
    """Read the file or directory `data.path`.

    `allow_unused` accepts unused columns in a table without patient_id. A caller whose result depends on
    which stays belong to one patient must then call `unused_columns.raise_deferred_column_error`.
    """
    assert data.path is not None  # DataConfig validates this
    return _build_stays(
        _load_sheet(data.path, data), HeaderMapper(data.columns), data, allow_unused=allow_unused
    )


def read_visit_frame(frame: pd.DataFrame, data: DataConfig, *, allow_unused: bool = False) -> pa.Table:
    """Return one stay per row of `frame`, parsed like a file. Error messages number rows from 1."""
    sheet = files.convert_frame(frame, "the data frame")
    return _build_stays(sheet, HeaderMapper(data.columns), data, allow_unused=allow_unused)


def _parse_labels(
    sheet: Sheet,
    header_mapper: HeaderMapper,
    columns_by_name: Mapping[str, list[Column]],
    unmapped_columns: list[Column],
) -> tuple[dict[str, list[bool | None]], list[Column]]:
    """Return the label columns with at least one non-null value, and the unused columns."""
    labels = {}
    for name, (column, *_) in columns_by_name.items():
        if name in LABEL_COLUMNS or name not in COLUMN_ALIASES:
            if name in _RESERVED_NAMES:
                raise InputError(
                    f"data.columns: {name!r} is not allowed; valid names are {', '.join(COLUMN_ALIASES)}"
                )
            labels[name] = sheet.parse_column(column, values.parse_boolean)
    source_columns = {name: columns[0] for name, columns in columns_by_name.items()}
    unused_columns = []
    for column in unmapped_columns:
        name = header_mapper.map_header(column.header)
        label_values = None if name in _RESERVED_NAMES else values.parse_custom_label(sheet, column)
        if label_values is None:
            unused_columns.append(column)
        elif any(label is not None for label in label_values):
            if name in source_columns:
                raise build_duplicate_column_error(sheet, source_columns[name], column, name)
            labels[name], source_columns[name] = label_values, column
    return {name: labels[name] for name in sorted(labels) if set(labels[name]) != {None}}, unused_columns


def _build_stays(
    sheet: Sheet, header_mapper: HeaderMapper, data: DataConfig, *, allow_unused: bool
) -> pa.Table:
    sheet = fill_blank_headers(sheet)
    features = predictors.find_feature_columns(sheet, header_mapper, data.features)
    feature_ids = {id(column) for column, _ in features.values()}
    sheet = dataclasses.replace(
        sheet, columns=[column for column in sheet.columns if id(column) not in feature_ids]
    )
    columns_by_name, unmapped_columns = header_mapper.match_columns(sheet)
    if not sheet.row_numbers:
        raise InputError(f"{sheet.name} has no rows; add one for each stay")
    labels, unused_columns = _parse_labels(sheet, header_mapper, columns_by_name, unmapped_columns)
    header_mapper.check_missing_columns(
        sheet,
        columns_by_name,
        unmapped_columns,
        unused_columns,
        requires_codes=not data.features and data.events is None,
    )
    attribute_columns = [(header_mapper.map_header(column.header), column) for column in unused_columns]
    unused_columns = [column for name, column in attribute_columns if name != "split"]
    column_error = (
        "" if "patient_id" in columns_by_name else build_column_error(sheet, header_mapper, unused_columns)
    )
    if column_error and not allow_unused:
        raise InputError(column_error)
    first_columns = {name: columns[0] for name, columns in columns_by_name.items()}

    visit_ids = [str(index + 1) for index in range(len(sheet.row_numbers))]
    if "visit_id" in first_columns:
        visit_ids = values.parse_ids(sheet, first_columns["visit_id"], must_be_unique=True)
    patient_ids = (
        values.parse_ids(sheet, first_columns["patient_id"], must_be_unique=False)
        if "patient_id" in first_columns
        else visit_ids
    )
    date_parser = DateColumnParser(
        sheet, {name: first_columns.get(name) for name in ("admitted", "discharged", "died")}, data.date_order
    )
    stay_columns: dict[str, list[Any]] = {
        "patient_id": patient_ids,
        "visit_id": visit_ids,
        "age": sheet.parse_column(first_columns["age"], values.parse_age),
        "sex": sheet.parse_column(first_columns["sex"], values.parse_sex),
        "los_days": sheet.parse_column(first_columns.get("los_days"), values.parse_days),
        **date_parser.build_stay_columns(patient_ids),
        **read_codes(
            sheet,
            columns_by_name,
            sheet.parse_column(first_columns.get("icd_version"), values.parse_icd_version),
            data.split_on_comma,
        ),
        **dict.fromkeys(TITLE_COLUMNS, [None] * len(visit_ids)),
    }
    stays = pa.table(stay_columns, STAYS)
    for name, label_values in labels.items():
        stays = stays.append_column(name, pa.array(label_values, pa.bool_()).cast(pa.int8()))
    text_names = {"split"}
    for name, (column, feature_type) in features.items():
        feature = predictors.parse_feature(sheet, name, column, feature_type)
        stays = stays.append_column(FEATURE_PREFIX + name, feature)
        if feature.type == pa.string():  # the attribute keeps the letter case, for filters and the report
            attribute_columns.append((name, column))
            text_names.add(name)
    for name, array in predictors.parse_attributes(
        sheet, attribute_columns, data.date_order, text_names
    ).items():
        stays = stays.append_column(name, array)
    death_dates = date_parser.list_death_dates(patient_ids, stay_columns["discharged"])
    if death_dates and DEATH_DATE_COLUMN not in stays.column_names:
        stays = stays.append_column(DEATH_DATE_COLUMN, pa.array(death_dates, pa.timestamp("us")))
    label_columns = [
        column for column in unmapped_columns if header_mapper.map_header(column.header) in (*labels, "split")
    ]
    used_ids = {*map(id, label_columns)} - {*map(id, unused_columns)} | {
        *map(id, itertools.chain(*columns_by_name.values()))
    }
    unused_headers = [column.header for column in sheet.columns if id(column) not in used_ids]
    return set_unused_columns(stays, unused_headers, column_error)
