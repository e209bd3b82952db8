import json
from datetime import date

import pyarrow.parquet as pq
import pytest
import record_support
import record_vocabularies as vocabularies

from intellicare.config_base import DEFAULTS_FILE
from intellicare.ehr.config import DataConfig
from intellicare.ehr.sources.omop import reader
from intellicare.records import output_directory, schema, visits
from intellicare.records.export.omop import cdm, results, write_omop
from intellicare.records.manifest import Manifest, write_manifest
from intellicare.terminology import omop_concepts, vocabulary
from intellicare.yaml_loader import read_yaml_mapping

DAY = date(2021, 3, 8)
STAY = {"type": "discharge summary", "admitted": date(2021, 3, 1), "discharged": date(2021, 3, 5)}
CODED_IN_STAY = {"origin": "coded", "date": STAY["admitted"], "date_precision": "day"}
I10 = {"vocabulary": "ICD10CM", "code": "I10"}
# The columns that the CDM's DDL declares NOT NULL, after each table's id.
REQUIRED = {
    "person": "gender_concept_id year_of_birth race_concept_id ethnicity_concept_id",
    "observation_period": "person_id observation_period_start_date observation_period_end_date "
    "period_type_concept_id",
    "visit_occurrence": "person_id visit_concept_id visit_start_date visit_end_date visit_type_concept_id",
    "note": "person_id note_date note_type_concept_id note_class_concept_id note_text encoding_concept_id "
    "language_concept_id",
    "note_nlp": "note_id lexical_variant nlp_date",
    "condition_occurrence": "person_id condition_concept_id condition_start_date condition_type_concept_id",
    "drug_exposure": "person_id drug_concept_id drug_exposure_start_date drug_exposure_end_date "
    "drug_type_concept_id",
    "procedure_occurrence": "person_id procedure_concept_id procedure_date procedure_type_concept_id",
    "measurement": "person_id measurement_concept_id measurement_date measurement_type_concept_id",
    "observation": "person_id observation_concept_id observation_date observation_type_concept_id",
    "drug_era": "person_id drug_concept_id drug_era_start_date drug_era_end_date",
    "concept": "concept_name domain_id vocabulary_id concept_class_id concept_code valid_start_date",
}


class RecordsBuilder:
    """Builds a records directory with final tables, as `write_final_tables` does."""

    def __init__(self, directory):
        self.directory, self.documents, self.mentions, self.eras, self.manifest_fields = (
            directory,
            [],
            [],
            None,
            {"model": "m"},
        )

    def add_document(self, text="", patient="a", **header):
        row = {"patient_id": patient, "document_id": f"{patient}{len(self.documents)}", "text": text}
        self.documents.append(row | {"date": DAY, "born": date(1950, 6, 1), "sex": "female"} | header)

    def add_mention(self, kind, text, **overrides):
        document = self.documents[-1]
        if text not in document["text"]:
            document["text"] += f" {text}."
        start = document["text"].rindex(text)
        self.mentions.append(
            {name: document[name] for name in ("patient_id", "document_id")}
            | {"item_id": f"{document['document_id']} {text} {sorted(overrides.items())}", "kind": kind}
            | {"text": text, "start": start, "end": start + len(text), "subject": "patient"}
            | {"drug": text.lower() if kind == "medications" else None}
            | {"origin": "model", "status": schema.ACCEPTED}
            | overrides
        )

    def add_era(self, drug, start, end, **overrides):
        row = {"item_id": f"{drug}{start}", "patient_id": "a", "drug": drug, "start": start, "end": end}
        self.eras = [*(self.eras or ()), row | {"origin": "model", "status": schema.ACCEPTED} | overrides]

    def export_omop(self, *paths):
        write_manifest(self.directory, Manifest(**self.manifest_fields))
        output_directory.write_rows(self.documents, schema.DOCUMENTS, self.directory / "documents.parquet")
        headers = record_support.create_headers(self.documents, status=schema.ACCEPTED)
        output_directory.write_rows(headers, schema.HEADERS, self.directory / "headers.parquet")
        output_directory.write_rows(self.mentions, schema.MENTIONS, self.directory / "mentions.parquet")
        for table_directory in (self.directory, self.directory / "proposed") if self.eras is not None else ():
            output_directory.write_rows(self.eras, schema.DRUG_ERAS, table_directory / "drug_eras.parquet")
        return write_omop(self.directory, vocabulary.load_vocabulary(paths))

    def read_table(self, table, *columns):
        rows = pq.read_table(self.directory / "omop" / f"{table}.parquet").to_pylist()
        if len(columns) == 1:
            return [row[columns[0]] for row in rows]
        return [tuple(row[name] for name in columns) for row in rows] if columns else rows

    def read_stays(self):
        values = read_yaml_mapping(DEFAULTS_FILE)["data"] | {
            "source": "omop",
            "path": self.directory / "omop",
        }
        return reader.read(DataConfig(**values)).to_pylist()


