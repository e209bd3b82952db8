"""Benchmark preprocessing of MIMIC-III-sized gzipped files. Each run is a process, imports included."""

import gzip
import tempfile
from pathlib import Path

import pyarrow.parquet as pq
import pytest
import support
import yaml
from process_benchmark import measure_process

from intellicare.ehr.sources.synthetic import generator

STAY_COUNT, PRESCRIPTION_COUNT = 51_200, 4_200_000  # about 40,000 patients

# A file, not `-c`: its workers import the main module.
PYHEALTH_SCRIPT = """
import sys
from pyhealth.datasets import MIMIC3Dataset
from pyhealth.tasks import MortalityPredictionMIMIC3

if __name__ == "__main__":
    tables = ["diagnoses_icd", "procedures_icd", "prescriptions"]
    dataset = MIMIC3Dataset(sys.argv[1], tables, cache_dir=sys.argv[2])
    assert len(dataset.set_task(MortalityPredictionMIMIC3())) > 0
"""


def write_study(directory):
    generator.write_mimic_tables(directory / "raw", STAY_COUNT, prescription_count=PRESCRIPTION_COUNT)
    # PyHealth requires this table, though the task does not use it.
    (directory / "raw/ICUSTAYS.csv.gz").write_bytes(
        gzip.compress(
            b"subject_id,icustay_id,intime,outtime,first_careunit,last_careunit,dbsource\n"
            b"1,1,2110-01-01 00:00:00,2110-01-02 00:00:00,MICU,MICU,carevue\n"
        )
    )
    values = support.load_param_values({"data.source": "mimic3", "data.path": directory / "raw"})
    (directory / "params.yaml").write_text(yaml.safe_dump(values))
    (directory / "peer.py").write_text(PYHEALTH_SCRIPT)
    return directory


@pytest.fixture(scope="module")
def study():
    with tempfile.TemporaryDirectory() as directory:
        yield write_study(Path(directory))


def count_visits(directory):
    return pq.read_metadata(directory / "artifacts/visits.parquet").num_rows


@pytest.mark.benchmark(group="preprocess")
def test_preprocess_ours(benchmark, study):
    assert measure_process(benchmark, study, [support.ROOT / "stages/preprocess.py"], rounds=3) < 1.5
    assert count_visits(study) > 0.99 * STAY_COUNT


@pytest.mark.benchmark(group="preprocess")
def test_preprocess_peer(benchmark, study):
    # One round: a second would read PyHealth's cache.
    measure_process(benchmark, study, ["peer.py", study / "raw", study / "cache"], rounds=1)
    assert any((study / "cache").iterdir())
