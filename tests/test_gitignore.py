import shutil
import subprocess

import support

from intellicare.evaluation.writer import StudyMetrics, write_metrics

PATIENT_FILES = [
    "VISITS.CSV",
    "ids.txt",
    "notes.md",
    "cohort.json",
    "cohort.yaml",
    "stays",
    "scores.xlsx",
    "analysis.ipynb",
    "documents/p1/note.pdf",
    "documents/p1/README.md",
    "docs/p1/note.md",
    "docs/scan.png",
    "docs/note.pdf",
    "examples/mine.csv",
    "metrics/scores.csv",
    "src/ids.txt",
    "tests/ids.txt",
    "data/load.py",
    "artifacts/model/manifest.json",
    ".store/generations.sqlite",
    ".dvc/cache/files/md5/00/1",
    ".dvc/config.local",
    "out/metrics/plots/roc.csv",
    "pipelines/records/artifacts/records/timelines/p1.html",
    "pipelines/records/labels.jsonl",
    "report/index.html",
    ".1234.scores.csv",
    "nohup.out",
    "dump.sql",
    "documents/ids.py",
    "metrics/scores.json",
    "metrics/plots/scores.csv",
    "plots/explain.json",
    "src/intellicare/visits.csv",
    "tests/formats/x.csv",
    "slurm-1.out",
]
PROJECT_FILES = [
    "params.yaml",
    "dvc.lock",
    "analysis/plot.py",
    "experiments/mine.yaml",
    "rules/mine.yaml",
    "tasks/mine.yaml",
    "metrics/sepsis.json",
    "metrics/subgroups/sepsis.json",
    "metrics/plots/roc.csv",
    "docs/methods.md",
    "pipelines/records/metrics/scores.json",
    "tests/formats/format-1/records.tar.xz",
    "analysis.R",
    "run.sh",
    "sql/cohort.sql",
    "rules.yaml",
    "experiments/mine.yml",
    "metrics/.gitignore",
]


def run_git(directory, *arguments):
    process = subprocess.run(["git", *arguments], cwd=directory, capture_output=True, text=True, check=True)
    return process.stdout.splitlines()


def test_git_adds_only_code_parameters_metrics_and_docs(tmp_path):
    shutil.copyfile(support.ROOT / ".gitignore", tmp_path / ".gitignore")
    for name in (*PATIENT_FILES, *PROJECT_FILES):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    by_task = {"sepsis": {}}
    differences = {"declared": {"encoder": None, "model": "stack"}, "featured": {"model": "stack"}}
    data = {"source": "table", "prediction_time": "discharge"}
    metrics = StudyMetrics(data, {}, by_task, {"sepsis": differences}, by_task, by_task, by_task, {})
    write_metrics(tmp_path / "published", metrics)
    shutil.copyfile(tmp_path / "published/.gitignore", tmp_path / "metrics/.gitignore")
    shutil.rmtree(tmp_path / "published")
    run_git(tmp_path, "init", "--quiet")
    run_git(tmp_path, "add", "--all")
    assert set(run_git(tmp_path, "ls-files")) == {".gitignore", *PROJECT_FILES}


def test_allowlist_includes_all_tracked_and_package_files():
    list_ignored_arguments = ("ls-files", "--ignored", "--exclude-from=.gitignore")
    assert run_git(support.ROOT, *list_ignored_arguments, "--cached") == []
    ignored = run_git(support.ROOT, *list_ignored_arguments, "--others", "src")
    assert [name for name in ignored if "__pycache__" not in name] == []
