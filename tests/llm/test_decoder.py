import copy
import json
import math
import random

import pytest
import support
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from transformers import AutoModelForCausalLM, TopPLogitsWarper

from intellicare.llm import decoder, hub, sampling
from intellicare.llm.backends.transformers import TransformersBackend
from intellicare.llm.interface import Request
from intellicare.llm.sampling import SequenceState, TokenSampler, sample_top_p

PRETRAINED_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
LLAMA3_ROPE = {
    "rope_type": "llama3",
    "rope_theta": 500000.0,
    "factor": 8.0,
    "low_freq_factor": 1.0,
    "high_freq_factor": 4.0,
    "original_max_position_embeddings": 64,
}


def generate_samples(backend, requests, schema=None):
    results = [result for results in backend.generate(requests, schema) for result in results]
    assert len(results) == sum(len(request.indices) for request in requests)
    return {(prompt, index): sample for prompt, index, sample in results}


def assert_samples_close(actual, expected):
    assert actual.keys() == expected.keys()
    for key, sample in actual.items():
        approximate_fields = {"perplexity": pytest.approx(expected[key].perplexity, rel=1e-4)}
        approximate_fields["scores"] = [
            (end, pytest.approx(score, abs=1e-3)) for end, score in expected[key].scores
        ]
        assert sample._replace(scores=list(sample.scores)) == expected[key]._replace(**approximate_fields)


def assert_greedy_matches_transformers(params, prompts):
    backend = TransformersBackend(params.llm, params.compute)
    actual = generate_samples(backend, [Request(prompt, (0, 1)) for prompt in prompts])
    model = AutoModelForCausalLM.from_pretrained(hub.locate_model(params.llm.model), dtype=torch.float32)
    for prompt, token_ids in zip(prompts, backend.prompt_tokenizer.encode(prompts), strict=True):
        output = model.generate(
            torch.tensor([token_ids]),
            attention_mask=torch.ones(1, len(token_ids)),
            do_sample=False,
            max_new_tokens=params.llm.max_tokens,
            output_logits=True,
            return_dict_in_generate=True,
        )
        tokens = output.sequences[0, len(token_ids) :]
        scores = torch.cat(output.logits).log_softmax(-1)[range(len(tokens)), tokens]
        sample, has_stop_token = actual[prompt, 1], tokens[-1].item() in backend.sampler.stop_token_ids
        assert (sample.tokens, sample.cut_short) == (len(tokens), not has_stop_token)
        text_tokens = tokens[:-1] if has_stop_token else tokens
        assert sample.text == backend.prompt_tokenizer.tokenizer.decode(text_tokens, skip_special_tokens=True)
        assert sample.perplexity == pytest.approx(math.exp(-scores.mean()), rel=1e-4)
    return backend


@pytest.mark.parametrize(
    ("model_type", "options", "uses_decoder"),
    [
        ("llama", {}, True),
        ("llama", {"rope_parameters": LLAMA3_ROPE, "head_dim": 12, "num_key_value_heads": 4}, True),
        ("qwen2", {}, True),
        ("qwen3", {"head_dim": 16, "tie_word_embeddings": True}, True),
        ("mistral", {"sliding_window": None}, True),
        ("mistral", {"sliding_window": 16}, False),
        ("llama", {"attention_bias": True}, False),
        ("gpt2", {}, False),
    ],
)
def test_greedy_samples_match_transformers(make_llm, make_params, prompts, model_type, options, uses_decoder):
    params = make_params({"llm.model": make_llm(model_type, **options), "llm.temperature": 0})
    backend = assert_greedy_matches_transformers(params, [*prompts, prompts[1] + " more"])
    assert (backend.decoder is not None) == uses_decoder


def test_short_prompts_with_shared_prefixes_match_transformers(make_params, prompts):
    prefixed_prompts = [
        f"{prefix} {suffix}" for prefix in prompts[3:] for suffix in ("risk", "risk of death", "low")
    ]
    assert_greedy_matches_transformers(
        make_params({"llm.temperature": 0, "llm.max_tokens": 8}), [*prefixed_prompts, prompts[4]]
    )


