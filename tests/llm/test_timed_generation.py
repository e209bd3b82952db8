"""The recorded generation time, on a mock clock in which each stored sample takes 2 seconds."""

import types

import pandas as pd
import pytest
import timed_study

from intellicare import tables
from intellicare.io.files import read_json
from intellicare.llm import timed_generation
from intellicare.llm.cache import GenerationCache
from intellicare.llm.generate import LlmSession, generate

PROMPTS = ["sepsis", "heart failure", "sepsis", "acute kidney failure"]


@pytest.fixture(autouse=True)
def mock_clock(monkeypatch):
    clock, put, load_backend = types.SimpleNamespace(now=0), GenerationCache.put, LlmSession.load_backend

    def put_slowly(cache, cache_key, results):
        put(cache, cache_key, results)
        clock.now += 2 * len(results)

    def load_slowly(session, token_count):
        clock.now += 1000
        return load_backend(session, token_count)

    monkeypatch.setattr(GenerationCache, "put", put_slowly)
    monkeypatch.setattr(LlmSession, "load_backend", load_slowly)
    monkeypatch.setattr(timed_generation, "time", types.SimpleNamespace(perf_counter=lambda: clock.now))


def measure_time(params, prompts=PROMPTS, batches=None):
    prompt_set = timed_generation.identify_prompts(prompts)
    with timed_generation.TimedSession(params.llm, params.compute, prompt_set) as session:
        for batch in batches or [prompts]:
            session.generate(batch, None)
        return session.read_generation_time()


def test_time_survives_an_interruption_and_a_cached_rerun(make_params):
    def interrupt_after_first_batch():
        yield PROMPTS[:1]
        raise KeyboardInterrupt

    params = make_params({"llm.samples": 2, "llm.max_tokens": 3})
    with pytest.raises(KeyboardInterrupt):
        measure_time(params, batches=interrupt_after_first_batch())
    assert measure_time(params) == (12, False)
    assert measure_time(params, ["chronic"]) == (4, False)
    assert measure_time(params) == (12, False)
    assert measure_time(params, PROMPTS[:2]) == (8, True)
    assert measure_time(make_params({"llm.samples": 1, "llm.max_tokens": 3})) == (6, True)

    files = list(params.compute.store.parent.glob("generation-times/*/*.json"))
    assert [set(read_json(file)) for file in files] == [
        {"format", "prompts_digest", "sample_count", "seconds"}
    ] * 3
    for file in files:
        file.write_text("")
    assert measure_time(params) is None


def test_samples_stored_without_timing_have_no_time(make_params):
    params = make_params({"llm.samples": 1, "llm.max_tokens": 3})
    generate(PROMPTS, params.llm, params.compute)
    assert measure_time(params) is None


@pytest.mark.parametrize(("sample_count", "expected"), [(2, {"seconds": 12, "is_scaled": False}), (0, None)])
def test_stage_writes_the_time_beside_the_analyses(overrides, tmp_path, sample_count, expected):
    prompts = pd.DataFrame({"visit_id": list("abcd"), "prompt": PROMPTS, "tokens": 3, "shortened": False})
    tables.write_table(prompts, tables.PROMPTS, tmp_path / "artifacts/prompts/full.parquet")
    overrides |= {"llm.samples": sample_count, "llm.max_tokens": 3}
    timed_study.run_stages(tmp_path, overrides, [["generate", "full"]])
    assert read_json(tmp_path / "artifacts/analyses/full.json") == expected
    assert len(tables.read_table(tmp_path / "artifacts/analyses/full.parquet")) == 4 * sample_count
