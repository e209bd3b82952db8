"""Reads a source through the registry, as the `preprocess` stage does."""

import pyarrow as pa

from intellicare import tables
from intellicare.registry.lookup import import_registered
from intellicare.registry.sources import EVENT_SOURCES, SOURCES


def read_stays(data):
    return import_registered(SOURCES, data.source)(data)


def read_events(data):
    return pa.Table.from_batches(import_registered(EVENT_SOURCES, data.source)(data), tables.EVENTS)


def list_events(data, *columns):
    """Return the sorted tuples of `columns`, with times as text to the minute."""
    rows = read_events(data).to_pylist()
    for row in rows:
        row["time"] = row["time"] and f"{row['time']:%Y-%m-%d %H:%M}"
    return sorted((tuple(row[name] for name in columns) for row in rows), key=repr)