@pytest.fixture
def records(tmp_path):
    return RecordsBuilder(tmp_path / "out")


@pytest.fixture
def inpatient_records(records):
    records.add_document(**STAY)
    records.add_mention("conditions", "hypertension", **I10)
    records.add_mention("conditions", "former smoker", vocabulary="ICD10CM", code="Z87.891")
    records.add_mention("conditions", "elbow pain", vocabulary="SNOMED", code="74323005", **CODED_IN_STAY)
    records.add_mention("conditions", "a very long name " * 5)
    records.add_mention("medications", "Madeupril", drug="lisinopril", vocabulary="RxNorm", code="900001")
    records.add_mention("procedures", "appendectomy")
    records.add_mention("vitals", "weight", value="70.5", unit="kg")
    records.add_era("lisinopril", date(2020, 1, 1), DAY)
    return records


@pytest.mark.parametrize("with_athena", [False, True])
def test_tables_satisfy_cdm_constraints(inpatient_records, tmp_path, with_athena):
    inpatient_records.add_document(patient="b", visit_type="outpatient")
    inpatient_records.add_mention("conditions", "hypertension", **I10)
    athena_path = vocabularies.write_athena(tmp_path / "athena")
    inpatient_records.export_omop(*([athena_path] if with_athena else []))
    rows_by_table = {table: inpatient_records.read_table(table) for table in REQUIRED}
    assert all(rows or (table == "observation" and not with_athena) for table, rows in rows_by_table.items())
    ids = {f"{table}_id": [row[f"{table}_id"] for row in rows] for table, rows in rows_by_table.items()}
    periods = {row["person_id"]: list(row.values())[2:4] for row in rows_by_table["observation_period"]}
    for table, rows in rows_by_table.items():
        assert len(set(ids[f"{table}_id"]) - {None}) == len(rows)
        for row in rows:
            assert None not in [row[name] for name in REQUIRED[table].split()]
            for name, value in row.items():
                if value and name in ids:
                    assert value in ids[name]
                elif value and name.endswith("source_concept_id"):
                    assert value in ids["concept_id"]
                elif value and name.endswith("source_value"):
                    assert len(value) <= 50
                elif isinstance(value, date) and "person_id" in row:
                    first, last = periods[row["person_id"]]
                    assert first <= value <= last


def test_prediction_pipeline_reads_export_without_vocabulary(inpatient_records):
    inpatient_records.export_omop()
    [stay] = inpatient_records.read_stays()
    assert (stay["age"], stay["sex"], stay["discharged"].date()) == (70, "female", date(2021, 3, 5))
    assert {"ICD10CM:I10", "ICD10CM:Z87891", "NAME:elbow pain"} <= set(stay["conditions"])
    assert (stay["medications"], stay["procedures"]) == (["NAME:lisinopril"], ["NAME:appendectomy"])
    assert set(inpatient_records.read_table("condition_occurrence", "condition_concept_id")) == {0}
    assert "74323005" in inpatient_records.read_table("condition_occurrence", "condition_source_value")


