"""The append-only review logs, in JSON Lines with a format version on each line."""

import codecs
import contextlib
import os
import shutil
from collections.abc import Container, Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

import filelock
import pydantic_core
from pydantic import BaseModel, ValidationError

from intellicare.errors import InputError
from intellicare.io.files import PRIVATE_FILE_MODE, create_private_directory, write_atomically
from intellicare.io.formats import check_format_version
from intellicare.records.manifest import read_manifest
from intellicare.records.review.items import ReviewCase
from intellicare.records.review.log_entries import ActionLogEntry, CaseLogEntry, LogEntry, VerdictLogEntry
from intellicare.records.review.published_verdicts import count_missing_verdicts

LOG_PATH = Path("review/log.jsonl")  # verdicts
EXPORTED_PATH = Path("review/exported.jsonl")  # exported cases, so that sheets stay valid after a rerun

_ENTRY_TYPES: dict[int, type[LogEntry]] = {1: VerdictLogEntry, 2: ActionLogEntry}
# Existing logs have this marker after a line that an interrupted append left incomplete.
_INCOMPLETE_LINE_MARKER = b'{"format":1,"torn":true}'


@dataclass
class LogCursor:
    """The part of a log that has been read."""

    offset: int = 0
    line_count: int = 0


def _get_journal_path(path: Path) -> Path:
    """Return the file that holds the offset of an unfinished `append_in_place` to `path`."""
    return path.with_name(f".{path.name}.journal")


def _read_journal(path: Path) -> int | None:
    try:
        return int(_get_journal_path(path).read_bytes())
    except FileNotFoundError, ValueError:  # an empty journal precedes any change to the log
        return None


def _roll_back_append(path: Path) -> None:
    """Remove the incomplete line that a killed `append_in_place` left in `path`. It was never confirmed."""
    if (offset := _read_journal(path)) is not None and path.exists():
        with path.open("r+b") as file:
            file.seek(offset)
            if (line := file.readline()) and not line.endswith(b"\n"):
                file.truncate(offset)
    _get_journal_path(path).unlink(missing_ok=True)


@contextlib.contextmanager
def lock_log(records_directory: Path) -> Iterator[None]:
    """Hold the lock that every writer of LOG_PATH needs. Publishing does not take it, so it delays none."""
    path = records_directory / LOG_PATH
    if not path.parent.is_dir():
        create_private_directory(path.parent)
    with filelock.FileLock(path.with_name(".log.lock")):
        _roll_back_append(path)
        yield


def append_entries(path: Path, entries: Iterable[BaseModel]) -> None:
    """Append `entries` atomically, by replacing `path` with a longer copy."""
    with write_atomically(path.resolve()) as temporary_path, temporary_path.open("w+b") as file:
        with contextlib.suppress(FileNotFoundError), path.open("rb") as existing_file:
            shutil.copyfileobj(existing_file, file)
        file.flush()
        if file.tell() and os.pread(file.fileno(), 1, file.tell() - 1) != b"\n":
            file.write(b"\n")
        file.writelines(entry.model_dump_json().encode() + b"\n" for entry in entries)
        file.flush()
        os.fsync(file.fileno())


def _open_private(path: str, flags: int) -> int:
    return os.open(path, flags, PRIVATE_FILE_MODE)


def _sync_directory(directory: Path) -> None:
    descriptor = os.open(directory, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def append_in_place(path: Path, entry: BaseModel) -> None:
    """Append `entry` durably, in time independent of the size of `path`. The caller holds `lock_log`.

    The journal distinguishes an interrupted append from a truncated log.
    """
    with open(path, "a+b", opener=_open_private) as file:
        if file.tell() and os.pread(file.fileno(), 1, file.tell() - 1) != b"\n":
            file.write(b"\n")
            file.flush()
        with open(_get_journal_path(path), "wb", buffering=0, opener=_open_private) as journal:
            journal.write(b"%d" % file.tell())
            os.fsync(journal.fileno())
        _sync_directory(path.parent)
        file.write(entry.model_dump_json().encode() + b"\n")
        file.flush()
        os.fsync(file.fileno())
    _get_journal_path(path).unlink()


def read_entries[T: BaseModel](
    path: Path, entry_types: Mapping[int, type[T]], cursor: LogCursor | None = None
) -> Iterator[T]:
    """Yield the entries after `cursor` and advance it. `entry_types` maps format versions to types."""
    cursor = cursor or LogCursor()
    try:
        file = path.open("rb")
    except FileNotFoundError:  # `exists` would also treat an inaccessible log as empty
        return
    invalid_line_number = None
    with file:
        file.seek(cursor.offset)
        for raw_line in file:
            if not raw_line.endswith(b"\n") and (
                _read_journal(path) == cursor.offset
                or os.fstat(file.fileno()).st_size != cursor.offset + len(raw_line)
            ):
                break  # an append is in progress, or was interrupted
            cursor.offset += len(raw_line)
            cursor.line_count += 1
            line = raw_line.removeprefix(codecs.BOM_UTF8).strip()
            if line in (_INCOMPLETE_LINE_MARKER, b""):
                invalid_line_number = None if line else invalid_line_number
                continue
            try:
                values = pydantic_core.from_json(line)
            except ValueError:
                invalid_line_number = invalid_line_number or cursor.line_count
                continue
            version = values.get("format", 1) if isinstance(values, dict) else 1
            if version not in list(entry_types):
                check_format_version(version, max(entry_types), f"{path}, line {cursor.line_count}")
            try:
                entry = entry_types[version].model_validate(values)
            except ValidationError:
                invalid_line_number = invalid_line_number or cursor.line_count
            if invalid_line_number:
                break
            yield entry
    if invalid_line_number:
        raise InputError(
            f"{path}, line {invalid_line_number}: it is truncated or damaged; "
            "restore the file, or remove that line"
        )


def read_new_verdicts(output_directory: Path, cursor: LogCursor | None) -> Iterator[LogEntry]:
    """Yield the entries of LOG_PATH after `cursor`, and advance it."""
    return read_entries(output_directory / LOG_PATH, _ENTRY_TYPES, cursor)


def read_verdicts(output_directory: Path, cursor: LogCursor | None = None) -> Iterator[LogEntry]:
    """Yield the entries of LOG_PATH. Raise InputError if it has fewer than at the last publication."""
    manifest, entry_count, cases = read_manifest(output_directory), 0, list[ReviewCase]()
    has_count = "verdict_count" in manifest.model_fields_set
    for entry in read_new_verdicts(output_directory, cursor):
        entry_count += 1
        if not has_count:
            cases += (case_verdict.case for case_verdict in entry.verdicts)
        yield entry
    expected_count = manifest.verdict_count
    if not has_count:
        is_research = manifest.review.get("profile") == "research"
        expected_count = entry_count + count_missing_verdicts(
            output_directory, cases, is_research=is_research
        )
    if entry_count < expected_count:
        raise InputError(
            f"{output_directory / LOG_PATH} is truncated or missing: it has {entry_count} of "
            f"{'' if has_count else 'at least '}{expected_count} verdicts; restore it, or set "
            f'"verdict_count" to 0 in {output_directory / "manifest.json"} to continue without the others'
        )


def read_exported_cases(output_directory: Path, case_ids: Container[str]) -> dict[str, ReviewCase]:
    """Return the most recently exported version of each case in `case_ids` that was ever exported."""
    return {
        entry.case.id: entry.case
        for entry in read_entries(output_directory / EXPORTED_PATH, {1: CaseLogEntry})
        if entry.case.id in case_ids
    }
