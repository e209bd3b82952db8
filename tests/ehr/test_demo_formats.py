"""The MIMIC-IV demo gives the same study as CSV, MEDS, FHIR and OMOP, except where a test gives the reason.

The stays and labels of the OMOP conversion are compared in test_omop.py.
"""

import gzip
import json

import pandas as pd
import pytest
import support
from source_support import read_events, read_stays

from intellicare import tables
from intellicare.ehr.locate import find_table_files
from intellicare.ehr.timeline import build_timeline

pytestmark = pytest.mark.slow

DIRECTORIES = {
    "mimic4": "mimic-iv-demo-2.2",
    "meds": "mimic-iv-demo-meds-0.0.1",
    "fhir": "mimic-iv-fhir-demo-2.1.0",
    "omop": "mimic-iv-demo-omop-0.9",
}
HOUR = pd.Timedelta(hours=1)


@pytest.fixture(scope="module")
def configs(build_config):
    return {
        source: build_config(source=source, path=support.require_open_data(f"ehr/{name}"), history_days=0)
        for source, name in DIRECTORIES.items()
    }


@pytest.fixture(scope="module")
def mimic_ids(configs):
    """Return the MIMIC id of each FHIR Patient and hospital Encounter."""
    ids = {}
    for name in ("Patient", "Encounter"):
        with gzip.open(configs["fhir"].path / f"fhir/Mimic{name}.ndjson.gz") as stream:
            ids |= {item["id"]: item["identifier"][0]["value"] for item in map(json.loads, stream)}
    return ids


def load_stays(data, ids=None):
    """Return the stays by MIMIC's hadm_id, with the labels of the episodes that they start."""
    table = read_stays(data)
    timeline = build_timeline(table.select(tables.STAYS.names), data, {})
    labels = pd.DataFrame(
        {name: values.to_numpy() for name, values in timeline.labels.items()},
        timeline.episodes["visit_id"].to_pylist(),
    )
    stays = table.to_pandas().join(labels.add_prefix("label:"), on="visit_id")
    if ids:
        stays = stays.assign(visit_id=stays["visit_id"].map(ids), patient_id=stays["patient_id"].map(ids))
    return stays.set_index("visit_id").sort_index()


def select_labs(events):
    """Return the numeric results, with the item id that each format has in its code."""
    labs = events[events["code"].str.startswith("LAB") & events["value"].notna()]
    labs = labs.assign(item=labs["code"].str.extract(r"(\d{5})")[0])
    columns = ["patient_id", "item", "value", "time"]
    return labs[columns].astype({"value": "float32"}).sort_values(columns, ignore_index=True)


@pytest.fixture(scope="module")
def csv_stays(configs):
    return load_stays(configs["mimic4"])


@pytest.fixture(scope="module")
def csv_labs(configs):
    return select_labs(read_events(configs["mimic4"]).to_pandas())


def assert_same_columns(actual, expected, *columns):
    pd.testing.assert_frame_equal(actual[list(columns)], expected[list(columns)])


def test_fhir_stays_and_labels_match_csv(configs, mimic_ids, csv_stays):
    stays = load_stays(configs["fhir"], mimic_ids)
    assert len(stays) == 275
    assert_same_columns(stays, csv_stays, "patient_id", "sex", "died", "column:death_date")
    assert_same_columns(stays, csv_stays, "label:mortality", "label:readmission", "label:hospital_mortality")
    # The CSV has clock times. FHIR adds daylight saving offsets, which the reader removes.
    for column in ("admitted", "discharged"):
        assert set((stays[column] - csv_stays[column]).abs()) <= {0 * HOUR, HOUR}
    has_same_length = (
        stays["discharged"] - stays["admitted"] == csv_stays["discharged"] - csv_stays["admitted"]
    )
    assert has_same_length.mean() > 0.9
    assert_same_columns(stays[has_same_length], csv_stays[has_same_length], "label:los")
    # The CSV has only a year of birth. FHIR has a birthday, which may follow the admission in its year.
    assert set(csv_stays["age"] - stays["age"]) == {0, 1}
    assert stays["procedures"].map(set).equals(csv_stays["procedures"].map(set))
    # FHIR adds the diagnoses of the emergency visit that is part of the stay.
    with gzip.open(configs["fhir"].path / "fhir/MimicConditionED.ndjson.gz") as stream:
        emergency_codes = {json.loads(line)["code"]["coding"][0]["code"] for line in stream}
    for codes, csv_codes in zip(stays["conditions"], csv_stays["conditions"], strict=True):
        assert set(csv_codes) <= set(codes)
        assert {code.partition(":")[2] for code in set(codes) - set(csv_codes)} <= emergency_codes


def test_fhir_labs_match_csv(configs, mimic_ids, csv_labs):
    events = read_events(configs["fhir"]).to_pandas()
    labs = select_labs(events.assign(patient_id=events["patient_id"].map(mimic_ids)))
    assert len(labs) == 95_246
    assert_same_columns(labs, csv_labs, "patient_id", "item", "value")
    assert (labs["time"] - csv_labs["time"]).abs().max() <= HOUR  # daylight saving offsets


def test_meds_stays_and_labels_match_csv(configs, csv_stays):
    stays = load_stays(configs["meds"])
    assert_same_columns(stays, csv_stays, "patient_id", "sex", "age", "admitted", "discharged", "died")
    assert_same_columns(stays, csv_stays, *csv_stays.filter(like="label:"))


def test_meds_labs_match_csv(configs, csv_labs):
    labs = select_labs(read_events(configs["meds"]).to_pandas())
    # The MEDS conversion also stores chartevents under LAB, with item ids from 220000.
    labs = labs[labs["item"] >= "50000"].reset_index(drop=True)
    # It drops repeated rows, and times a result at charttime, where the CSV reader uses storetime.
    raw_rows = pd.read_csv(
        configs["mimic4"].path / "hosp/labevents.csv.gz", dtype={"subject_id": str, "itemid": str}
    )
    raw_events = raw_rows.assign(
        patient_id=raw_rows["subject_id"],
        code="LAB:" + raw_rows["itemid"],
        value=raw_rows["valuenum"],
        time=pd.to_datetime(raw_rows["charttime"]),
    )
    collected_labs = select_labs(raw_events)
    assert_same_columns(collected_labs, csv_labs, "patient_id", "item", "value")
    assert (collected_labs["time"] <= csv_labs["time"]).all()
    assert_same_columns(
        labs.drop_duplicates(ignore_index=True), collected_labs.drop_duplicates(ignore_index=True), *labs
    )
    assert len(csv_labs) - len(labs) == 114


def test_omop_copy_has_no_labs_to_compare(configs):
    """The open copy lacks `measurement`, so test_omop_events.py tests that table on constructed rows."""
    assert "measurement" not in find_table_files(configs["omop"].path, "omop", include_measurements=True)
    assert len(read_events(configs["omop"])) == 0
