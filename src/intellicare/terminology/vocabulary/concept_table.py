"""Athena's concept table as a DuckDB view. A large table is cached on disk and read on demand."""

import contextlib
import functools
from pathlib import Path

import duckdb

from intellicare.io import sql_reader
from intellicare.terminology.vocabulary import index_cache

_DATABASE_FILE = "concepts.duckdb"


def _save_table(connection: sql_reader.Connection, directory: Path) -> None:
    directory.mkdir()
    connection.execute(f"ATTACH {sql_reader.quote_literal(directory / _DATABASE_FILE)} AS new_entry")
    connection.execute("CREATE TABLE new_entry.concept AS FROM loaded_concept; DETACH new_entry")


def _attach_table(connection: sql_reader.Connection, directory: Path) -> bool:
    """Attach the cache entry `directory` as `cached`. Return False if it is absent or damaged."""
    with contextlib.suppress(duckdb.Error):
        file = sql_reader.quote_literal(directory / _DATABASE_FILE)
        connection.execute(f"ATTACH {file} AS cached (READ_ONLY)")
        return True
    return False


def create_concept_view(concepts: sql_reader.SqlTable) -> None:
    """Create the view `concept`: the rows of `concepts`, and those inserted later into `added_concept`."""
    connection, table = concepts.connection, "cached.concept"
    directory = index_cache.get_entry_directory(f"concept {duckdb.__version__}", [concepts.file])
    if not _attach_table(connection, directory):
        concepts.load("loaded_concept")
        [(row_count,)] = connection.sql("SELECT count(*) FROM loaded_concept").fetchall()
        if row_count >= index_cache.MIN_CACHED_NAME_COUNT:
            index_cache.write_entry(directory, functools.partial(_save_table, connection))
        if _attach_table(connection, directory):
            connection.execute("DROP TABLE loaded_concept")
        else:
            table = "loaded_concept"
    connection.execute(f"CREATE TABLE added_concept AS FROM {table} LIMIT 0")
    connection.execute(f"CREATE VIEW concept AS FROM {table} UNION ALL FROM added_concept")
