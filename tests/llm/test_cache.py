import contextlib
import resource
import shutil
import signal
import sqlite3
import subprocess
import sys
import time

import pandas as pd
import pytest
import support
from click.testing import CliRunner

from intellicare import tables
from intellicare.cli import main
from intellicare.errors import InputError
from intellicare.llm import hub
from intellicare.llm.backends.transformers import TransformersBackend
from intellicare.llm.cache import CacheKey, GenerationCache
from intellicare.llm.estimate import estimate_generation
from intellicare.llm.generate import LlmSession, generate
from intellicare.llm.interface import Result, Sample
from intellicare.llm.job import GenerationJob
from intellicare.llm.tokens import PromptTokenizer

CACHE_KEY = CacheKey("model", {"seed": 0})
STAGE_COMMAND = [sys.executable, str(support.ROOT / "stages" / "generate.py")]


def generate_samples(prompts, params, **options):
    return generate(prompts, params.llm, params.compute, **options)


def count_cached_samples(params):
    return sum(entry.sample_count for entry in GenerationCache(params.compute.store).list_entries())


def write_prompts(directory, prompts, variant="full"):
    visit_ids = [f"v{row}" for row in range(len(prompts))]
    rows = pd.DataFrame({"visit_id": visit_ids, "prompt": prompts, "tokens": 1, "shortened": False})
    tables.write_table(rows, tables.PROMPTS, directory / "artifacts" / "prompts" / f"{variant}.parquet")


@pytest.fixture
def backend_requests(monkeypatch):
    """Return a list that records every request to the transformers back end."""
    requests, original_generate = [], TransformersBackend.generate
    monkeypatch.setattr(
        TransformersBackend,
        "generate",
        lambda self, new_requests, *arguments: (
            requests.extend(new_requests) or original_generate(self, new_requests, *arguments)
        ),
    )
    return requests


def test_only_missing_samples_are_generated(make_params, prompts, backend_requests, monkeypatch):
    four_samples = generate_samples([*prompts, prompts[0]], make_params())
    assert four_samples[-1] == four_samples[0] and len(backend_requests) == len(prompts)
    backend_requests.clear()
    eight_samples = generate_samples(prompts, make_params({"llm.samples": 8}))
    assert {request.indices for request in backend_requests} == {(4, 5, 6, 7)}
    assert [samples[:4] for samples in eight_samples] == four_samples[:-1]
    monkeypatch.delattr(TransformersBackend, "__init__")  # loading the model would now fail
    assert generate_samples(prompts[::-1], make_params({"llm.samples": 2})) == [
        samples[:2] for samples in eight_samples[::-1]
    ]


def test_cache_key_includes_every_setting_that_affects_samples(make_params, make_llm, tiny_llm, tmp_path):
    def compute_key_id(setting_overrides=None, schema=None):
        params = make_params(setting_overrides)
        return GenerationJob(LlmSession(params.llm, params.compute), schema).cache_key.id

    setting_overrides = {
        "backend": "vllm",
        "dtype": "bfloat16",
        "max_tokens": 9,
        "temperature": 0.5,
        "top_p": 0.5,
        "seed": 1,
    }
    key_ids = [
        compute_key_id(),
        compute_key_id(schema={}),
        *(compute_key_id({f"llm.{name}": value}) for name, value in setting_overrides.items()),
    ]
    copied_model = shutil.copytree(tiny_llm, tmp_path / "moved")
    assert (
        compute_key_id({"llm.model": copied_model, "llm.samples": 9, "llm.context": 300}) == compute_key_id()
    )
    shutil.copy(make_llm(initializer_range=0.1) / "model.safetensors", copied_model)
    key_ids.append(compute_key_id({"llm.model": copied_model}))
    assert len(set(key_ids)) == len(key_ids)


def test_a_cached_hub_model_needs_no_network(monkeypatch):
    name = support.make_params().llm.model
    directory = hub.locate_model(name)
    monkeypatch.setattr("socket.socket.connect", lambda *_: pytest.fail("unexpected socket connection"))
    monkeypatch.setattr("httpx2.Client.send", lambda *_, **__: pytest.fail("unexpected HTTP request"))
    assert hub.locate_model(name) == directory and hub.resolve_revision(name, None) == directory.name


