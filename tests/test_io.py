"""The shared readers, writers and parsers in intellicare.io."""

import datetime
import stat

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from intellicare.errors import InputError
from intellicare.io import hashing
from intellicare.io.csv_escape import escape_cell
from intellicare.io.date_parser import parse_hl7_date, parse_table_date
from intellicare.io.formats import check_format_version
from intellicare.io.parquet import open_row_writer
from intellicare.io.partial_date import format_date
from intellicare.io.sheet_reader import iterate_delimited

SCHEMA = pa.schema([("text", pa.string())])
ABC_DIGEST = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad"  # SHA-256 of "abc"


def has_id_column(cells):
    return "id" in cells


@pytest.mark.parametrize(("max_characters", "expected_sizes"), [(None, [3, 2]), (5, [2, 2, 1])])
def test_row_writer_limits_row_groups(tmp_path, max_characters, expected_sizes):
    path = tmp_path / "rows.parquet"
    rows = [{"text": f"row{index}"} for index in range(5)]
    with open_row_writer(path, SCHEMA, 3, max_characters) as writer:
        for row in rows:
            writer.write_row(row, len(row["text"]))
    metadata = pq.read_metadata(path)
    assert [metadata.row_group(index).num_rows for index in range(metadata.num_row_groups)] == expected_sizes
    assert pq.read_table(path).to_pylist() == rows
    assert writer.row_count == 5
    assert stat.S_IMODE(path.stat().st_mode) == 0o600


def test_row_writer_keeps_existing_file_on_error(tmp_path):
    path = tmp_path / "rows.parquet"
    path.write_bytes(b"previous")
    with pytest.raises(pa.ArrowTypeError), open_row_writer(path, SCHEMA, 3) as writer:
        writer.write_row({"text": 1})
    assert list(tmp_path.iterdir()) == [path]
    assert path.read_bytes() == b"previous"


def test_hashes_match_sha256(tmp_path):
    (tmp_path / "file").write_text("abc")
    assert hashing.hash_file(tmp_path / "file") == hashing.hash_to_hex("abc") == ABC_DIGEST
    assert hashing.hash_to_hex(b"abc", 5) == "ba781"
    assert hashing.hash_to_int("abc", 3) == 0xBA7816


@pytest.mark.parametrize("version", [0, 2, None, "1"])
def test_other_format_versions_are_rejected(version):
    with pytest.raises(InputError, match=r"^manifest is not of format 1; upgrade IntelliCare$"):
        check_format_version(version, 1, "manifest")


@pytest.mark.parametrize(
    ("text", "expected_output", "expected_reimported"),
    [("=A1", "'=A1", "'=A1"), ("-12", "-12", "'-12"), ("1/2", "1/2", "'1/2"), ("12", "12", "12")],
)
def test_escape_cell(text, expected_output, expected_reimported):
    assert escape_cell(text) == expected_output
    assert escape_cell(text, is_reimported=True) == expected_reimported


@pytest.mark.parametrize("separator", [",", ";", "\t", "|"])
def test_delimited_rows_follow_a_title_and_are_numbered_by_line(tmp_path, separator):
    path = tmp_path / "sheet.csv"
    path.write_text('\ufeffExport, "draft"\n\nid~note\n1~"a;b\nc,d"\n2~e\n'.replace("~", separator))
    expected_rows = [(3, ["id", "note"]), (4, ["1", "a;b\nc,d"]), (6, ["2", "e"])]
    assert list(iterate_delimited(path, has_id_column)) == expected_rows


def test_unclosed_quote_is_an_error_unless_rows_are_single_lines(tmp_path):
    path = tmp_path / "sheet.csv"
    path.write_text('id,note\n1,"a\n2,b\n')
    with pytest.raises(InputError, match="row 2: a quoted cell"):
        list(iterate_delimited(path, has_id_column))
    assert list(iterate_delimited(path, has_id_column, allow_multiline=False))[-1] == (3, ["2", "b"])


def test_table_date_has_one_candidate_per_valid_order():
    assert parse_table_date("13/04/69") == {"day_first": datetime.date(1969, 4, 13)}
    assert parse_table_date("04/13/68") == {"month_first": datetime.date(2068, 4, 13)}
    assert len(set(parse_table_date("03/04/05").values())) == 3
    assert parse_table_date("march 2021") == {}


@pytest.mark.parametrize(
    ("timestamp", "expected_text", "expected_last_day"),
    [
        ("2020", "2020", "2020-12-31"),
        ("202002", "2020-02", "2020-02-29"),
        ("20200203", "2020-02-03", "2020-02-03"),
    ],
)
def test_partial_date_keeps_its_precision(timestamp, expected_text, expected_last_day):
    partial_date = parse_hl7_date(timestamp)
    assert format_date(*partial_date) == expected_text
    assert partial_date.last_day.isoformat() == expected_last_day
