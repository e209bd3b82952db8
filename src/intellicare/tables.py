"""The schema of every table that passes between stages, checked on write."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from intellicare.errors import InputError
from intellicare.io.parquet import write_parquet
from intellicare.registry.tasks import get_task

CODE_KINDS = ("conditions", "procedures", "medications")
GROUP_COLUMNS = ("condition_groups", "procedure_groups", "medication_groups")
TITLE_COLUMNS = ("condition_titles", "procedure_titles", "medication_titles")

FEATURE_PREFIX = "feature:"  # a float64 or string predictor; null is missing
ATTRIBUTE_PREFIX = "column:"  # a float64 or string column for filters, splits and reports; never a predictor
# Optional timestamp columns of STAYS.
PREDICTION_TIME_COLUMN = "column:prediction_time"  # overrides data.prediction_time
DEATH_DATE_COLUMN = "column:death_date"  # present only if the source records deaths outside the hospital
FOLLOW_UP_END_COLUMN = "column:follow_up_end"  # the last date on which the patient's death would be recorded

_STRING_LIST = pa.list_(pa.string())

# The output of a source: one row for each input stay, in input order, before any rule is applied.
# Codes are SYSTEM:CODE with no dot: ICD9CM:4280, ICD10CM:I5023, ICD9PROC:9604, ICD10PROC:5A1955Z,
# NDC:00409610204 (11 digits), or NAME:furosemide (lower case, single spaces). A further column with
# neither FEATURE_PREFIX nor ATTRIBUTE_PREFIX is a precomputed int8 label that the source supplies.
STAYS = pa.schema(
    [
        ("patient_id", pa.string()),
        ("visit_id", pa.string()),
        ("age", pa.float64()),
        ("sex", pa.string()),  # male, female or null
        ("admitted", pa.timestamp("us")),
        ("discharged", pa.timestamp("us")),
        ("timed", pa.bool_()),  # false where this stay has dates but no times of day
        ("died", pa.bool_()),  # during this stay; null where unknown
        ("los_days", pa.float64()),  # a precomputed label; null if it is to be derived
        *((kind, _STRING_LIST) for kind in CODE_KINDS),  # never null
        # The source's title for each code, or null; the list is null if the source has no titles.
        *((titles, _STRING_LIST) for titles in TITLE_COLUMNS),
    ]
)

# The timed output of a source, in any order. An event has a patient_id or a visit_id, and a time or hours.
EVENTS = pa.schema(
    [
        ("patient_id", pa.string()),
        ("visit_id", pa.string()),
        ("time", pa.timestamp("us")),  # when the value became known
        ("timed", pa.bool_()),  # false where `time` is only a date: the value is known at the end of that day
        ("hours", pa.float64()),  # since the admission of visit_id; used where `time` is null
        ("code", pa.string()),
        ("value", pa.float64()),
        ("text", pa.string()),  # the raw value where it is not a plain number: <0.01, POSITIVE
        ("unit", pa.string()),
        ("description", pa.string()),
    ]
)

# One row per sample, grouped by patient and in time order. The code lists hold only the codes known at the
# prediction time. A further column is a predictor (FEATURE_PREFIX) or a nullable int8 label named after its
# task (`los` is the class, 0 to 9).
VISITS = pa.schema(
    [
        ("patient_id", pa.string()),
        ("visit_id", pa.string()),
        ("split", pa.string()),  # train, valid or test; "new" for stays that are only being scored
        ("fold", pa.int8()),  # 0 to FOLD_COUNT - 1, a hash of the patient id, for cross-fitting
        ("day", pa.float64()),  # days from the patient's first admission; null where stays have no order
        ("age", pa.float64()),
        ("sex", pa.string()),
        ("los_days", pa.float64()),
        *((kind, _STRING_LIST) for kind in CODE_KINDS),  # distinct codes
        *((groups, _STRING_LIST) for groups in GROUP_COLUMNS),  # distinct groups
        *((titles, _STRING_LIST) for titles in TITLE_COLUMNS),  # one for each code, never null
    ]
)
FOLD_COUNT = 5

GROUPS = pa.schema([("kind", pa.string()), ("group", pa.string()), ("title", pa.string())])

# One row per stay and cohort in its prompt, in visit order and then by descending probability. Every stay
# has at least one row; cohort -1 is the entire population. Any further column is an outcome's mean:
# an event rate, or days for `los`.
COHORTS = pa.schema(
    [
        ("visit_id", pa.string()),
        ("cohort", pa.int32()),
        ("probability", pa.float64()),
        ("age", pa.float64()),
        ("male", pa.float64()),
        *((kind, pa.float64()) for kind in CODE_KINDS),  # mean number of codes
    ]
)

POSITIONS = pa.schema([("visit_id", pa.string()), ("position", pa.list_(pa.float32()))])

PROMPTS = pa.schema(
    [
        ("visit_id", pa.string()),
        ("prompt", pa.string()),
        ("tokens", pa.int32()),  # including the chat template
        ("shortened", pa.bool_()),
    ]
)

ANALYSES = pa.schema(
    [
        ("visit_id", pa.string()),
        ("sample", pa.int32()),
        ("text", pa.string()),
        ("perplexity", pa.float64()),
        ("tokens", pa.int32()),
        ("cut_short", pa.bool_()),
    ]
)

TITLES = pa.schema([("title", pa.string()), ("vector", pa.list_(pa.float32()))])

# Every labelled validation and test stay; baselines add their out-of-fold training rows. A model
# that does not vary with the seed has seed 0.
PREDICTIONS = pa.schema(
    [
        ("visit_id", pa.string()),
        ("task", pa.string()),
        ("model", pa.string()),
        ("seed", pa.int32()),
        ("probabilities", pa.list_(pa.float64())),  # one for each class, so two for a binary task
    ]
)

CURVES = pa.schema(
    [
        ("task", pa.string()),
        ("model", pa.string()),
        ("seed", pa.int32()),
        ("epoch", pa.int32()),
        ("train_loss", pa.float64()),
        ("valid_loss", pa.float64()),
        ("valid_auroc", pa.float64()),
    ]
)

_LABEL_TYPES = ((STAYS, pa.int8()), (VISITS, pa.int8()), (COHORTS, pa.float64()))


def list_feature_columns(names: Iterable[str]) -> list[str]:
    return [name for name in names if name.startswith(FEATURE_PREFIX)]


def list_attribute_columns(names: Iterable[str]) -> list[str]:
    return [name for name in names if name.startswith(ATTRIBUTE_PREFIX)]


def list_label_columns(names: Iterable[str]) -> list[str]:
    """Return the labels among the column `names` of a STAYS or VISITS table."""
    fixed_names = {*STAYS.names, *VISITS.names}
    return [
        name
        for name in names
        if name not in fixed_names and not name.startswith((FEATURE_PREFIX, ATTRIBUTE_PREFIX))
    ]


def _get_prefixed_type(column: pd.Series | pa.ChunkedArray) -> pa.DataType:
    column_type = (pa.array(column) if isinstance(column, pd.Series) else column).type
    if pa.types.is_dictionary(column_type):
        column_type = column_type.value_type
    if pa.types.is_timestamp(column_type):
        return pa.timestamp("us")
    is_text = pa.types.is_string(column_type) or pa.types.is_large_string(column_type)
    return pa.string() if is_text else pa.float64()


def cast_to_schema(rows: pd.DataFrame | pa.Table, schema: pa.Schema) -> pa.Table:
    """Cast `rows` to `schema`. A missing column, or an extra column that it does not allow, is an error."""
    column_names = list(rows.columns) if isinstance(rows, pd.DataFrame) else rows.column_names
    label_type = next(
        (column_type for table_schema, column_type in _LABEL_TYPES if table_schema is schema), None
    )
    extra_columns = [name for name in column_names if name not in schema.names]
    if extra_columns and label_type is None:
        raise ValueError(f"columns {extra_columns} are not in the schema")
    prefixes = (FEATURE_PREFIX, ATTRIBUTE_PREFIX)
    extra_fields = [
        (name, _get_prefixed_type(rows[name]) if name.startswith(prefixes) else label_type)
        for name in extra_columns
    ]
    full_schema = pa.schema([*schema, *extra_fields])
    if isinstance(rows, pd.DataFrame):
        if rows.empty:
            return full_schema.empty_table()
        rows = rows.astype({name: float for name, type_ in extra_fields if type_ == pa.float64()})
        rows = pa.Table.from_pandas(rows, full_schema, preserve_index=False)
    return rows.select(full_schema.names).cast(full_schema).replace_schema_metadata()


def write_table(rows: pd.DataFrame | pa.Table, schema: pa.Schema, path: Path) -> None:
    # No reader filters these files by their statistics.
    write_parquet(cast_to_schema(rows, schema), path, write_statistics=False, write_batch_size=16_384)


def read_table(path: Path, columns: list[str] | None = None) -> pd.DataFrame:
    """Read `columns` of `path`. Labels with nulls become floats with NaN, and lists become NumPy arrays."""
    return pq.ParquetFile(path).read(columns).to_pandas()


def get_labels(visits: pd.DataFrame, task: str) -> np.ndarray:
    """Return each stay's class for `task`, or -1 if it is unlabelled.

    Raise InputError if `visits` has no column `task`, or fewer than two classes in the training split.
    """
    available_tasks = list_label_columns(visits.columns)
    if task not in available_tasks:
        raise InputError(
            f"tasks: the data has no labels for {task}; it has {', '.join(available_tasks) or 'none'}"
        )
    classes = visits[task].astype(float).fillna(-1).to_numpy(np.int64)
    if len(np.unique(classes[(visits["split"] == "train").to_numpy() & (classes >= 0)])) < 2:
        raise InputError(
            f"tasks: the training split has fewer than two classes of {task}; drop the task or add data"
        )
    return classes


def build_predictions(
    visit_ids: pd.Series | np.ndarray, probabilities: np.ndarray, task: str, model: str, seed: int = 0
) -> pd.DataFrame:
    """Return rows of PREDICTIONS for `probabilities`, which has shape [stays, classes]."""
    rows = np.asarray(probabilities, np.float64).reshape(len(visit_ids), get_task(task).class_count)
    columns = {"visit_id": np.asarray(visit_ids), "task": task, "model": model, "seed": seed}
    return pd.DataFrame(columns | {"probabilities": list(rows)})
