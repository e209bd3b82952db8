import pandas as pd
import pytest
import support

from intellicare.ehr.follow_up import require_complete_visits
from intellicare.ehr.prepare import prepare_test_set
from intellicare.ehr.sources.mimic import read_mimic_directory
from intellicare.ehr.sources.omop import reader
from intellicare.ehr.sources.omop.codes import OmopConcept, resolve_code
from intellicare.errors import InputError
from intellicare.terminology.code_maps import CodeMaps

LARGE_ID = -(2**63) + 1  # a float would round it


def build_code_table(kind, *rows):
    return [
        ("visit_occurrence_id", f"{kind}_concept_id", f"{kind}_source_concept_id", f"{kind}_source_value"),
        *rows,
    ]


CDM = {
    "person": [
        ("person_id", "gender_concept_id", "year_of_birth", "month_of_birth", "day_of_birth"),
        (LARGE_ID, 8532, 1950, 3, 2),
        (2, 0, 1980, None, None),
    ],
    "visit_occurrence": [
        (
            "visit_occurrence_id",
            "person_id",
            "visit_concept_id",
            "visit_start_date",
            "visit_end_date",
            "visit_start_datetime",
            "visit_end_datetime",
            "discharged_to_concept_id",
        ),
        (
            LARGE_ID,
            LARGE_ID,
            9201,
            "2020-03-01",
            "2020-03-03",
            "2020-03-01 22:00:00",
            "2020-03-03 09:00:00",
            0,
        ),
        (2, LARGE_ID, 9202, "2020-03-05", "2020-03-05", None, None, 0),  # outpatient
        (3, LARGE_ID, 8870, "2020-03-06", "2020-03-06", None, None, 0),  # emergency room, not admitted
        (4, LARGE_ID, 262, "20200310", "20200312", None, None, 0),
        (5, 2, 9201, "2020-01-01", "2020-01-02", "2020-01-01 00:00:00", "2020-01-02 00:00:00", 4216643),
        (6, 2, 77, "2019-01-01", "2019-01-02", None, None, 0),  # inpatient only by its ancestor
    ],
    "death": [("person_id", "death_date"), (LARGE_ID, "2020-03-12")],
    "condition_occurrence": build_code_table(
        "condition",
        (LARGE_ID, 10, 11, "I50.9 "),
        (LARGE_ID, 12, 0, "38341003"),
        (2, 0, 0, "J00"),
        (None, 0, 0, "J00"),
    ),
    "procedure_occurrence": build_code_table("procedure", (LARGE_ID, 0, 0, "96.04"), (4, 0, 15, "local 1")),
    "drug_exposure": build_code_table("drug", (LARGE_ID, 13, 0, "00409-6102-04")),
    "observation": build_code_table("observation", (LARGE_ID, 0, 14, "Z66"), (LARGE_ID, 12, 12, "smoker")),
}
CONCEPTS = [
    ("concept_id", "concept_name", "vocabulary_id", "concept_code"),
    (0, "No matching concept", "None", "No matching concept"),
    (10, "Heart failure", "SNOMED", "84114007"),
    (11, "Heart failure, unspecified", "ICD10CM", "I50.9"),
    (12, '"High" blood pressure', "SNOMED", "38341003"),
    (13, "furosemide 10 MG/ML", "RxNorm", "1719290"),
    (14, "Do not resuscitate", "ICD10CM", "Z66"),
    (15, "Encounter for chemotherapy", "ICD10CM", "Z51.11"),
]


@pytest.fixture
def read_omop(build_config):
    return lambda directory: reader.read(build_config(source="omop", path=directory))


def test_read_without_vocabulary_tables(read_omop, write_tables):
    stays = read_omop(write_tables(CDM)).to_pydict()
    assert stays["visit_id"] == [str(LARGE_ID), "4", "5"]
    assert (stays["age"], stays["sex"]) == ([69, 70, 40], ["female", "female", None])
    assert (stays["timed"], stays["died"]) == ([True, False, False], [False, True, True])
    assert stays["conditions"] == [["ICD10CM:I509", "NAME:condition concept 12"], [], []]
    assert (stays["procedures"][0], stays["medications"][0]) == (["ICD9PROC:9604"], ["NDC:00409610204"])


