"""`structure` with worker processes, with Ray and after a kill gives the tables of a serial run."""

import contextlib
import json
import os
import signal
import sqlite3
import subprocess
import sys
import time

import psutil
import pytest
import record_files
import record_support
import record_tagger
from llm.test_cluster import cluster  # noqa: F401
from record_tagger import NOTE, STAY

from intellicare.errors import InputError
from intellicare.llm.cluster import call_on_worker
from intellicare.records import output_directory, pipeline
from intellicare.records.extraction import checkpoint, parallel, worker_pool
from intellicare.records.extraction.tagger.predictor import Tagger

PATIENT_COUNT, FINISHED_COUNT = 9, 10  # the killed run finishes the first FINISHED_COUNT documents
KILLED_RUN = f"""
import itertools, json, multiprocessing, os, pathlib, signal, sys
from intellicare.cli import main
from intellicare.records.extraction import parallel, tagged_rows

def build_rows_then_kill(*arguments, counter=itertools.count(1)):
    if next(counter) == {FINISHED_COUNT}:
        worker_ids = [worker.pid for worker in multiprocessing.active_children()]
        pathlib.Path("workers.json").write_text(json.dumps(worker_ids))
        os.kill(os.getpid(), signal.SIGKILL)
    return []

parallel.CORE_BATCH_CHARACTERS, tagged_rows._build_document_rows = 1, build_rows_then_kill
main(sys.argv[1:])
"""


@pytest.fixture(scope="module")
def settings(tmp_path_factory):
    root = tmp_path_factory.mktemp("parallel")
    defaults = record_support.create_settings(root, {"compute.device": "cpu"})
    return defaults.replace_model(record_tagger.train_tiny_tagger(defaults, root))


@pytest.fixture(scope="module")
def input_directory(tmp_path_factory):
    root = tmp_path_factory.mktemp("in")
    for index in range(PATIENT_COUNT):
        record_files.write_pdf(root / f"p{index}/a.pdf", [NOTE.replace("180", f"18{index}")])
        (root / f"p{index}/b.txt").write_text(f"{NOTE}{' No fever.' * index}\f{STAY} {index}")
    (root / "p1/damaged.pdf").write_text("not a PDF")
    (root / "loose.txt").write_text(NOTE)
    return root


def run_structure(input_directory, directory, settings):
    """Return the summary, and the contents of every table."""
    summary = pipeline.structure(input_directory, directory, settings)
    assert not (directory / checkpoint.CHECKPOINT_FILE).exists()
    return summary, {file.relative_to(directory): file.read_bytes() for file in directory.rglob("*.parquet")}


@pytest.fixture(scope="module")
def serial_result(input_directory, settings, tmp_path_factory):
    directory = tmp_path_factory.mktemp("serial")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(os, "process_cpu_count", lambda: 1)
        result = run_structure(input_directory, directory, settings)
    assert len(output_directory.read_rows(directory / "mentions.parquet")) > 10 * PATIENT_COUNT
    assert [entry["file"] for entry in result[0]["unreadable"]] == ["loose.txt", "p1/damaged.pdf"]
    return result


def test_worker_processes_match_a_serial_run(input_directory, settings, serial_result, tmp_path, monkeypatch):
    monkeypatch.setattr(os, "process_cpu_count", lambda: 2)
    monkeypatch.setattr(parallel, "CORE_BATCH_CHARACTERS", 300)
    monkeypatch.delattr(Tagger, "tag_texts")  # only the workers can tag
    monkeypatch.delattr(parallel.directory.pdf, "read_pdf")
    assert run_structure(input_directory, tmp_path, settings) == serial_result


@pytest.mark.slow
def test_ray_matches_a_serial_run(cluster, input_directory, settings, serial_result, tmp_path, monkeypatch):  # noqa: F811
    compute = settings.compute.model_copy(update={"ray_address": cluster.address})
    monkeypatch.setattr(os, "process_cpu_count", lambda: 1)
    monkeypatch.setattr(parallel, "NODE_BATCH_CHARACTERS", 300)
    monkeypatch.delattr(Tagger, "tag_texts")
    assert (
        run_structure(input_directory, tmp_path, settings.model_copy(update={"compute": compute}))
        == serial_result
    )
    assert call_on_worker(compute, lambda: "free") == "free"  # abstraction needs the workers next