def test_athena_maps_codes_to_standard_concepts_and_domains(inpatient_records, tmp_path):
    inpatient_records.export_omop(vocabularies.write_athena(tmp_path / "athena"))
    columns = "condition_source_value", "condition_source_concept_id", "condition_concept_id"
    assert inpatient_records.read_table("condition_occurrence", *columns)[:2] == [
        ("74323005", 5, 5),
        ("I10", 1, 2),
    ]
    assert inpatient_records.read_table("observation", "observation_concept_id") == [4]
    assert inpatient_records.read_table("drug_exposure", "drug_source_concept_id", "drug_concept_id") == [
        (12, 10),
        (0, 10),
    ]
    [stay] = inpatient_records.read_stays()
    assert {"ICD10CM:I10", "ICD10CM:Z87891"} <= set(stay["conditions"])
    assert stay["medications"] == ["NAME:lisinopril"]


def test_clinical_tables_contain_only_accepted_events_of_the_patient(records):
    records.add_document("Allergic to sulfa, codeine and penicillin, so takes aspirin. Morphine allergy.")
    for drug in ("codeine", "penicillin", "aspirin", "Morphine"):
        records.add_mention("medications", drug)
    records.add_mention("conditions", "hives", section="allergies", negated=True)
    records.add_mention("conditions", "fever", negated=True)
    records.add_mention("conditions", "stroke", subject="family")
    records.add_mention("conditions", "gout", status=schema.REVIEW)
    records.add_mention("conditions", "pregnancy", status=schema.SUPPRESSED)
    records.add_mention("conditions", "asthma", section="allergies")  # as a reviewer accepted it
    records.add_mention("procedures", "tonsillectomy", section="surgical history")
    records.add_mention("labs", "CBC")
    report = records.export_omop()
    assert records.read_table("condition_occurrence", "condition_source_value") == ["asthma"]
    assert records.read_table("drug_exposure", "drug_source_value") == ["aspirin"]
    assert not records.read_table("procedure_occurrence") + records.read_table("measurement")
    assert report["left_out"]["mentions"] == {"allergy": 3, "negated": 2} | dict.fromkeys(
        (
            "not the patient's",
            "needs review",
            "suppressed",
            "past or planned procedure",
            "no result",
        ),
        1,
    )
    term_exists = dict(records.read_table("note_nlp", "lexical_variant", "term_exists"))
    assert [term_exists.get(name) for name in ("asthma", "fever", "stroke", "gout")] == ["Y", "N", "N", None]
    assert report == json.loads((records.directory / "omop" / "report.json").read_text())


def test_duplicate_mentions_give_one_row_linked_to_note_nlp(records):
    records.add_document()
    records.add_mention("medications", "aspirin")
    records.add_mention("medications", "ASPIRIN", dose="81 mg", frequency="daily")
    records.export_omop()
    [(exposure_id, sig)] = records.read_table("drug_exposure", "drug_exposure_id", "sig")
    assert sig == "81 mg daily"
    assert dict(records.read_table("note_nlp", "note_nlp_id", "lexical_variant"))[exposure_id] == "ASPIRIN"


@pytest.mark.parametrize(("concept", "expected_drugs"), [("every drug", []), ("simvastatin", ["warfarin"])])
def test_drug_mentions_outside_their_eras_are_excluded(records, concept, expected_drugs):
    records.manifest_fields["abstracted"] = {"task": concept}
    records.add_document(visit_type="outpatient")
    for drug in ("warfarin", "simvastatin", "pravastatin", "lovastatin"):
        records.add_mention("medications", drug)
    records.add_era("simvastatin", date(2020, 1, 1), date(2021, 2, 1), end_precision="month")
    records.add_era("pravastatin", date(2021, 2, 1), date(2021, 3, 1), end_precision="month")
    records.add_era("lovastatin", date(2020, 1, 1), DAY, status=schema.SUPPRESSED)
    records.export_omop()
    rows = records.read_table("drug_exposure", "drug_source_value", "visit_occurrence_id")
    assert [drug for drug, visit in rows if visit] == [*expected_drugs, "pravastatin"]


