"""`intellicare records check` against scores that are committed to a git repository."""

import copy
import json
import subprocess

import pytest
from click.testing import CliRunner

from intellicare.cli import main

SCORES = {
    "split": "valid",
    "tuning": {"steps": 10},
    "mentions": {"cases": 9, "tuned": {"f1": 0.8, "predicted": 70, "kinds": {"vitals": {"f1": 0.9}}}},
    "accepted": {"requested": 0.95, "precision": None, "brier": 0.1},
}


@pytest.fixture
def run_check(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "scores.json").write_text(json.dumps(SCORES))
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.org"]
    for arguments in (["init"], ["add", "."], ["commit", "-m", "Add scores"]):
        subprocess.run([*git, *arguments], check=True, capture_output=True)

    def check_scores(key, value, *options):
        scores = parent = copy.deepcopy(SCORES)
        *groups, name = key.split(".")
        for group in groups:
            parent = parent[group]
        parent[name] = value
        (tmp_path / "scores.json").write_text(json.dumps(scores))
        return CliRunner().invoke(main, ["records", "check", "--scores", "scores.json", *options])

    return check_scores


@pytest.mark.parametrize(
    ("key", "value", "status"),
    [
        ("mentions.tuned.f1", 0.779, "WORSE"),
        ("mentions.tuned.f1", None, "BECAME NULL"),
        ("mentions.tuned.f1", float("nan"), "BECAME NULL"),
        ("mentions.tuned", {}, "VANISHED"),
        ("accepted.brier", 0.13, "WORSE"),
        ("accepted.requested", 0.96, "CHANGED"),
        ("mentions.cases", 10, "CHANGED"),
        ("split", "test", "CHANGED"),
    ],
)
def test_regression_fails(run_check, key, value, status):
    result = run_check(key, value)
    assert result.exit_code == 1 and status in result.output and "FAILED: 1 of 5" in result.output


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("mentions.tuned.f1", 0.78),
        ("mentions.tuned.f1", 0.9),
        ("accepted.brier", 0.0),
        ("accepted.precision", 0.5),
        ("mentions.tuned.predicted", 1),
        ("mentions.tuned.kinds", {}),
        ("tuning.steps", 1),
    ],
)
def test_other_change_passes(run_check, key, value):
    result = run_check(key, value)
    assert result.exit_code == 0 and "Passed 5 checks" in result.output


def test_missing_baseline_is_reported(run_check):
    result = run_check("split", "valid", "--baseline", "other.json")
    assert result.exit_code == 1 and "HEAD has no other.json" in result.output
