"""Atomic writes to files and directories that only their owner can read."""

import contextlib
import functools
import json
import os
import stat
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from intellicare.errors import InputError
from intellicare.io.temporary import create_locked_directory, remove_stale_directories

PRIVATE_FILE_MODE = 0o600
PUBLIC_FILE_MODE = 0o644

# One scan per directory and process keeps the time to write n files into it linear.
_remove_stale_directories_once = functools.cache(remove_stale_directories)


@contextlib.contextmanager
def write_atomically(path: Path, mode: int = PRIVATE_FILE_MODE) -> Iterator[Path]:
    """Yield a temporary path that replaces `path`, with permissions `mode`, when the block succeeds."""
    create_missing_directories(path.parent)
    _remove_stale_directories_once(path.parent.absolute())
    with create_locked_directory(path.parent) as directory:
        temporary_path = directory / path.name
        yield temporary_path
        temporary_path.chmod(mode)
        temporary_path.replace(path)


def create_missing_directories(path: Path) -> None:
    """Create `path` and its missing parents with mode 0700. Existing directories keep their mode."""
    for directory in reversed((path, *path.parents)):
        if not directory.is_dir():
            directory.mkdir(mode=0o700, exist_ok=True)


def is_shared_directory(path: Path) -> bool:
    """Return whether `path` has uses besides IntelliCare's output, so that its mode must not change.

    This is true of the home directory and its parents, a sticky directory such as /tmp, the root of a
    git repository or DVC project, and a directory that another user owns or has an entry in.
    """
    directory_stat = path.stat()
    if (
        directory_stat.st_mode & stat.S_ISVTX
        or Path.home().resolve().is_relative_to(path.resolve())
        or os.geteuid() not in (0, directory_stat.st_uid)
        or any((path / name).exists() for name in (".git", ".dvc"))
    ):
        return True
    with os.scandir(path) as entries:
        return any(_has_other_owner(entry, directory_stat.st_uid) for entry in entries)


def _has_other_owner(entry: os.DirEntry[str], owner_uid: int) -> bool:
    with contextlib.suppress(FileNotFoundError):  # a concurrent process removed it
        return entry.stat(follow_symlinks=False).st_uid not in (0, owner_uid)
    return False


def restrict_directory(path: Path) -> bool:
    """Give `path` mode 0700 unless it is a shared directory, and return whether it is now private."""
    if path.stat().st_mode & 0o077:
        if is_shared_directory(path):
            return False
        path.chmod(0o700)
    return True


def create_private_directory(path: Path) -> None:
    """Make `path` an output directory with mode 0700 that git ignores, also if it already holds files."""
    create_missing_directories(path)
    if is_shared_directory(path):
        raise InputError(
            f"{path} is a shared directory, a home directory or a project root, so it cannot be made private "
            f"for patient data; name a subdirectory such as {path / 'output'}"
        )
    restrict_directory(path)
    ignore_file = path / ".gitignore"
    patterns = ignore_file.read_bytes().splitlines() if ignore_file.exists() else []
    if patterns[-1:] != [b"*"]:
        ignore_file.write_bytes(b"\n".join([*patterns, b"*\n"]))
    for directory in (path, *path.glob("[!.]*/")):
        remove_stale_directories(directory)


def write_json(value: Any, path: Path, mode: int = PRIVATE_FILE_MODE) -> None:
    with write_atomically(path, mode) as temporary_path:
        temporary_path.write_text(json.dumps(value, indent=2, allow_nan=False) + "\n")


def read_json(path: Path) -> Any:
    return json.loads(path.read_bytes())