def test_era_shares_its_id_with_the_exposure_that_has_the_drug_name(records):
    records.add_document()
    stop_columns = {"end_is_true": True, "end_precision": "day", "stop_reason": "cough"}
    records.add_era("lisinopril", date(2020, 1, 1), date(2020, 5, 3), **stop_columns)
    records.add_era("lisinopril", date(2021, 1, 1), DAY, status=schema.REVIEW)
    records.add_era("aspirin", None, None)
    assert records.export_omop()["left_out"]["drug_eras"] == {"needs review": 1, "no date": 1}
    [era] = records.read_table("drug_era", "drug_era_id", "drug_era_end_date")
    columns = "drug_exposure_id", "verbatim_end_date", "drug_source_value", "stop_reason"
    assert records.read_table("drug_exposure", *columns) == [(*era, "lisinopril", "cough")]


def test_eras_are_by_ingredient_and_do_not_overlap(records, tmp_path):
    records.add_document()
    records.add_era("lisinopril", date(2020, 1, 1), date(2020, 6, 1))
    records.add_era("hydrochlorothiazide / lisinopril", date(2020, 6, 1), DAY)
    records.export_omop(vocabularies.write_athena(tmp_path / "athena"))
    assert [tuple(row.values())[2:6] for row in records.read_table("drug_era")] == [
        (10, date(2020, 1, 1), DAY, 2),
        (11, date(2020, 6, 1), DAY, 1),
    ]


def test_missing_dates_are_counted_and_not_imputed(records):
    records.add_document(sex=None, type="discharge summary")
    records.add_document(born=None, sex=None, date=None)
    records.add_mention("conditions", "asthma")
    records.add_mention("conditions", "gout", origin="coded", date=date(2001, 2, 3))
    records.add_document(patient="b", date=None)
    report = records.export_omop()
    assert records.read_table("person", "person_source_value", "year_of_birth") == [("a", 1950)]
    assert records.read_table("condition_occurrence", "condition_start_date") == [date(2001, 2, 3)]
    assert report["left_out"] == {
        "documents": {"no date": 2},
        "mentions": {"no date": 1},
        "patients": {"no date": 1},
    }
    assert report["incomplete"] == {"stays with no admission or discharge date": 1}


def test_a_patient_without_a_birth_year_has_no_row_in_any_table(records):
    records.add_document("A 54-year-old woman.", born=None, **STAY)
    records.add_mention("conditions", "asthma")
    records.add_era("lisinopril", date(2020, 1, 1), DAY)
    report = records.export_omop()
    assert set(report["rows"].values()) == {0}
    assert report["left_out"] == {"patients": {"no year of birth": 1}} | {
        table: {"patient left out": 1} for table in ("documents", "mentions", "drug_eras")
    }


@pytest.mark.parametrize(
    ("headers", "expected"),
    [
        ([{"born": None, "birth_year": 1950}], [(1950, None, None, 8532)]),
        ([{}, {"born": None, "birth_year": 1950, "sex": None}], [(1950, 6, 1, 8532)]),
        ([{}, {"born": date(1950, 1, 6), "sex": "male"}], [(1950, None, None, 0)]),
        ([{"born": date(1988, 1, 6), "sex": "male"}, {}, {}], [(1950, 6, 1, 8532)]),
        ([{}, {"born": date(1988, 6, 1)}], []),
    ],
)
def test_person_has_only_the_birth_parts_and_sex_that_accepted_documents_establish(
    records, headers, expected
):
    for header in headers:
        records.add_document(**header)
    records.export_omop()
    columns = "year_of_birth", "month_of_birth", "day_of_birth", "gender_concept_id"
    assert records.read_table("person", *columns) == expected


