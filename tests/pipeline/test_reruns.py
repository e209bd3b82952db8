"""Test which stages rerun after each kind of change."""

import json
import runpy

import support
import yaml
from studies import SMALL_STUDY_OVERRIDES, parse_executed_stages

from intellicare import tables

FINAL_STAGES = {"sources", "evaluate", "report", "bundle"}
STACK_STAGES = {"stack@readmission", "stack@los"}
FUSE_STAGES = {"fuse@concare-readmission-0", "fuse@concare-los-0"}


def test_dvc_dependencies_match_stage_imports():
    script = runpy.run_path(support.ROOT / "scripts" / "stage_deps.py")
    for directory in script["PIPELINES"]:
        pipeline = (directory / "dvc.yaml").read_text()
        assert script["render_dvc_yaml"](directory) == pipeline, "run scripts/stage_deps.py"
        assert all(f"- stages/{file.name}\n" in pipeline for file in (directory / "stages").glob("*.py"))


def test_untracked_parameters_and_mtimes_rerun_only_the_sources_stage(study):
    study.set_params({"compute.device": "cpu", "check.tolerance": 0.5})
    study.run("touch data/*/*")
    assert parse_executed_stages(study.run("dvc repro")) == {"sources"}
    assert study.run("git status --porcelain") == " M params.yaml\n"


def test_source_edit_invalidates_only_importing_stages(study):
    for name, expected in [("models/fusion.py", FUSE_STAGES), ("prompts/templates.py", {"prompt@full"})]:
        study.replace_text(f"src/intellicare/{name}", "\nimport ", "\n\nimport ")
        assert set(json.loads(study.run("dvc status --json"))) == {"sources", *expected}
        study.run("git checkout src")


def test_added_seed_or_task_runs_only_its_stages_and_removal_restores_metrics(study):
    study.set_params({"seeds": [0, 1], "tasks": ["readmission", "mortality"]})
    members = ["concare-readmission-1", "concare-mortality-0", "concare-mortality-1"]
    member_stages = {f"{stage}@{member}" for stage in ("train", "fuse") for member in members}
    stack_stages = {"stack@readmission", "stack@mortality"}
    assert (
        parse_executed_stages(study.run("dvc repro"))
        == member_stages | {"baselines@mortality"} | stack_stages | FINAL_STAGES
    )
    assert study.read_json("metrics/readmission.json")["concare"]["brier_sd"] > 0
    assert not (study.root / "metrics" / "los.json").exists()

    study.set_params(SMALL_STUDY_OVERRIDES)
    assert parse_executed_stages(study.run("dvc repro")) <= FINAL_STAGES
    assert study.run("git status --porcelain metrics") == ""


def test_added_encoders_train_without_rerunning_generation(study):
    all_encoders = ["stagenet", "concare", "grasp", "safari", "graphcare"]
    overrides = SMALL_STUDY_OVERRIDES | study.get_models()
    overrides |= {"encoders": all_encoders, "tasks": ["readmission"], "fusion.graphcare.epochs": 2}
    settings = " ".join(f"-S '{key}={json.dumps(value)}'" for key, value in overrides.items())
    study.set_params({"data.columns": {"My MRN": "patient_id"}, "llm.seed": 5})  # stale values
    executed_stages = parse_executed_stages(study.run(f"intellicare experiment all-encoders {settings}"))
    added_encoders = [name for name in all_encoders if name != "concare"]
    assert {f"train@{name}-readmission-0" for name in added_encoders} <= executed_stages
    assert (
        not {"preprocess", "cohorts", "generate@full", "embed@full", "train@concare-readmission-0"}
        & executed_stages
    )
    results = study.read_json("metrics/readmission.json")
    assert all(
        0 < results[name + suffix]["brier"] < 1 for name in all_encoders for suffix in ("", "+intellicare")
    )


def test_fusion_parameter_reruns_fuse_and_downstream_stages(study):
    study.set_params({"fusion.analyses": 1})
    assert parse_executed_stages(study.run("dvc repro")) == FUSE_STAGES | STACK_STAGES | FINAL_STAGES


def test_higher_sample_count_generates_only_new_samples_and_retrains_no_encoder(study):
    file = study.root / "artifacts" / "analyses" / "full.parquet"
    original_analyses = tables.read_table(file)
    study.set_params({"llm.samples": 3})
    output = study.run("dvc repro")
    assert (
        parse_executed_stages(output)
        == {"generate@full", "embed@full", "graph@concare"} | FUSE_STAGES | STACK_STAGES | FINAL_STAGES
    )
    new_sample_count = original_analyses["visit_id"].nunique()
    assert f"{new_sample_count}/{new_sample_count} " in output.split("Generating")[-1]
    assert tables.read_table(file).query("sample < 2").reset_index(drop=True).equals(original_analyses)


def test_llm_change_reruns_prompts_and_graph_but_no_encoder(study):
    study.set_params({"llm.model": "HuggingFaceTB/SmolLM2-360M-Instruct"})
    changed_stages = set(json.loads(study.run("dvc status --json")))
    assert changed_stages == {"sources", "prompt@full", "generate@full", "graph@concare", "report", "bundle"}
    assert parse_executed_stages(study.run("dvc repro train")) == {"sources", "graph@concare"}


def test_params_file_without_the_optional_keys_reruns_no_training_stage(study):
    """Release 0.1.0 had none of these keys."""
    file = study.root / "params.yaml"
    values = yaml.safe_load(file.read_text())
    for key in ("baselines", "features", "task_definitions"):
        del values[key]
    del values["evaluation"]["subgroups"], values["evaluation"]["comparators"]
    file.write_text(yaml.safe_dump(values))
    assert parse_executed_stages(study.run("dvc repro")) <= FINAL_STAGES
    assert study.run("git status --porcelain metrics") == ""
