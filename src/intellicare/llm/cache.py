"""The generation cache: a SQLite file of completed samples, so that no sample is generated twice."""

import contextlib
import json
import os
import sqlite3
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from intellicare.errors import InputError
from intellicare.io.files import create_missing_directories
from intellicare.io.formats import check_format_version
from intellicare.io.hashing import hash_to_bytes, hash_to_hex
from intellicare.llm.interface import Result, Sample, is_empty_reply

FORMAT_VERSION = 1
_APPLICATION_ID = 0x49434152  # identifies a generation cache, so that no other database is modified
_CREATE_TABLE_STATEMENTS = (
    "CREATE TABLE setups (id TEXT PRIMARY KEY, model TEXT, settings TEXT, written TEXT)",
    """CREATE TABLE samples (
        setup TEXT, prompt BLOB, sample INTEGER,
        text TEXT NOT NULL, perplexity REAL NOT NULL, tokens INTEGER NOT NULL, cut_short INTEGER NOT NULL,
        scores TEXT NOT NULL,
        PRIMARY KEY (setup, prompt, sample))""",
)


class CacheKey(NamedTuple):
    """Everything that determines a sample, except its prompt and index. A row of the `setups` table."""

    model: str  # only a label: the revision in `settings` identifies the model, regardless of its path
    settings: dict[str, Any]

    @property
    def id(self) -> str:
        return hash_to_hex(json.dumps(self.settings, sort_keys=True), 16)


class CacheEntry(NamedTuple):
    id: str
    cache_key: CacheKey
    last_write_date: str  # the date of the latest sample, in ISO 8601
    prompt_count: int
    sample_count: int
    token_count: int


def _hash_prompt(prompt: str) -> bytes:
    return hash_to_bytes(prompt)


def _parse_sample_row(text: str, perplexity: float, tokens: int, cut_short: int, scores: str) -> Sample:
    return Sample(text, perplexity, tokens, bool(cut_short), tuple(map(tuple, json.loads(scores))))


class GenerationCache:
    """Stores samples by key, prompt hash and sample index.

    Each call is one transaction. SQLite's rollback journal reverts one that is interrupted.
    """

    def __init__(self, file: Path) -> None:
        self.file = file
        try:
            create_missing_directories(file.parent)
            with contextlib.suppress(FileExistsError):
                # SQLite gives its journal the permissions of this file.
                os.close(os.open(file, os.O_CREAT | os.O_EXCL, 0o600))
        except OSError as error:
            raise InputError(f"compute.store: cannot create {file} ({error.strerror})") from None
        with self._open_transaction("IMMEDIATE") as connection:
            if not connection.execute("SELECT 1 FROM sqlite_master").fetchone():
                connection.execute(f"PRAGMA application_id = {_APPLICATION_ID}")
                connection.execute(f"PRAGMA user_version = {FORMAT_VERSION}")
                for statement in _CREATE_TABLE_STATEMENTS:
                    connection.execute(statement)
            query = "SELECT * FROM pragma_application_id, pragma_user_version"
            application_id, version = connection.execute(query).fetchone()
        if application_id != _APPLICATION_ID:
            raise InputError(f"compute.store: {file} is not a generation store; name another file")
        check_format_version(version, FORMAT_VERSION, f"compute.store: {file}", "name another file")

    @contextlib.contextmanager
    def _open_connection(self) -> Iterator[sqlite3.Connection]:
        try:
            with contextlib.closing(
                sqlite3.connect(self.file, timeout=600, isolation_level=None)
            ) as connection:
                connection.execute("PRAGMA secure_delete = ON")
                # Otherwise VACUUM and sorts write patient data to the system's temporary directory.
                connection.execute("PRAGMA temp_store = MEMORY")
                connection.create_function("is_empty_reply", 1, is_empty_reply, deterministic=True)
                yield connection
        except sqlite3.Error as error:
            remedy = "Name another file"
            if error.sqlite_errorname.startswith(("SQLITE_FULL", "SQLITE_IOERR")):
                remedy = "Finished samples are kept: free some disk space and run the same command"
            raise InputError(f"compute.store: cannot use {self.file} ({error}). {remedy}") from None

    @contextlib.contextmanager
    def _open_transaction(self, mode: str = "DEFERRED") -> Iterator[sqlite3.Connection]:
        with self._open_connection() as connection:
            connection.execute(f"BEGIN {mode}")
            yield connection
            connection.execute("COMMIT")

    def get(self, cache_key: CacheKey, prompts: list[str], sample_count: int) -> list[dict[int, Sample]]:
        """Return, for each prompt, its cached samples with an index below `sample_count`, by index.

        A file of format 1 may contain empty replies. They count as missing.
        """
        query = """SELECT sample, text, perplexity, tokens, cut_short, scores FROM samples
            WHERE setup = ? AND prompt = ? AND sample < ? AND NOT is_empty_reply(text)"""
        key_id, samples_by_prompt = cache_key.id, []
        with self._open_transaction() as connection:
            for prompt in prompts:
                rows = connection.execute(query, (key_id, _hash_prompt(prompt), sample_count))
                samples_by_prompt.append({index: _parse_sample_row(*row) for index, *row in rows})
        return samples_by_prompt

    def has_samples(self, cache_key: CacheKey) -> bool:
        query = "SELECT 1 FROM samples WHERE setup = ? AND NOT is_empty_reply(text) LIMIT 1"
        with self._open_transaction() as connection:
            return connection.execute(query, (cache_key.id,)).fetchone() is not None

    def put(self, cache_key: CacheKey, results: list[Result]) -> None:
        """Insert `results`. A non-empty sample is never overwritten, so concurrent runs get the same text."""
        statement = """INSERT INTO samples VALUES (?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE
            SET (text, perplexity, tokens, cut_short, scores) =
                (excluded.text, excluded.perplexity, excluded.tokens, excluded.cut_short, excluded.scores)
            WHERE is_empty_reply(text)"""
        key_id = cache_key.id
        with self._open_transaction("IMMEDIATE") as connection:
            connection.execute(
                "INSERT OR REPLACE INTO setups VALUES (?, ?, ?, date('now'))",
                (key_id, cache_key.model, json.dumps(cache_key.settings)),
            )
            connection.executemany(
                statement,
                [
                    (key_id, _hash_prompt(prompt), index, *sample[:-1], json.dumps(sample.scores))
                    for prompt, index, sample in results
                ],
            )

    def list_entries(self) -> list[CacheEntry]:
        query = """SELECT id, model, settings, written, count(DISTINCT prompt), count(*), sum(tokens)
            FROM setups JOIN samples ON setup = id GROUP BY id ORDER BY written, id"""
        with self._open_transaction() as connection:
            return [
                CacheEntry(key_id, CacheKey(model, json.loads(settings)), *summary)
                for key_id, model, settings, *summary in connection.execute(query)
            ]

    def remove(self, key_ids: list[str]) -> None:
        with self._open_transaction("IMMEDIATE") as connection:
            for key_id in key_ids:
                connection.execute("DELETE FROM samples WHERE setup = ?", (key_id,))
                connection.execute("DELETE FROM setups WHERE id = ?", (key_id,))
        with self._open_connection() as connection:
            connection.execute("VACUUM")
