"""The files that store one table: a single file, or a directory of parts as Spark and BigQuery export.

Imports only the standard library, since the `sources` stage runs before every `dvc repro`.
"""

import gzip
import re
import zlib
from pathlib import Path
from urllib.parse import unquote

from intellicare.errors import InputError

_PART_SUFFIXES = (".csv", ".csv.gz", ".tsv", ".tsv.gz", ".parquet", ".pq")
# Exporters' markers (_SUCCESS, .part-0.crc), lock files, checksums and documentation.
_METADATA_NAME = re.compile(
    r"[._~].*|(readme|license|manifest|sha\d*sums|md5sums)\b.*|thumbs\.db|desktop\.ini"
    r"|.*\.(crc|md5|sha256|md|dvc|metadata)",
    re.IGNORECASE,
)
_HIVE_NULL = "__HIVE_DEFAULT_PARTITION__"
_READ_SIZE = 1 << 20
_verified_files: set[tuple[int, ...]] = set()


def is_parquet(file: Path) -> bool:
    return file.suffix.lower() in (".parquet", ".pq")


def find_data_files(directory: Path) -> list[Path]:
    """Return the files under `directory`, sorted by name, without markers, checksums and documentation."""
    try:
        paths = sorted(directory.iterdir())
    except OSError as error:
        raise InputError(f"cannot list {error.filename}: {error.strerror}") from None
    files = []
    for path in paths:
        if not _METADATA_NAME.fullmatch(path.name):
            files += find_data_files(path) if path.is_dir() else [path]
    return files


def reject_uncompressed_copies(files: list[Path]) -> None:
    paths = set(files)
    for file in files:
        if file.suffix.lower() == ".gz" and file.with_suffix("") in paths:
            raise InputError(f"{file} also has an uncompressed copy, which would repeat its rows; remove one")


def list_parts(path: Path) -> list[Path]:
    """Return `[path]` for a file, or a directory's data files, recursively and sorted by name.

    A file of an unknown type raises InputError, since skipping it could drop rows.
    """
    if not path.is_dir():
        return [path]
    parts = find_data_files(path)
    for part in parts:
        if not (part.name.lower().endswith(_PART_SUFFIXES) and part.is_file()):
            raise InputError(
                f"{part} is not a {', '.join(_PART_SUFFIXES)} file, but every file in {path} is read as "
                "a part of one table; rename it or move it out of the directory"
            )
    if not parts:
        raise InputError(f"{path} is a directory with no {', '.join(_PART_SUFFIXES)} parts; export it again")
    if len({is_parquet(part) for part in parts}) > 1:
        raise InputError(f"{path} has both CSV and Parquet parts, which may repeat rows; keep one format")
    reject_uncompressed_copies(parts)
    # Spark writes a zero-byte file for an empty CSV partition.
    return [part for part in parts if part.suffix.lower() != ".csv" or part.stat().st_size] or parts


def parse_partitions(relative_path: Path) -> dict[str, str | None]:
    """Return the values that Hive partitioning moved out of a part into `key=value` directory names."""
    pairs = (map(unquote, name.split("=", 1)) for name in relative_path.parent.parts if "=" in name)
    return {key: None if value == _HIVE_NULL else value for key, value in pairs}


def verify_gzip(file: Path) -> None:
    """Raise InputError if a `.gz` file fails its CRC-32 or length check. Other files are not read.

    A process verifies an unmodified file once, however many readers open it.
    """
    if file.suffix.lower() != ".gz":
        return
    try:
        status = file.stat()
        identity = (status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
        if identity not in _verified_files:
            with gzip.open(file) as stream:
                while stream.read(_READ_SIZE):
                    pass
            _verified_files.add(identity)
    except gzip.BadGzipFile, EOFError, zlib.error:
        raise InputError(
            f"{file} is truncated, damaged or not a gzip file; download or export it again"
        ) from None
    except OSError as error:
        raise InputError(f"cannot read {file}: {error.strerror}") from None


def list_entries(directory: Path, parameter: str) -> dict[str, Path]:
    """Return the entries of `directory`, the value of `parameter`, by lower-case name."""
    if not directory.is_dir():
        raise InputError(f"{parameter}: {directory} is not a directory")
    return {path.name.lower(): path for path in sorted(directory.iterdir())}
