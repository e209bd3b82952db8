import csv
import datetime

import pyarrow as pa
import pytest
import support

from intellicare import tables


def _build_stays(rows):
    """Return a STAYS table from partial `rows`. Times are ISO strings; a date alone sets `timed` false."""
    complete_rows = []
    for index, row in enumerate(rows):
        times = {name: row[name] for name in ("admitted", "discharged") if row.get(name)}
        complete_rows.append(
            {"patient_id": "p", "visit_id": f"v{index}", "age": 60, "died": False}
            | {kind: [f"NAME:{kind}"] for kind in tables.CODE_KINDS}
            | {"timed": all(len(text) > 10 for text in times.values())}
            | row
            | {name: datetime.datetime.fromisoformat(text) for name, text in times.items()}
        )
    extra_names = dict.fromkeys(name for row in rows for name in row if name not in tables.STAYS.names)
    stays = pa.Table.from_pylist(complete_rows, tables.STAYS)
    for name in extra_names:
        stays = stays.append_column(
            name, pa.array([row.get(name) for row in rows], None if ":" in name else pa.int8())
        )
    return tables.cast_to_schema(stays, tables.STAYS)


@pytest.fixture(scope="session")
def build_stays():
    return _build_stays


@pytest.fixture(scope="session")
def build_config():
    """Return a function that copies the `data` config with overridden fields."""
    default = support.make_params().data
    return lambda **overrides: default.model_copy(update=overrides)


@pytest.fixture
def write_tables(tmp_path):
    """Return a function that writes CSV files from lists of rows, header first, and returns the directory."""

    def write_files(files, directory=tmp_path):
        directory.mkdir(parents=True, exist_ok=True)
        for name, rows in files.items():
            with (directory / f"{name}.csv").open("w", newline="") as stream:
                csv.writer(stream, lineterminator="\n").writerows(rows)
        return directory

    return write_files