@pytest.mark.parametrize("has_history_concept", [True, False])
def test_a_history_code_is_an_observation_whose_value_is_the_disease(records, tmp_path, has_history_concept):
    concepts = [
        (40, "Personal history of breast cancer", "Observation", "ICD10CM", "Code", "", "Z85.3"),
        (41, "Malignant neoplasm of breast", "Condition", "SNOMED", "Disorder", "S", "254837009"),
        (42, "Personal history of TIA and infarction", "Observation", "ICD10CM", "Code", "", "Z86.73"),
        (43, "Transient ischemic attack", "Condition", "SNOMED", "Disorder", "S", "266257000"),
        (44, "Cerebral infarction", "Condition", "OMOP Extension", "Disorder", "S", "OMOP2"),
    ]
    if has_history_concept:
        concepts.append((45, "History of event", "Observation", "OMOP Extension", "Event", "S", "OMOP1"))
    relations = [(40, 45, "Maps to"), (42, 45, "Maps to")]
    relations += [(source, value, "Maps to value") for source, value in ((40, 41), (42, 43), (42, 44))]
    records.add_document(**STAY)
    for code in ("Z85.3", "Z86.73"):
        records.add_mention("conditions", code, vocabulary="ICD10CM", code=code)
    records.export_omop(vocabularies.write_athena(tmp_path / "athena", concepts, relations))
    history_id = 45 if has_history_concept else 0
    columns = "observation_source_value", "observation_concept_id", "value_as_concept_id"
    assert records.read_table("observation", *columns) == [
        ("Z85.3", history_id, 41),
        ("Z86.73", history_id, 43),
        ("Z86.73", history_id, 44),
    ]
    assert records.read_table("condition_occurrence") == []
    assert set(records.read_table("concept", "concept_id")) == {concept[0] for concept in concepts}
    assert set(records.read_stays()[0]["conditions"]) == {"ICD10CM:Z853", "ICD10CM:Z8673"}


@pytest.mark.parametrize("origin", ["coded", "reviewer"])
@pytest.mark.parametrize("kind", ["conditions", "medications", "procedures", "labs"])
def test_an_entry_without_a_start_date_is_only_in_note_nlp(records, kind, origin):
    records.add_document(**STAY)
    records.add_mention(kind, "undated", origin=origin, entry_status="active")
    records.add_mention(kind, "ended", origin=origin, end_date=date(2021, 1, 1), end_date_precision="year")
    report = records.export_omop()
    assert report["left_out"] == {"mentions": {"no date": 2}}
    assert records.read_table("note_nlp", "term_temporal") == [None, "/2021"]


@pytest.mark.parametrize(
    ("kind", "start", "end", "entry_status", "is_in_stay"),
    [
        ("procedures", (date(2021, 3, 1), "day"), None, None, True),
        ("procedures", (date(2021, 3, 1), "month"), None, None, False),
        ("procedures", (date(2021, 1, 1), "year"), None, None, False),
        ("conditions", (date(2009, 1, 1), "year"), None, "active", True),
        ("conditions", (date(2009, 1, 1), "year"), None, "ended", False),
        ("conditions", (date(2009, 1, 1), "year"), (date(2021, 1, 1), "year"), None, False),
        ("medications", (date(2016, 4, 18), "day"), (date(2016, 4, 18), "day"), "completed", False),
        ("medications", (date(2016, 4, 18), "day"), (date(2021, 3, 2), "day"), "ended", True),
        ("medications", (date(2016, 4, 18), "day"), None, "suspended", False),
    ],
)
def test_an_entry_is_in_a_stay_only_by_its_own_dates_and_status(
    records, kind, start, end, entry_status, is_in_stay
):
    records.add_document(**STAY)
    columns = ("date", "date_precision", "end_date", "end_date_precision")
    dates = dict(zip(columns, (*start, *(end or ())), strict=False))
    records.add_mention(kind, "entry", origin="coded", entry_status=entry_status, **dates)
    records.export_omop()
    assert records.read_stays()[0][kind] == (["NAME:entry"] if is_in_stay else [])


