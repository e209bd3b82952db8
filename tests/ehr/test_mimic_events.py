import datetime
import gzip

import pytest
from ehr.test_mimic import MIMIC4
from source_support import list_events, read_stays

from intellicare import tables
from intellicare.errors import InputError

EARLY, LATE = "2153-01-01 11:00", "2153-01-01 13:30"
HEADER = ("subject_id", "hadm_id", "itemid", "charttime", "storetime", "value", "valuenum", "valueuom")
LABS = [
    (*HEADER, "comments"),
    (7001, 9002, 1, EARLY, LATE, "___", 1.5, "mg/dL", ""),
    (7001, None, 2, EARLY, None, "<0.01", 0.01, "ng/mL", ""),
    (7001, 9002, 3, EARLY, LATE, None, None, None, "NEG*."),
    (7001, 9002, 4, EARLY, LATE, None, None, None, "Reported to the ward by telephone."),
    (7001, 9002, 5, EARLY, LATE, "Patient expired", None, None, ""),
]


@pytest.fixture
def write_mimic(write_tables, build_config):
    return lambda **files: build_config(source="mimic4", path=write_tables(MIMIC4 | files))


def test_labs_are_known_at_storetime(write_mimic):
    data = write_mimic(labevents=LABS, d_labitems=[("itemid", "label", "fluid"), (1, "Creatinine", "Blood")])
    assert list_events(data, "code", "patient_id", "visit_id", "time", "value", "text", "description") == [
        ("LAB:1", "7001", "9002", LATE, 1.5, None, "Creatinine (blood)"),
        ("LAB:2", "7001", None, EARLY, None, "<0.01", None),
        ("LAB:3", "7001", "9002", LATE, None, "NEG", None),
        ("LAB:4", "7001", "9002", LATE, None, None, None),
    ]
    assert list_events(data.model_copy(update={"measurements": False}), "code") == []


def test_only_valid_vital_signs_are_read_from_chartevents(write_mimic):
    chart = [
        (*HEADER, "error"),
        (7001, 9002, 211, EARLY, LATE, "80", 80, "BPM", 0),
        (7001, 9002, 220045, LATE, EARLY, "90", 90, "bpm", None),  # entered ahead of its charttime
        (7001, 9002, 220045, EARLY, LATE, "900", 900, "bpm", 1),
        (7001, 9002, 223758, EARLY, LATE, "Comfort measures only", 4, None, 0),
    ]
    assert list_events(write_mimic(chartevents=chart), "code", "time", "value", "unit") == [
        ("VITAL:heart rate", LATE, 80, "/min"),
        ("VITAL:heart rate", LATE, 90, "/min"),
    ]


def test_outpatient_blood_pressure_is_split_and_has_no_time_of_day(write_mimic):
    omr = [("subject_id", "chartdate", "result_name", "result_value"), (7001, "2152-01-01", "BP", "110/70")]
    assert list_events(write_mimic(omr=omr), "code", "value", "timed") == [
        ("OMR:bp diastolic", 70, False),
        ("OMR:bp systolic", 110, False),
    ]


def test_invalid_lab_time_names_row_and_column(write_mimic):
    data = write_mimic(labevents=[*LABS[:2], (7001, 9002, 1, EARLY, "01/02/53", "1", 1, "", "")])
    with pytest.raises(InputError, match=r"labevents\.csv, data row 2, column storetime"):
        list_events(data)


def test_only_admission_time_columns_are_predictors(write_mimic):
    header, *rows = MIMIC4["admissions"]
    data = write_mimic(
        patients=[(*MIMIC4["patients"][0], "dod"), (*MIMIC4["patients"][1], "2155-06-02")],
        admissions=[
            (*header, "admission_type", "edregtime", "discharge_location", "race"),
            (*rows[0], "URGENT", "2153-01-01 07:00", "HOME", "ASIAN"),
            (*rows[1], "ELECTIVE", "2155-06-02 07:00", "DIED", "ASIAN"),
        ],
    )
    stays = read_stays(data)
    assert stays.drop_columns(tables.STAYS.names).to_pydict() == {
        "feature:admission_type": ["URGENT", "ELECTIVE"],
        "feature:hours_in_emergency_department": [3, None],
        "column:race": ["ASIAN"] * 2,
        "column:death_date": [datetime.datetime(2155, 6, 2)] * 2,
        "column:follow_up_end": [datetime.datetime(2156, 6, 2, 10)] * 2,
    }
    paper_stays = read_stays(data.model_copy(update={"rules": "paper"}))
    assert tables.list_feature_columns(paper_stays.column_names) == []


def test_replaced_gzip_file_is_verified_again(write_mimic, tmp_path):
    data = write_mimic()
    plain_file, file = tmp_path / "diagnoses_icd.csv", tmp_path / "diagnoses_icd.csv.gz"
    content = gzip.compress(plain_file.read_bytes())
    plain_file.unlink()
    file.write_bytes(content)
    assert len(read_stays(data)) == 2
    file.write_bytes(content[:-4] + bytes(4))
    with pytest.raises(InputError, match="damaged"):
        read_stays(data)
