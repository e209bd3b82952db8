"""Time `dvc repro text_model` on NHDS discharges, with the default embedder and language model."""

import subprocess
import sys

import pytest
import support
from process_benchmark import create_study, measure_command

CASES = {  # the `text_models` section, and the large number of stays
    "frozen": ({"text": {}}, 5000),
    "fine-tuned": ({"text": {"fine_tune": True, "epochs": 1}}, 1000),
    "llm_score": ({"llm_score": {}}, 600),
}
SMALL_STAY_COUNT = 60


@pytest.mark.benchmark(group="text commands")
@pytest.mark.parametrize("size", ["small", "large"])
@pytest.mark.parametrize("name", CASES)
def test_text_model(benchmark, tmp_path, name, size):
    text_models, stay_count = CASES[name]
    overrides = {"data.source": "table", "data.path": "data/nhds.csv", "tasks": ["los"]}
    directory = create_study(tmp_path, overrides | {"text_models": text_models})
    raw_file = support.require_open_data("ehr/nhds-2010/NHDS10.PU.txt.bz2")
    selection = ["--skip", "50000", "--take", str(stay_count if size == "large" else SMALL_STAY_COUNT)]
    command = ["examples/nhds.py", raw_file, "data/nhds.csv", "--adults-with-procedure", *selection]
    subprocess.run([sys.executable, *command], cwd=directory, check=True)
    measure_command(benchmark, directory, "dvc repro text_model")
    assert any((directory / "artifacts/text_models").rglob("predictions.parquet"))
