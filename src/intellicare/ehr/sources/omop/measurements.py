"""OMOP's measurements, as EVENTS."""

from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa

from intellicare.ehr.config import DataConfig
from intellicare.ehr.locate import find_table_files
from intellicare.ehr.sources.event_batches import build_value_sql, stream_events
from intellicare.ehr.sources.omop.codes import OmopConcept
from intellicare.ehr.sources.omop.visits import VISIT_ENDS_SQL, load_visits
from intellicare.ehr.sources.omop.vocabulary import read_concepts
from intellicare.io import sql_reader
from intellicare.io.sql_reader import INTEGER, NUMBER, TEXT, TIMESTAMP
from intellicare.terminology.death_codes import OMOP_DEATH_CONCEPT_IDS
from intellicare.terminology.omop_concepts import OPERATOR_CONCEPT_IDS

_MEASUREMENT_CONCEPT_COLUMNS = (
    "measurement_concept_id",
    "measurement_source_concept_id",
    "value_as_concept_id",
    "unit_concept_id",
)


def _read_measurement_concepts(table: sql_reader.SqlTable, files: dict[str, Path]) -> dict[int, OmopConcept]:
    if files.keys().isdisjoint(("concept", "2b_concept")):
        return {}
    rows = table.fetch(
        f"SELECT DISTINCT unnest([{', '.join(_MEASUREMENT_CONCEPT_COLUMNS)}]) FROM {table.sql}"
    )
    return read_concepts(table.connection, files, {concept_id for (concept_id,) in rows if concept_id})


def _stream_measurements(
    connection: sql_reader.Connection, files: dict[str, Path]
) -> Iterator[pa.RecordBatch]:
    table = sql_reader.SqlTable(
        connection,
        files["measurement"],
        {"person_id": INTEGER, "measurement_concept_id": INTEGER, "measurement_date": TIMESTAMP},
        {
            **dict.fromkeys((*_MEASUREMENT_CONCEPT_COLUMNS, "operator_concept_id"), INTEGER),
            **dict.fromkeys(("measurement_source_value", "value_source_value", "unit_source_value"), TEXT),
            "visit_occurrence_id": INTEGER,
            "measurement_datetime": TIMESTAMP,
            "value_as_number": NUMBER,
        },
    )
    concepts = _read_measurement_concepts(table, files)
    schema = pa.schema({"id": pa.int64(), "name": pa.string(), "code": pa.string()})
    rows = [{"id": concept_id, **concept._asdict()} for concept_id, concept in concepts.items()]
    connection.register("concepts", pa.Table.from_pylist(rows, schema))
    operators = " ".join(f"WHEN {id_} THEN '{symbol}'" for symbol, id_ in OPERATOR_CONCEPT_IDS.items())
    # A row with no result or with an ICD code comes from billing, so it is known only when its visit ends.
    billing_ids = [
        concept_id for concept_id, concept in concepts.items() if (concept.vocabulary or "").startswith("ICD")
    ]
    query = f"""
        SELECT person_id AS patient_id, if(is_stay, visit_occurrence_id, NULL) AS visit_id,
            if(is_billed, get_billing_time(greatest(known_time, visit_end), periods), known_time) AS time,
            coalesce('OMOP:' || concept_id, 'NAME:' || lower(source_name)) AS code,
            {build_value_sql("value_as_number", "result")}, result_unit AS unit,
            coalesce(concepts.name, source_name) AS description
        FROM (
            SELECT person_id, visit_occurrence_id, value_as_number,
                get_known_time(measurement_date, measurement_datetime) AS known_time,
                coalesce(nullif(measurement_concept_id, 0), nullif(measurement_source_concept_id, 0))
                    AS concept_id,
                nullif(trim(measurement_source_value), '') AS source_name,
                coalesce(
                    CASE operator_concept_id {operators} END || value_as_number,
                    nullif(trim(value_source_value), ''), answer.name,
                    'concept ' || nullif(value_as_concept_id, 0)
                ) AS result,
                coalesce(nullif(trim(unit_source_value), ''), unit.code) AS result_unit,
                list_contains({billing_ids}::BIGINT[], measurement_source_concept_id)
                    OR value_as_number IS NULL AND result IS NULL AS is_billed
            FROM {table.sql} LEFT JOIN concepts AS answer ON answer.id = value_as_concept_id
            LEFT JOIN concepts AS unit ON unit.id = unit_concept_id
        ) LEFT JOIN concepts ON id = concept_id LEFT JOIN visit_ends USING (visit_occurrence_id)
        LEFT JOIN stay_periods ON stay_periods.patient_id = if(is_billed, person_id, NULL)
        WHERE isfinite(time) IS NOT FALSE
            AND coalesce(concept_id, 0) NOT IN {tuple(sorted(OMOP_DEATH_CONCEPT_IDS))}
    """
    return stream_events(table, query)


def read_measurements(data: DataConfig) -> Iterator[pa.RecordBatch]:
    files = find_table_files(data.path, "omop", include_measurements=data.measurements)
    if "measurement" in files:
        with sql_reader.connect() as connection:
            load_visits(connection, files)
            connection.execute(VISIT_ENDS_SQL)
            yield from _stream_measurements(connection, files)
