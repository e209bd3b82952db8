"""A visit table stored as a directory of parts, and corrupt gzip files."""

import gzip

import pandas as pd
import pytest
import support

from intellicare.errors import InputError

SAMPLE = support.ROOT / "examples/visits.csv"


@pytest.fixture
def frame():
    return pd.read_csv(SAMPLE, dtype=str)


def test_csv_parts_equal_one_file(read_table, frame, tmp_path):
    frame[:1].to_csv(tmp_path / "part-0.csv", index=False)
    frame[:0].to_csv(tmp_path / "part-1.csv", index=False)
    frame.iloc[1:, ::-1].to_csv(tmp_path / "part-2.csv.gz", index=False)
    (tmp_path / "_SUCCESS").touch()
    assert read_table(tmp_path) == read_table(SAMPLE)


def test_partition_columns_are_restored(read_table, frame, tmp_path):
    frame.to_parquet(tmp_path / "visits.parquet", partition_cols=["patient_id", "sepsis"], index=False)
    assert read_table(tmp_path / "visits.parquet").sort_by("visit_id") == read_table(SAMPLE).sort_by(
        "visit_id"
    )


def test_errors_name_the_part(read_table, frame, tmp_path):
    frame[:2].to_csv(tmp_path / "a.csv", index=False)
    frame[1:].to_csv(tmp_path / "b.csv", index=False)
    with pytest.raises(InputError, match=r"b\.csv, row 2, column 'visit_id'.*a\.csv, row 3"):
        read_table(tmp_path)
    frame[2:].drop(columns="died").to_csv(tmp_path / "b.csv", index=False)
    with pytest.raises(InputError, match=r"b\.csv and .*a\.csv differ in the columns 'died'"):
        read_table(tmp_path)


def test_corrupt_or_truncated_gzip_is_rejected(read_table):
    compressed = gzip.compress(SAMPLE.read_bytes())
    for offset in range(10, len(compressed), 7):  # the first 10 bytes have no checksum
        corrupted = bytearray(compressed)
        corrupted[offset] ^= 1
        for content in (bytes(corrupted), compressed[:offset]):
            with pytest.raises(InputError, match="truncated, damaged"):
                read_table(content, "visits.csv.gz")
