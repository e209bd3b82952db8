"""An estimate of a generation run's tokens and duration, from timing a random subset of its requests."""

import random
import time
from typing import NamedTuple

from intellicare.compute_config import ComputeConfig
from intellicare.llm.config import LlmConfig
from intellicare.llm.generate import LlmSession
from intellicare.llm.job import GenerationJob

_MAX_INSPECTED_PROMPTS = 1024


class GenerationEstimate(NamedTuple):
    prompt_count: int
    prompt_token_count: int
    sample_count: int  # duplicate prompts share their samples
    cached_count: int  # including the timed samples
    remaining_tokens: int
    remaining_seconds: float  # excluding the time to load the model
    inspected_count: int  # the samples of a random subset of the prompts
    truncated_count: int  # the inspected samples that reached llm.max_tokens


def _count_truncated(generation: GenerationJob, prompts: list[str]) -> tuple[int, int]:
    """Return the number of cached samples of `prompts`, and the number of those that are truncated."""
    flags = [sample.cut_short for row in generation.get_cached_samples(prompts) for sample in row.values()]
    return len(flags), sum(flags)


def estimate_generation(
    prompts: list[str], settings: LlmConfig, compute: ComputeConfig
) -> GenerationEstimate:
    session, distinct_prompts = LlmSession(settings, compute), list(dict.fromkeys(prompts))
    sample_count = len(distinct_prompts) * settings.samples
    totals = len(prompts), sum(session.prompt_tokenizer.count_tokens(prompts)), sample_count
    generation, rng = GenerationJob(session), random.Random(0)
    requests = generation.find_missing_requests(prompts)
    if not requests:
        subset = rng.sample(distinct_prompts, min(len(distinct_prompts), _MAX_INSPECTED_PROMPTS))
        return GenerationEstimate(*totals, sample_count, 0, 0.0, *_count_truncated(generation, subset))

    with session:
        backend = generation.load_backend(requests)
        # Time half a batch, since a smaller one would underestimate the throughput.
        timed_count = max(1, backend.width // 2 // settings.samples)
        timed_requests = rng.sample(requests, min(len(requests), timed_count))
        start_time = time.perf_counter()
        generation.run(backend, timed_requests)
        elapsed_seconds = time.perf_counter() - start_time

    timed_prompts = [request.prompt for request in timed_requests]
    cached_samples = generation.get_cached_samples(timed_prompts)
    token_counts = [
        samples_by_index[index].tokens
        for request, samples_by_index in zip(timed_requests, cached_samples, strict=True)
        for index in request.indices
    ]
    remaining_count = sum(len(request.indices) for request in requests) - len(token_counts)
    scale = remaining_count / len(token_counts)
    return GenerationEstimate(
        *totals,
        sample_count - remaining_count,
        round(sum(token_counts) * scale),
        elapsed_seconds * scale,
        *_count_truncated(generation, timed_prompts),
    )
