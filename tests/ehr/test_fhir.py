import collections
import datetime
import gzip
import json

import pytest
import support
from source_support import list_events, read_events, read_stays

from intellicare.ehr.prepare import read_source
from intellicare.ehr.sources.fhir import resources
from intellicare.errors import InputError

PATIENT = {
    "resourceType": "Patient",
    "id": "p",
    "identifier": [{"system": "urn:mrn", "value": "42"}],
    "gender": "female",
    "birthDate": "1950-03-15",
}
START, END = "2021-03-13T22:00:00-05:00", "2021-03-15T09:00:00-04:00"  # across a change of UTC offset


def build_concept(code, system="http://loinc.org", **fields):
    return {"coding": [{"system": system, "code": code, **fields}]}


def build_resource(resource_type, encounter="e", **fields):
    resource = {"resourceType": resource_type, "subject": {"reference": "Patient/p"}}
    return resource | ({"encounter": {"reference": f"Encounter/{encounter}"}} if encounter else {}) | fields


def build_encounter(encounter_id="e", class_code="IMP", start=START, end=END, **fields):
    defaults = {"id": encounter_id, "status": "finished", "class": {"code": class_code}}
    return build_resource("Encounter", None, period={"start": start, "end": end}, **defaults | fields)


def build_condition(code, encounter="e", **fields):
    concept = build_concept(code, "http://hl7.org/fhir/sid/icd-10-cm")
    return build_resource("Condition", encounter, code=concept, **fields)


def build_observation(code, **fields):
    return build_resource("Observation", code=build_concept(code), **{"effectiveDateTime": START} | fields)


@pytest.fixture
def write_export(tmp_path, build_config):
    def write_resources(*resources, patient=PATIENT):
        lines = [item if isinstance(item, str) else json.dumps(item) for item in (patient, *resources)]
        (tmp_path / "export.ndjson").write_text("\n".join(lines))
        return build_config(source="fhir", path=tmp_path)

    return write_resources


def test_stay_has_elapsed_time_and_the_codes_of_its_parts(write_export):
    ndc = build_concept("0409-6102-04", "http://hl7.org/fhir/sid/ndc")
    data = write_export(
        build_encounter(),
        build_encounter("icu", "ACUTE", partOf={"reference": "Encounter/e"}),
        build_encounter("void", status="entered-in-error"),
        build_encounter("clinic", "AMB"),
        build_condition("I50.9", "icu"),
        build_condition("J00", "clinic"),
        build_condition("I21.4", verificationStatus=build_concept("refuted")),
        build_resource("Procedure", code=build_concept("96.04", "http://hl7.org/fhir/sid/icd-9-cm")),
        build_resource("Procedure", code={"text": "Biopsy"}, status="not-done"),
        {"resourceType": "Medication", "id": "m", "code": ndc},
        {
            "resourceType": "Medication",
            "id": "mix",
            "ingredient": [{"itemReference": {"reference": "Medication/m"}}],
        },
        build_resource("MedicationRequest", medicationReference={"reference": "Medication/mix"}),
        build_resource(
            "MedicationRequest",
            contained=[{"resourceType": "Medication", "id": "m", "code": {"text": "Senna"}}],
            medicationReference={"reference": "#m"},
        ),
        build_resource("MedicationRequest", medicationCodeableConcept={"text": "Aspirin"}, doNotPerform=True),
    )
    [stay] = read_stays(data).to_pylist()
    assert (stay["visit_id"], stay["age"], stay["sex"], stay["died"]) == ("e", 70, "female", False)
    assert stay["admitted"] == datetime.datetime(2021, 3, 13, 22)
    assert stay["discharged"] - stay["admitted"] == datetime.timedelta(hours=34)
    assert (stay["conditions"], stay["procedures"]) == (["ICD10CM:I509"], ["ICD9PROC:9604"])
    assert stay["medications"] == ["NDC:00409610204", "NAME:senna"]


@pytest.mark.parametrize(
    "subject",
    [
        {"reference": "https://example.org/fhir/Patient/p/_history/2"},
        {"reference": "urn:uuid:p"},
        {"reference": "Patient?identifier=urn:mrn%7C42"},
        {"reference": "Patient?identifier=42"},
        {"identifier": {"system": "urn:mrn", "value": "42"}},
    ],
)
def test_reference_forms_resolve(subject, write_export):
    assert read_stays(write_export(build_encounter(subject=subject)))["patient_id"].to_pylist() == ["p"]


@pytest.mark.parametrize(
    ("patient", "disposition", "status", "expected"),
    [
        ({}, "exp", "finished", True),
        ({}, "20", "finished", True),
        ({}, None, "in-progress", None),
        ({"deceasedDateTime": "2021-03-15"}, None, "finished", True),
        ({"deceasedDateTime": "2021-03-15"}, "hospice", "finished", False),
        ({"deceasedDateTime": "2021-03-15T12:30:00Z"}, None, "finished", True),
        ({"deceasedDateTime": "2021-03-15T13:30:00Z"}, None, "finished", False),
        ({"deceasedDateTime": "2021-03"}, None, "finished", None),
        ({"deceasedBoolean": True}, None, "finished", None),
    ],
)
def test_death_in_stay(patient, disposition, status, expected, write_export):
    hospitalization = {"dischargeDisposition": build_concept(disposition)} if disposition else {}
    encounter = build_encounter(hospitalization=hospitalization, status=status)
    assert read_stays(write_export(encounter, patient=PATIENT | patient))["died"].to_pylist() == [expected]


