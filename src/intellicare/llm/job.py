"""Generation of the samples that the cache lacks, with retries of empty replies."""

import collections
import itertools
import json
from typing import TYPE_CHECKING

from tqdm import tqdm

from intellicare.errors import InputError
from intellicare.io.hashing import hash_to_hex
from intellicare.llm import thinking
from intellicare.llm.cache import CacheKey
from intellicare.llm.interface import Backend, Request, Result, Sample, Schema, is_empty_reply

if TYPE_CHECKING:
    from intellicare.llm.generate import LlmSession

MAX_ATTEMPTS = 8  # for a sample whose reply is empty
# Attempt n requests sample `index + n * _ATTEMPT_STRIDE`, which has another seed, and stores it as `index`.
_ATTEMPT_STRIDE = 2**32


class GenerationJob:
    """Generates and caches the samples of one cache key: one schema and one set of sampling settings."""

    def __init__(self, session: LlmSession, schema: Schema | None = None, greedy: bool = False) -> None:
        self.session, self.cache, self.schema, self.greedy = session, session.cache, schema, greedy
        self.settings = session.settings.model_copy(
            update={"temperature": 0.0, "samples": 1} if greedy else {}
        )
        key_fields = self.settings.model_dump(exclude={"model", "context", "samples"})
        # The schema is not sorted, since its property order determines that of the reply.
        key_fields["schema"] = None if schema is None else hash_to_hex(json.dumps(schema))
        # The field is omitted if it equals `llm.model`, so that existing cache keys stay valid.
        server_model = session.compute.server_model or self.settings.model
        if self.settings.backend == "server" and server_model != self.settings.model:
            key_fields["server_model"] = server_model
        if session.has_thinking_option:  # samples stored without this field contain reasoning
            key_fields |= thinking.TEMPLATE_OPTIONS
        self.cache_key = CacheKey(self.settings.model, key_fields)

    def get_cached_samples(self, prompts: list[str]) -> list[dict[int, Sample]]:
        return self.cache.get(self.cache_key, prompts, self.settings.samples)

    def find_missing_requests(self, prompts: list[str]) -> list[Request]:
        distinct_prompts, requested_indices = list(dict.fromkeys(prompts)), range(self.settings.samples)
        return [
            Request(prompt, tuple(index for index in requested_indices if index not in samples_by_index))
            # Short read transactions let concurrent runs write between them.
            for batch in itertools.batched(distinct_prompts, 1024, strict=False)
            for prompt, samples_by_index in zip(batch, self.get_cached_samples(list(batch)), strict=True)
            if len(samples_by_index) < len(requested_indices)
        ]

    def load_backend(self, requests: list[Request]) -> Backend:
        """Check that every prompt in `requests` fits the context, and return the loaded back end."""
        prompts = [request.prompt for request in requests]
        return self.session.load_backend(max(self.session.prompt_tokenizer.count_tokens(prompts)))

    def run(self, backend: Backend, requests: list[Request]) -> None:
        """Generate and store the requested samples. An empty reply is retried with another seed."""
        sample_count = sum(len(request.indices) for request in requests)
        # Samples finish in bursts, so only the mean rate gives a stable ETA.
        with tqdm(
            total=sample_count, desc="Generating", unit="sample", smoothing=0, mininterval=1, leave=None
        ) as progress:
            for _ in range(MAX_ATTEMPTS):
                empty_results = self._run_attempt(backend, requests, progress)
                if not empty_results:
                    return
                requests = _create_retry_requests(empty_results)
        raise self._create_empty_reply_error(
            f"{len(empty_results)} samples were empty in each of {MAX_ATTEMPTS} attempts", empty_results
        )

    def _run_attempt(self, backend: Backend, requests: list[Request], progress: tqdm) -> list[Result]:
        """Store the non-empty replies to `requests`, and return the empty ones."""
        empty_results: list[Result] = []
        has_samples = self.cache.has_samples(self.cache_key)
        for results in backend.generate(requests, self.schema, self.greedy):
            valid_results = []
            for result in results:
                if thinking.starts_with_reasoning(result.sample.text):
                    raise thinking.create_thinking_error(self.settings.model)
                if is_empty_reply(result.sample.text):
                    empty_results.append(result)
                else:
                    valid_results.append(result._replace(number=result.number % _ATTEMPT_STRIDE))
            if valid_results:
                self.cache.put(self.cache_key, valid_results)
                progress.update(len(valid_results))
                has_samples = True
            # Empty replies finish first, so one batch of them does not imply that all replies are empty.
            elif not has_samples and len(empty_results) >= 2 * backend.width:
                summary = f"the first {len(empty_results)} replies were all empty"
                raise self._create_empty_reply_error(summary, empty_results)
        return empty_results

    def _create_empty_reply_error(self, summary: str, empty_results: list[Result]) -> InputError:
        if any(result.sample.cut_short for result in empty_results):
            remedy = (
                f"The model used llm.max_tokens ({self.settings.max_tokens}) on reasoning or whitespace; "
                "raise it, or turn off reasoning on the server"
            )
        else:
            remedy = "Use an instruction-tuned model with its chat template, or change llm.temperature"
        return InputError(f"llm.model: {summary}; empty replies are not stored. {remedy}")


def _create_retry_requests(empty_results: list[Result]) -> list[Request]:
    """Return the next attempt's requests, sorted so that batches do not depend on completion order."""
    indices = collections.defaultdict(list)
    for prompt, index, _ in sorted(empty_results):
        indices[prompt].append(index + _ATTEMPT_STRIDE)
    return [Request(prompt, tuple(prompt_indices)) for prompt, prompt_indices in indices.items()]
