"""A study's samples and stored events as MEDS event rows."""

from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from intellicare import tables
from intellicare.ehr import ragged
from intellicare.ehr.events import layout
from intellicare.ehr.sources.meds import codes

# The admission time of a stay that has no dates. Noon, since readers take midnight for a date with no time.
SYNTHETIC_ORIGIN = np.datetime64("2000-01-01T12:00", "us")
EVENT_ROWS = pa.schema(
    [
        ("subject_id", pa.int64()),
        ("time", pa.timestamp("us")),
        ("code", pa.string()),
        ("numeric_value", pa.float32()),
        ("visit_id", pa.string()),
    ]
)


def build_samples(visits: pa.Table, events_directory: Path) -> pd.DataFrame:
    """Return each visit's row of the event store, with its subject_id and its exported times.

    Undated stays of one patient have no order, so each becomes a subject of its own.
    """
    samples = visits.select(["visit_id", "patient_id", "split", "day"]).to_pandas()
    samples = samples.merge(tables.read_table(events_directory / layout.SAMPLES_FILE), "left", "visit_id")
    is_undated = samples["day"].isna()
    samples["shift"] = np.where(is_undated, SYNTHETIC_ORIGIN.astype(np.int64), 0)
    samples[["admitted", "prediction_time"]] += samples[["shift"]].to_numpy()
    subjects = samples.groupby(["patient_id", samples["visit_id"].where(is_undated, "")], sort=False)
    has_integer_ids = samples["patient_id"].str.fullmatch(r"0|-?[1-9]\d{0,17}").all()
    keeps_ids = has_integer_ids and subjects.ngroups == samples["patient_id"].nunique()
    samples["subject_id"] = samples["patient_id"].astype(np.int64) if keeps_ids else subjects.ngroup() + 1
    return samples


def _build_rows(
    subject_ids: np.ndarray,
    times: np.ndarray | None,
    code: str | pa.Array | pa.ChunkedArray,
    values: np.ndarray | None = None,
    visit_ids: pa.ChunkedArray | None = None,
) -> pa.Table:
    """Return EVENT_ROWS for the rows that have a `code`. `times` is None for static events."""
    nulls = pa.nulls(len(subject_ids))
    columns = [
        subject_ids,
        nulls if times is None else times,
        pa.repeat(code, len(subject_ids)) if isinstance(code, str) else code,
        nulls if values is None else pa.array(values.astype(np.float32), from_pandas=True),
        nulls if visit_ids is None else visit_ids,
    ]
    rows = pa.table(columns, EVENT_ROWS.names).cast(EVENT_ROWS)
    return rows.filter(rows["code"].is_valid())


def _build_value_rows(
    subject_ids: np.ndarray, times: np.ndarray | None, code: str, column: pa.ChunkedArray
) -> pa.Table:
    if pa.types.is_string(column.type):
        return _build_rows(subject_ids, times, pc.binary_join_element_wise(code, column, "//"))
    rows = _build_rows(subject_ids, times, code, column.to_numpy())
    return rows.filter(rows["numeric_value"].is_valid())


def build_visit_rows(
    visits: pa.Table, samples: pd.DataFrame, descriptions: dict[str, str], *, is_static: bool
) -> list[pa.Table]:
    """Return the events for the columns of `visits`, and add the titles of their codes to `descriptions`.

    With `is_static`, age and predictors have no time. Otherwise each sample repeats them at its own time.
    """
    subject_ids, admitted, cutoffs = (
        samples[name].to_numpy() for name in ("subject_id", "admitted", "prediction_time")
    )
    sexes = visits["sex"].to_pandas().map(codes.SEX_CODES).mask(samples["subject_id"].duplicated().to_numpy())
    parts = [
        _build_rows(subject_ids, None, pa.array(sexes.to_numpy(object), pa.string(), from_pandas=True)),
        _build_rows(subject_ids, admitted, codes.ADMISSION_CODE, visit_ids=visits["visit_id"]),
        _build_value_rows(subject_ids, None if is_static else admitted, codes.AGE_CODE, visits["age"]),
    ]
    for name in tables.list_feature_columns(visits.column_names):
        code = codes.FEATURE_PREFIX + name.removeprefix(tables.FEATURE_PREFIX)
        parts.append(_build_value_rows(subject_ids, None if is_static else cutoffs, code, visits[name]))
    for kind, title_column in zip(tables.CODE_KINDS, tables.TITLE_COLUMNS, strict=True):
        lists = visits[kind].combine_chunks()
        rows, encoded = lists.value_parent_indices().to_numpy(), lists.flatten().dictionary_encode()
        meds_codes = [codes.format_code(kind, code) for code in encoded.dictionary.to_pylist()]
        first_indices = np.unique(encoded.indices.to_numpy(), return_index=True)[1]
        titles = pc.list_flatten(visits[title_column]).take(first_indices).to_pylist()
        descriptions.update(zip(meds_codes, titles, strict=True))
        code_column = pa.array(meds_codes, pa.string()).take(encoded.indices)
        parts.append(
            _build_rows(
                subject_ids[rows], cutoffs[rows], code_column, visit_ids=visits["visit_id"].take(rows)
            )
        )
    return parts


def build_measurement_rows(samples: pd.DataFrame, stored_codes: pa.Table, events_directory: Path) -> pa.Table:
    """Return the stored measurements of the subjects of `samples`.

    The store's history events are omitted: they are dated at a discharge but exist only if another stay
    follows, so a reader that cuts by time alone would see the readmission.
    """
    if not len(stored_codes):
        return EVENT_ROWS.empty_table()
    subjects = samples.drop_duplicates("subject_id")
    starts, stops = subjects["start"].to_numpy(), subjects["stop"].to_numpy()
    indices = ragged.expand_ranges(starts, stops)
    columns = {
        name: np.memmap(events_directory / f"{name}.bin", dtype, "r").take(indices)
        for name, dtype in layout.EVENT_COLUMNS.items()
    }
    subject_ids, shifts = (
        np.repeat(subjects[name].to_numpy(), stops - starts) for name in ("subject_id", "shift")
    )
    # For the same reason, an event of a later stay is moved after the previous sample's prediction time.
    ordered = samples.sort_values("episode")
    previous = np.searchsorted(ordered["episode"].to_numpy(), columns["episode"]) - 1
    has_previous = (previous >= 0) & (ordered["subject_id"].to_numpy()[previous] == subject_ids)
    earliest = np.where(has_previous, ordered["prediction_time"].to_numpy()[previous] + 1, layout.MIN_TIME)
    names = pc.if_else(pc.equal(stored_codes["kind"], "measurement"), stored_codes["code"], None)
    times = np.maximum(columns["time"] + shifts, earliest)
    return _build_rows(
        subject_ids, times, names.take(np.asarray(columns["code"])), np.asarray(columns["value"])
    )