def test_cache_file_is_private_and_contains_no_prompt(make_params):
    params = make_params()
    generate_samples(["a rare condition"], params)
    file = params.compute.store
    assert file.stat().st_mode & 0o077 == file.parent.stat().st_mode & 0o077 == 0
    assert b"rare condition" not in file.read_bytes()


def test_generate_returns_sample_cached_by_concurrent_run(make_params, monkeypatch):
    params, original_generate, concurrent_sample = (
        make_params(),
        TransformersBackend.generate,
        Sample("concurrent", 2.0, 1, False),
    )
    concurrent_generation = GenerationJob(LlmSession(params.llm, params.compute))

    def generate_after_concurrent_write(self, requests, schema, greedy):
        concurrent_generation.cache.put(concurrent_generation.cache_key, [Result("p", 1, concurrent_sample)])
        return original_generate(self, requests, schema)

    monkeypatch.setattr(TransformersBackend, "generate", generate_after_concurrent_write)
    assert generate_samples(["p"], params)[0][1] == concurrent_sample


def test_concurrent_writers_read_identical_samples(tmp_path):
    script = """
import pathlib, sys
from intellicare.llm.cache import *
input()
cache, cache_key = GenerationCache(pathlib.Path(sys.argv[1])), CacheKey("m", {})
for index in range(40):
    cache.put(cache_key, [Result(str(index), 0, Sample(sys.argv[2], 1.0, 1, False))])
    print(cache.get(cache_key, [str(index)], 1))
"""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    processes = [
        subprocess.Popen([sys.executable, "-c", script, tmp_path / "s", name], **pipes) for name in "ab"
    ]
    for process in processes:
        process.stdin.write(b"\n")
        process.stdin.flush()
    first_output, second_output = (process.communicate()[0] for process in processes)
    assert first_output == second_output and first_output.count(b"Sample") == 40


@pytest.mark.slow
def test_stage_resumes_after_sigkill(make_study, make_params):
    directory, params = make_study(), make_params()
    prompts = [f"patient {index}" for index in range(400)]
    write_prompts(directory, prompts)
    with subprocess.Popen([*STAGE_COMMAND, "full"]) as process:
        while not count_cached_samples(params) and process.poll() is None:
            time.sleep(0.02)
        process.send_signal(signal.SIGKILL)
    generation = GenerationJob(LlmSession(params.llm, params.compute))
    cached_samples = generation.get_cached_samples(prompts)
    assert 0 < count_cached_samples(params) < 1600

    completed_process = subprocess.run([*STAGE_COMMAND, "full"], capture_output=True, text=True, check=True)
    lines = (completed_process.stdout + completed_process.stderr).strip().splitlines()
    assert all(line.startswith("Generating") for line in lines)
    assert f"/{1600 - sum(map(len, cached_samples))} " in lines[0]
    analyses = tables.read_table(directory / "artifacts/analyses/full.parquet")
    assert analyses["visit_id"].tolist() == [f"v{row}" for row in range(400) for _ in range(4)]
    for row, samples in enumerate(cached_samples):
        for index, sample in samples.items():
            assert tuple(analyses.iloc[4 * row + index])[1:] == (index, *sample[:-1])


@pytest.mark.slow
@pytest.mark.parametrize(("variant", "sample_count"), [("cohort_only", 4), ("full", 0)])
def test_stage_without_requests_does_not_import_torch(make_study, variant, sample_count):
    directory = make_study({"llm.samples": sample_count, "llm.model": "unused"})
    write_prompts(directory, ["p"], variant)
    command = [sys.executable, "-X", "importtime", STAGE_COMMAND[1], variant]
    imports = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert " pandas\n" in imports and " torch\n" not in imports
    assert tables.read_table(directory / f"artifacts/analyses/{variant}.parquet").empty


def test_keyboard_interrupt_preserves_completed_samples(make_params, prompts, monkeypatch):
    params, original_generate = make_params(), TransformersBackend.generate

    def generate_then_interrupt(*arguments):
        yield next(original_generate(*arguments))
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(TransformersBackend, "generate", generate_then_interrupt)
        generate_samples(prompts, params)
    assert 0 < count_cached_samples(params) < 24
    generate_samples(prompts, params)
    assert count_cached_samples(params) == 24


