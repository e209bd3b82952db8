"""Laboratory results and vital signs of MIMIC-III and MIMIC-IV, as EVENTS."""

from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa

from intellicare.ehr.config import DataConfig
from intellicare.ehr.locate import find_table_files
from intellicare.ehr.sources.event_batches import build_value_sql, stream_events
from intellicare.io import sql_reader
from intellicare.io.sql_reader import INTEGER, NUMBER, TEXT, TIMESTAMP

# Name: unit and chartevents items. Items below 220000 are from CareVue, which only MIMIC-III has.
VITAL_SIGNS = {
    "Heart rate": ("/min", (211, 220045)),
    "Systolic blood pressure": ("mmHg", (51, 442, 455, 6701, 220050, 220179, 224167, 225309, 227243)),
    "Diastolic blood pressure": ("mmHg", (8368, 8440, 8441, 8555, 220051, 220180, 224643, 225310, 227242)),
    "Mean blood pressure": ("mmHg", (52, 443, 456, 6702, 220052, 220181, 225312)),
    "Respiratory rate": ("/min", (615, 618, 220210, 224690)),
    "Oxygen saturation": ("%", (646, 220277)),
    "Temperature Celsius": ("°C", (676, 223762)),
    "Temperature Fahrenheit": ("°F", (678, 223761)),
    "Glasgow Coma Scale eye": (None, (184, 220739)),
    "Glasgow Coma Scale verbal": (None, (723, 223900)),
    "Glasgow Coma Scale motor": (None, (454, 223901)),
    "Fingerstick glucose": ("mg/dL", (807, 225664)),
    "Inspired oxygen": ("%", (3420, 223835)),
    "Oxygen flow": ("L/min", (470, 223834)),
    "Weight": ("kg", (762, 763, 224639, 226512)),
    "Height": ("cm", (226730,)),
}
# MIMIC-IV stores results such as "NEG." and "<1." in `comments`; a longer comment is a remark.
_MAX_RESULT_COMMENT_LENGTH = 16
_EVENT_COLUMNS = {"subject_id": INTEGER, "itemid": INTEGER, "charttime": TIMESTAMP, "valuenum": NUMBER}
_OPTIONAL_EVENT_COLUMNS = {"hadm_id": INTEGER, "storetime": TIMESTAMP}
# A nurse can enter a value ahead of its charttime, so storetime is not always the later one.
_KEY_SQL = "subject_id AS patient_id, hadm_id AS visit_id, greatest(charttime, storetime) AS time"


def _read_labs(
    connection: sql_reader.Connection, file: Path, dictionary_file: Path | None
) -> Iterator[pa.RecordBatch]:
    if dictionary_file is None:
        connection.execute("CREATE TABLE lab_items (itemid BIGINT, label VARCHAR, fluid VARCHAR)")
    else:
        sql_reader.SqlTable(
            connection, dictionary_file, {"itemid": INTEGER, "label": TEXT}, {"fluid": TEXT}
        ).load("lab_items", key="itemid")
    optional_columns = _OPTIONAL_EVENT_COLUMNS | dict.fromkeys(("value", "valueuom", "comments"), TEXT)
    table = sql_reader.SqlTable(connection, file, _EVENT_COLUMNS, optional_columns, is_streamed=True)
    # Three underscores replace de-identified text.
    query = f"""
        SELECT {_KEY_SQL}, 'LAB:' || itemid AS code, {build_value_sql("valuenum", "result")},
            nullif(trim(valueuom), '') AS unit, description
        FROM (
            SELECT * EXCLUDE (value), coalesce(nullif(value, '___'), if(
                valuenum IS NULL AND length(comments) <= {_MAX_RESULT_COMMENT_LENGTH}
                    AND NOT contains(comments, '___'),
                rtrim(comments, '*. '), NULL
            )) AS result FROM {table.sql}
        ) LEFT JOIN (
            SELECT itemid, trim(label) || coalesce(' (' || lower(fluid) || ')', '') AS description
            FROM lab_items
        ) USING (itemid)
    """
    return stream_events(table, query)


def _read_vital_signs(connection: sql_reader.Connection, file: Path) -> Iterator[pa.RecordBatch]:
    items = [
        {"itemid": item_id, "code": f"VITAL:{name.lower()}", "unit": unit, "description": name}
        for name, (unit, item_ids) in VITAL_SIGNS.items()
        for item_id in item_ids
    ]
    connection.register("vital_items", pa.Table.from_pylist(items))
    table = sql_reader.SqlTable(
        connection,
        file,
        _EVENT_COLUMNS,
        _OPTIONAL_EVENT_COLUMNS | {"error": INTEGER},
        is_streamed=True,
        row_filter=("itemid", f"IN {tuple(item['itemid'] for item in items)}"),
    )
    query = f"""
        SELECT {_KEY_SQL}, code, valuenum AS value, unit, description
        FROM {table.sql} JOIN vital_items USING (itemid)
        WHERE valuenum IS NOT NULL AND "error" IS DISTINCT FROM 1
    """
    return stream_events(table, query)


def _read_outpatient_results(connection: sql_reader.Connection, file: Path) -> Iterator[pa.RecordBatch]:
    """Read `omr`, which has dates without times, and blood pressures such as 120/80."""
    columns = {"subject_id": INTEGER, "chartdate": TIMESTAMP, "result_name": TEXT, "result_value": TEXT}
    table = sql_reader.SqlTable(connection, file, columns, is_streamed=True)
    query = f"""
        SELECT subject_id AS patient_id, chartdate AS time, false AS timed,
            'OMR:' || lower(description) AS code, {build_value_sql("NULL", "result")}, description
        FROM (
            SELECT subject_id, chartdate, unnest(string_split(result_value, '/')) AS result, unnest(if(
                contains(result_value, '/'),
                [result_name || ' systolic', result_name || ' diastolic'], [result_name]
            )) AS description FROM {table.sql}
        )
    """
    return stream_events(table, query)


def _read_events(data: DataConfig, source: str) -> Iterator[pa.RecordBatch]:
    if not data.measurements:
        return
    files = find_table_files(data.path, source, include_measurements=True)
    with sql_reader.connect() as connection:
        if "labevents" in files:
            yield from _read_labs(connection, files["labevents"], files.get("d_labitems"))
        if "chartevents" in files:
            yield from _read_vital_signs(connection, files["chartevents"])
        if "omr" in files:
            yield from _read_outpatient_results(connection, files["omr"])


def read_mimic3_events(data: DataConfig) -> Iterator[pa.RecordBatch]:
    return _read_events(data, "mimic3")


def read_mimic4_events(data: DataConfig) -> Iterator[pa.RecordBatch]:
    return _read_events(data, "mimic4")
