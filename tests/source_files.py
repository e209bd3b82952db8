"""Writes one synthetic study in the files of each source.

`stays` has patient, visit, age, admitted, discharged, died and diagnosis (ICD-9-CM). `labs` has patient,
visit (nullable), item, value and time, which is when the result became known. A format that also has a time
of collection gets one two hours earlier. Each writer returns its `data` parameters.
"""

import json

import pandas as pd

COLLECTION_DELAY = pd.Timedelta(hours=2)
LABEL_HOURS = 24


def _write_tables(directory, **tables):
    for name, columns in tables.items():
        pd.DataFrame(columns).to_csv(directory / f"{name}.csv", index=False)


def write_table(stays, labs, directory):
    ids = {"patient": "patient_id", "visit": "visit_id"}
    visits = stays.rename(columns=ids | {"diagnosis": "conditions"}).assign(sex="F", icd_version=9)
    _write_tables(directory, visits=visits, events=labs.rename(columns=ids | {"item": "code"}))
    return {"source": "table", "path": directory / "visits.csv", "events": directory / "events.csv"}


def _write_mimic(source, stays, labs, directory):
    patients, is_mimic3 = stays.drop_duplicates("patient"), source == "mimic3"
    ids = {"subject_id": stays.patient, "hadm_id": stays.visit}
    codes = {"icd9_code": stays.diagnosis} if is_mimic3 else {"icd_code": stays.diagnosis, "icd_version": 9}
    times = {"charttime": labs.time - COLLECTION_DELAY, "storetime": labs.time}
    _write_tables(
        directory,
        patients={"subject_id": patients.patient, "gender": "F"}
        | ({"dob": "1950-01-01"} if is_mimic3 else {"anchor_age": patients.age, "anchor_year": 2020}),
        admissions=ids
        | {"admittime": stays.admitted, "dischtime": stays.discharged, "hospital_expire_flag": stays.died},
        diagnoses_icd=ids | codes,
        procedures_icd={name: [] for name in ids | codes},
        prescriptions=ids | {"ndc": 0, "drug": "drug " + stays.diagnosis},
        labevents={"subject_id": labs.patient, "hadm_id": labs.visit, "itemid": labs["item"]}
        | {"valuenum": labs.value}
        | ({"charttime": labs.time} if is_mimic3 else times),
    )
    return {"source": source, "path": directory}


def write_omop(stays, labs, directory):
    ids = {"person_id": stays.patient, "visit_occurrence_id": stays.visit}
    conditions = {"condition_concept_id": 0, "condition_source_value": stays.diagnosis}
    conditions["condition_start_date"] = stays.admitted.dt.date
    _write_tables(
        directory,
        person={"person_id": stays.patient.unique(), "gender_concept_id": 8532, "year_of_birth": 1950},
        visit_occurrence=ids
        | {"visit_concept_id": 9201, "discharged_to_concept_id": stays.died.map({0: 8536, 1: 4216643})}
        | {"visit_start_date": stays.admitted.dt.date, "visit_start_datetime": stays.admitted}
        | {"visit_end_date": stays.discharged.dt.date, "visit_end_datetime": stays.discharged},
        # Each diagnosis is also recorded with no visit.
        condition_occurrence=pd.concat(
            [pd.DataFrame(ids | conditions), pd.DataFrame({"person_id": stays.patient} | conditions)]
        ),
        measurement={"person_id": labs.patient, "visit_occurrence_id": labs.visit}
        | {"measurement_concept_id": labs["item"], "value_as_number": labs.value}
        | {"measurement_date": labs.time.dt.date, "measurement_datetime": labs.time},
    )
    return {"source": "omop", "path": directory}


def write_meds(stays, labs, directory):
    ids = {"subject_id": stays.patient, "hadm_id": stays.visit}
    dispositions = stays.died.map({0: "HOME", 1: "DIED"})
    parts = [
        {"subject_id": stays.patient.unique(), "time": pd.Timestamp(1950, 1, 1), "code": "MEDS_BIRTH"},
        ids | {"time": stays.admitted, "code": "HOSPITAL_ADMISSION"},
        ids | {"time": stays.admitted, "code": "DIAGNOSIS//ICD//9//" + stays.diagnosis},
        ids | {"time": stays.discharged, "code": "HOSPITAL_DISCHARGE//" + dispositions},
        {"subject_id": labs.patient, "hadm_id": labs.visit, "time": labs.time}
        | {"code": "LAB//" + labs["item"].astype(str), "numeric_value": labs.value},
    ]
    (directory / "data").mkdir()
    events = pd.concat(map(pd.DataFrame, parts), ignore_index=True)
    types = {"time": "datetime64[us]", "hadm_id": "Int64", "numeric_value": "float32"}
    events.astype(types).to_parquet(directory / "data/0.parquet")
    return {"source": "meds", "path": directory}


