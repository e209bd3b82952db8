import pytest
from ehr.test_omop import CONCEPTS, build_cdm
from source_support import list_events

from intellicare.errors import InputError
from intellicare.terminology.omop_concepts import OPERATOR_CONCEPT_IDS, STILL_PATIENT

OUTPATIENT = {"visit_concept_id": 9202, "visit_start_date": "2019-06-01", "visit_end_date": "2019-06-02"}


@pytest.fixture
def write_cdm(write_tables, build_config):
    return lambda visits, **files: build_config(source="omop", path=write_tables(build_cdm(visits, **files)))


def test_measurements_have_values_units_and_known_times(write_cdm):
    header = (
        "person_id visit_occurrence_id measurement_concept_id measurement_date measurement_datetime "
        "operator_concept_id value_as_number value_as_concept_id unit_concept_id measurement_source_value"
    )
    rows = [
        header.split(),
        (1, 1, 20, "2020-01-02", "2020-01-02 08:30", None, 1.5, None, 21, "crea"),
        (1, None, 0, "2020-01-02", "2020-01-02 00:00", OPERATOR_CONCEPT_IDS["<"], 0.01, None, 0, "TnT"),
        (1, 2, 23, "2019-06-01", None, None, None, 22, None, None),
        (1, 1, 24, "2020-01-01", None, None, None, None, None, None),  # no result: a billing row
        (1, 1, 4306655, "2020-01-02", None, None, 1, None, None, None),  # death
    ]
    concepts = [
        CONCEPTS[0],
        (20, "Creatinine", "LOINC", "2160-0"),
        (21, "milligram per deciliter", "UCUM", "mg/dL"),
        (22, "Positive", "SNOMED", "10828004"),
    ]
    data = write_cdm([{}, OUTPATIENT], measurement=rows, concept=concepts)
    data = data.model_copy(update={"history_days": 0})
    assert list_events(data, "code", "visit_id", "time", "value", "text", "unit", "description") == [
        ("NAME:tnt", None, "2020-01-02 23:59", None, "<0.01", None, "TnT"),
        ("OMOP:20", "1", "2020-01-02 08:30", 1.5, None, "mg/dL", "Creatinine"),
        ("OMOP:23", None, "2019-06-01 23:59", None, "Positive", None, None),
        ("OMOP:24", "1", "2020-01-05 23:59", None, None, None, None),
    ]
    assert list_events(data.model_copy(update={"measurements": False}), "code") == []


def test_billing_measurement_dated_during_a_stay_is_known_at_its_discharge(write_cdm):
    rows = [
        ["person_id", "visit_occurrence_id", "measurement_concept_id", "measurement_date"],
        (1, None, 20, "2020-01-01"),
        (1, 99, 21, "2020-01-02"),  # names a visit that is not in the data
        (1, None, 22, "2019-01-01"),
        (1, 2, 23, "2020-06-01"),  # during an unfinished stay
    ]
    unfinished = {"visit_start_date": "2020-06-01", "visit_type_concept_id": STILL_PATIENT}
    assert list_events(write_cdm([{}, unfinished], measurement=rows), "code", "time") == [
        ("OMOP:20", "2020-01-05 23:59"),
        ("OMOP:21", "2020-01-05 23:59"),
        ("OMOP:22", "2019-01-01 23:59"),
    ]


def test_codes_outside_stays_are_history(write_cdm):
    header = "person_id visit_occurrence_id condition_concept_id condition_source_value condition_start_date"
    conditions = [
        header.split(),
        (1, 1, 0, "I50.9", "2020-01-01"),  # in the stay's code list instead
        (1, 2, 0, "J00", "2019-06-01"),
        (1, None, 0, "I10", "2018-01-01"),
        (1, None, 0, "N17.9", "2020-01-01"),  # dated at admission, but billed at discharge
        (1, None, 0, "R99", "2019-01-01"),  # records a death
        (1, None, 0, "A41.9", "2020-06-02"),  # during an unfinished stay
        (2, None, 0, "J45", "2019-01-01"),  # of a person with no stay
    ]
    unfinished = {"visit_start_date": "2020-06-01", "visit_type_concept_id": STILL_PATIENT}
    data = write_cdm([{}, OUTPATIENT, unfinished], condition_occurrence=conditions)
    assert list_events(data, "code", "patient_id", "time") == [
        ("ICD10CM:I10", "1", "2018-01-01 23:59"),
        ("ICD10CM:J00", "1", "2019-06-02 23:59"),
        ("ICD10CM:N179", "1", "2020-01-05 23:59"),
    ]


def test_only_dates_outside_stays_are_parsed(write_cdm):
    header = "person_id visit_occurrence_id condition_concept_id condition_source_value condition_start_date"
    conditions = [header.split(), (1, 2, 0, "J00", "2019-06-01"), (1, 1, 0, "I50.9", "1 January")]
    assert list_events(write_cdm([{}, OUTPATIENT], condition_occurrence=conditions), "code") == [
        ("ICD10CM:J00",)
    ]
    conditions[2] = (1, None, 0, "I50.9", "1 January")
    with pytest.raises(InputError, match="data row 2, column condition_start_date: expected a date"):
        list_events(write_cdm([{}, OUTPATIENT], condition_occurrence=conditions), "code")
