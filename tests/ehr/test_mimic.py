import gzip
import random

import pandas as pd
import pytest
import support

from intellicare.ehr.locate import list_input_files
from intellicare.ehr.prepare import prepare_samples
from intellicare.ehr.sources.mimic import read_mimic_directory
from intellicare.ehr.sources.synthetic import generator
from intellicare.errors import InputError
from intellicare.terminology.code_maps import CodeMaps

MIMIC4 = {
    "patients": [("subject_id", "gender", "anchor_age", "anchor_year"), (7001, "F", 50, 2150)],
    "admissions": [
        ("subject_id", "hadm_id", "admittime", "dischtime", "hospital_expire_flag"),
        (7001, 9002, "2153-01-01 10:00:00", "2153-01-04 09:00:00", 0),
        (7001, 9001, "2155-06-01 10:00:00", "2155-06-02 10:00:00", 1),
    ],
    "diagnoses_icd": [
        ("hadm_id", "seq_num", "icd_code", "icd_version"),
        (9002, 10, "E8770", 9),
        (9002, 2, "0389  ", 9),
        (9002, 3, "", 9),
        (9001, 1, "E8770", 10),
        (5555, 1, "4280", 9),
    ],
    "d_icd_diagnoses": [
        ("icd_code", "icd_version", "long_title"),
        ("E8770", 9, 'Ninth, "quoted"'),
        ("E8770", 10, "Tenth"),
    ],
    "procedures_icd": [("hadm_id", "seq_num", "icd_code", "icd_version")],
    "prescriptions": [
        ("hadm_id", "drug", "ndc"),
        (9002, "Senna", "0"),
        (9002, "Furosemide", "00409610204"),
        (9002, "Furosemide", "409610204"),
        (9002, "", ""),
    ],
}


def replace_cell(table, row, column, value):
    rows = [list(cells) for cells in MIMIC4[table]]
    rows[row][rows[0].index(column)] = value
    return MIMIC4 | {table: rows}


def test_read_mimic4_parses_stays_and_codes(write_tables):
    stays = read_mimic_directory(write_tables(MIMIC4), "mimic4").to_pydict()
    assert (stays["age"], stays["sex"], stays["died"]) == ([53, 55], ["female"] * 2, [False, True])
    assert stays["conditions"] == [["ICD9CM:0389", "ICD9CM:E8770"], ["ICD10CM:E8770"]]
    assert stays["condition_titles"] == [[None, 'Ninth, "quoted"'], ["Tenth"]]
    assert stays["procedures"] == [[], []]
    assert stays["medications"] == [["NDC:00409610204", "NAME:senna"], []]


@pytest.mark.parametrize(
    ("source", "directory", "rules", "visit_count", "patient_count", "mortality", "readmission"),
    [
        ("mimic3", "mimic-iii-demo-1.4", "paper", 26, 12, (5, 26), (10, 26)),
        ("mimic4", "mimic-iv-demo-2.2", "paper", 108, 43, (10, 108), (39, 108)),
        ("mimic4", "mimic-iv-demo-2.2/hosp", "corrected", 272, 100, (10, 172), (50, 257)),
    ],
)
def test_demo_counts(
    source, directory, rules, visit_count, patient_count, mortality, readmission, build_config
):
    stays = read_mimic_directory(support.require_open_data(f"ehr/{directory}"), source)
    rows = prepare_samples(
        stays, build_config(rules=rules), support.make_params().split, CodeMaps.load(None)
    ).visits.to_pandas()
    assert (len(rows), rows["patient_id"].nunique()) == (visit_count, patient_count)
    assert (rows["mortality"].sum(), rows["mortality"].count()) == mortality
    assert (rows["readmission"].sum(), rows["readmission"].count()) == readmission
    assert rows["age"].between(18, 90).all()


@pytest.fixture(scope="module")
def mimic3_directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("mimic3")
    generator.write_mimic_tables(directory, 300, prescription_count=20_000)
    return directory


def test_mimic3_ages_over_89_are_shifted_to_300(mimic3_directory):
    ages = read_mimic_directory(mimic3_directory, "mimic3")["age"].to_numpy()
    assert (ages >= 299).any() and ((ages >= 299) | (ages < 100)).all()


