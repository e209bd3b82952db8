"""DVC's experiment commands, the gate and privacy, on an end-to-end study."""

import json
import re

import support
from studies import StudyRunner, install_package

from intellicare import tables


def find_documented_command(prefix, page_name="experiments.md"):
    """Return the first command in `page_name` that starts with `prefix`."""
    page = (support.ROOT / "docs/prediction" / page_name).read_text()
    return re.search(rf"^{prefix}.*", page, re.MULTILINE)[0]


def test_queued_experiments_share_the_store_and_can_be_compared_and_applied(study):
    study.set_params({"tasks": ["readmission"], "llm.seed": 1, "fusion.variants": ["hybrid", "prompt", "k1"]})
    study.run("git commit --quiet --all --message 'Analyses that are not stored yet'")
    # DVC's run cache can fail when two jobs run a stage with one key, so `embed` and `graph` get two keys.
    study.run("dvc exp run --queue --name sweep-1 -S fusion.width=8")
    study.run("dvc exp run --queue --name sweep-2 -S fusion.width=16 -S embed.dtype=auto")
    study.run(find_documented_command("OMP_NUM_THREADS=1 dvc exp run --run-all"))
    assert "Failed" not in study.run("dvc queue status")
    locks = [study.run(f"git show {sha}:dvc.lock") for sha in study.run("dvc exp list --sha-only").split()]
    hashes = {re.search(r"analyses/full.parquet\s+hash: md5\s+md5: (\w+)", lock)[1] for lock in locks}
    assert len(locks) == 2 and len(hashes) == 1, "concurrent runs must produce identical analyses"

    table = study.run(find_documented_command("dvc exp show", "evaluation.md"))
    assert all(word in table for word in ("sweep-1", "sweep-2", "fusion.width", "los_stack_valid"))
    assert not re.search(r"_(stack|llm)\b", table), "the table must show no test score"
    assert max(map(len, table.splitlines())) <= 160, table

    study.run("dvc exp apply sweep-2")
    assert re.search(r"fusion.width\s+128\s+16", study.run("dvc params diff"))
    assert "los_stack" in study.run("dvc metrics diff")
    differences = study.run("dvc metrics diff --targets metrics")
    assert "concare+k1.auroc" in differences and "failed to load" not in differences
    for command in ("dvc plots show", "dvc plots diff"):
        assert len(json.loads(study.run(f"{command} --json"))["data"]) == 6
    assert "stored" in study.run("intellicare estimate")
    assert "Generating" not in study.run("dvc repro")


def test_temporary_experiment_runs_its_snapshot_and_check_rejects_the_regression(study):
    study.run("intellicare check")
    scoring_expression = (
        "stack.ensemble.predict_probabilities(np.stack([logits[name][rows] for name in stack.members]))"
    )
    # The installed package is unmodified, so only the snapshot's code can produce a broken model.
    study.replace_text(
        "src/intellicare/baselines/stack.py", scoring_expression, f"{scoring_expression}[:, ::-1]"
    )
    study.run("dvc exp run --temp --name broken")
    assert study.run("git status --porcelain metrics") == ""
    study.run("dvc exp apply broken")
    assert re.search(r"los.*stack.*auroc", study.run("intellicare check", fails=True))


def test_git_remote_and_log_contain_no_patient_data(study, tmp_path):
    study.run(f"dvc remote add --default storage {tmp_path / 'remote'} && dvc push")
    study.run("cp examples/visits.csv scores.csv && git add --all")
    pushed_files = [file for file in (tmp_path / "remote").rglob("*") if file.is_file()]
    tracked_files = [study.root / name for name in study.run("git ls-files -z").split("\0") if name]
    assert (
        study.root / "metrics" / "summary.json" in tracked_files
        and study.root / "scores.csv" not in tracked_files
    )
    assert not [
        file for file in tracked_files if file.relative_to(study.root).parts[0] in ("artifacts", "data")
    ]
    assert len(pushed_files) <= len(list((study.root / "report").rglob("*"))) + 1  # the .dir object

    published_bytes = (
        b"".join(file.read_bytes() for file in (*pushed_files, *tracked_files)) + study.log.encode()
    )
    prompts = tables.read_table(study.root / "artifacts" / "prompts" / "full.parquet")
    assert not re.search("|".join(rf"\b{visit}\b" for visit in prompts["visit_id"]).encode(), published_bytes)
    assert not any(prompt.splitlines()[1].encode() in published_bytes for prompt in prompts["prompt"])


def test_init_works_from_a_git_install(tmp_path):
    study = StudyRunner.create(
        tmp_path / "study", install_package(f"git+{support.ROOT.as_uri()}", tmp_path / "site")
    )
    assert "smoke run on synthetic data" in study.run("dvc repro preprocess")
    assert len(tables.read_table(study.root / "artifacts" / "visits.parquet")) > 100
    assert "is not empty" in study.run("intellicare init .", fails=True)


def test_readme_commands_run(study, tmp_path):
    """Skip `make`, which runs these tests, and `fetch`, whose download is replaced by the open data."""
    (study.root / "data" / "mimic4-demo").symlink_to(support.require_open_data("ehr/mimic-iv-demo-2.2"))
    # This is the run with the default models, compiled UMAP, masking and ordinary processes.
    defaults = support.load_param_values()
    study.set_params({f"{section}.model": defaults[section]["model"] for section in ("llm", "embed")})
    study.set_params({"data.max_visits": 30, "tasks": ["los"], "evaluation.min_count": 11})
    study.set_params({"llm.context": 320})  # prefill dominates the generation time
    study.disable_fork_server()
    blocks = re.findall(r"```sh\n(.*?)```", (support.ROOT / "README.md").read_text(), re.DOTALL)
    commands = [line for block in blocks for line in block.splitlines()]
    for command in commands:
        if not command.startswith(("make ", "source ", "intellicare fetch ")):
            study.run(command)
    assert study.read_json("metrics/data.json")["source"] == "mimic4"
    assert (study.root / "data" / "scores.csv").exists()

    manifest = study.read_json("artifacts/model/manifest.json")
    assert all(len(manifest[section]["revision"]) == 40 for section in ("llm", "embed"))
    model_files = (study.root / "artifacts/model").rglob("*.*")
    assert not any(str(tmp_path.parent).encode() in file.read_bytes() for file in model_files)