def test_undated_death_ends_follow_up_for_that_patient_only(write_export):
    data = write_export(
        PATIENT | {"id": "q", "deceasedDateTime": "2021-06-01"},
        build_encounter(),
        build_encounter("f", start="2021-05-01", end="2021-05-09", subject={"reference": "Patient/q"}),
        patient=PATIENT | {"deceasedBoolean": True},
    )
    stays = read_stays(data).to_pydict()
    assert stays["column:death_date"] == [None, datetime.datetime(2021, 6, 1)]
    assert [time.month for time in stays["column:follow_up_end"]] == [3, 5]


def test_observations_and_history_are_timed_when_they_became_known(write_export):
    quantity = {"value": 0.01, "code": "ng/mL"}
    data = write_export(
        build_encounter(),
        build_encounter("clinic", "AMB", "2020-01-01", "2020-01-02"),
        build_observation("1", valueQuantity=quantity, issued="2021-03-14T05:00:00Z"),
        build_observation("2", valueQuantity=quantity | {"comparator": "<"}, effectiveDateTime="2021-03-14"),
        build_observation("panel", component=[{"code": build_concept("3"), "valueInteger": 120}]),
        build_observation("4", valueCodeableConcept={"text": "Positive"}),
        build_observation("void", valueQuantity=quantity, status="entered-in-error"),
        build_observation("disposition", valueString="Hospice", category=[build_concept("survey")]),
        build_observation("outcome", valueString="Patient died"),
        build_condition("J00", "clinic", onsetDateTime="2019"),
        build_condition("N17.9", None, recordedDate=START),
        build_condition("R99", None, recordedDate="2020"),
        build_condition("I50.9", recordedDate=START),
    )
    assert list_events(data, "code", "visit_id", "time", "value", "text") == [
        ("ICD10CM:J00", None, "2020-01-02 23:59", None, None),
        ("ICD10CM:N179", None, "2021-03-15 08:00", None, None),
        ("LOINC:1", "e", "2021-03-14 00:00", 0.01, None),
        ("LOINC:2", "e", "2021-03-14 23:59", None, "<0.01"),
        ("LOINC:3", "e", "2021-03-13 22:00", 120, None),
        ("LOINC:4", "e", "2021-03-13 22:00", None, "Positive"),
    ]
    assert list_events(data.model_copy(update={"measurements": False, "history_days": 0})) == []


def test_file_names_and_line_endings_do_not_change_stays(write_export, tmp_path):
    data = write_export(build_encounter(), build_condition("I10"))
    expected, file = read_stays(data), tmp_path / "export.ndjson"
    patient, encounter, condition = file.read_bytes().splitlines()
    file.unlink()
    (tmp_path / "Patient").write_bytes(b"\xef\xbb\xbf" + patient + b"\r\n\r\n")
    (tmp_path / "a.JSON.gz").write_bytes(gzip.compress(condition + b"\n" + encounter + b"\n" + encounter))
    (tmp_path / "export.json").write_text(json.dumps({"output": []}, indent=1))
    assert read_stays(data) == expected
    (tmp_path / "a.JSON.gz").write_bytes(gzip.compress(encounter)[:-8])
    with pytest.raises(InputError, match="truncated"):
        read_stays(data)


@pytest.mark.parametrize(
    ("resource", "message"),
    [
        (json.dumps(build_condition("SECRET"))[:-3], "line 3: expected one complete JSON object"),
        ('["SECRET"]', "line 3: expected one complete JSON object"),
        ({"resourceType": "Bundle"}, "line 3: a Bundle"),
        (build_encounter("f", start="SECRET"), "line 3: start is not a FHIR dateTime"),
        (build_resource("Condition", code="SECRET"), "line 3: .* FHIR R4 type"),
        (build_observation("1", valueQuantity={"value": "SECRET"}), "line 3: .* not a JSON number"),
        (build_encounter(None), "line 3: the Encounter has no id"),
        (build_encounter("f", subject={"reference": "Patient/SECRET"}), "not a Patient in the export"),
        (build_encounter(partOf={"reference": "Encounter/e"}), "cycle"),
        (build_encounter(class_code="AMB"), "has no inpatient Encounter"),
    ],
    ids=range(10),
)
def test_invalid_resource_is_rejected_without_its_values(resource, message, write_export):
    data = write_export(build_encounter(), resource)
    with pytest.raises(InputError, match=message) as exception_info:
        read_stays(data)
        read_events(data)
    assert "SECRET" not in str(exception_info.value)


@pytest.mark.slow
def test_synthea_export(build_config):
    data = build_config(source="fhir", path=support.require_open_data("ehr/synthea-bulk-fhir"))
    stays, codes = read_stays(data), set(read_events(data)["code"].to_pylist())
    assert len(stays) == 7 and any(stays["procedures"].to_pylist())
    assert {"LOINC:8480-6", "LOINC:8462-4", "NAME:assessment of substance use"} <= codes
    assert "LOINC:69453-9" not in codes  # cause of death


def test_later_passes_read_only_the_files_of_their_types(write_export, tmp_path, monkeypatch):
    observation = build_observation("2160-0", valueQuantity={"value": 1.5})
    contents = [build_encounter(), build_condition("I50.9"), observation]
    data = write_export(*contents)
    expected_stays, expected_events = read_stays(data), read_events(data)
    write_export(contents[0])
    for resource in contents[1:]:
        (tmp_path / f"{resource['resourceType']}.ndjson").write_text(json.dumps(resource))
    opened_names, iterate_lines = [], resources._iterate_lines
    monkeypatch.setattr(
        resources, "_iterate_lines", lambda file: opened_names.append(file.stem) or iterate_lines(file)
    )
    stays, batches = read_source(data)
    assert stays == expected_stays
    assert [row for batch in batches for row in batch.to_pylist()] == expected_events.to_pylist() != []
    assert collections.Counter(opened_names) == {"export": 1, "Condition": 3, "Observation": 2}
