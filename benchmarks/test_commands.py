"""Benchmark complete commands, including start-up. There is no reference implementation."""

import subprocess
import sys

import pandas as pd
import pytest
import support
from process_benchmark import create_study, interrupt_command, measure_command, measure_process

from intellicare import tables

TRAINING_STAY_COUNT = 2000

pytestmark = pytest.mark.benchmark(group="commands")


def test_help(benchmark):
    output = benchmark.pedantic(subprocess.check_output, (["intellicare", "--help"],), rounds=10)
    assert b"predict" in output


@pytest.mark.parametrize("encoders", [[], ["stagenet", "concare"]], ids=["baselines", "encoders"])
def test_small_study(benchmark, tmp_path, encoders):
    overrides = {"data.source": "mimic4", "data.path": support.require_open_data("ehr/mimic-iv-demo-2.2")}
    overrides |= {
        "prompts": [],
        "fusion.variants": [],
        "encoders": encoders,
        "seeds": [0],
        "tasks": ["readmission"],
    }
    measure_command(benchmark, create_study(tmp_path, overrides), "dvc repro")
    assert (tmp_path / "report").exists()


def test_interrupted_generation(benchmark, tmp_path):
    """Time the rest of a `generate` stage that was killed at 70% of a complete stage's time."""
    overrides = {"prompts": ["brief"], "llm.max_tokens": 24, "data.synthetic_stays": 600}
    subprocess.run(["dvc", "repro", "prompt"], cwd=create_study(tmp_path, overrides), check=True)
    interrupt_command(tmp_path, "python stages/generate.py brief", ".store")
    measure_process(benchmark, tmp_path, ["stages/generate.py", "brief"], rounds=1)
    assert tables.read_table(tmp_path / "artifacts/analyses/brief.parquet")["text"].str.len().min() > 0


@pytest.fixture(scope="module")
def nhds_study(tmp_path_factory):
    """A finished study of `los` with both default encoders, and tables of 3 and 100,000 other stays."""
    overrides = {"data.source": "table", "data.path": "data/nhds.csv", "tasks": ["los"], "seeds": [0]}
    overrides |= {"prompts": [], "fusion.variants": [], "cohorts.outcomes": ["los"], "encoder.epochs": 5}
    directory = create_study(tmp_path_factory.mktemp("nhds"), overrides)
    raw_file = support.require_open_data("ehr/nhds-2010/NHDS10.PU.txt.bz2")
    subprocess.run([sys.executable, "examples/nhds.py", raw_file, "data/all.csv"], cwd=directory, check=True)
    adults = pd.read_csv(directory / "data/all.csv", dtype=str).loc[
        lambda rows: rows["age"].astype(float) >= 18
    ]
    adults.tail(TRAINING_STAY_COUNT).to_csv(directory / "data/nhds.csv", index=False)
    for count in (3, 100_000):
        adults.head(count).to_csv(directory / f"data/{count}.csv", index=False)
    subprocess.run(["dvc", "repro"], cwd=directory, check=True)
    return directory


def test_repro_with_nothing_changed(benchmark, nhds_study):
    lock = (nhds_study / "dvc.lock").read_bytes()
    measure_command(benchmark, nhds_study, "dvc repro")
    assert (nhds_study / "dvc.lock").read_bytes() == lock


@pytest.mark.parametrize("model", ["stack", "boosting"])
@pytest.mark.parametrize("stay_count", [3, 100_000])
def test_predict(benchmark, nhds_study, stay_count, model):
    command = f"intellicare predict data/{stay_count}.csv --model {model} --out data/scores.csv"
    measure_command(benchmark, nhds_study, command)
    assert len(pd.read_csv(nhds_study / "data/scores.csv")) == stay_count
