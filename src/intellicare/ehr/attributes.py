"""Lookup of the predictor and attribute columns that parameters name without a prefix."""

import re
from collections.abc import Collection, Mapping

import pyarrow as pa
import pyarrow.compute as pc

from intellicare import tables
from intellicare.errors import InputError
from intellicare.registry.tasks import TASKS


def _remove_prefix(name: str) -> str:
    return name.removeprefix(tables.FEATURE_PREFIX).removeprefix(tables.ATTRIBUTE_PREFIX)


def normalize_name(name: str) -> str:
    return re.sub(r"[\W_]+", "", _remove_prefix(name)).casefold()


def list_descriptive_columns(stay_columns: list[str]) -> list[str]:
    """Return the attribute columns and the user's 0/1 columns, which may describe a stay or be its label."""
    flag_columns = [name for name in tables.list_label_columns(stay_columns) if name not in TASKS]
    return [*tables.list_attribute_columns(stay_columns), *flag_columns]


def find_column(name: str, column_names: Collection[str], parameter: str) -> str:
    """Return the entry of `column_names` for `name`: an exact match, or one in another letter case."""
    for normalize in (_remove_prefix, normalize_name):
        for column_name in column_names:
            if normalize(column_name) == normalize(name):
                return column_name
    available = ", ".join(dict.fromkeys(map(_remove_prefix, column_names))) or "none"
    raise InputError(f"{parameter}: the data has no column {name!r}; the available columns are {available}")


def select_attributes(
    stays: pa.Table, visits: pa.Table, names_by_parameter: Mapping[str, Collection[str]]
) -> pa.Table:
    """Return visit_id and the named columns for each row of `visits`, from its first stay."""
    rows = pc.index_in(visits["visit_id"], stays["visit_id"])
    visit_columns = ["age", "sex", *tables.list_feature_columns(visits.column_names)]
    available = [*visit_columns[:2], *list_descriptive_columns(stays.column_names), *visit_columns[2:]]
    columns = {"visit_id": visits["visit_id"]}
    for parameter, names in names_by_parameter.items():
        for name in names:
            column = find_column(name, available, parameter)
            values = visits[column] if column in visit_columns else stays[column].take(rows)
            columns[name] = values.cast(pa.float64()) if pa.types.is_integer(values.type) else values
    return pa.table(columns)
