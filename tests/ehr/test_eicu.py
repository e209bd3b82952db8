import pytest
import support
from source_support import list_events, read_stays

from intellicare import tables
from intellicare.ehr.timeline import build_timeline
from intellicare.errors import InputError

UNIT_ID = "patientunitstayid"
PATIENT = [
    f"{UNIT_ID} patienthealthsystemstayid uniquepid age gender hospitalid hospitaladmitoffset "
    "hospitaldischargeoffset hospitaldischargestatus unitdischargestatus".split(),
    (1, 10, "p", "> 89", "Female", 7, -3000, 1440, "Expired", "Expired"),  # starts 48 hours after unit stay 2
    (2, 10, "p", "> 89", "Female", 7, -120, 4320, "Expired", "Alive"),
    (3, 11, "p", "", "Unknown", 8, 0, 720, "Alive", "Alive"),
]


@pytest.fixture
def write_eicu(write_tables, build_config):
    return lambda **files: build_config(source="eicu", path=write_tables({"patient": PATIENT} | files))


def test_unit_stays_form_one_stay_from_the_first_icu_admission(write_eicu):
    data = write_eicu(
        apachePatientResult=[
            (UNIT_ID, "apacheversion", "predictedhospitalmortality"),
            *((1, "IVa", 0.9), (2, "IV", 0.3), (2, "IVa", 0.2), (3, "IVa", -1)),
        ],
        diagnosis=[
            (UNIT_ID, "icd9code", "diagnosisstring", "diagnosispriority"),
            (1, "E86.0, 276.51", "a|dehydration", "Other"),
            (2, "G91.9", "b", "Primary"),
            (3, "31.1", "pulmonary|tracheostomy", "Other"),
        ],
        medication=[
            (UNIT_ID, "drugname", "drughiclseqno", "drugordercancelled"),
            *((1, "", 5, "No"), (3, "Senna", 6, "Yes")),
        ],
    )
    table = read_stays(data)
    stays = table.to_pydict()
    assert (stays["visit_id"], stays["age"], stays["sex"]) == (["10", "11"], [90, None], ["female", None])
    assert (stays["died"], stays["los_days"]) == ([True, False], [3, 0.5])
    assert (stays["column:apache_iva"], stays["column:hospital"]) == ([0.2, None], ["7", "8"])
    assert stays["feature:hours_before_icu"] == [2, 0]
    assert stays["conditions"] == [["ICD10CM:G919", "ICD9CM:27651"], ["NAME:pulmonary, tracheostomy"]]
    assert stays["medications"] == [["NAME:hicl 5"], []]
    assert set(build_timeline(table.select(tables.STAYS.names), data, {}).labels) == {
        "los",
        "hospital_mortality",
    }


def test_events_are_timed_when_they_became_known(write_eicu):
    lab_columns = (
        "labresultoffset labresultrevisedoffset labname labresult labresulttext labmeasurenamesystem"
    )
    chart_columns = ("offset", "entryoffset", "celltypevallabel", "celltypevalname", "value")
    data = write_eicu(
        lab=[
            (UNIT_ID, *lab_columns.split()),
            *((2, -60, 90, "pH", 7.3, "7.3", ""), (1, 60, 30, "troponin", None, "<0.02", "ng/mL")),
        ],
        apacheApsVar=[(UNIT_ID, "sodium", "ph"), (2, 140, -1), (1, 150, -1)],
        vitalPeriodic=[(UNIT_ID, "observationoffset", "heartrate"), *((3, 5 * i, i) for i in range(14))],
        nurseCharting=[
            (UNIT_ID, *(f"nursingchart{name}" for name in chart_columns)),
            (3, 0, 30, "Glasgow coma score", "GCS Total", 14),
        ],
        diagnosis=[
            (UNIT_ID, "diagnosisoffset", "diagnosisstring"),
            *((2, 120, "renal|failure"), (2, 180, "neurologic|brain death")),
        ],
    )
    assert list_events(data, "code", "visit_id", "hours", "value", "text") == [
        ("APACHE:first-day worst sodium", "10", 24, 140, None),
        ("APACHE:first-day worst sodium", "10", 72, 150, None),
        ("CHART:glasgow coma score, gcs total", "11", 0.5, 14, None),
        ("LAB:ph", "10", 1.5, 7.3, None),
        ("LAB:troponin", "10", 49, None, "<0.02"),
        ("PROBLEM:renal, failure", "10", 2, None, None),
        ("VITAL:heart rate", "11", 0, 0, None),
        ("VITAL:heart rate", "11", 1, 12, None),
    ]
    assert list_events(data.model_copy(update={"measurements": False}), "code") == [
        ("PROBLEM:renal, failure",)
    ]


@pytest.mark.parametrize(
    ("index", "value", "message"),
    [
        (3, "old", "data row 4, column age"),
        (8, "Dead", "expected Alive or Expired"),
        (2, "q", "another uniquepid"),
        (6, "", "hospitaladmitoffset is empty"),
    ],
)
def test_invalid_patient_row_is_rejected(index, value, message, write_eicu):
    row = [4, *PATIENT[3][1:]]
    row[index] = value
    with pytest.raises(InputError, match=message):
        read_stays(write_eicu(patient=[*PATIENT, row]))


@pytest.mark.slow
def test_demo_counts(build_config):
    data = build_config(source="eicu", path=support.require_open_data("ehr/eicu-crd-demo-2.0.1"))
    stays = read_stays(data).to_pandas()
    assert (len(stays), stays["patient_id"].nunique(), stays["column:hospital"].nunique()) == (
        2174,
        1841,
        186,
    )
    assert (stays["died"].sum(), stays["column:apache_iva"].count()) == (182, 1674)
