"""A MEDS data set as DuckDB tables, which the stay reader and the event reader share."""

import contextlib
import glob
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import duckdb
import meds
import pyarrow as pa
import pyarrow.parquet as pq
from flexible_schema import SchemaValidationError, TableValidationError

from intellicare.ehr.config import DataConfig
from intellicare.ehr.sources.meds import files
from intellicare.ehr.sources.meds.codes import FEATURE_PREFIX, classify_code
from intellicare.errors import InputError
from intellicare.io import sql_reader

ATTRIBUTE_COLUMNS = ("insurance", "language", "marital_status", "race")  # of admission events
_VISIT_COLUMNS = ("visit_id", "hadm_id", "visit_occurrence_id", "encounter_id")
_ROLE_SCHEMA = pa.schema([(name, pa.string()) for name in ("code", "role", "target")])

# The few events that define patients and stays, and the billing codes.
_STRUCTURE_SQL = """
CREATE TABLE structure AS
SELECT events.* EXCLUDE (unit), role, is_date_only FROM events JOIN codes USING (code)
WHERE role NOT IN ('measurement', 'outcome', 'prescription', 'billing') AND target IS NULL
    OR time IS NULL AND role = 'measurement';
CREATE TABLE patients AS SELECT subject_id, min(time) FILTER (role = 'birth') AS birth_time,
    min(time) FILTER (role = 'death') AS death_time,
    min(numeric_value) FILTER (role = 'age' AND time IS NULL) AS static_age,
    arg_min(role, (coalesce(time, '-infinity'), role)) FILTER (role IN ('female', 'male')) AS sex
FROM structure GROUP BY subject_id;
CREATE TABLE admissions AS SELECT DISTINCT ON (subject_id, time, visit_key) * FROM structure
WHERE role = 'admission' AND time IS NOT NULL ORDER BY subject_id, time, visit_key, code;
"""

# A discharge ends the admission with its visit id, or else the last one before it. One at the very time of
# an admission ends the previous stay if there is one.
_STAYS_SQL = """
CREATE TABLE stays AS
WITH discharges AS (
    SELECT * FROM structure WHERE role LIKE '%discharge' AND time IS NOT NULL
), ordered AS (
    SELECT rowid AS stay, *, row_number() OVER (PARTITION BY subject_id ORDER BY rowid) = 1 AS is_first
    FROM admissions
), matches AS (
    SELECT stay, discharges.* FROM discharges JOIN ordered USING (subject_id, visit_key)
    UNION ALL
    SELECT stay, unkeyed.* FROM (FROM discharges WHERE visit_key IS NULL) AS unkeyed
    ASOF JOIN (
        SELECT subject_id, max(stay) AS stay,
            time + to_microseconds((NOT is_first AND NOT is_date_only)::INT) AS start
        FROM ordered GROUP BY ALL
    ) AS starts ON unkeyed.subject_id = starts.subject_id AND unkeyed.time >= starts.start
), ends AS (
    SELECT stay, min(time) AS discharged, arg_min(role, (time, role != 'fatal_discharge', role)) AS end_role,
        bool_or(is_date_only) AS is_end_date_only
    FROM matches GROUP BY stay
)
SELECT ordered.*, time AS admitted, discharged, end_role,
    NOT (is_date_only OR coalesce(is_end_date_only, false)) AS timed,
    if(is_end_date_only, discharged + INTERVAL 1 DAY - INTERVAL 1 MICROSECOND, discharged) AS end_time,
    coalesce(visit_key, subject_id || '@' || strftime(time, '%Y-%m-%dT%H:%M:%S.%f')) AS visit_id
FROM ordered LEFT JOIN ends USING (stay) ORDER BY stay
"""

# A code belongs to the stay with its visit id, or else to the stay during which it is dated. It is known
# at that stay's discharge, whatever its own time.
_BILLING_SQL = """
CREATE VIEW billing AS
WITH coded AS (
    SELECT subject_id, time, visit_key, code_index, role, is_date_only FROM events JOIN codes USING (code)
    WHERE role IN ('conditions', 'procedures', 'medications', 'prescription', 'billing') AND time IS NOT NULL
), assigned AS (
    SELECT coded.*, coalesce(keyed.stay, if(
        coded.visit_key IS NULL AND coded.time <= coalesce(dated.end_time, 'infinity'), dated.stay, NULL
    )) AS stay
    FROM coded LEFT JOIN stays AS keyed USING (subject_id, visit_key)
    ASOF LEFT JOIN (
        SELECT subject_id, admitted, max(stay) AS stay, max(end_time) AS end_time FROM stays GROUP BY ALL
    ) AS dated ON coded.subject_id = dated.subject_id
        AND coded.time + if(coded.is_date_only, INTERVAL 1439 MINUTE, INTERVAL 0 MINUTE) >= dated.admitted
)
SELECT assigned.subject_id, code_index, assigned.role, stay, greatest(
    assigned.time + to_microseconds(if(assigned.is_date_only AND end_time IS NULL, 86399999999, 0)),
    end_time
) AS known_time
FROM assigned LEFT JOIN stays USING (stay)
"""


