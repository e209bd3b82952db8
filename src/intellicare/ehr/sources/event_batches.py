"""The steps that the built-in sources share to produce batches of EVENTS."""

import functools
from collections.abc import Iterator

import pyarrow as pa
import pyarrow.compute as pc

from intellicare import tables
from intellicare.io import sql_reader
from intellicare.terminology.death_codes import is_death_text

_is_death_text = functools.lru_cache(maxsize=100_000)(is_death_text)


def build_event_batch(rows: pa.RecordBatch) -> pa.RecordBatch:
    """Cast `rows` to EVENTS, with null for absent columns.

    Rows with no code or time are dropped, as are those whose description or text states the patient's death.
    """
    columns = {
        field.name: rows[field.name].cast(field.type)
        if field.name in rows.column_names
        else pa.nulls(len(rows), field.type)
        for field in tables.EVENTS
    }
    columns["timed"] = columns["timed"].fill_null(True)
    keep_mask = pc.and_(
        columns["code"].is_valid(), pc.or_(columns["time"].is_valid(), columns["hours"].is_valid())
    )
    for texts in (columns["description"], columns["text"]):
        if death_texts := [text for text in texts.unique().to_pylist() if text and _is_death_text(text)]:
            keep_mask = pc.and_not(keep_mask, pc.is_in(texts, pa.array(death_texts)))
    return pa.RecordBatch.from_pydict(columns, tables.EVENTS).filter(keep_mask)


def stream_events(table: sql_reader.SqlTable, query: str) -> Iterator[pa.RecordBatch]:
    """Yield the result of `query`, which selects columns of EVENTS by name from `table.sql`."""
    for batch in table.stream(query):
        yield build_event_batch(batch)


def build_value_sql(number: str, text: str) -> str:
    """Return SQL for the `value` and `text` columns from a result's parsed `number` and raw `text`.

    A text with a comparison operator takes precedence, because the number alone would be only its bound.
    """
    value = f"if(left(trim({text}), 1) IN ('<', '>'), NULL, coalesce({number}, TRY_CAST({text} AS DOUBLE)))"
    return f"{value} AS value, if({value} IS NULL, nullif(trim({text}), ''), NULL) AS text"
