"""The `meds` source, on small timelines and on the MIMIC-IV demo."""

from datetime import datetime

import pandas as pd
import pyarrow as pa
import pytest
import support

from intellicare.ehr.sources.meds import events, reader
from intellicare.errors import InputError
from intellicare.tables import EVENTS

TIMELINE = [
    (1, None, "GENDER//F", None),
    (1, None, "RACE//Asian", None),
    (1, None, "EYE//BLUE", None),
    (1, None, "HEIGHT", 170),
    (1, "1950-06-01 00:00", "MEDS_BIRTH", None),
    (1, "2020-01-01 00:00", "ICD10PCS/5A1955Z", None),
    (1, "2020-01-01 08:00", "HOSPITAL_ADMISSION//URGENT", None),
    (1, "2020-01-01 09:00", "LAB//lactate", 2.5),
    (1, "2020-01-02 10:00", "DIAGNOSIS//ICD//10//I5023", None),
    (1, "2020-01-05 12:00", "HOSPITAL_DISCHARGE//HOME", None),
    (1, "2020-01-20 08:00", "HOSPITAL_ADMISSION", None),
    (1, "2020-01-22 12:00", "DRG//283//AMI, EXPIRED", None),
    (1, "2020-01-22 12:00", "TRANSFER_TO//discharge//UNK", None),
    (1, "2020-01-22 12:00", "HOSPITAL_DISCHARGE", None),
    (1, "2020-01-22 23:59", "MEDS_DEATH", None),
    (2, "2020-03-01 00:00", "weight", 80),
]


@pytest.fixture
def read_dataset(make_data_config, tmp_path):
    def read_rows(rows=TIMELINE, label_rows=None):
        for name in ("data", "metadata"):
            (tmp_path / name).mkdir(exist_ok=True)
        frame = pd.DataFrame(rows, columns=["subject_id", "time", "code", "numeric_value"])
        frame.astype({"time": "datetime64[us]"}).to_parquet(tmp_path / "data/0.parquet")
        splits = pd.DataFrame({"subject_id": [1, 2], "split": ["tuning", "held_out"]})
        splits.to_parquet(tmp_path / "metadata/subject_splits.parquet")
        labels = {"sepsis": tmp_path / "labels.parquet"} if label_rows else {}
        if label_rows:
            frame = pd.DataFrame(label_rows, columns=["subject_id", "prediction_time", "boolean_value"])
            frame.astype({"prediction_time": "datetime64[us]"}).to_parquet(labels["sepsis"])
        data = make_data_config(source="meds", path=tmp_path, labels=labels)
        event_table = pa.Table.from_batches(events.read_events(data), EVENTS)
        return reader.read(data).to_pydict(), event_table.to_pandas().set_index("code")

    return read_rows


def test_admissions_become_stays(read_dataset):
    stays, event_rows = read_dataset()
    assert stays["discharged"] == [datetime(2020, 1, 5, 12), datetime(2020, 1, 22, 12)]
    assert (stays["died"], stays["age"], stays["sex"]) == ([False, True], [69, 69], ["female"] * 2)
    assert stays["conditions"] == [["ICD10CM:I5023"], []]
    assert stays["procedures"] == [["ICD10PROC:5A1955Z"], []]
    assert {name: cells[0] for name, cells in stays.items() if ":" in name} == {
        "feature:admission_type": "URGENT",
        "feature:eye": "blue",
        "feature:height": 170,
        "column:race": "Asian",
        "column:split": "valid",
    }
    assert event_rows["timed"].to_dict() == {"LAB//lactate": True, "weight": False}


def test_labelled_sample_has_codes_only_after_discharge(read_dataset):
    times = ["2020-01-03 08:00", "2020-01-04 08:00", "2020-01-21 08:00"]
    stays, event_rows = read_dataset(label_rows=[(1, time, time > "2020-01-04") for time in times])
    assert stays["sepsis"] == [0, 1, 1] and len(set(stays["visit_id"])) == 3
    assert stays["conditions"] == [[], [], ["ICD10CM:I5023"]]
    assert stays["died"] == stays["discharged"] == [None] * 3
    assert event_rows.loc["DIAGNOSIS//ICD//10//I5023", "time"] == datetime(2020, 1, 5, 12)
    assert not event_rows.index.str.contains("DEATH|DISCHARGE|DRG", case=False).any()


def test_data_without_admissions_needs_labels(read_dataset):
    with pytest.raises(InputError, match=r"set data\.labels"):
        read_dataset(TIMELINE[-1:])
    stays, _ = read_dataset(TIMELINE[-1:], [(2, "2020-04-01", True)])
    assert stays["admitted"] == stays["column:prediction_time"] == [datetime(2020, 4, 1)]
    assert stays["column:split"] == ["test"]


@pytest.mark.parametrize(
    ("label_rows", "message"),
    [
        ([(1, "2020-04-01", True), (1, "2020-04-01", False)], "two different labels"),
        ([(3, "2020-04-01", True)], "has no events"),
        ([(1, "2020-04-01", 2)], "integer_value from 0 to 1"),
    ],
)
def test_invalid_labels_are_rejected(read_dataset, label_rows, message):
    with pytest.raises(InputError, match=message):
        read_dataset(label_rows=label_rows)


@pytest.mark.slow
def test_demo_has_the_published_counts(make_data_config):
    data = make_data_config(source="meds", path=support.require_open_data("ehr/mimic-iv-demo-meds-0.0.1"))
    stays = reader.read(data).to_pandas()
    assert (len(stays), stays["died"].sum(), stays["conditions"].map(len).sum()) == (275, 15, 4506)
    assert stays.groupby("column:split")["patient_id"].nunique().to_dict() == {
        "test": 10,
        "train": 80,
        "valid": 10,
    }
    codes = pa.Table.from_batches(events.read_events(data))["code"].to_pandas()
    assert codes.str.startswith("LAB//").sum() == 776_411
