"""Time the `transformers` back end against transformers' `generate` on a GPU with 64 GiB or more.

The model has Llama-3-8B's shape and random weights. Without a stop token, both sides do equal work.
"""

import statistics
import time

import pytest
import support
import tokenizers
import torch
import transformers

from intellicare.llm import hub, weights
from intellicare.llm.backends.transformers import TransformersBackend
from intellicare.llm.interface import Request

PROMPT_COUNT, PROMPT_TOKENS, SAMPLE_COUNT, MAX_TOKENS = 32, 700, 8, 128
MODEL_CONFIG = transformers.LlamaConfig(
    vocab_size=128_256,
    hidden_size=4096,
    intermediate_size=14_336,
    num_hidden_layers=32,
    num_attention_heads=32,
    num_key_value_heads=8,
    max_position_embeddings=8192,
    bos_token_id=None,
    eos_token_id=None,
)


def measure_throughput(name, generate_tokens):
    """Print the median rate of three calls after a first one. `generate_tokens` returns its token count."""
    torch.cuda.empty_cache()
    torch.cuda.reset_peak_memory_stats()
    rates = []
    for _ in range(4):
        start_time = time.perf_counter()
        token_count = generate_tokens()
        torch.cuda.synchronize()
        rates.append(token_count / (time.perf_counter() - start_time))
        assert token_count == PROMPT_COUNT * SAMPLE_COUNT * MAX_TOKENS
    peak_gib = torch.cuda.max_memory_allocated() / 2**30
    print(f"\n{name}: {statistics.median(rates[1:]):,.0f} tokens/s, {peak_gib:.1f} GiB")


def save_tokenizer(directory):
    """Save a tokenizer whose words are the token ids in decimal."""
    vocabulary = {str(index): index for index in range(MODEL_CONFIG.vocab_size)}
    tokenizer = tokenizers.Tokenizer(tokenizers.models.WordLevel(vocabulary, "0"))
    tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.WhitespaceSplit()
    transformers.PreTrainedTokenizerFast(tokenizer_object=tokenizer).save_pretrained(directory)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")
def test_generate(tmp_path, monkeypatch):
    torch.manual_seed(0)
    with torch.device("cuda"):
        model = transformers.AutoModelForCausalLM.from_config(MODEL_CONFIG, dtype=torch.bfloat16).eval()
        token_ids = torch.randint(MODEL_CONFIG.vocab_size, (PROMPT_COUNT, PROMPT_TOKENS))
    options = {"do_sample": True, "temperature": 1.0, "top_p": 0.95, "top_k": 0, "pad_token_id": 0}
    options |= {"attention_mask": torch.ones_like(token_ids), "num_return_sequences": SAMPLE_COUNT}
    measure_throughput(
        "transformers' generate",
        lambda: model.generate(token_ids, max_new_tokens=MAX_TOKENS, **options)[:, PROMPT_TOKENS:].numel(),
    )

    MODEL_CONFIG.save_pretrained(tmp_path)
    save_tokenizer(tmp_path)
    monkeypatch.setattr(weights, "load_pretrained", lambda *_: model)
    monkeypatch.setattr(hub, "locate_model", lambda *_, **__: tmp_path)
    overrides = {"llm.model": tmp_path, "llm.max_tokens": MAX_TOKENS, "compute.device": "cuda"}
    params = support.make_params(overrides)
    backend = TransformersBackend(params.llm, params.compute)
    requests = [Request(" ".join(map(str, row)), tuple(range(SAMPLE_COUNT))) for row in token_ids.tolist()]
    measure_throughput(
        "IntelliCare",
        lambda: sum(result.sample.tokens for batch in backend.generate(requests, None) for result in batch),
    )
