"""Lists the files of a MEDS data set. Has no slow imports, since it runs before every `dvc repro`."""

from pathlib import Path

from intellicare.ehr.config import DataConfig
from intellicare.errors import InputError
from intellicare.io.parts import is_parquet, list_parts

# The `meds` package defines these paths too, but imports pyarrow.
DATA_DIRECTORY = "data"
CODES_FILE = "metadata/codes.parquet"
SPLITS_FILE = "metadata/subject_splits.parquet"


def list_parquet_parts(path: Path, parameter: str) -> list[Path]:
    """Return the Parquet file `path`, or the Parquet files below the directory `path`."""
    if not path.exists():
        raise InputError(f"{parameter}: {path} does not exist")
    parts = list_parts(path)
    if not is_parquet(parts[0]):
        raise InputError(f"{parameter}: {parts[0]} is not a Parquet file, which MEDS requires")
    return parts


def list_shards(data: DataConfig) -> list[Path]:
    assert data.path is not None  # DataConfig validates this
    if not (data.path / DATA_DIRECTORY).is_dir():
        raise InputError(
            f"data.path: {data.path} has no subdirectory {DATA_DIRECTORY}; "
            "specify the root of the MEDS data set, which contains data/ and metadata/"
        )
    return list_parquet_parts(data.path / DATA_DIRECTORY, "data.path")


def find_metadata_file(data: DataConfig, name: str) -> Path | None:
    assert data.path is not None
    return data.path / name if (data.path / name).is_file() else None


def list_files(data: DataConfig) -> list[Path]:
    """Return the files below `data.path` that the source reads. The label files are not included."""
    metadata_files = (find_metadata_file(data, name) for name in (CODES_FILE, SPLITS_FILE))
    return [*list_shards(data), *filter(None, metadata_files)]