def test_read_with_athena_vocabulary_tables(read_omop, write_tables):
    directory = write_tables(
        CDM | {"concept_ancestor": [("ancestor_concept_id", "descendant_concept_id"), (9201, 77)]}
    )
    (directory / "CONCEPT.csv").write_text("".join("\t".join(map(str, row)) + "\n" for row in CONCEPTS))
    stays = read_omop(directory).to_pydict()
    assert stays["visit_id"] == [str(LARGE_ID), "4", "5", "6"]
    assert stays["conditions"][:2] == [
        ['NAME:"high" blood pressure', "ICD10CM:Z66", "ICD10CM:I509"],
        ["ICD10CM:Z5111"],
    ]
    assert stays["procedures"][:2] == [["ICD9PROC:9604"], []]
    assert stays["medication_titles"][0] == ["furosemide 10 MG/ML"]


def test_typed_parquet_with_5_3_column_names_matches_csv(read_omop, write_tables, tmp_path):
    expected = read_omop(write_tables(CDM, tmp_path / "csv"))
    for name, (header, *rows) in CDM.items():
        frame = pd.DataFrame(rows, columns=header, dtype=object)
        for column in frame.filter(like="_date"):
            frame[column] = pd.to_datetime(frame[column], format="mixed", utc=column.endswith("time"))
        frame.rename(columns={"discharged_to_concept_id": "discharge_to_concept_id"}).to_parquet(
            tmp_path / f"{name}.parquet"
        )
    assert read_omop(tmp_path) == expected


def test_only_three_tables_are_required(read_omop, write_tables):
    stays = read_omop(
        write_tables({name: CDM[name] for name in ("person", "visit_occurrence", "condition_occurrence")})
    )
    assert stays["died"].to_pylist() == [False, False, True]
    assert stays["medications"].to_pylist() == [[], [], []]


def build_cdm(visits, **tables):
    """Return one person's tables. `visits` are dictionaries of visit_occurrence columns."""
    defaults = {"person_id": 1, "visit_concept_id": 9201}
    defaults |= {"visit_start_date": "2020-01-01", "visit_end_date": "2020-01-05"}
    frame = pd.DataFrame(
        [defaults | {"visit_occurrence_id": index + 1} | visit for index, visit in enumerate(visits)],
        dtype=object,
    )
    return {
        "person": [("person_id", "gender_concept_id", "year_of_birth"), (1, 8532, 1950)],
        "visit_occurrence": [frame.columns, *frame.fillna("").to_numpy()],
        "condition_occurrence": build_code_table(
            "condition", *((index + 1, 0, 0, "I50.9") for index in frame.index)
        ),
    } | tables


@pytest.mark.parametrize("prefix", ["discharged_to", "discharge_to"])
def test_discharge_destination_determines_death(prefix, read_omop, write_tables):
    cases = [
        *((concept_id, "", True) for concept_id in (32218, 32221, 32222, 32223, 4216643, 44814686, 434489)),
        (2_000_000_001, "", True),  # a local concept, known by its name
        (0, "DEAD/EXPIRED", True),
        (None, "Expired in medical facility", True),
        (0, "", False),
        (0, "HOME", False),
        (8536, "20", False),
        (8546, "Hospice", False),
        (0, "20", None),
        *(
            (0, text, True)
            for text in ("Expired - family present", "Died - transplant donor", "EXP", "Morgue")
        ),
        *((0, text, False) for text in ("Not expired", "Skilled nursing facility", "01")),
        *((0, text, None) for text in ("E", "Verstorben")),
        (8536, "Expired", None),
        (None, "", None),
        (32220, "", None),
    ]
    visits = [{f"{prefix}_concept_id": concept, f"{prefix}_source_value": text} for concept, text, _ in cases]
    concepts = [CONCEPTS[0], (2_000_000_001, "DIED", "local", "D"), (8546, "Hospice", "CMS", "34")]
    stays = read_omop(write_tables(build_cdm(visits, concept=concepts)))
    assert stays["died"].to_pylist() == [expected for *_, expected in cases]


