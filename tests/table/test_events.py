"""The event table beside a visit table."""

import gzip
import io
from datetime import datetime

import pandas as pd
import pyarrow as pa
import pytest

from intellicare.ehr.sources.table import event_files, events
from intellicare.errors import InputError
from intellicare.tables import EVENTS

VISITS = pd.DataFrame({"patient_id": ["p"], "visit_id": "007", "admitted": "2021-03-04 08:00"})
SAMPLE = """visit_id,time,code,value,unit
007,2021-03-04 09:30,NA,140.5,mmol/L
007,2021-03-14 00:05,troponin,<0.01,
007,2021-03-05 10:00,culture,POSITIVE,NA
007,2021-03-05 11:00,intubation,,
"""


@pytest.fixture
def read_events(make_data_config, tmp_path):
    def read_content(source, name="events.csv", visits=VISITS, **overrides):
        if isinstance(source, str | bytes):
            (tmp_path / name).write_bytes(source.encode() if isinstance(source, str) else source)
            source = tmp_path / name
        batches = events.read_event_table(source, visits, make_data_config(**overrides))
        return pa.Table.from_batches(batches, EVENTS).to_pydict()

    return read_content


def test_values(read_events):
    result = read_events(SAMPLE + "007,2021-03-06,weight,?,kg\n")
    assert (result["visit_id"][0], result["code"][0]) == ("007", "NA")
    assert result["time"][:2] == [datetime(2021, 3, 4, 9, 30), datetime(2021, 3, 14, 0, 5)]
    assert result["timed"] == [True, True, True, True, False]
    assert result["value"] == [140.5, None, None, None, None]
    assert result["text"] == [None, "<0.01", "POSITIVE", None, None]
    assert result["unit"] == ["mmol/L", None, None, None, "kg"]


def test_every_format_gives_the_same_events(read_events, tmp_path, monkeypatch):
    expected = read_events(SAMPLE)
    monkeypatch.setattr(event_files, "BLOCK_BYTES", 64)
    frame = pd.read_csv(io.StringIO(SAMPLE), dtype=str, keep_default_na=False)
    european = frame.assign(time=pd.to_datetime(frame["time"]).dt.strftime("%d.%m.%Y %H:%M"))
    european_text = european.assign(value=frame["value"].str.replace(".", ",")).to_csv(sep=";", index=False)
    assert read_events("\ufeffLabs\r\n\r\n" + european_text.replace("\n", "\r\n\r\n")) == expected
    assert read_events(gzip.compress(SAMPLE.encode()), "events.csv.gz") == expected
    assert read_events(SAMPLE.encode("utf-16"), encoding="utf-16") == expected
    frame["time"] = pd.to_datetime(frame["time"])
    frame.to_excel(tmp_path / "events.xlsx", index=False)
    frame.to_parquet(tmp_path / "events.parquet")
    frame.to_parquet(tmp_path / "parts", partition_cols=["visit_id"])
    for source in (frame, *(tmp_path / name for name in ("events.xlsx", "events.parquet", "parts"))):
        assert read_events(source) == expected


def test_nul_padding_is_removed(read_events):
    assert read_events(SAMPLE.replace("troponin", "troponin\0")) == read_events(SAMPLE)


def test_training_needs_an_event(make_data_config, tmp_path):
    VISITS.to_csv(tmp_path / "visits.csv", index=False)
    (tmp_path / "events.csv").write_text("visit_id,time,code\n")
    with pytest.raises(InputError, match="has no rows"):
        list(
            events.read_events(make_data_config(path=tmp_path / "visits.csv", events=tmp_path / "events.csv"))
        )


def test_column_of_midnights_has_only_dates(read_events):
    assert read_events("patient_id,time,code\np,2021-03-04 00:00:00,a\n")["timed"] == [False]


