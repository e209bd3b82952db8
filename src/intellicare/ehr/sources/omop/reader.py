"""Reader for the OMOP common data model, versions 5.3 and 5.4, as a directory of CSV or Parquet files."""

import itertools
from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa

from intellicare.ehr.config import DataConfig
from intellicare.ehr.follow_up import detect_missing_visits
from intellicare.ehr.locate import find_table_files
from intellicare.ehr.sources.code_events import (
    CodeEvents,
    UnmatchedRows,
    UnmatchedVisits,
    append_code_columns,
    collect_events,
    concatenate_events,
    group_by_stay,
)
from intellicare.ehr.sources.omop.codes import CODE_TABLES, is_diagnosis, resolve_code
from intellicare.ehr.sources.omop.history import HistoryRows, list_history_columns
from intellicare.ehr.sources.omop.measurements import read_measurements
from intellicare.ehr.sources.omop.visits import VISIT_ENDS_SQL, list_destinations, load_visits, select_stays
from intellicare.ehr.sources.omop.vocabulary import read_concepts
from intellicare.io import sql_reader
from intellicare.io.sql_reader import INTEGER, TEXT
from intellicare.terminology.omop_concepts import PRIMARY_DIAGNOSIS

# Production databases have a few broken foreign keys.
_MAX_MISSING_VISIT_FRACTION = 0.01


def _open_code_table(connection: sql_reader.Connection, file: Path, kind: str) -> sql_reader.SqlTable:
    optional_columns = dict.fromkeys(list_history_columns(kind), TEXT)
    optional_columns |= {f"{kind}_source_concept_id": INTEGER, "condition_status_concept_id": INTEGER}
    return sql_reader.SqlTable(
        connection,
        file,
        {"visit_occurrence_id": INTEGER, f"{kind}_concept_id": INTEGER, f"{kind}_source_value": TEXT},
        optional_columns | ({"person_id": INTEGER} if kind == "condition" else {}),
        is_streamed=True,
    )


def _collect_codes(
    table: sql_reader.SqlTable | None,
    kind: str,
    visit_ids: pa.ChunkedArray,
    collectors: list[UnmatchedRows],
) -> CodeEvents:
    if table is None:
        return concatenate_events([])
    source_column = f"{kind}_source_concept_id"
    rank_sql = f"if(condition_status_concept_id = {PRIMARY_DIAGNOSIS}, 0, 1)"
    columns = f"visit_occurrence_id, {rank_sql}, coalesce({kind}_concept_id, 0), coalesce({source_column}, 0)"
    if kind == "observation":  # only its diagnoses are read, identified by source concept
        return collect_events(table, f"{columns}, ''", visit_ids, f"WHERE {source_column} <> 0", collectors)
    return collect_events(table, f"{columns}, {kind}_source_value", visit_ids, collectors=collectors)


def read(data: DataConfig) -> pa.Table:
    return read_with_events(data.model_copy(update={"history_days": 0}))[0]


def read_events(data: DataConfig) -> Iterator[pa.RecordBatch]:
    yield from read_measurements(data) if data.history_days == 0 else read_with_events(data)[1]


def read_with_events(data: DataConfig) -> tuple[pa.Table, Iterator[pa.RecordBatch]]:
    """Return STAYS and batches of EVENTS, with one scan of each code table."""
    files = find_table_files(data.path, "omop")
    with sql_reader.connect() as connection:
        load_visits(connection, files)
        visit_ids = connection.sql("SELECT visit_id FROM admissions ORDER BY row").to_arrow_table()[0]
        code_tables = {
            kind: _open_code_table(connection, files[name], kind)
            for kind, name in CODE_TABLES.items()
            if name in files
        }
        unmatched = UnmatchedVisits("visit_occurrence_id", "person_id")
        connection.execute(VISIT_ENDS_SQL)
        history = {
            kind: HistoryRows(table, kind) for kind, table in code_tables.items() if data.history_days != 0
        }
        events = {}
        for kind in CODE_TABLES:
            collectors: list[UnmatchedRows] = [history[kind]] if kind in history else []
            if kind == "condition":
                collectors.append(unmatched)
            events[kind] = _collect_codes(code_tables.get(kind), kind, visit_ids, collectors)
        concept_ids = {
            int(concept_id)
            for kind_events in events.values()
            for value in kind_events.values
            for concept_id in value[:2]
        }
        concept_ids |= {concept_id for concept_id, _ in list_destinations(connection) if concept_id}
        concept_ids.update(*(rows.list_concept_ids() for rows in history.values()))
        concepts = read_concepts(connection, files, concept_ids)
        history_events = [rows.build_events(concepts) for rows in history.values()]
        stays = select_stays(connection, concepts, has_death_table="death" in files)
        conditions = unmatched.restrict_table(code_tables["condition"])
        metadata = detect_missing_visits(
            conditions, "visit_occurrence", "person_id", "visit_occurrence_id", _MAX_MISSING_VISIT_FRACTION
        )
    codes = {
        kind: [
            resolve_code(kind, int(standard_id), int(source_id), value, concepts)
            for standard_id, source_id, value in kind_events.values
        ]
        for kind, kind_events in events.items()
    }
    # OMOP assigns a code to a table by its domain, so a fifth of billed diagnoses (history, status, cause of
    # injury) are in the observation and procedure tables.
    other_diagnoses = [
        code if is_diagnosis(code) else None for code in codes["observation"] + codes["procedure"]
    ]
    diagnoses = concatenate_events([events["condition"], events["observation"], events["procedure"]])
    procedures = [None if is_diagnosis(code) else code for code in codes["procedure"]]
    code_columns = [
        group_by_stay(diagnoses, codes["condition"] + other_diagnoses, len(stays)),
        group_by_stay(events["procedure"], procedures, len(stays)),
        group_by_stay(events["drug"], codes["drug"], len(stays)),
    ]
    stays = append_code_columns(stays, code_columns).replace_schema_metadata(metadata)
    return stays, itertools.chain(read_measurements(data), *history_events)