def test_still_patient_visit_has_no_outcome(read_omop, write_tables, build_config):
    visits = [
        {},
        {"visit_start_date": "2020-06-01", "visit_end_date": "2020-06-09", "visit_type_concept_id": 32220},
    ]
    stays = read_omop(write_tables(build_cdm(visits, death=[("person_id", "death_date")])))
    labels = prepare_test_set(stays, build_config(), CodeMaps.load(None)).visits.to_pydict()
    assert (labels["hospital_mortality"], labels["los"], labels["readmission"]) == (
        [0, None],
        [4, None],
        [0, None],
    )
    assert "mortality" not in labels


@pytest.mark.parametrize(
    ("donor_start", "death_datetime"),
    [("2020-01-06 08:00:00", None), ("2020-01-05 20:00:00", "2020-01-05 09:00:00")],
)
def test_donor_account_is_not_a_sample(donor_start, death_datetime, read_omop, write_tables, build_config):
    visits = [
        {"visit_start_datetime": "2020-01-01 08:00:00", "visit_end_datetime": "2020-01-05 09:00:00"},
        {"visit_start_datetime": donor_start, "visit_end_datetime": "2020-01-07 09:00:00"},
    ]
    death = [("person_id", "death_date", "death_datetime"), (1, "2020-01-05", death_datetime)]
    stays = read_omop(write_tables(build_cdm(visits, death=death)))
    assert stays["died"].to_pylist() == [True, True]
    [visit] = prepare_test_set(stays, build_config(), CodeMaps.load(None)).visits.to_pylist()
    assert (visit["visit_id"], visit["hospital_mortality"], visit["los"]) == ("1", 1, 4)


def test_admission_two_days_after_death_is_rejected(read_omop, write_tables):
    cdm = build_cdm([{}], death=[("person_id", "death_date"), (1, "2019-12-30")])
    with pytest.raises(
        InputError, match=r"visit_occurrence\.csv, data row 1: .* after the patient's death_date"
    ):
        read_omop(write_tables(cdm))


def test_filtered_visit_table_is_rejected_for_labels(read_omop, write_tables, build_config):
    header = (*build_code_table("condition")[0], "person_id")
    conditions = [header, (1, 0, 0, "I50.9", 1), (None, 0, 0, "J00", 1), (8, 0, 0, "J00", 2)]
    stays = read_omop(write_tables(build_cdm([{}], condition_occurrence=conditions)))
    assert len(prepare_test_set(stays, build_config(), CodeMaps.load(None)).visits) == 1
    stays = read_omop(write_tables(build_cdm([{}], condition_occurrence=[*conditions, (9, 0, 0, "J00", 1)])))
    with pytest.raises(InputError, match=r"complete visit_occurrence table.*data\.visit_ids"):
        prepare_test_set(stays, build_config(), CodeMaps.load(None))


def test_cdm_without_admissions_is_rejected(read_omop, write_tables):
    with pytest.raises(InputError, match="has no hospital admission"):
        read_omop(write_tables(CDM | {"visit_occurrence": CDM["visit_occurrence"][:1]}))


@pytest.mark.parametrize(
    ("kind", "source_id", "value", "expected"),
    [
        ("condition", 0, "E879.8", "ICD9CM:E8798"),
        ("condition", 0, "E87.70", "ICD10CM:E8770"),
        ("condition", 0, "E8798", "ICD9CM:E8798"),
        ("condition", 0, "V1582", "ICD9CM:V1582"),
        ("condition", 44_830_000, "E8809", "ICD9CM:E8809"),
        ("condition", 45_600_000, "E8809", "ICD10CM:E8809"),
        ("procedure", 0, "5a1955z", "ICD10PROC:5A1955Z"),
        ("procedure", 0, "19301", "NAME:procedure code 19301"),
        ("condition", 1, "G0378", "NAME:observation service"),
        ("drug", 0, "1719290", "NAME:drug code 1719290"),
        ("drug", 0, "5% Dextrose", "NAME:5% dextrose"),
    ],
)
def test_source_value_resolves_to_code(kind, source_id, value, expected):
    assert (
        resolve_code(kind, 0, source_id, value, {1: OmopConcept("Observation service", "HCPCS", "G0378")})[0]
        == expected
    )


