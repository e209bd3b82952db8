"""The results of an unfinished `records structure` run, from which the next run continues.

The checkpoint is patient-level data. It is an SQLite file with mode 0600 in the records directory.
"""

import contextlib
import functools
import json
import logging
import sqlite3
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from intellicare.errors import InputError
from intellicare.io.files import PRIVATE_FILE_MODE
from intellicare.io.hashing import hash_file, hash_to_bytes, hash_to_hex

CHECKPOINT_FILE = "structure-checkpoint.sqlite"
FORMAT = 1

# Takes items, and yields groups of (index of an item, its result) in any order.
type ResultProducer[T] = Callable[[list[T]], Iterable[list[tuple[int, Any]]]]

_logger = logging.getLogger(__name__)


@functools.cache
def _hash_code() -> str:
    """Return a digest of the code that reads and tags, so that an upgrade or an edit invalidates results."""
    root = Path(__file__).parents[1]
    patterns = ("text.py", "tasks.*", "extraction/**/*.py", "readers/**/*.py")
    return hash_to_hex("".join(hash_file(file) for name in patterns for file in sorted(root.glob(name))))


def remove_checkpoint(directory: Path) -> None:
    for name in (CHECKPOINT_FILE, f"{CHECKPOINT_FILE}-journal"):
        (directory / name).unlink(missing_ok=True)


def _connect(directory: Path) -> sqlite3.Connection | None:
    """Open and lock the checkpoint. Return None if it is damaged or of another format."""
    file = directory / CHECKPOINT_FILE
    if not file.exists():
        file.touch(PRIVATE_FILE_MODE)  # SQLite gives its journal the same mode
    connection = sqlite3.connect(file, timeout=0)
    try:
        # The kernel releases the exclusive lock when the process dies.
        connection.executescript("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE; COMMIT")
        if not connection.execute("SELECT 1 FROM sqlite_master").fetchall():
            connection.executescript(
                "BEGIN; CREATE TABLE results (key BLOB PRIMARY KEY, value TEXT NOT NULL); "
                f"PRAGMA user_version = {FORMAT}; COMMIT"
            )
        state = connection.execute("SELECT * FROM pragma_user_version, pragma_quick_check").fetchall()
        if state == [(FORMAT, "ok")]:
            return connection
    except sqlite3.DatabaseError as error:
        if error.sqlite_errorcode not in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
            connection.close()
            raise
    connection.close()
    return None


class Checkpoint:
    """JSON results, by a hash of everything that determines them. `open_checkpoint` creates it."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection

    def _read_result(self, key: bytes) -> str | None:
        row = self._connection.execute("SELECT value FROM results WHERE key = ?", (key,)).fetchone()
        return row[0] if row else None

    def iterate_results[T](
        self, context: Any, items: Sequence[T], produce: ResultProducer[T]
    ) -> Iterator[Any]:
        """Yield the result of each of `items` in order, and call `produce` for those that are not stored.

        `context` is whatever else determines the results. It and the items must be serializable as JSON.
        Each group of results is committed when it arrives. A string result is an error, and is not stored.
        """
        prefix = json.dumps([_hash_code(), context])
        keys = [hash_to_bytes(prefix + json.dumps(item)) for item in items]
        missing = {key: item for key, item in zip(keys, items, strict=True) if not self._read_result(key)}
        missing_keys, errors = list(missing), dict[bytes, str]()
        groups = iter(produce(list(missing.values())) if missing else ())
        for key in keys:
            while key in missing:
                with self._connection:
                    for index, result in next(groups):
                        del missing[missing_keys[index]]
                        if isinstance(result, str):
                            errors[missing_keys[index]] = result
                        else:
                            row = missing_keys[index], json.dumps(result)
                            self._connection.execute("INSERT OR REPLACE INTO results VALUES (?, ?)", row)
            # A new result is read back too, so that it equals the result of a continued run.
            yield json.loads(value) if (value := self._read_result(key)) else errors[key]


@contextlib.contextmanager
def open_checkpoint(directory: Path) -> Iterator[Checkpoint]:
    """Yield the checkpoint of the records directory `directory`. Only one process can have it open."""
    file = directory / CHECKPOINT_FILE
    try:
        while (connection := _connect(directory)) is None:
            _logger.warning("%s is damaged or not of format %s, so the run starts again", file, FORMAT)
            remove_checkpoint(directory)
        with contextlib.closing(connection):
            yield Checkpoint(connection)
    except sqlite3.OperationalError as error:
        if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
            raise InputError(f"another `records structure` is writing to {directory}; wait for it") from None
        raise InputError(f"{file} cannot be written ({error})") from None
