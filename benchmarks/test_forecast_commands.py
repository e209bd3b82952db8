"""Time the commands of a forecasting study on a small and a large synthetic input, start-up included."""

import pytest
from process_benchmark import create_study, measure_command
from synthetic_mimic import write_raw_tables

STAY_COUNTS = [500, 10_000]
OVERRIDES = {
    "data.source": "mimic3",
    "data.path": "data/raw",
    "data.prediction_time": 24,
    "data.filter": "age >= 30",
    "task_definitions": {"readmission_90": {"outcome": "readmission", "horizon_days": 90}},
    "tasks": ["readmission_90", "los"],
    "encoders": ["gru"],
    "seeds": [0],
    "prompts": ["longitudinal"],
    "fusion.variants": [],
    "evaluation.subgroups": ["insurance"],
}
# A temporary experiment repeats the stages that are timed separately, so these keep only one model.
SINGLE_MODEL_OPTIONS = "-S encoders=[] -S prompts=[] -S tasks=[los] -S baselines.models=[logistic]"
NEW_STAYS = "data/new --source mimic3"
# Each command reads the outputs of the earlier ones. The values are a command and a path that it writes.
COMMANDS = {
    "preprocess": ("dvc repro preprocess", "artifacts/visits.parquet"),
    "features": ("dvc repro features", "artifacts/features"),
    "estimate": ("intellicare estimate", "artifacts/visits.parquet"),
    "cohorts": ("dvc repro cohorts titles", "artifacts/cohorts"),
    "binary baselines": ("dvc repro baselines@readmission_90", "artifacts/baselines/readmission_90"),
    "los baselines": ("dvc repro baselines@los", "artifacts/baselines/los"),
    "longitudinal": ("dvc repro prompt", "artifacts/prompts/longitudinal.parquet"),
    "gru": ("dvc repro train", "artifacts/encoders/gru-los-0"),
    "report": ("dvc repro", "report"),
    "predict": (f"intellicare predict {NEW_STAYS} --out data/scores.csv", "data/scores.csv"),
    "explain": (f"intellicare explain {NEW_STAYS} --visit 10000003", "artifacts/model"),
    "validate": (f"intellicare validate {NEW_STAYS} --report data/report --allow-overlap", "data/report"),
    "export-meds": ("intellicare export-meds data/meds", "data/meds/data"),
    "cross-validate": (
        f"intellicare cross-validate --folds 2 {SINGLE_MODEL_OPTIONS}",
        "cross-validation.json",
    ),
    "sweep": (f"intellicare sweep --size 200 --name sweep {SINGLE_MODEL_OPTIONS}", "training-size.json"),
    "compare": ("intellicare compare sweep-size-200", "metrics"),
    "save": ("dvc exp save --include-untracked metrics --name saved", "metrics"),
    "check": ("intellicare check --against saved", "metrics"),
}


@pytest.fixture(scope="module", params=STAY_COUNTS)
def study_directory(request, tmp_path_factory):
    directory = create_study(tmp_path_factory.mktemp("forecast"), OVERRIDES)
    for seed, name in enumerate(("raw", "new"), 1):
        write_raw_tables(directory / "data" / name, request.param, seed)
    return directory


@pytest.mark.benchmark(group="forecast commands")
@pytest.mark.parametrize("name", COMMANDS)
def test_command(benchmark, study_directory, name):
    command, output_path = COMMANDS[name]
    measure_command(benchmark, study_directory, command)
    assert (study_directory / output_path).exists()