@pytest.fixture(scope="module")
def demos(build_config):
    """Return the OMOP and MIMIC stays of the same 100 patients, by MIMIC id, and MIMIC's admissions."""
    directory, mimic_directory = (
        support.require_open_data("ehr/mimic-iv-demo-omop-0.9"),
        support.require_open_data("ehr/mimic-iv-demo-2.2"),
    )
    converted, original = (
        reader.read(build_config(path=directory)),
        read_mimic_directory(mimic_directory, "mimic4"),
    )
    require_complete_visits(converted)
    visits = pd.read_csv(directory / "visit_occurrence.csv.gz", dtype=str).set_index("visit_occurrence_id")
    hadm_ids = visits["visit_source_value"].str.split("|").str[1][converted["visit_id"].to_pylist()]
    converted = converted.set_column(1, "visit_id", [hadm_ids.tolist()])
    admissions = pd.read_csv(mimic_directory / "hosp/admissions.csv.gz", dtype={"hadm_id": str}).set_index(
        "hadm_id"
    )
    return converted.sort_by("visit_id"), original.sort_by("visit_id"), admissions.sort_index()


def test_omop_demo_stays_match_mimic(demos):
    converted, original, admissions = demos
    compared_columns = ["visit_id", "age", "sex", "discharged", "died", "timed"]
    assert len(converted) == 275 and converted.select(compared_columns) == original.select(compared_columns)
    # The only time difference: the OMOP conversion starts a stay at emergency department registration.
    starts = admissions[["edregtime", "admittime"]].apply(pd.to_datetime).min(axis=1)
    is_different = converted["admitted"].to_numpy() != starts.to_numpy()
    # If two admissions share a registration, only the second gets it, and so sorts first.
    assert is_different.sum() == 1 and admissions["edregtime"].duplicated(keep=False)[is_different].all()


def test_omop_demo_labels_match_mimic(demos, build_config):
    def compute_labels(stays):
        visits = prepare_test_set(stays, build_config(), CodeMaps.load(None)).visits.sort_by("visit_id")
        return (
            visits.select(["visit_id", "mortality", "readmission", "hospital_mortality", "los"])
            .to_pandas()
            .set_index("visit_id")
        )

    converted, original, _ = demos
    omop_labels, mimic_labels = compute_labels(converted), compute_labels(original)
    assert omop_labels["readmission"].count() == 257  # shifted dates are not censored
    assert compute_labels(converted.set_column(4, "admitted", original["admitted"])).equals(mimic_labels)
    # Start times explain every difference: that merged pair has the other id, and some stays are longer.
    assert (
        len(omop_labels) == len(mimic_labels) and len(mimic_labels.index.difference(omop_labels.index)) == 1
    )
    shared_ids = omop_labels.index.intersection(mimic_labels.index)
    assert (
        omop_labels.loc[shared_ids]
        .drop(columns="los")
        .equals(mimic_labels.loc[shared_ids].drop(columns="los"))
    )
    assert (omop_labels.loc[shared_ids, "los"] != mimic_labels.loc[shared_ids, "los"]).sum() == 27


def test_omop_demo_icd_codes_are_subset_of_mimic(demos):
    converted, original, _ = demos
    for kind in ("conditions", "procedures"):
        omop_codes, mimic_codes = (
            {
                (stay_index, code)
                for stay_index, codes in enumerate(table[kind].to_pylist())
                for code in codes
                if code.startswith("ICD")
            }
            for table in (converted, original)
        )
        # The conversion adds only names of charted events, which MIMIC stores in its ICU tables.
        assert omop_codes <= mimic_codes
        if (
            kind == "conditions"
        ):  # this copy lacks `observation` and `measurement`, which have the other codes
            assert all(code.split(":")[1][0] in "7ERTVWXYZ" for _, code in mimic_codes - omop_codes)
            assert len(omop_codes) > 0.8 * len(mimic_codes)
        else:  # the conversion has no ICD-9 procedures
            icd10_codes = {pair for pair in mimic_codes if pair[1].startswith("ICD10")}
            assert omop_codes <= icd10_codes and len(omop_codes) > 0.9 * len(icd10_codes)
