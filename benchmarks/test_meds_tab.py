"""Benchmark reading, features and boosting against MEDS-Tab, on one MEDS copy of PhysioNet 2012.

Run scripts/meds-tab.sh first. Both sides use the windows 6 hours, 24 hours and all history, may use every
core, and are timed as processes, imports included. MEDS-Tab computes all of its aggregations, at the label
times only, and selects one of PEER_TRIALS XGBoost trials on the tuning split. Ours runs its default search.
The test split is set c. The peer's time grows with the number of stays, so INTELLICARE_BENCH_STAYS=N gives a
shorter run on N stays of sets a and b, split 60/20/20.

MEDS-Tab 0.2.0 discards the values of timed events, which lowers its AUROC.
"""

import os
import subprocess
import sys

import pandas as pd
import pytest
import support
import yaml
from sklearn.metrics import roc_auc_score

from intellicare.ehr.sources.meds.export import export_study

TASK = "hospital_mortality"
PEER_BIN = support.ROOT / ".benchmarks/meds-tab/bin"
PEER_TRIALS = int(os.environ.get("INTELLICARE_BENCH_TRIALS", "10"))
STAY_COUNT = int(os.environ.get("INTELLICARE_BENCH_STAYS", "0"))
WORKER_COUNT = min(8, os.cpu_count())
COMMON_PARAMS = {"data.min_age": 0, "tasks": [TASK], "cohorts.outcomes": [TASK]}

pytestmark = pytest.mark.benchmark(group="features and boosting, PhysioNet 2012")


def run_stages(directory, params, *stages):
    directory.mkdir(exist_ok=True)
    (directory / "params.yaml").write_text(yaml.safe_dump(support.load_param_values(COMMON_PARAMS | params)))
    for name, *arguments in map(str.split, stages):
        command = [sys.executable, support.ROOT / f"stages/{name}.py", *arguments]
        subprocess.run(command, cwd=directory, check=True)


@pytest.fixture(scope="module")
def meds_directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("physionet")
    visits_file, raw_directory = directory / "visits.csv", support.require_open_data("ehr/physionet-2012")
    command = [sys.executable, support.ROOT / "examples/physionet2012.py", raw_directory, visits_file]
    subprocess.run([*command, *["--development"] * bool(STAY_COUNT)], check=True)
    params = yaml.safe_load((support.ROOT / "experiments/physionet2012.yaml").read_text())["params"]
    params |= {"data.path": visits_file, "data.events": directory / "visits-events.parquet"}
    if STAY_COUNT:
        params |= {"data.max_visits": STAY_COUNT, "split.train": 0.6, "split.valid": 0.2, "split.test": 0.2}
    run_stages(directory, params, "preprocess")
    export_study(directory / "artifacts", directory / "meds")
    return directory / "meds"


def test_features_and_boosting_ours(benchmark, meds_directory, tmp_path):
    params = {
        "data.source": "meds",
        "data.path": meds_directory,
        "data.labels": {TASK: str(meds_directory / "labels" / TASK)},
        "features.window_hours": [6, 24],
        "baselines.models": ["boosting"],
    }
    stages = ("preprocess", "features", "cohorts", "titles", f"baselines {TASK}")
    benchmark.pedantic(run_stages, (tmp_path, params, *stages), rounds=1)
    predictions = pd.read_parquet(tmp_path / "artifacts/baselines" / TASK / "predictions.parquet")
    rows = pd.read_parquet(tmp_path / "artifacts/visits.parquet").merge(predictions)
    rows = rows.query("split == 'test' and model == 'boosting'")
    record_auroc(benchmark, meds_directory, rows[TASK], rows["probabilities"].str[1])


@pytest.mark.skipif(not PEER_BIN.is_dir(), reason="run scripts/meds-tab.sh")
def test_features_and_boosting_peer(benchmark, meds_directory, tmp_path):
    labels_directory = meds_directory / "labels" / TASK
    paths = [f"input_dir={meds_directory / 'data'}", f"output_dir={tmp_path}"]
    options = [*paths, "tabularization.window_sizes=[6h,1d,full]"]
    tabularize_options = [*options, f"input_label_dir={labels_directory}"]
    commands = [
        ["describe", *paths],
        ["tabularize-static", *tabularize_options],
        [
            *("tabularize-time-series", "--multirun", *tabularize_options),
            *(f"worker=range(0,{WORKER_COUNT})", "hydra/launcher=joblib"),
        ],
        [
            *("model", "--multirun", *options, f"task_name={TASK}", f"output_model_dir={tmp_path / 'model'}"),
            f"input_tabularized_cache_dir={tmp_path / 'tabularize'}",
            f"input_label_cache_dir={labels_directory}",
            "tabularization.min_code_inclusion_count=10",  # its default sweep wastes trials on dropping codes
            # Its default is uniform up to 100, which allows no split on a small data set.
            "+model_launcher.model.min_child_weight=tag(log,interval(0.1,30))",
            f"hydra.sweeper.n_trials={PEER_TRIALS}",
            f"hydra.sweeper.n_jobs={WORKER_COUNT}",
            "hydra.sweeper.sampler.seed=0",
        ],
    ]

    def run_commands():
        for name, *arguments in commands:
            subprocess.run([PEER_BIN / f"meds-tab-{name}", *arguments], cwd=tmp_path, check=True)

    benchmark.pedantic(run_commands, rounds=1)
    [predictions_file] = tmp_path.glob("model/*/best_trial/held_out_predictions.parquet")
    rows = pd.read_parquet(predictions_file)
    record_auroc(benchmark, meds_directory, rows["boolean_value"], rows["predicted_boolean_probability"])


def record_auroc(benchmark, meds_directory, labels, probabilities):
    assert len(labels) == len(pd.read_parquet(meds_directory / "labels" / TASK / "held_out"))
    benchmark.extra_info["auroc"] = round(100 * roc_auc_score(labels, probabilities), 2)
    print(f"Test AUROC: {benchmark.extra_info['auroc']}")
    assert benchmark.extra_info["auroc"] > 50