def test_an_exposure_ends_within_its_stated_dates(records):
    records.add_document(**STAY)
    entry = {"origin": "coded", "date": date(2014, 5, 10), "date_precision": "day"}
    records.add_mention("medications", "one dose", **entry, end_date=entry["date"], end_date_precision="day")
    records.add_mention(
        "medications", "course", **entry, end_date=date(2014, 5, 1), end_date_precision="month"
    )
    records.export_omop()
    columns = "drug_exposure_start_date", "drug_exposure_end_date", "verbatim_end_date"
    assert records.read_table("drug_exposure", *columns) == [
        (entry["date"],) * 3,
        (entry["date"],) * 2 + (None,),
    ]
    assert records.read_table("note_nlp", "term_temporal") == ["2014-05-10/2014-05-10", "2014-05-10/2014-05"]


def test_a_single_dose_and_its_era_share_one_exposure(records):
    records.add_document()
    day = date(2016, 4, 18)
    records.add_mention("medications", "ceftriaxone", origin="coded", date=day, end_date=day, dose="1 g")
    records.add_era("ceftriaxone", day, day, stop_reason="rash")
    records.export_omop()
    [era_id] = records.read_table("drug_era", "drug_era_id")
    columns = "drug_exposure_id", "drug_exposure_start_date", "drug_exposure_end_date", "sig", "stop_reason"
    assert records.read_table("drug_exposure", *columns) == [(era_id, day, day, "1 g", "rash")]


def test_a_combination_keeps_ingredients_that_exceed_the_source_value_length(records):
    ingredients = ["acetaminophen", "dextromethorphan", "doxylamine", "phenylephrine"]
    records.add_document()
    records.add_mention("medications", " / ".join(ingredients))
    records.export_omop()
    assert records.read_table("drug_exposure", "drug_source_value") == ingredients


@pytest.mark.parametrize("code", [{}, {"vocabulary": "RxNorm", "code": "29046"}])
def test_a_combination_keeps_an_ingredient_that_the_vocabulary_lacks(records, tmp_path, code):
    records.add_document()
    records.add_era("amlodipine / lisinopril", date(2020, 1, 1), DAY, **code)
    records.export_omop(vocabularies.write_athena(tmp_path / "athena"))
    assert records.read_table("drug_exposure", "drug_concept_id", "drug_source_value") == [
        (0, "amlodipine"),
        (10, "lisinopril"),
    ]
    assert records.read_table("drug_era", "drug_era_id") == records.read_table(
        "drug_exposure", "drug_exposure_id"
    )


def test_inequalities_and_ranges_are_not_exported_as_exact_numbers(records):
    records.add_document(**STAY)
    for value in ("<0.01", "10-20"):
        records.add_mention("labs", "troponin", value=value, unit="ng/mL", **CODED_IN_STAY)
    records.export_omop()
    assert records.read_table(
        "measurement", "operator_concept_id", "value_as_number", "value_source_value"
    ) == [
        (omop_concepts.OPERATOR_CONCEPT_IDS["<"], 0.01, "<0.01"),
        (None, None, "10-20"),
    ]


def test_a_stay_without_a_discharge_has_the_still_patient_type(records):
    records.add_document(visit_type="inpatient", admitted=date(2021, 3, 6))
    records.add_document(**STAY)
    records.export_omop()
    assert records.read_table("visit_occurrence", "visit_end_date", "visit_type_concept_id") == [
        (STAY["discharged"], omop_concepts.EHR_NOTE),
        (DAY, 32220),
    ]


def test_coded_entry_is_linked_to_stay_only_if_ongoing(records):
    records.add_document(**STAY)
    old_entry = {"origin": "coded", "date": date(2001, 1, 1)}
    records.add_mention("conditions", "asthma", **old_entry)
    records.add_mention("conditions", "pneumonia", **old_entry, end_date=date(2001, 2, 1))
    records.add_mention("procedures", "appendectomy", **old_entry)
    records.add_mention("procedures", "bronchoscopy")
    records.export_omop()
    [stay] = records.read_stays()
    assert (stay["conditions"], stay["procedures"]) == (["NAME:asthma"], ["NAME:bronchoscopy"])
    assert records.read_table("procedure_occurrence", "procedure_date") == [
        old_entry["date"],
        STAY["discharged"],
    ]


