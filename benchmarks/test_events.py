"""Benchmark the time and peak memory of `preprocess` and `features` on a synthetic event table.

INTELLICARE_BENCH_EVENTS lists the sizes in millions of events, such as "10,100". The default is 10.
"""

import os
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import support
import yaml
from process_benchmark import measure_process

MILLIONS = os.environ.get("INTELLICARE_BENCH_EVENTS", "10").split(",")
EVENTS_PER_STAY, CODE_COUNT = 200, 3000  # 100 million events are 500,000 stays
BATCH_SIZE = 1_000_000
MAX_PEAK_GB = 8


def write_study(directory, event_count):
    """Write unsorted events within 72 hours of admission, whose code frequencies follow Zipf's law."""
    rng, stay_count = np.random.default_rng(0), event_count // EVENTS_PER_STAY
    visit_ids = np.arange(stay_count).astype(str)
    visits = {"patient_id": visit_ids, "visit_id": visit_ids, "age": rng.integers(18, 90, stay_count)}
    visits |= {"sex": rng.choice(["male", "female"], stay_count), "outcome": rng.integers(2, size=stay_count)}
    pd.DataFrame(visits).to_csv(directory / "visits.csv", index=False)

    codes, frequencies = (
        pa.array([f"lab {index}" for index in range(CODE_COUNT)]),
        1 / np.arange(1, CODE_COUNT + 1),
    )
    schema = pa.schema(
        {"visit_id": pa.string(), "hours": pa.float64(), "code": pa.string(), "value": pa.float64()}
    )
    with pq.ParquetWriter(directory / "events.parquet", schema) as writer:
        for _ in range(event_count // BATCH_SIZE):
            columns = [
                pa.array(rng.integers(stay_count, size=BATCH_SIZE)).cast(pa.string()),
                rng.uniform(0, 72, BATCH_SIZE).round(2),
                codes.take(rng.choice(CODE_COUNT, BATCH_SIZE, p=frequencies / frequencies.sum())),
                rng.normal(100, 15, BATCH_SIZE).round(1),
            ]
            writer.write_table(pa.table(columns, schema=schema))
    params = {
        "data.source": "table",
        "data.path": directory / "visits.csv",
        "data.events": directory / "events.parquet",
        "data.prediction_time": 72,
        "tasks": ["outcome"],
    }
    (directory / "params.yaml").write_text(yaml.safe_dump(support.load_param_values(params)))


@pytest.fixture(scope="module", params=MILLIONS)
def study(request):
    with tempfile.TemporaryDirectory() as directory:
        event_count = int(request.param) * 1_000_000
        write_study(Path(directory), event_count)
        yield Path(directory), event_count


@pytest.mark.benchmark(group="timed events")
@pytest.mark.parametrize(
    ("stage", "output_file"), [("preprocess", "visits.parquet"), ("features", "features/features.parquet")]
)
def test_events_ours(benchmark, study, stage, output_file):
    """The `features` case reads the output of the `preprocess` case."""
    directory, event_count = study
    peak_gb = measure_process(benchmark, directory, [support.ROOT / f"stages/{stage}.py"], rounds=1)
    assert peak_gb < MAX_PEAK_GB
    assert pq.read_metadata(directory / "artifacts" / output_file).num_rows == event_count // EVENTS_PER_STAY