def test_full_disk_preserves_cached_samples(tmp_path):
    cache, small_sample = GenerationCache(tmp_path / "s"), Sample("kept", 1.0, 1, False)
    cache.put(CACHE_KEY, [Result("a", 0, small_sample)])
    large_results = [Result("b", 0, small_sample._replace(text="x" * 500_000))]
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    with pytest.raises(InputError, match=r"compute\.store.*disk space"):
        try:
            resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, limits[1]))
            cache.put(CACHE_KEY, large_results)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert cache.get(CACHE_KEY, ["a", "b"], 1) == [{0: small_sample}, {}]
    cache.put(CACHE_KEY, large_results)
    assert cache.get(CACHE_KEY, ["b"], 1) == [{0: large_results[0].sample}]


@pytest.mark.parametrize("statement", ["PRAGMA user_version = 2", "PRAGMA application_id = 0", None])
def test_incompatible_file_is_rejected_and_unmodified(tmp_path, statement):
    file = GenerationCache(tmp_path / "s").file
    if statement:
        with contextlib.closing(sqlite3.connect(file)) as connection:
            connection.execute(statement)
    else:
        file.write_text("not a database, but somebody's notes")
    original_bytes = file.read_bytes()
    with pytest.raises(InputError, match=r"compute\.store.*another file"):
        GenerationCache(file)
    assert file.read_bytes() == original_bytes


def test_prune_requires_selection_and_confirmation(make_study, make_params):
    def invoke_store_command(*arguments):
        return CliRunner().invoke(main, ["store", *arguments])

    make_study()
    params = make_params()
    assert "empty" in invoke_store_command("list").output and not params.compute.store.exists()
    cache = GenerationCache(params.compute.store)
    cache.put(CACHE_KEY, [Result("p", 0, Sample("first text", 1.0, 3, False))])
    cache.put(CacheKey("other", {"seed": 1}), [Result("p", 0, Sample("second text", 1.0, 3, False))])
    listing = invoke_store_command("list").output
    assert CACHE_KEY.id in listing and "3 tokens" in listing and "text" not in listing
    for arguments in ([], ["--model", ""], ["no-such-id"], ["--all", CACHE_KEY.id]):
        assert invoke_store_command("prune", "--yes", *arguments).exit_code != 0
    assert "would delete 2" in invoke_store_command("prune", "--all").output
    assert "Nothing" in invoke_store_command("prune", "--before", "2001-01-01", "--yes").output
    assert count_cached_samples(params) == 2
    assert "Deleted 1" in invoke_store_command("prune", "--model", "model", "--yes").output
    assert [entry.cache_key.model for entry in cache.list_entries()] == ["other"]
    assert b"first text" not in cache.file.read_bytes()


def test_estimate_caches_timed_samples(make_params):
    params, prompts = make_params(), [f"patient {index}" for index in range(100)]
    initial_estimate = estimate_generation(prompts, params.llm, params.compute)
    assert initial_estimate[:3] == (100, sum(PromptTokenizer(params.llm).count_tokens(prompts)), 400)
    assert (
        0 < initial_estimate.cached_count == count_cached_samples(params) < 400
        and initial_estimate.remaining_seconds > 0
    )
    timed_token_count = GenerationCache(params.compute.store).list_entries()[0].token_count
    total_token_count = sum(
        sample.tokens for samples in generate_samples(prompts, params) for sample in samples
    )
    truncated_count = sum(sample.cut_short for row in generate_samples(prompts, params) for sample in row)
    assert initial_estimate.remaining_tokens == pytest.approx(total_token_count - timed_token_count, rel=0.25)
    assert estimate_generation(prompts, params.llm, params.compute)[3:] == (400, 0, 0, 400, truncated_count)
    assert 0 < truncated_count < 400
    assert initial_estimate.truncated_count / initial_estimate.inspected_count == pytest.approx(
        truncated_count / 400, abs=0.15
    )
