"""The columns that describe a MEDS subject: static events and the split."""

import re
from collections import defaultdict

import meds
import pandas as pd
import pyarrow as pa

from intellicare.ehr.config import DataConfig
from intellicare.ehr.sources.meds import codes, files
from intellicare.ehr.sources.meds.dataset import ATTRIBUTE_COLUMNS, build_scan, read_schema
from intellicare.ehr.sources.table.header import to_snake_case
from intellicare.errors import InputError
from intellicare.io import sql_reader
from intellicare.tables import ATTRIBUTE_PREFIX, FEATURE_PREFIX

MAX_STATIC_COLUMNS = 2_000
SPLIT_NAMES = {"train": meds.train_split, "valid": meds.tuning_split, "test": meds.held_out_split}
_ATTRIBUTE_NAMES = {*ATTRIBUTE_COLUMNS, "ethnicity", "site", "hospital", "gender", "sex"}


def _parse_static_code(code: str, is_numeric: bool) -> tuple[str, str | None]:
    """Return the column of a static `code`, and the category that it states: EYE//BLUE is blue."""
    text = code.removeprefix(codes.FEATURE_PREFIX)
    name, *category = [text] if is_numeric else re.split("//?", text, maxsplit=1)
    name = to_snake_case(name)
    if text == code and name in _ATTRIBUTE_NAMES:
        return ATTRIBUTE_PREFIX + name, next(iter(category), None)
    return FEATURE_PREFIX + name, category[0].lower() if category else None


def read_static_columns(connection: sql_reader.Connection, subject_ids: pd.Index) -> dict[str, pa.Array]:
    """Return a column for each kind of static event, aligned with `subject_ids`."""
    events = connection.sql("""
        SELECT DISTINCT subject_id, code, numeric_value, text_value FROM structure
        WHERE time IS NULL AND role = 'measurement' ORDER BY ALL
    """).df()
    parts_by_column = defaultdict(list)
    for code, rows in events.set_index("subject_id").groupby("code"):
        is_numeric = bool(rows["numeric_value"].notna().any())
        name, category = _parse_static_code(str(code), is_numeric)
        if is_numeric:
            parts_by_column[name].append(rows["numeric_value"].dropna())
        else:
            texts = rows["text_value"].astype("str").str.lower().fillna("yes")
            parts_by_column[name].append(pd.Series(category, rows.index) if category else texts)
    if len(parts_by_column) > MAX_STATIC_COLUMNS:
        raise InputError(
            f"data.path: the static events exceed the limit of {MAX_STATIC_COLUMNS:,} kinds; give them a time"
        )
    columns = {}
    for name, parts in sorted(parts_by_column.items()):
        values = pd.concat(parts)
        is_numeric = pd.api.types.is_float_dtype(values)
        if not values.index.is_unique:
            values = (
                values.groupby(level=0).mean()
                if is_numeric
                else values.astype(str).groupby(level=0).agg("|".join)
            )
        values = (values if is_numeric else values.astype(str)).reindex(subject_ids)
        columns[name] = pa.array(
            values.to_numpy(), pa.float64() if is_numeric else pa.string(), from_pandas=True
        )
    return columns


def read_split_column(
    connection: sql_reader.Connection, data: DataConfig, subject_ids: pd.Index
) -> dict[str, pa.Array]:
    path = files.find_metadata_file(data, files.SPLITS_FILE)
    if path is None:
        return {}
    read_schema(path, meds.SubjectSplitSchema, "data.path")
    rows = connection.sql(
        f"SELECT DISTINCT subject_id::BIGINT AS subject_id, split FROM {build_scan([path])}"
    ).df()
    if not rows["subject_id"].is_unique:
        raise InputError(f"data.path: {path} puts a subject in two splits; keep one row for each subject")
    splits = rows.set_index("subject_id")["split"].replace(
        {name: split for split, name in SPLIT_NAMES.items()}
    )
    return {
        f"{ATTRIBUTE_PREFIX}split": pa.array(
            splits.reindex(subject_ids).to_numpy(), pa.string(), from_pandas=True
        )
    }
