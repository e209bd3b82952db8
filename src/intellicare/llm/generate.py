"""Sample generation: reads the generation cache, and requests missing samples from a back end."""

import functools
import importlib.util
import weakref
from typing import ClassVar, Self

from intellicare.compute_config import ComputeConfig
from intellicare.errors import InputError
from intellicare.llm import cluster, hub, thinking
from intellicare.llm.backends.ray import ClusterBackend
from intellicare.llm.cache import GenerationCache
from intellicare.llm.config import LlmConfig
from intellicare.llm.interface import Backend, Sample, Schema
from intellicare.llm.job import GenerationJob
from intellicare.llm.tokens import PromptTokenizer
from intellicare.registry.backends import BACKENDS
from intellicare.registry.lookup import import_registered

_CONTEXT_MULTIPLE = 4096  # the loaded context is rounded up, so that a longer prompt rarely forces a reload


def resolve_auto_settings(settings: LlmConfig, compute: ComputeConfig) -> LlmConfig:
    """Return `settings` with an `auto` backend or dtype resolved for this machine's hardware."""
    if settings.backend == "server":
        return settings.model_copy(update={"dtype": "auto"})  # the server selects the dtype
    from intellicare.hardware import select_device, select_dtype

    device, backend = select_device(compute.device), settings.backend
    if backend == "auto":
        backend = "vllm" if device.type == "cuda" and importlib.util.find_spec("vllm") else "transformers"
    dtype = str(select_dtype(settings.dtype, device)).removeprefix("torch.")
    return settings.model_copy(update={"backend": backend, "dtype": dtype})


class LlmSession:
    """Holds one model, which is loaded on the first cache miss and then reused.

    A process has one exclusive back end at a time, since vLLM reserves most of a GPU: loading a model closes
    it, and its session loads it again at the next cache miss.
    """

    _exclusive_finalizer: ClassVar[weakref.finalize | None] = None

    def __init__(self, settings: LlmConfig, compute: ComputeConfig) -> None:
        self.compute, self.cache = compute, GenerationCache(compute.store)
        settings = hub.pin_revision("llm.model", settings)
        # On a cluster, `auto` is resolved for the workers' hardware.
        resolve_settings = functools.partial(resolve_auto_settings, settings, compute)
        self.settings = (
            cluster.call_on_worker(compute, resolve_settings) if compute.ray_address else resolve_settings()
        )
        self._finalizer: weakref.finalize | None = None  # closes the back end, at most once
        self._loaded_context_length = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        if self._finalizer:
            self._finalizer()

    @functools.cached_property
    def has_thinking_option(self) -> bool:
        return thinking.has_thinking_option(
            hub.locate_model(self.settings.model, self.settings.revision, include_weights=False)
        )

    @functools.cached_property
    def prompt_tokenizer(self) -> PromptTokenizer:
        return PromptTokenizer(self.settings)

    def load_backend(self, prompt_token_count: int) -> Backend:
        """Return a back end whose context is sized for prompts of `prompt_token_count` tokens."""
        max_prompt_tokens, max_tokens = self.prompt_tokenizer.max_prompt_tokens, self.settings.max_tokens
        if prompt_token_count > max_prompt_tokens:
            raise InputError(
                f"llm.context: a prompt has {prompt_token_count} tokens, but llm.max_tokens leaves only "
                f"{max_prompt_tokens}; raise llm.context or lower llm.max_tokens"
            )
        required_length = prompt_token_count + max_tokens
        if self._finalizer and self._finalizer.alive and required_length <= self._loaded_context_length:
            return self._backend
        self.close()
        if LlmSession._exclusive_finalizer:
            LlmSession._exclusive_finalizer()
        self._loaded_context_length = min(
            required_length + -required_length % _CONTEXT_MULTIPLE, max_prompt_tokens + max_tokens
        )
        backend_class = (
            ClusterBackend if self.compute.ray_address else import_registered(BACKENDS, self.settings.backend)
        )
        self._backend: Backend = backend_class(
            self.settings.model_copy(update={"context": self._loaded_context_length}), self.compute
        )
        self._finalizer = weakref.finalize(self, self._backend.close)
        if self._backend.is_exclusive:
            LlmSession._exclusive_finalizer = self._finalizer
        return self._backend

    def generate(self, prompts: list[str], schema: Schema | None, greedy: bool = False) -> list[list[Sample]]:
        """Return `llm.samples` samples per prompt, or with `greedy` only the greedy sample."""
        generation = GenerationJob(self, schema, greedy)
        if requests := generation.find_missing_requests(prompts):
            generation.run(generation.load_backend(requests), requests)
        # Read from the cache, because a concurrent run may have written a sample first.
        cached_samples, sample_count = generation.get_cached_samples(prompts), generation.settings.samples
        if any(len(samples_by_index) < sample_count for samples_by_index in cached_samples):
            raise InputError("compute.store was pruned during this run; run the same command again")
        return [
            [samples_by_index[index] for index in range(sample_count)] for samples_by_index in cached_samples
        ]


def generate(
    prompts: list[str], settings: LlmConfig, compute: ComputeConfig, *, schema: Schema | None = None
) -> list[list[Sample]]:
    """Return `settings.samples` samples per prompt. Those that are not truncated conform to `schema`."""
    if not prompts or not settings.samples:
        return [[] for _ in prompts]
    with LlmSession(settings, compute) as session:
        return session.generate(prompts, schema)