@pytest.mark.slow
def test_killed_run_continues(input_directory, settings, serial_result, tmp_path, monkeypatch):
    arguments = ["records", "structure", input_directory, "--out", "out", "--model", settings.llm.model]
    environment = os.environ | {"PYTHON_CPU_COUNT": "2"}
    process = subprocess.run([sys.executable, "-c", KILLED_RUN, *arguments], cwd=tmp_path, env=environment)
    assert process.returncode == -signal.SIGKILL
    worker_ids = json.loads((tmp_path / "workers.json").read_text())
    assert len(worker_ids) == 2
    for worker_id in worker_ids:
        wait_until_exited(worker_id)
    assert {file.stat().st_mode & 0o777 for file in tmp_path.glob("out/*.sqlite*")} == {0o600}

    tagged_texts, tag_texts = [], Tagger.tag_texts
    monkeypatch.setattr(os, "process_cpu_count", lambda: 1)
    monkeypatch.setattr(
        Tagger, "tag_texts", lambda self, texts: tagged_texts.extend(texts) or tag_texts(self, texts)
    )
    monkeypatch.delattr(Tagger, "_answer_requests")  # all headers were finished
    read_paths, read_pdf = [], parallel.directory.pdf.read_pdf
    monkeypatch.setattr(
        parallel.directory.pdf,
        "read_pdf",
        lambda path, language: read_paths.append(path.name) or read_pdf(path, language),
    )
    assert run_structure(input_directory, tmp_path / "out", settings) == serial_result
    texts = [row["text"] for row in output_directory.read_rows(tmp_path / "out/documents.parquet")]
    assert tagged_texts and set(tagged_texts).isdisjoint(texts[:FINISHED_COUNT])
    assert read_paths == ["damaged.pdf"]


def wait_until_exited(process_id):
    deadline = time.monotonic() + 60
    with contextlib.suppress(psutil.NoSuchProcess):
        while psutil.Process(process_id).status() != psutil.STATUS_ZOMBIE:
            assert time.monotonic() < deadline
            time.sleep(0.05)


def test_killed_worker_is_reported():
    with pytest.raises(InputError, match="worker process was killed"), worker_pool.WorkerPool() as pool:
        list(pool.map_batches(os._exit, [1]))


def compute_results(directory, items, context="model"):
    """Return the results of `items`, and the items that had to be computed. Negative items fail."""
    computed_items = []

    def produce_results(missing_items):
        computed_items.extend(missing_items)
        return (
            [(index, [item] if item >= 0 else "error")]
            for index, item in reversed([*enumerate(missing_items)])
        )

    with checkpoint.open_checkpoint(directory) as store:
        return list(store.iterate_results(context, items, produce_results)), computed_items


def test_only_equal_items_with_an_equal_context_are_reused(tmp_path, monkeypatch):
    assert compute_results(tmp_path, [1, -1, 2, 1]) == ([[1], "error", [2], [1]], [1, -1, 2])
    assert compute_results(tmp_path, [3, 2, -1]) == ([[3], [2], "error"], [3, -1])
    assert compute_results(tmp_path, [2], "retuned model") == ([[2]], [2])
    monkeypatch.setattr(checkpoint, "_hash_code", lambda: "upgraded")
    assert compute_results(tmp_path, [2]) == ([[2]], [2])


@pytest.mark.parametrize("problem", ["truncated", "not a database", "newer"])
def test_unusable_checkpoint_is_replaced(tmp_path, caplog, problem):
    file = tmp_path / checkpoint.CHECKPOINT_FILE
    compute_results(tmp_path, [1])
    if problem == "newer":
        with contextlib.closing(sqlite3.connect(file)) as connection:
            connection.execute(f"PRAGMA user_version = {checkpoint.FORMAT + 1}")
    else:
        file.write_bytes(file.read_bytes()[:5000] if problem == "truncated" else b"x" * 5000)
    assert compute_results(tmp_path, [1]) == ([[1]], [1])
    assert "starts again" in caplog.text


def test_concurrent_run_is_rejected(tmp_path):
    with checkpoint.open_checkpoint(tmp_path), pytest.raises(InputError, match="another `records structure`"):
        compute_results(tmp_path, [1])
