"""MEDS label files (`data.labels`), which define the samples in place of the admissions."""

import meds

from intellicare.ehr.config import DataConfig
from intellicare.ehr.sources.meds import files
from intellicare.ehr.sources.meds.dataset import build_scan, read_schema
from intellicare.errors import InputError
from intellicare.io import sql_reader
from intellicare.registry.tasks import get_task
from intellicare.tables import list_label_columns

# A sample keeps the admission that it lies in, but nothing about that stay's end. Its visit id is the
# stay's only if it is the stay's first sample, so that no id depends on a later label.
_SAMPLES_SQL = """
CREATE TABLE samples AS
WITH matched AS (
    SELECT label_rows.*, if(prediction_time <= coalesce(end_time, 'infinity'), stay, NULL) AS stay
    FROM label_rows ASOF LEFT JOIN (
        SELECT subject_id, admitted, max(stay) AS stay, max(end_time) AS end_time FROM stays GROUP BY ALL
    ) AS dated ON label_rows.subject_id = dated.subject_id AND prediction_time >= dated.admitted
)
SELECT row_number() OVER (ORDER BY matched.subject_id, prediction_time) - 1 AS sample, matched.*,
    coalesce(admitted, prediction_time) AS admitted,
    if(
        stay IS NOT NULL AND prediction_time = min(prediction_time) OVER (PARTITION BY stay), visit_id,
        matched.subject_id || '#' || strftime(prediction_time, '%Y-%m-%dT%H:%M:%S.%f')
    ) AS visit_id
FROM matched LEFT JOIN stays USING (stay) ORDER BY sample
"""


def _load_label_file(connection: sql_reader.Connection, data: DataConfig, task: str, table: str) -> None:
    parameter, path = f"data.labels.{task}", data.labels[task]
    if not list_label_columns([task]):
        raise InputError(f"{parameter}: {task!r} is reserved; choose another task name")
    parts = files.list_parquet_parts(path, parameter)
    names = {name for part in parts for name in read_schema(part, meds.LabelSchema, parameter).names}
    values = [f"{name}::BIGINT" for name in ("boolean_value", "integer_value") if name in names]
    connection.execute(f"""
        CREATE TABLE {table} AS SELECT DISTINCT subject_id::BIGINT AS subject_id,
            prediction_time::TIMESTAMP AS prediction_time,
            coalesce({", ".join([*values, "NULL::BIGINT"])}) AS label
        FROM {build_scan(parts)}
    """)
    class_count = get_task(task).class_count
    for query, message in {
        f"FROM {table} WHERE subject_id IS NULL OR prediction_time IS NULL": (
            "a row has no subject_id or prediction_time"
        ),
        f"FROM {table} WHERE label IS NULL OR label NOT BETWEEN 0 AND {class_count - 1}": (
            f"every row needs a boolean_value, or an integer_value from 0 to {class_count - 1}"
        ),
        f"SELECT 1 FROM {table} GROUP BY subject_id, prediction_time HAVING count(*) > 1": (
            "a subject has two different labels at one prediction_time"
        ),
        f"FROM {table} ANTI JOIN subjects USING (subject_id)": f"a subject_id has no events in {data.path}",
    }.items():
        if connection.sql(f"{query} LIMIT 1").fetchall():
            raise InputError(f"{parameter}: {path}: {message}; correct the label file")


def create_label_samples(connection: sql_reader.Connection, data: DataConfig) -> dict[str, str]:
    """Create `samples`, with a row per subject and prediction time, and return each task's column in it."""
    connection.execute("CREATE TABLE subjects AS SELECT DISTINCT subject_id FROM events")
    columns = {task: f"label_{index}" for index, task in enumerate(sorted(data.labels))}
    for task, column in columns.items():
        _load_label_file(connection, data, task, column)
    rows = " UNION ALL BY NAME ".join(
        f"SELECT * RENAME (label AS {name}) FROM {name}" for name in columns.values()
    )
    labels = ", ".join(f"max({name})::TINYINT AS {name}" for name in columns.values())
    connection.execute(
        f"CREATE TABLE label_rows AS SELECT subject_id, prediction_time, {labels} FROM ({rows}) GROUP BY ALL"
    )
    connection.execute(_SAMPLES_SQL)
    return columns
