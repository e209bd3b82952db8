import shutil
import subprocess
from pathlib import Path

import pytest
import support
from click.testing import CliRunner

from intellicare.cli import main
from intellicare.io.files import write_json

SCORES = {"auroc": 0.8, "auroc_low": 0.7, "auprc": None, "brier": 0.1, "calibration_slope": 1.0}


def run_git(*arguments):
    subprocess.run(
        ["git", "-c", "user.name=Test", "-c", "user.email=test@example.org", *arguments], check=True
    )


def write_metrics(scores=SCORES, cohort="a", split="b"):
    write_json(
        {"source": "synthetic", "fingerprint": {"cohort": cohort, "split": split}}, Path("metrics/data.json")
    )
    write_json({"stack": scores}, Path("metrics/mortality.json"))


def commit_metrics():
    run_git("add", ".")
    run_git("commit", "-qm", "Record metrics")


def run_check(*arguments):
    result = CliRunner().invoke(main, ["check", *map(str, arguments)], catch_exceptions=False)
    return result.exit_code, result.output


@pytest.fixture(autouse=True)
def study_directory(tmp_path, monkeypatch):
    """Create a study in a repository subdirectory whose name contains a space."""
    run_git("init", "-q", tmp_path / "repository")
    directory = tmp_path / "repository" / "my study"
    directory.mkdir()
    monkeypatch.chdir(directory)
    shutil.copy(support.ROOT / "params.yaml", directory)
    (directory / "dvc.yaml").touch()
    write_metrics()
    commit_metrics()


@pytest.mark.parametrize(
    ("change", "expected_exit_code", "expected_text"),
    [
        ({}, 0, "Passed 4 checks"),
        ({"auroc": 0.79}, 0, "Passed"),
        ({"auroc": 0.7899}, 1, "WORSE"),
        ({"auroc": 0.9, "brier": 0.05}, 0, "better"),
        ({"brier": 0.12}, 1, "WORSE"),
        ({"calibration_slope": 0.5, "auroc_low": 0.1}, 0, "Passed"),
        ({"auroc": None}, 1, "BECAME NULL"),
        ({"calibration_slope": None}, 1, "BECAME NULL"),
    ],
)
def test_check_applies_the_direction_of_each_metric(change, expected_exit_code, expected_text):
    write_metrics(SCORES | change)
    exit_code, output = run_check()
    assert exit_code == expected_exit_code and expected_text in output


def test_check_fails_on_missing_metric_or_task():
    write_metrics({"brier": 0.1, "calibration_slope": 1.0})
    assert run_check()[0] == 1
    Path("metrics/mortality.json").unlink()
    exit_code, output = run_check()
    assert exit_code == 1 and output.count("VANISHED") == 3


@pytest.mark.parametrize("change", [{"cohort": "x"}, {"split": "x"}, {"cohort": None}])
def test_check_fails_on_changed_fingerprint(change):
    write_metrics(**change)
    exit_code, output = run_check()
    assert exit_code == 1 and f"data.{next(iter(change))}" in output


def test_check_supports_revision_tolerance_and_markdown_options(monkeypatch):
    write_metrics(SCORES | {"auroc": 0.75})
    commit_metrics()
    monkeypatch.chdir("metrics")
    assert run_check()[0] == 0
    assert run_check("--against", "HEAD~1", "--tolerance", 0.1)[0] == 0
    exit_code, output = run_check("--against", "HEAD~1", "--markdown")
    assert exit_code == 1 and "synthetic" in output
    assert "| `mortality.stack.auroc` | 0.8000 | 0.7500 | -0.0500 | WORSE  |" in output


def test_check_compares_external_metrics_with_committed_baseline(tmp_path):
    write_metrics(SCORES | {"auroc": 0.5})  # uncommitted, so it does not change the baseline
    external_directory = shutil.copytree("metrics", tmp_path / "fresh")
    exit_code, output = run_check("--metrics", external_directory, "--baseline", "metrics")
    assert exit_code == 1 and "-0.3000" in output


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--against", "nowhere"], "git knows no commit 'nowhere'"),
        (["--baseline", "absent"], "HEAD has no metrics in absent"),
        (["--metrics", "absent"], "absent contains no metrics"),
        (["--tolerance", "nan"], "finite"),
    ],
)
def test_check_reports_invalid_arguments(arguments, message):
    exit_code, output = run_check(*arguments)
    assert exit_code == 1 and message in output


def test_check_fails_on_empty_baseline_or_malformed_file():
    write_metrics(dict.fromkeys(SCORES))
    commit_metrics()
    assert run_check() == (
        1,
        "Error: the baseline holds no metric to compare with; commit the metrics of a full run\n",
    )
    Path("metrics/mortality.json").write_text("<<<<<<< HEAD")
    exit_code, output = run_check()
    assert exit_code == 1 and "mortality.json is not a metrics file" in output
