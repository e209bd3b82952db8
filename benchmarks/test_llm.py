"""Benchmark generation against vLLM's CPU build and llama.cpp, and embedding against sentence-transformers.

Start-up time is excluded for both. Sample lengths are random, so compare the generation benchmarks by
`tokens_per_second` in `extra_info`.

llama.cpp needs `llama-server` on PATH, and the default model as a GGUF file in INTELLICARE_BENCH_GGUF.
"""

import json
import os
import subprocess
import sys

import httpx
import pytest
import support
import yaml
from llama_server import serve_model

from intellicare import config, tables
from intellicare.llm import hub
from intellicare.llm.embed import Embedder
from intellicare.llm.generate import LlmSession, generate, resolve_auto_settings
from intellicare.llm.interface import Request
from intellicare.llm.job import GenerationJob
from intellicare.llm.tokens import PromptTokenizer

PROMPT_COUNT, PROMPT_TOKENS, SAMPLE_COUNT, MAX_TOKENS = 16, 700, 8, 128
# With one cache per slot, a step does not attend over the other prompts.
LLAMA_CPP_OPTIONS = [
    *("--no-kv-unified", "--flash-attn", "off", "--parallel", "32", "--ctx-size", "32768"),
    *("--cache-ram", "0", "--threads", str(os.process_cpu_count())),
]

# vLLM's standard API, with log-probabilities since perplexity needs them. For each input line of token
# ids, the script prints the number of generated tokens.
VLLM_SCRIPT = f"""
import json, sys
from vllm import LLM, SamplingParams

if __name__ == "__main__":
    options = dict(enforce_eager=True, enable_chunked_prefill=False, max_num_batched_tokens=8192)
    model = LLM(sys.argv[1], dtype=sys.argv[2], **options)
    for line in sys.stdin:
        prompts, limit = json.loads(line)
        sampling = SamplingParams(n={SAMPLE_COUNT}, max_tokens=limit, temperature=1, top_p=0.95, logprobs=0)
        outputs = model.generate([dict(prompt_token_ids=ids) for ids in prompts], sampling, use_tqdm=False)
        token_count = sum(len(sample.token_ids) for output in outputs for sample in output.outputs)
        print("written", token_count, flush=True)
"""


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    directory = tmp_path_factory.mktemp("study")
    overrides = {
        "data.source": "mimic3",
        "data.path": support.require_open_data("ehr/mimic-iii-demo-1.4"),
        "llm.backend": "transformers",
        "llm.samples": SAMPLE_COUNT,
        "llm.max_tokens": MAX_TOKENS,
        "compute.device": "cpu",
    }
    (directory / "params.yaml").write_text(yaml.safe_dump(support.load_param_values(overrides)))
    for stage, *arguments in (["preprocess"], ["cohorts"], ["prompt", "full"]):
        subprocess.run(
            [sys.executable, support.ROOT / f"stages/{stage}.py", *arguments], cwd=directory, check=True
        )
    return directory


@pytest.fixture(scope="module")
def params(study):
    return config.load_params(study / "params.yaml", study)


@pytest.fixture(scope="module")
def prompts(study):
    rows = tables.read_table(study / "artifacts/prompts/full.parquet")
    return rows["prompt"][(rows["tokens"] - PROMPT_TOKENS).abs().nsmallest(PROMPT_COUNT).index].tolist()


@pytest.fixture(scope="module")
def analyses(params, prompts):
    return [sample.text for samples in generate(prompts, params.llm, params.compute) for sample in samples]


def record_throughput(benchmark, token_count):
    assert token_count > PROMPT_COUNT * SAMPLE_COUNT
    benchmark.extra_info |= {
        "tokens": token_count,
        "tokens_per_second": token_count / benchmark.stats["mean"],
    }


@pytest.mark.benchmark(group="generate")
def test_generate_ours(benchmark, params, prompts):
    generation = GenerationJob(LlmSession(params.llm, params.compute))
    requests = [Request(prompt, tuple(range(SAMPLE_COUNT))) for prompt in prompts]
    backend = generation.load_backend(requests)
    benchmark.pedantic(generation.run, (backend, requests), rounds=1)
    record_throughput(
        benchmark,
        sum(sample.tokens for row in generation.get_cached_samples(prompts) for sample in row.values()),
    )


@pytest.mark.benchmark(group="generate")
@pytest.mark.skipif(not (support.ROOT / ".venv-vllm").exists(), reason="scripts/vllm-cpu.sh has not been run")
def test_generate_vllm(benchmark, params, prompts):
    command = [
        support.ROOT / "scripts/vllm-cpu.sh",
        "python",
        "-c",
        VLLM_SCRIPT,
        hub.locate_model(params.llm.model),
    ]
    # The same dtype as ours, since the CPU may only emulate bfloat16.
    command.append(resolve_auto_settings(params.llm, params.compute).dtype)
    prompt_tokenizer = PromptTokenizer(params.llm)
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:

        def generate_with_vllm(texts, max_tokens):
            print(json.dumps([prompt_tokenizer.encode(texts), max_tokens]), file=process.stdin, flush=True)
            return next(int(line.split()[1]) for line in process.stdout if line.startswith("written "))

        generate_with_vllm(["Warm up.", "And again."], 8)
        # One round: a second would find the prompts in vLLM's prefix cache.
        record_throughput(benchmark, benchmark.pedantic(generate_with_vllm, (prompts, MAX_TOKENS), rounds=1))
        process.communicate()


@pytest.mark.benchmark(group="generate")
@pytest.mark.skipif("INTELLICARE_BENCH_GGUF" not in os.environ, reason="INTELLICARE_BENCH_GGUF is not set")
def test_generate_llama_cpp(benchmark, params, prompts):
    """The samples of a prompt share its prefill. No log-probabilities are requested, which saves it work."""
    sampling = {"n_cmpl": SAMPLE_COUNT, "samplers": ["temperature", "top_p"], "temperature": 1, "top_p": 0.95}
    prompt_tokenizer = PromptTokenizer(params.llm)
    with serve_model(os.environ["INTELLICARE_BENCH_GGUF"], LLAMA_CPP_OPTIONS) as url:

        def generate_with_llama_cpp(texts, max_tokens):
            body = sampling | {"prompt": prompt_tokenizer.encode(texts), "n_predict": max_tokens}
            response = httpx.post(f"{url}/completion", json=body, timeout=None, trust_env=False)
            return sum(sample["tokens_predicted"] for sample in response.raise_for_status().json())

        generate_with_llama_cpp(["Warm up.", "And again."], 8)
        record_throughput(
            benchmark, benchmark.pedantic(generate_with_llama_cpp, (prompts, MAX_TOKENS), rounds=1)
        )


@pytest.fixture(scope="module")
def peer_embedder(params):
    from sentence_transformers import SentenceTransformer

    return SentenceTransformer(str(hub.locate_model(params.embed.model)), device="cpu")


@pytest.mark.benchmark(group="embed")
def test_embed_ours(benchmark, params, analyses, peer_embedder):
    embedder = Embedder(params.embed, params.compute)
    vectors = benchmark.pedantic(embedder.encode, (analyses,), rounds=3, warmup_rounds=1)
    benchmark.extra_info["cosine"] = cosine = float((vectors * peer_embedder.encode(analyses)).sum(1).min())
    assert cosine >= 0.999


@pytest.mark.benchmark(group="embed")
def test_embed_peer(benchmark, analyses, peer_embedder):
    vectors = benchmark.pedantic(peer_embedder.encode, (analyses,), rounds=3, warmup_rounds=1)
    assert len(vectors) == len(analyses)
