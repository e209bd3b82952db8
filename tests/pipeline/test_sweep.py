"""`intellicare sweep` and an experiment with `training_sizes`, through real DVC and git."""

import support
import yaml
from studies import StudyRunner, parse_executed_stages

OVERRIDES = {
    "data.synthetic_stays": 300,
    "split.train": 0.5,
    "split.valid": 0.15,
    "split.test": 0.35,
    "tasks": ["readmission"],
    "encoders": [],
    "prompts": [],
    "cohorts.neighbours": 5,
    "cohorts.dimensions": 2,
    "cohorts.components": 4,
    "features.window_hours": [],
    "baselines.models": ["logistic", "boosting"],
    "baselines.penalties": [10],
    "baselines.max_rounds": 20,
    "baselines.search.num_leaves": [4],
    "baselines.search.min_data_in_leaf": [5],
    "baselines.search.extra_trees": [False],
    "evaluation.replicates": 100,
    "evaluation.min_count": 0,
}


def test_sweep_writes_each_size_and_a_resumed_temporary_experiment_plots_them(tmp_path, fork_environment):
    study = StudyRunner.create(tmp_path / "study", support.ROOT / "src", fork_environment)
    study.set_params(OVERRIDES)
    params = (study.root / "params.yaml").read_text()
    study.run("intellicare sweep --size 90 --size 60 --name trial")
    assert (study.root / "params.yaml").read_text() == params
    summary = study.read_json("training-size.json")
    runs = summary["runs"]
    assert [run["experiment"] for run in runs] == ["trial-size-60", "trial-size-90"]
    assert 50 < runs[0]["stays"] <= 60 and 80 < runs[1]["stays"] <= 90
    first_models, second_models = (run["tasks"]["readmission"]["models"] for run in runs)
    assert set(first_models) == {"stack", "logistic", "boosting"} and first_models != second_models

    preset = {"description": "Two sizes", "training_sizes": [60, 90], "params": OVERRIDES}
    (study.root / "experiments/sizes.yaml").write_text(yaml.safe_dump(preset))
    output = study.run("intellicare experiment sizes --name trial --temp")
    assert output.count("Reusing trial-size-") == 2 and "report" in parse_executed_stages(output)
    assert study.read_json("training-size.json") == summary

    study.run("dvc exp apply trial")
    figure = (study.root / "report/figures/training_size.svg").read_text()
    sizes = [*(run["stays"] for run in runs), study.read_json("metrics/data.json")["splits"]["train"]]
    assert all(f">{label}<" in figure for label in (*sizes, *first_models))
    tables = (study.root / "report/tables.md").read_text()
    assert f"| logistic | {100 * first_models['logistic']['auroc']:.1f}" in tables