def read_schema(path: Path, schema: Any, parameter: str) -> pa.Schema:
    """Return the schema of the Parquet file `path`. Raise InputError unless it fits the MEDS `schema`."""
    try:
        file_schema = pq.read_schema(path)
        names = [name for name in file_schema.names if name in schema.schema().names]
        schema.align(file_schema.empty_table().select(names))
    except (SchemaValidationError, TableValidationError, pa.ArrowException, OSError) as error:
        raise InputError(f"{parameter}: {path} is not a valid MEDS file: {error}") from None
    return file_schema


def build_scan(paths: list[Path]) -> str:
    literals = ", ".join(sql_reader.quote_literal(glob.escape(str(path))) for path in paths)
    return f"read_parquet([{literals}], union_by_name = true, hive_partitioning = false)"


def _create_events_view(connection: sql_reader.Connection, shards: list[Path]) -> None:
    names = {name for shard in shards for name in read_schema(shard, meds.DataSchema, "data.path").names}
    types = {"numeric_value": "DOUBLE"} | dict.fromkeys(("text_value", "unit", *ATTRIBUTE_COLUMNS), "VARCHAR")
    columns = [
        f"{name if name in names else 'NULL'}::{sql_type} AS {name}" for name, sql_type in types.items()
    ]
    visit_column = next((name for name in _VISIT_COLUMNS if name in names), "NULL")
    connection.execute(f"""
        CREATE VIEW events AS SELECT subject_id::BIGINT AS subject_id, time::TIMESTAMP AS time,
            code::VARCHAR AS code, {visit_column}::VARCHAR AS visit_key, {", ".join(columns)}
        FROM {build_scan(shards)}
    """)


def _create_codes_table(connection: sql_reader.Connection, data: DataConfig) -> None:
    """Create `codes`. A code whose every time is midnight has only dates."""
    usage = connection.sql(f"""
        SELECT code, coalesce(bool_and(epoch_us(time) % 86400000000 = 0), false)
                AND NOT starts_with(code, '{FEATURE_PREFIX}') AS is_date_only,
            bool_or(subject_id IS NULL OR code IS NULL) AS has_null
        FROM events GROUP BY code ORDER BY code
    """).to_arrow_table()
    if any(usage["has_null"].to_pylist()):
        raise InputError(
            f"data.path: an event in {data.path} has no subject_id or no code, which MEDS requires"
        )
    roles = [{"code": code, **classify_code(code)._asdict()} for code in usage["code"].to_pylist()]
    connection.register(
        "roles",
        pa.Table.from_pylist(roles, _ROLE_SCHEMA).append_column("is_date_only", usage["is_date_only"]),
    )
    descriptions = "(SELECT NULL::VARCHAR AS code, NULL::VARCHAR AS description)"
    path = files.find_metadata_file(data, files.CODES_FILE)
    if path and "description" in read_schema(path, meds.CodeMetadataSchema, "data.path").names:
        descriptions = f"""(
            SELECT code, min(nullif(trim(description), '')) AS description
            FROM {build_scan([path])} GROUP BY code
        )"""
    connection.execute(f"""
        CREATE TABLE codes AS SELECT (row_number() OVER (ORDER BY code) - 1)::INT AS code_index, *
        FROM roles LEFT JOIN {descriptions} USING (code) ORDER BY code
    """)


@contextlib.contextmanager
def open_dataset(data: DataConfig) -> Iterator[sql_reader.Connection]:
    """Yield a connection with the relations events, codes, structure, patients, stays and billing."""
    with sql_reader.connect() as connection:
        try:
            _create_events_view(connection, files.list_shards(data))
            _create_codes_table(connection, data)
            for statement in (_STRUCTURE_SQL, _STAYS_SQL, _BILLING_SQL):
                connection.execute(statement)
            yield connection
        except duckdb.ParserException, duckdb.BinderException, duckdb.CatalogException:
            raise  # a bug in the query, not in the input
        except duckdb.OutOfMemoryException:
            raise InputError(f"data.path: the stays and codes of {data.path} do not fit in memory") from None
        except duckdb.Error:  # its message may quote a value
            raise InputError(
                f"data.path: a Parquet file of {data.path} or of data.labels is damaged, or has a value that "
                "does not fit the MEDS schema; export it again"
            ) from None
