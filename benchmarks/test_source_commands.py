"""Time `dvc repro preprocess` on the eICU, FHIR and MEDS demos, and on copies of them under new ids."""

import gzip
import re

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet as pq
import pytest
import support
from process_benchmark import create_study, measure_command

ID_OFFSET = 10**8  # exceeds every integer id of the demos
ID_COLUMNS = ("patientunitstayid", "patienthealthsystemstayid", "subject_id", "hadm_id")
UUID_PREFIX = re.compile(rb"-[0-9a-f]{4}(?=-[0-9a-f]{4}-[0-9a-f]{4}-[0-9a-f]{12})")


def offset_ids(table, copy_index):
    for index, (name, column) in enumerate(zip(table.column_names, table.columns, strict=True)):
        if name in ID_COLUMNS:
            table = table.set_column(index, name, pc.add(column.cast(pa.int64()), copy_index * ID_OFFSET))
        elif name == "uniquepid":
            table = table.set_column(index, name, pc.binary_join_element_wise(column, str(copy_index), "-"))
    return table


def copy_eicu(source_directory, directory, copy_count):
    for file in source_directory.glob("*.csv.gz"):
        table = pyarrow.csv.read_csv(file, parse_options=pyarrow.csv.ParseOptions(newlines_in_values=True))
        copies = [offset_ids(table, index) for index in range(1 if "hospital" in file.name else copy_count)]
        with gzip.open(directory / file.name, "wb", 1) as output_file:
            pyarrow.csv.write_csv(pa.concat_tables(copies), output_file)


def copy_fhir(source_directory, directory, copy_count):
    for file in source_directory.rglob("*.ndjson.gz"):
        parts = UUID_PREFIX.split(gzip.decompress(file.read_bytes()))
        for index in range(copy_count):
            content = f"-{index:04x}".encode().join(parts)
            (directory / f"{index}-{file.name}").write_bytes(gzip.compress(content, 1))


def copy_meds(source_directory, directory, copy_count):
    for file in source_directory.rglob("*.parquet"):
        table = pq.read_table(file)
        indices = range(copy_count if "subject_id" in table.column_names else 1)
        output_file = directory / file.relative_to(source_directory)
        output_file.parent.mkdir(parents=True, exist_ok=True)
        pq.write_table(pa.concat_tables(offset_ids(table, index) for index in indices), output_file)


SOURCES = {
    "eicu": ("ehr/eicu-crd-demo-2.0.1", copy_eicu),
    "fhir": ("ehr/mimic-iv-fhir-demo-2.1.0", copy_fhir),
    "meds": ("ehr/mimic-iv-demo-meds-0.0.1", copy_meds),
}


@pytest.mark.benchmark(group="source commands")
@pytest.mark.parametrize("copy_count", [1, 20])
@pytest.mark.parametrize("source", SOURCES)
def test_preprocess(benchmark, tmp_path, source, copy_count):
    name, copy_files = SOURCES[source]
    overrides = {
        "data.source": source,
        "data.path": "data/raw",
        "tasks": ["los"],
        "cohorts.outcomes": ["los"],
    }
    directory = create_study(tmp_path, overrides | {"data.prediction_time": 24})
    (directory / "data/raw").mkdir(parents=True)
    copy_files(support.require_open_data(name), directory / "data/raw", copy_count)
    measure_command(benchmark, directory, "dvc repro preprocess")
    stay_count = pq.read_metadata(directory / "artifacts/visits.parquet").num_rows
    print(f"{stay_count:,} stays")
    assert stay_count > 100 * copy_count
