"""Bad input and interruptions."""

import os
import signal
import sqlite3
import subprocess
import time

import pytest
import support
from studies import StudyRunner, parse_executed_stages

from intellicare import tables


def read_outputs(study):
    files = [
        file
        for directory in ("artifacts", "metrics", "report")
        for file in (study.root / directory).rglob("*")
    ]
    # The `sources` stage describes the new parameters and files before a later stage rejects them.
    names = ("sources", "params", "study-key.json", "training-size-key.json")
    source_outputs = [study.root / "artifacts" / name for name in names]
    return {
        file: file.read_bytes()
        for file in files
        if file.is_file() and not any(map(file.is_relative_to, source_outputs))
    }


@pytest.mark.parametrize(
    ("setup_command", "overrides", "expected_fragments"),
    [
        ("", {"data.rules": "unknown"}, ["data.rules", "corrected"]),
        ("rm data/*/PATIENTS.csv.gz", {}, ["data.path", "patients"]),
        ("truncate --size=-200 data/*/PRESCRIPTIONS.csv.gz", {}, ["PRESCRIPTIONS.csv.gz"]),
        ("cd data/* && cp DIAGNOSES_ICD.csv.gz ADMISSIONS.csv.gz", {}, ["ADMISSIONS.csv.gz", "admittime"]),
        ("", {"split.train": 0.75, "split.valid": 1e-9}, ["split.valid"]),
        ("mkdir empty", {"llm.model": "empty"}, ["llm.model"]),
        ("mkdir empty", {"embed.model": "empty"}, ["embed.model"]),
    ],
)
def test_invalid_input_prints_one_error_and_preserves_outputs(
    study, setup_command, overrides, expected_fragments
):
    original_outputs = read_outputs(study)
    study.run(setup_command or "true")
    study.set_params(overrides)
    [message] = [line for line in study.run("dvc repro", fails=True).splitlines() if line.startswith("Error")]
    assert all(fragment in message for fragment in expected_fragments), message
    assert read_outputs(study) == original_outputs


def test_single_class_task_fails_before_generation(study):
    rows = "".join(f"{20 + row % 60},F,{('gout', 'asthma')[row % 2]},0\n" for row in range(60))
    (study.root / "data" / "visits.csv").write_text("age,sex,conditions,readmission\n" + rows)
    study.set_params({"data.source": "table", "data.path": "data/visits.csv", "tasks": ["readmission"]})
    output = study.run("dvc repro", fails=True)
    assert "fewer than two classes of readmission" in output
    assert "generate@full" not in parse_executed_stages(output)
    assert study.run("git status --porcelain metrics") == ""


def count_stored_samples(study):
    with sqlite3.connect(study.root / ".store" / "generations.sqlite") as store:
        return store.execute("SELECT count(*) FROM samples").fetchone()[0]


def test_generation_resumes_after_interruption(study):
    analyses_file = study.root / "artifacts" / "analyses" / "full.parquet"
    # Enough samples for several batches; each batch is stored when it completes.
    total_count = 16 * tables.read_table(analyses_file)["visit_id"].nunique()
    study.set_params({"llm.samples": 16})
    forking_environment = study.env
    study.disable_fork_server()
    for command, signal_number in (("dvc repro", signal.SIGKILL), ("dvc exp run", signal.SIGINT)):
        initial_count = count_stored_samples(study)
        process = subprocess.Popen(
            [*command.split(), "generate"],
            cwd=study.root,
            env=study.env,
            start_new_session=True,
            # A shell ignores SIGINT in a background job, and child processes inherit that.
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )
        while count_stored_samples(study) == initial_count:
            assert process.poll() is None
            time.sleep(0.02)
        os.killpg(process.pid, signal_number)
        assert process.wait() != 0

    study.env = forking_environment
    remaining_count = total_count - count_stored_samples(study)
    assert remaining_count > 0
    assert f"{remaining_count}/{remaining_count} " in study.run("dvc repro generate").split("Generating")[-1]
    assert count_stored_samples(study) == len(tables.read_table(analyses_file)) == total_count


def test_experiment_conversion_does_not_overwrite_its_input(tmp_path):
    study = StudyRunner.create(tmp_path / "study", support.ROOT / "src")
    study.run("mkdir data && echo mine > data/diabetes.csv")
    assert "would overwrite" in study.run(
        "intellicare experiment diabetes --data data/diabetes.csv", fails=True
    )
    assert (study.root / "data" / "diabetes.csv").read_text() == "mine\n"