@pytest.mark.parametrize("file_format", ["shuffled", "windows", "pandas", "parquet"])
def test_file_format_does_not_change_stays(file_format, mimic3_directory, tmp_path):
    directory = tmp_path / "it's [a] copy*" / "x=1"
    directory.mkdir(parents=True)
    for file in mimic3_directory.iterdir():
        target = directory / file.name.removesuffix(".gz").lower()
        header, *lines = gzip.decompress(file.read_bytes()).decode().splitlines()
        frame = pd.read_csv(file, dtype={"ICD9_CODE": str})
        if file_format == "shuffled":
            random.Random(0).shuffle(lines)
            target.write_text("\n".join([header.lower(), *lines]))
        elif file_format == "windows":
            frame.to_csv(target, sep=";", index=False, encoding="utf-8-sig", lineterminator="\r\n")
        elif file_format == "pandas":
            frame.astype(dict.fromkeys(frame.select_dtypes(int), float)).to_csv(target)
        else:
            frame.to_parquet(target.with_suffix(".parquet"))
    assert read_mimic_directory(directory, "mimic3").sort_by("visit_id") == read_mimic_directory(
        mimic3_directory, "mimic3"
    ).sort_by("visit_id")


@pytest.mark.parametrize("fraction", [0, 0.0001, 0.5, 0.99999])
def test_truncated_gzip_is_rejected(fraction, mimic3_directory, tmp_path):
    for file in mimic3_directory.iterdir():
        content = file.read_bytes()
        byte_count = int(len(content) * fraction) if file.name.startswith("PRESC") else None
        (tmp_path / file.name).write_bytes(content[:byte_count])
    with pytest.raises(InputError, match=r"PRESCRIPTIONS\.csv\.gz.*download"):
        read_mimic_directory(tmp_path, "mimic3")


@pytest.mark.parametrize(
    ("files", "message"),
    [
        (
            {name: rows for name, rows in MIMIC4.items() if name != "prescriptions"},
            "has no prescriptions table",
        ),
        (replace_cell("patients", 0, "anchor_age", "age"), r"patients\.csv has no column anchor_age"),
        (
            replace_cell("admissions", 2, "admittime", "03/04/21"),
            r"admissions\.csv, data row 2, column admittime",
        ),
        (
            replace_cell("admissions", 1, "dischtime", "2153-02-30"),
            "data row 1, column dischtime: expected a date",
        ),
        (
            replace_cell("admissions", 2, "hospital_expire_flag", 2),
            "column hospital_expire_flag: expected 0 or 1",
        ),
        (replace_cell("admissions", 2, "admittime", ""), "data row 2: admittime is empty"),
        (replace_cell("admissions", 2, "hadm_id", 9002), "data row 2: hadm_id repeats"),
        (
            replace_cell("admissions", 2, "subject_id", 7002),
            r"data row 2: subject_id is not in patients\.csv",
        ),
        (
            replace_cell("prescriptions", 3, "hadm_id", "9.002E+03"),
            r"prescriptions\.csv, data row 3, column hadm_id",
        ),
        (replace_cell("diagnoses_icd", 1, "icd_version", 11), "column icd_version: expected 9 or 10"),
        (replace_cell("diagnoses_icd", 2, "icd_code", "388"), "lost their leading zeros"),
        (replace_cell("diagnoses_icd", 1, "icd_code", "4280.0"), "saved as numbers"),
        (replace_cell("diagnoses_icd", 1, "icd_version", ""), "a code has no icd_version"),
        (
            MIMIC4 | {"prescriptions": [*MIMIC4["prescriptions"], (9002, "Senna")]},
            r"prescriptions\.csv, line 6",
        ),
    ],
)
def test_errors_locate_invalid_input_without_patient_data(files, message, write_tables):
    directory = write_tables(files)
    with pytest.raises(InputError, match=message) as exception_info:
        read_mimic_directory(directory, "mimic4")
    text = str(exception_info.value).replace(str(directory), "")
    assert not any(value in text for value in ("700", "900", "2153", "03/04/21", "Senna"))


def test_list_input_files_omits_unread_tables(write_tables, build_config, tmp_path):
    write_tables(MIMIC4 | {"labevents": [("a", "b")]}, tmp_path / "hosp")
    data = build_config(source="mimic4", path=tmp_path)
    assert {file.stem for file in list_input_files(data)} == {*MIMIC4, "labevents"}
    files = list_input_files(data.model_copy(update={"measurements": False}))
    assert {file.stem for file in files} == set(MIMIC4)
    assert list_input_files(build_config()) == []
    with pytest.raises(InputError, match=r"data\.visit_ids"):
        list_input_files(build_config(visit_ids=tmp_path / "missing.txt"))