def test_documents_of_one_stay_share_a_visit():
    def make_date(day):
        return date(2021, 3, day)

    headers = {
        "summary": STAY | {"date": make_date(9)},
        "admission": {"date": make_date(2), "admitted": make_date(1), "visit_type": "inpatient"},
        "emergency": {"date": make_date(1), "type": "emergency note"},
        "scan": {"date": make_date(3), "type": "radiology report"},
        "call": {"date": make_date(4), "type": "telephone note"},
        "clinic": {"date": make_date(20), "type": "progress note"},
        "letter": {"date": make_date(21), "type": "letter"},
        "muddled": STAY | {"date": make_date(28), "admitted": make_date(25)},
    }
    null_row = dict.fromkeys(schema.DOCUMENTS.names)
    assert visits.infer_visits(
        null_row | header | {"document_id": name} for name, header in headers.items()
    ) == {
        **dict.fromkeys(
            ("summary", "admission", "emergency", "scan"), (make_date(1), make_date(5), "inpatient")
        ),
        "call": (make_date(4), make_date(4), "remote"),
        "clinic": (make_date(20), make_date(20), "unknown"),
        "muddled": (make_date(28), make_date(28), "inpatient"),
    }


def test_ids_are_stable_across_new_patients_and_verdicts(inpatient_records):
    inpatient_records.export_omop()
    expected = {
        table: inpatient_records.read_table(table) for table in ("person", "note", "procedure_occurrence")
    }
    inpatient_records.mentions[0]["status"] = schema.SUPPRESSED
    inpatient_records.add_document(patient="0", **STAY)
    inpatient_records.add_mention("procedures", "appendectomy")
    inpatient_records.documents.reverse()
    inpatient_records.export_omop()
    assert {table: inpatient_records.read_table(table)[1:] for table in expected} == expected


def test_colliding_keys_get_distinct_ids():
    ids = cdm.IdAllocator(2**31 - 3)
    assert {ids.allocate_id("same") for _ in range(3)} == set(range(2**31 - 3, 2**31))


def test_failure_leaves_existing_tables_unchanged(inpatient_records):
    inpatient_records.export_omop()
    expected = {file: file.read_bytes() for file in (inpatient_records.directory / "omop").iterdir()}
    inpatient_records.add_document(patient="b")
    inpatient_records.add_mention("no such kind", "asthma")
    with pytest.raises(KeyError):
        inpatient_records.export_omop()
    assert {file: file.read_bytes() for file in (inpatient_records.directory / "omop").iterdir()} == expected


def test_no_documents_give_empty_tables(records):
    assert set(records.export_omop()["rows"].values()) == {0}


@pytest.mark.parametrize(
    ("text", "number", "unit"),
    [
        ("7.2", 7.2, None),
        ("1e-3", 0.001, None),
        ("7,2 %", 7.2, "%"),
        ("12,500/mm3", 12500, "/mm3"),
        ("\N{MINUS SIGN}2.5 mmol/L", -2.5, "mmol/L"),
        *((text, None, None) for text in ("120/80", "1:160", "2+", "3-5", "negative", "5 ft 10 in")),
    ],
)
def test_parse_value_accepts_only_scalar_numbers(text, number, unit):
    columns = results.parse_value({"value": text, "unit": None})
    assert (columns["value_as_number"], columns["unit_source_value"]) == (number, unit)


def test_inequalities_and_reference_ranges_are_parsed():
    assert (
        results.parse_value({"value": "≤0.01", "unit": None})["operator_concept_id"]
        == omop_concepts.OPERATOR_CONCEPT_IDS["<="]
    )
    ranges = [
        results.parse_reference_range({"range": text})
        for text in ("(3.5-5.0 mmol/L)", "-2 to 2", "<200", "normal")
    ]
    assert ranges == [
        {"range_low": 3.5, "range_high": 5},
        {"range_low": -2, "range_high": 2},
        {"range_high": 200},
        {},
    ]