@pytest.mark.slow
def test_pretrained_model_matches_transformers(make_params):
    params = make_params({"llm.model": PRETRAINED_MODEL, "llm.temperature": 0, "llm.max_tokens": 6})
    assert assert_greedy_matches_transformers(
        params, ["What is sepsis?", "Name a drug for high blood pressure."]
    ).decoder


@pytest.mark.slow
def test_samples_are_independent_of_batching_and_decoder(make_params, prompts, monkeypatch):
    params = make_params({"llm.temperature": 1.3, "llm.max_tokens": 70})
    requests = [Request(prompt, tuple(range(1 + index % 4))) for index, prompt in enumerate(prompts)]
    backend = TransformersBackend(params.llm, params.compute)
    batched_samples = generate_samples(backend, requests)
    lengths = [sample.tokens for sample in batched_samples.values()]
    assert min(lengths) < 16 and max(lengths) > 32  # rows and prompts were deactivated at different steps
    assert len({sample.text for sample in batched_samples.values()}) == len(batched_samples)

    unbatched_samples = {}
    for prompt, index in batched_samples:
        unbatched_samples |= generate_samples(backend, [Request(prompt, (index,))])
    assert_samples_close(batched_samples, unbatched_samples)
    monkeypatch.setattr(decoder, "supports_model", lambda *_: False)
    assert_samples_close(
        batched_samples, generate_samples(TransformersBackend(params.llm, params.compute), requests)
    )


def test_scores_match_transformers_across_cache_growth_and_compaction(tiny_llm):
    rng = random.Random(0)
    prompts = [[rng.randrange(256) for _ in range(length)] for length in (5, 21, 13, 9, 3)]
    sequences = [
        [SequenceState("", index, random.Random(rng.random())) for index in range(sample_count)]
        for sample_count in (1, 4, 2, 3, 1)
    ]
    model = AutoModelForCausalLM.from_pretrained(tiny_llm, dtype=torch.float32)
    sampler = TokenSampler(2.0, 1.0, 140, frozenset(range(4)))
    list(decoder.Decoder(copy.deepcopy(model).to(support.DEVICE)).generate(prompts, sequences, sampler))

    lengths = [max(len(sequence.tokens) for sequence in samples) for samples in sequences]
    assert min(lengths) < 64 and max(lengths) > 128
    for prompt, samples in zip(prompts, sequences, strict=True):
        for sequence in samples:
            logits = model(torch.tensor([prompt + sequence.tokens])).logits[0, len(prompt) - 1 : -1]
            expected = logits.log_softmax(-1)[range(len(logits)), sequence.tokens]
            assert sequence.scores == pytest.approx(expected.tolist(), abs=1e-3)


@pytest.mark.slow
def test_batches_fit_cache_bytes(make_params, prompts):
    params = make_params()
    backend = TransformersBackend(params.llm, params.compute)
    backend.cache_bytes = 600 * backend.decoder.cache_bytes_per_token
    batches = list(backend._batch_requests([Request(prompt, (0, 1, 2, 3)) for prompt in prompts]))
    assert 1 < len(batches) < len(prompts)
    for batch in batches:
        assert len(batch) * (max(len(token_ids) for token_ids, _ in batch) + 4 * 40) <= 600


@pytest.mark.parametrize(("temperature", "top_p"), [(1.0, 0.95), (0.7, 0.5), (1.5, 1.0), (1.0, 0.15)])
def test_token_distribution_matches_transformers(temperature, top_p):
    logits = torch.full((1, 700), -30.0)
    logits[0, 3::17] = torch.randn(41, generator=torch.Generator().manual_seed(0))
    expected = TopPLogitsWarper(top_p)(None, logits / temperature).double().softmax(-1)[0]
    sequences = [SequenceState("", 0, random.Random(seed)) for seed in range(4000)]
    TokenSampler(temperature, top_p, 1, frozenset()).append_tokens(
        sequences, logits.expand(len(sequences), -1)
    )

    tokens = torch.tensor([sequence.tokens[0] for sequence in sequences])
    counts, is_possible = tokens.bincount(minlength=700), expected > 1e-6
    assert counts[~is_possible].sum() == 0 and is_possible.sum() > 1
    assert (
        stats.chisquare(counts[is_possible], expected[is_possible] * len(sequences), sum_check=False).pvalue
        > 0.001
    )
    raw_scores = logits.log_softmax(-1)[0, tokens]
    assert [sequence.scores[0] for sequence in sequences] == pytest.approx(raw_scores.tolist(), abs=1e-5)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(st.integers(0, 50), min_size=1, max_size=600).filter(any), st.floats(1e-9, 1), st.integers())
