"""The on-disk cache of large concept tables and indexes. It never holds a document's terms."""

import contextlib
import functools
import shutil
from collections.abc import Callable, Sequence
from pathlib import Path

import duckdb
import platformdirs
import pyarrow as pa

from intellicare.io.files import create_missing_directories
from intellicare.io.hashing import hash_file, hash_to_hex
from intellicare.io.temporary import create_temporary_directory
from intellicare.terminology.vocabulary.concepts import VocabularySource
from intellicare.terminology.vocabulary.search import ConceptIndex

MIN_CACHED_NAME_COUNT = 20_000  # a smaller index is built in about the time that it takes to load


@functools.cache
def _hash_package() -> str:
    """Return a digest of the code and the synonym lists that determine an index's contents and format."""
    return hash_to_hex("".join(map(hash_file, sorted(Path(__file__).parent.glob("*.*")))))


def get_entry_directory(name: str, files: Sequence[Path]) -> Path:
    """Return the directory of the entry `name`. It changes with the size or modification time of `files`."""
    prefix = hash_to_hex(repr([name, *(file.resolve() for file in files)]), 16)
    versions = [_hash_package(), *((file.stat().st_size, file.stat().st_mtime_ns) for file in files)]
    root = platformdirs.user_cache_path("intellicare") / "concept-indexes"
    return root / f"{prefix}-{hash_to_hex(repr(versions), 16)}"


def write_entry(directory: Path, save: Callable[[Path], None]) -> None:
    """Create the entry `directory` atomically by calling `save`, and delete its other versions."""
    # The home directory may be read-only, and another process may finish the same entry first.
    with contextlib.suppress(OSError, duckdb.Error):
        create_missing_directories(directory.parent)
        with create_temporary_directory(directory.parent) as temporary_directory:
            save(temporary_directory / "entry")
            for outdated_directory in directory.parent.glob(f"{directory.name.partition('-')[0]}-*"):
                shutil.rmtree(outdated_directory)
            (temporary_directory / "entry").rename(directory)


def load_index(source: VocabularySource, kind: str) -> ConceptIndex:
    """Return the index of the names of `kind`. It is rebuilt if a file of `source` has changed."""
    files = source.list_files()
    if not files:
        return ConceptIndex(source.iterate_names(kind))
    directory = get_entry_directory(kind, files)
    with contextlib.suppress(OSError, ValueError, EOFError, pa.ArrowException):  # absent or damaged
        return ConceptIndex.load(directory)
    index = ConceptIndex(source.iterate_names(kind))
    if len(index) >= MIN_CACHED_NAME_COUNT:
        write_entry(directory, index.save)
    return index
