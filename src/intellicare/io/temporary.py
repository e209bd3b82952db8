"""Private temporary directories that the next run removes if their process was killed."""

import contextlib
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

import filelock

TEMPORARY_PREFIX = ".intellicare-tmp-"


@contextlib.contextmanager
def create_temporary_directory(parent: Path = Path()) -> Iterator[Path]:
    """Yield an empty directory with mode 0700 under `parent`, after removing stale ones from `parent`."""
    remove_stale_directories(parent)
    with create_locked_directory(parent) as directory:
        yield directory


@contextlib.contextmanager
def create_locked_directory(parent: Path) -> Iterator[Path]:
    """Yield an empty temporary directory under `parent`, locked until the block or the process ends."""
    while True:
        root = Path(tempfile.mkdtemp(prefix=TEMPORARY_PREFIX, dir=parent.absolute()))
        with _try_lock(root) as is_locked:
            if not is_locked:  # another process claimed it as stale between mkdtemp and locking
                continue
            try:
                (root / ".gitignore").write_text("*\n")
                (root / "files").mkdir(mode=0o700)
                yield root / "files"
            finally:
                shutil.rmtree(root, ignore_errors=True)
        # NFS keeps a directory until its unlinked lock file is closed.
        shutil.rmtree(root, ignore_errors=True)
        return


@contextlib.contextmanager
def redirect_temporary_files(directory: Path) -> Iterator[None]:
    """Make `tempfile` use `directory`, for a library such as openpyxl that has no parameter for it."""
    previous_directory, tempfile.tempdir = tempfile.tempdir, str(directory)
    try:
        yield
    finally:
        tempfile.tempdir = previous_directory


def remove_stale_directories(parent: Path) -> None:
    """Remove the temporary directories in `parent` that no live process has locked."""
    for root in parent.glob(f"{TEMPORARY_PREFIX}*/"):
        if root.is_symlink():
            continue
        with contextlib.suppress(PermissionError), _try_lock(root) as is_locked:
            if is_locked:
                shutil.rmtree(root, ignore_errors=True)


@contextlib.contextmanager
def _try_lock(root: Path) -> Iterator[bool]:
    """Yield whether the lock of `root` was acquired. The kernel releases it when the process dies."""
    with contextlib.ExitStack() as stack:
        try:
            stack.enter_context(filelock.FileLock(root / "lock", mode=0o600, blocking=False))
            is_locked = True
        except filelock.Timeout, FileNotFoundError:
            is_locked = False
        yield is_locked