def test_sampled_token_is_in_top_p_set(weights, top_p, seed):
    probabilities = torch.tensor([weights]) / sum(weights)
    token_probability = probabilities[0, sample_top_p(probabilities, top_p, [random.Random(seed)]).item()]
    assert token_probability > 0 and probabilities[probabilities > token_probability].sum() < top_p + 1e-6


def sample_row_by_row(probabilities, top_p, rng):
    """Return the token that release 0.1.0 sampled, which stored generations contain."""
    while True:
        token = sampling._sample_indices(probabilities[None], [rng]).item()
        token_probability = probabilities[token].item()
        probabilities = torch.threshold(probabilities, token_probability, 0.0)
        if 1 - token_probability < top_p or probabilities.sum().item() < top_p:
            return token


@pytest.mark.parametrize("top_p", [0.05, 0.5, 0.95, 1])
def test_batched_rejection_matches_row_by_row_rejection(top_p, monkeypatch):
    generator = torch.Generator().manual_seed(0)
    probabilities = (torch.randn(256, 900, generator=generator) * torch.arange(256)[:, None] / 40).softmax(-1)
    expected_rngs, rngs = ([random.Random(seed) for seed in range(256)] for _ in range(2))
    expected = [
        sample_row_by_row(row, top_p, rng) for row, rng in zip(probabilities, expected_rngs, strict=True)
    ]
    calls, sample_indices = [], sampling._sample_indices
    monkeypatch.setattr(
        sampling, "_sample_indices", lambda *values: calls.append(1) or sample_indices(*values)
    )
    assert sample_top_p(probabilities.to(support.DEVICE), top_p, rngs)[:, 0].tolist() == expected
    assert [rng.random() for rng in rngs] == [rng.random() for rng in expected_rngs]
    assert len(calls) < 16


def test_float16_perplexity_is_close_to_float32(make_params, prompts):
    def compute_perplexities(dtype):
        params = make_params({"llm.dtype": dtype, "llm.temperature": 0, "llm.max_tokens": 2})
        backend = TransformersBackend(params.llm, params.compute)
        assert backend.decoder.lm_head.dtype == getattr(torch, dtype)
        samples = generate_samples(backend, [Request(prompt, (0,)) for prompt in prompts])
        return [samples[prompt, 0].perplexity for prompt in prompts]

    assert compute_perplexities("float16") == pytest.approx(compute_perplexities("float32"), rel=0.05)


@pytest.mark.parametrize("model_type", ["llama", "gpt2"])
def test_samples_conform_to_schema(make_llm, make_params, prompts, model_type):
    risk_schema = {"type": "array", "items": {"enum": ["low", "high"]}, "minItems": 1, "maxItems": 3}
    schema = {
        "type": "object",
        "properties": {"risk": risk_schema},
        "required": ["risk"],
        "additionalProperties": False,
    }
    params = make_params({"llm.model": make_llm(model_type)})
    requests = [Request(prompt, (0, 1, 2)) for prompt in prompts[2:]]
    samples = generate_samples(TransformersBackend(params.llm, params.compute), requests, schema).values()
    assert not any(sample.cut_short for sample in samples)
    assert {risk for sample in samples for risk in json.loads(sample.text)["risk"]} == {"low", "high"}
    assert min(sample.perplexity for sample in samples) > 20  # of the raw distribution, not the masked one