def write_meds_with_labels(stays, labs, directory):
    times = (stays.admitted + pd.Timedelta(hours=LABEL_HOURS)).astype("datetime64[us]")
    labels = {"subject_id": stays.patient, "prediction_time": times, "boolean_value": stays.died == 1}
    pd.DataFrame(labels).to_parquet(directory / "labels.parquet", index=False)
    parameters = {"labels": {"hospital_mortality": directory / "labels.parquet"}}
    return write_meds(stays, labs, directory) | parameters | {"prediction_time": "discharge"}


def write_eicu(stays, labs, directory):
    minute = pd.Timedelta(minutes=1)
    labs, lengths = labs.merge(stays, on="visit"), (stays.discharged - stays.admitted) // minute
    _write_tables(
        directory,
        patient={"patientunitstayid": stays.visit, "patienthealthsystemstayid": stays.visit}
        | {"uniquepid": stays.patient, "age": stays.age, "gender": "Female", "hospitaladmitoffset": 0}
        | {"hospitaldischargeoffset": lengths}
        | {"hospitaldischargestatus": stays.died.map({0: "Alive", 1: "Expired"})},
        diagnosis={"patientunitstayid": stays.visit, "diagnosisoffset": lengths - 1}
        | {"icd9code": stays.diagnosis.str[:3], "diagnosisstring": "problem " + stays.diagnosis},
        lab={"patientunitstayid": labs.visit, "labname": labs["item"], "labresult": labs.value}
        | {"labresultoffset": (labs.time - COLLECTION_DELAY - labs.admitted) // minute}
        | {"labresultrevisedoffset": (labs.time - labs.admitted) // minute}
        | {"labresulttext": "", "labmeasurenamesystem": ""},
    )
    return {"source": "eicu", "path": directory}


def _build_resource(resource_type, row, **fields):
    resource = {"resourceType": resource_type, "subject": {"reference": f"Patient/{row.patient}"}}
    if resource_type != "Encounter" and pd.notna(row.visit):
        resource["encounter"] = {"reference": f"Encounter/{row.visit}"}
    return resource | fields


def write_fhir(stays, labs, directory):
    resources = [
        {"resourceType": "Patient", "id": str(patient), "gender": "female", "birthDate": "1950-01-01"}
        for patient in stays.patient.unique()
    ]
    for stay in stays.itertuples():
        coding = {"system": "http://hl7.org/fhir/sid/icd-9-cm", "code": stay.diagnosis}
        fields = {"id": str(stay.visit), "status": "finished", "class": {"code": "IMP"}}
        fields["period"] = {"start": stay.admitted, "end": stay.discharged}
        disposition = {"coding": [{"code": "exp" if stay.died else "home"}]}
        resources += [
            _build_resource(
                "Encounter", stay, **fields, hospitalization={"dischargeDisposition": disposition}
            ),
            _build_resource("Condition", stay, code={"coding": [coding]}, onsetDateTime=stay.admitted),
        ]
    for lab in labs.itertuples():
        fields = {"code": {"coding": [{"system": "http://loinc.org", "code": str(lab.item)}]}}
        fields |= {"effectiveDateTime": lab.time - COLLECTION_DELAY, "issued": lab.time}
        resources.append(_build_resource("Observation", lab, **fields, valueQuantity={"value": lab.value}))
    lines = (json.dumps(item, default=lambda time: f"{time.isoformat()}-05:00") for item in resources)
    (directory / "export.ndjson").write_text("\n".join(lines))
    return {"source": "fhir", "path": directory}


WRITERS = {
    "table": write_table,
    "mimic3": lambda *arguments: _write_mimic("mimic3", *arguments),
    "mimic4": lambda *arguments: _write_mimic("mimic4", *arguments),
    "omop": write_omop,
    "meds": write_meds,
    "meds_labels": write_meds_with_labels,
    "eicu": write_eicu,
    "fhir": write_fhir,
}
