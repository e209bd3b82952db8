"""Tables stored as directories of parts, and gzip integrity."""

import gzip
import shutil

import pandas as pd
import pytest

from intellicare.ehr.locate import list_input_files
from intellicare.ehr.sources.mimic import read_mimic_directory
from intellicare.ehr.sources.omop import reader
from intellicare.ehr.sources.synthetic import generator
from intellicare.errors import InputError
from intellicare.io.fingerprint import compute_fingerprints

DRUG_HEADER = "visit_occurrence_id,drug_concept_id,drug_source_value\n"
FUROSEMIDE = DRUG_HEADER + "1,0,furosemide\n"


@pytest.fixture(scope="module")
def mimic_directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("mimic3")
    generator.write_mimic_tables(directory, 60)
    return directory


@pytest.fixture
def write_omop(tmp_path, build_config):
    """Return a function that writes a minimal CDM plus `files` and returns its `data` config."""

    def write_files(files):
        required = {
            "person.csv": "person_id,gender_concept_id,year_of_birth\n1,8532,1950\n",
            "visit_occurrence.csv": "visit_occurrence_id,person_id,visit_concept_id,visit_start_date,"
            "visit_end_date\n1,1,9201,2020-01-01,2020-01-05\n",
            "condition_occurrence.csv": "visit_occurrence_id,condition_concept_id,condition_source_value\n",
        }
        for name, text in (required | files).items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text)
        return build_config(source="omop", path=tmp_path)

    return write_files


@pytest.mark.parametrize("layout", ["csv", "parquet", "partitioned"])
def test_parts_equal_one_file(layout, mimic_directory, tmp_path):
    for file in mimic_directory.iterdir():
        name = file.name.removesuffix(".csv.gz")
        frame = pd.read_csv(file, dtype=str)
        directory = tmp_path / (name if layout == "csv" else f"{name}.parquet")
        directory.mkdir()
        (directory / "_SUCCESS").touch()
        if layout == "csv":
            frame[0::3].to_csv(directory / "0.csv", index=False)
            frame[1::3].to_csv(directory / "1.csv.gz", index=False)
            frame[2::3].iloc[:, ::-1].to_csv(directory / "2.csv", index=False, sep=";")
            (directory / "3.csv").touch()
        elif layout == "partitioned" and name == "ADMISSIONS":
            frame.to_parquet(directory, partition_cols=["HOSPITAL_EXPIRE_FLAG"], index=False)
        else:
            for index in range(3):
                frame[index::3].to_parquet(directory / f"part-{index}.snappy.parquet", index=False)
    expected = read_mimic_directory(mimic_directory, "mimic3").sort_by("visit_id")
    assert read_mimic_directory(tmp_path, "mimic3").sort_by("visit_id") == expected


def test_optional_table_is_read_and_fingerprinted_by_part(write_omop, tmp_path):
    fingerprints = set()
    for name, drug, expected in [
        ("0.csv", "furosemide", ["NAME:furosemide"]),
        ("1.csv", "heparin", ["NAME:furosemide", "NAME:heparin"]),
        ("1.csv", "senna", ["NAME:furosemide", "NAME:senna"]),
    ]:
        data = write_omop({f"drug_exposure/{name}": f"{DRUG_HEADER}1,0,{drug}\n"})
        assert reader.read(data)["medications"].to_pylist() == [expected]
        fingerprints.add(tuple(compute_fingerprints(list_input_files(data), tmp_path / "cache")))
    assert len(fingerprints) == 3


@pytest.mark.parametrize(
    ("files", "message"),
    [
        (
            {"drug_exposure/1.csv": FUROSEMIDE + "x,0,senna\n"},
            r"1\.csv, data row 2, column visit_occurrence_id",
        ),
        ({"drug_exposure/1.csv": FUROSEMIDE + "1,0\n"}, r"1\.csv, line 3"),
        ({"drug_exposure/1.csv": "1,0,senna\n"}, r"1\.csv has no column"),
        ({"drug_exposure/1.avro": ""}, r"1\.avro is not a"),
        ({"drug_exposure/1.parquet": ""}, "both CSV and Parquet"),
        ({"drug_exposure/0.csv.gz": ""}, "uncompressed copy"),
        ({"drug_exposure/1.csv.gz": FUROSEMIDE}, r"1\.csv\.gz is damaged or not a gzip"),
        ({"death/_SUCCESS": ""}, "death is a directory with no"),
        ({"death_000000000000.csv": ""}, "not read as the death table"),
        ({"DEATH.csv.zip": ""}, "not read as the death table"),
    ],
)
def test_unreadable_parts_are_rejected(files, message, write_omop):
    with pytest.raises(InputError, match=message):
        reader.read(write_omop({"drug_exposure/0.csv": FUROSEMIDE} | files))


@pytest.mark.parametrize("damage", ["changed_byte", "missing_trailer", "wrong_length"])
@pytest.mark.parametrize("name", ["PATIENTS", "PRESCRIPTIONS"])
def test_damaged_gzip_that_still_parses_is_rejected(name, damage, mimic_directory, tmp_path):
    shutil.copytree(mimic_directory, tmp_path, dirs_exist_ok=True)
    file = tmp_path / f"{name}.csv.gz"
    content = gzip.compress(gzip.decompress(file.read_bytes()), compresslevel=0)
    damaged = {
        "changed_byte": content.replace(b'"M', b'"F', 1),
        "missing_trailer": content[:-8],
        "wrong_length": content[:-4] + bytes(4),
    }
    file.write_bytes(damaged[damage])
    with pytest.raises(InputError, match=rf"{name}\.csv\.gz is truncated, damaged"):
        read_mimic_directory(tmp_path, "mimic3")
