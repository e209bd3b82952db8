"""The rows of OMOP's code tables that belong to no stay, as EVENTS."""

from collections.abc import Iterator, Sequence

import pyarrow as pa

from intellicare.ehr import ragged
from intellicare.ehr.sources.event_batches import build_event_batch
from intellicare.ehr.sources.omop.codes import OmopConcept, is_diagnosis, resolve_code
from intellicare.io import sql_reader
from intellicare.io.sql_reader import INTEGER, TIMESTAMP
from intellicare.terminology.death_codes import is_death_code

_DATE_COLUMNS = {
    "condition": "condition_start_date",
    "procedure": "procedure_date",
    "drug": "drug_exposure_start_date",
    "observation": "observation_date",
}
_KNOWN_TIMES_SQL = """
SELECT patient_id, get_billing_time(known_time, periods) AS time, value_index
FROM (
    SELECT coalesce(person_id, visit_person_id) AS patient_id, greatest(known_time, visit_end) AS known_time,
        value_index
    FROM history_rows LEFT JOIN visit_ends USING (visit_occurrence_id)
) JOIN stay_periods USING (patient_id) WHERE known_time IS NOT NULL AND isfinite(time)
"""


def list_history_columns(kind: str) -> dict[str, sql_reader.SqlType]:
    date_column = _DATE_COLUMNS[kind]
    return {"person_id": INTEGER, date_column: TIMESTAMP, f"{date_column}time": TIMESTAMP}


class HistoryRows:
    """Collects the rows of `table` that `collect_events` finds in no stay, as integers.

    The scan leaves `columns` as text, so that the rows of stays need no parsing. The table's connection must
    have run VISIT_ENDS_SQL.
    """

    def __init__(self, table: sql_reader.SqlTable, kind: str) -> None:
        self._table, self._kind, self._types = table, kind, list_history_columns(kind)
        self.columns = list(self._types)
        self._encoder, self._parts = ragged.DictionaryEncoder(), list[pa.Table]()

    def add_rows(self, visit_ids: pa.Array, code_columns: Sequence[pa.Array], rows: pa.RecordBatch) -> None:
        texts = {name: rows[name].cast(pa.string()) for name in self.columns}
        keys = {"visit_occurrence_id": visit_ids, "value_index": self._encoder.encode(code_columns)}
        values = [f"{type_.sql.format(name)} AS parsed_{name}" for name, type_ in self._types.items()]
        errors = " OR ".join(f"parsed_{name} IS NULL AND trim({name}) <> ''" for name in self.columns)
        with self._table.connection.cursor() as cursor:  # the connection is busy with the scan
            cursor.register("texts", pa.table(keys | texts))
            parsed = cursor.sql(f"""
                SELECT visit_occurrence_id, value_index, parsed_person_id AS person_id,
                    {errors} AS is_invalid,
                    get_known_time(parsed_{self.columns[1]}, parsed_{self.columns[2]}) AS known_time
                FROM (SELECT *, {", ".join(values)} FROM texts)
            """).to_arrow_table()
            if True in parsed["is_invalid"].unique().to_pylist():
                # A typed scan raises the InputError that names the row and the column.
                typed_table = sql_reader.SqlTable(cursor, self._table.file, {}, self._types)
                typed_table.fetch(f"SELECT count(COLUMNS(*)) FROM {typed_table.sql}")
        self._parts.append(parsed.drop_columns("is_invalid"))

    def list_concept_ids(self) -> set[int]:
        return {int(text) for value in self._encoder.values for text in value[:2]}

    def build_events(self, concepts: dict[int, OmopConcept]) -> Iterator[pa.RecordBatch]:
        """Return an iterator of EVENTS, which does not need the connection."""
        if not self._parts:
            return iter(())
        connection = self._table.connection
        connection.register("history_rows", pa.concat_tables(self._parts))
        batches = connection.sql(_KNOWN_TIMES_SQL).to_arrow_table().to_batches()
        connection.unregister("history_rows")
        self._parts = []
        codes, titles = [], []
        for standard_id, source_id, value in self._encoder.values:
            code = resolve_code(self._kind, int(standard_id), int(source_id), value, concepts)
            # As for stays, only the diagnoses of `observation` are read.
            if code and (is_death_code(code[0]) or (self._kind == "observation" and not is_diagnosis(code))):
                code = None
            codes.append(code[0] if code else None)
            titles.append(code[1] if code else None)
        return _decode_batches(batches, pa.array(codes, pa.string()), pa.array(titles, pa.string()))


def _decode_batches(
    batches: list[pa.RecordBatch], codes: pa.Array, titles: pa.Array
) -> Iterator[pa.RecordBatch]:
    while batches:
        batch = batches.pop()
        for name, dictionary in {"code": codes, "description": titles}.items():
            batch = batch.append_column(name, dictionary.take(batch["value_index"]))
        yield build_event_batch(batch)