@pytest.mark.parametrize("block_bytes", [64, 4096])
def test_code_with_only_midnights_has_only_dates(read_events, block_bytes, monkeypatch):
    monkeypatch.setattr(event_files, "BLOCK_BYTES", block_bytes)
    rows = [("00:00", "pulse"), ("00:00", "surgery")] * 3 + [("01:00", "pulse")]
    result = read_events("patient_id,time,code\n" + "".join(f"p,2021-03-05 {t},{code}\n" for t, code in rows))
    expected = [("pulse", True)] * 4 + [("surgery", False)] * 3
    assert sorted(zip(result["code"], result["timed"], strict=True)) == expected


def test_dates_are_compared_with_local_times(read_events):
    content = "visit_id,time,code\n007,2021-03-05T07:30:00+10:00,a\n"
    frame = pd.read_csv(io.StringIO(content), parse_dates=["time"])
    for source in (content, frame):
        times = read_events(source, visits=VISITS.assign(admitted="2021-03-04"))["time"]
        assert times == [datetime(2021, 3, 5, 7, 30)]
    zoned_visits = VISITS.assign(admitted="2021-03-04 08:00-05:00")
    result = read_events("visit_id,time,code\n007,2021-03-04,a\n", visits=zoned_visits)
    assert (result["time"], result["timed"]) == ([datetime(2021, 3, 5, 4, 59, 59, 999999)], [True])


def test_hours_and_float_ids(read_events):
    frame = pd.DataFrame({"visit_id": [12345678901.0], "Hours": [-1.5], "item": "a", "value": 2})
    result = read_events(frame, columns={"item": "code"})
    assert (result["visit_id"], result["hours"], result["value"]) == (["12345678901"], [-1.5], [2])


def test_time_zones_must_be_in_both_tables(read_events):
    content = "visit_id,time,code\n007,2021-03-04T09:30:00+01:00,a\n"
    zoned_visits = VISITS.assign(admitted="2021-03-04 08:00+01:00")
    assert read_events(content, visits=zoned_visits)["time"] == [datetime(2021, 3, 4, 8, 30)]
    for source, visits in ((content, VISITS), (SAMPLE, zoned_visits)):
        with pytest.raises(InputError, match="time zones"):
            read_events(source, visits=visits)


def test_visit_id_is_not_matched_to_row_numbers(read_events):
    with pytest.raises(InputError, match="none of its id columns"):
        read_events(SAMPLE, visits=VISITS.drop(columns="visit_id"))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("visit_id,hours,hr,lactate\nk7,1,80,2\n", r"melt\(id_vars=\['visit_id', 'hours'\]"),
        ("visit_id,hours,code,valuenum\nk7,1,a,2\n", "`valuenum: value`"),
        ("visit_id,hours,code\nk7,1,a\n\nk7,,a\n", "row 4: it has no time"),
        ("visit_id,hours,code\nk7,k7,a\n", "row 2, column 'hours'"),
        ("visit_id,hours,code\n1.23457E+11,1,a\n", "rounded"),
        ("visit_id,hours,code\nk7,1,a,k7\n", "row 2: it has 4 cells"),
        ('visit_id,hours,code\nk7,1,"a\nk7,2,b\n', "row 2: a quoted cell"),
        ("visit_id,time,code\nk7,03/04/2021 10:00,a\n", "data.date_order"),
        ("visit_id,time,code\nk7,1900-01-01 10:00,a\n", "the year is outside"),
        ('visit_id,hours,code,value\nk7,1,a,"1,234"\n', "row 2, column 'value': the comma"),
        (b"visit_id,hours,code\nk7,1,\xb5\n", "data.encoding"),
    ],
)
def test_invalid_table_is_rejected_without_quoting_a_cell(read_events, content, message):
    with pytest.raises(InputError, match=message) as error:
        read_events(content)
    assert "k7" not in str(error.value)


def test_truncated_gzip_is_rejected(read_events):
    with pytest.raises(InputError, match="cannot read"):
        read_events(gzip.compress((SAMPLE + SAMPLE[30:] * 500).encode())[:-6], "events.csv.gz")
