"""The back end that runs vLLM's engine in this process."""

import itertools
import os
from collections.abc import Iterator
from typing import Any

from intellicare.compute_config import ComputeConfig
from intellicare.errors import InputError
from intellicare.llm import hub
from intellicare.llm.config import LlmConfig
from intellicare.llm.interface import (
    TOP_TOKEN_COUNT,
    NextTokenScores,
    Request,
    Result,
    Schema,
    derive_sample_seed,
    make_sample,
)
from intellicare.llm.tokens import PromptTokenizer
from intellicare.privacy import disable_telemetry

_ENVIRONMENT = {
    "VLLM_HOST_IP": "127.0.0.1",  # otherwise its workers listen on an external interface
    "GLOO_SOCKET_IFNAME": "lo",
    "VLLM_ENABLE_V1_MULTIPROCESSING": "0",  # an engine subprocess could outlive a killed stage
    "VLLM_LOGGING_LEVEL": "ERROR",
}


class VllmBackend:
    width = 2048
    is_exclusive = True

    def __init__(self, settings: LlmConfig, compute: ComputeConfig) -> None:
        disable_telemetry()
        for name, value in _ENVIRONMENT.items():
            os.environ.setdefault(name, value)
        try:
            from vllm import LLM
            from vllm.platforms import current_platform
        except ImportError:
            raise InputError(
                "llm.backend is vllm, but vLLM is missing; install the `vllm` extra or use transformers"
            ) from None
        self.settings, self.prompt_tokenizer = settings, PromptTokenizer(settings)
        context_length = self.prompt_tokenizer.max_prompt_tokens + settings.max_tokens
        engine_options: dict[str, Any] = {"gpu_memory_utilization": compute.gpu_memory_share}
        if current_platform.is_cpu():
            # The CPU build cannot seed a sample with chunked prefill.
            engine_options = {
                "enforce_eager": True,
                "enable_chunked_prefill": False,
                "max_num_batched_tokens": max(context_length, 8192),
            }
        with hub.wrap_load_errors("llm.model", settings.model):
            self.engine = LLM(
                str(hub.locate_model(settings.model, settings.revision)),
                dtype=settings.dtype,
                max_model_len=context_length,
                tensor_parallel_size=compute.tensor_parallel,
                trust_remote_code=False,
                # By default, Mistral's models get their own tokenizer, which `guidance` rejects.
                tokenizer_mode="hf",
                config_format="hf",
                load_format="safetensors",
                use_tqdm_on_load=False,
                generation_config="vllm",
                logprobs_mode="raw_logprobs",
                enable_prefix_caching=True,
                structured_outputs_config={"backend": "guidance", "disable_any_whitespace": True},
                **engine_options,
            ).llm_engine
        self.request_ids = map(str, itertools.count())

    def close(self) -> None:
        from vllm.distributed import cleanup_dist_env_and_memory

        self.engine.engine_core.shutdown()
        del self.engine
        cleanup_dist_env_and_memory()

    def _submit_request(
        self, request: Request, schema: Schema | None, greedy: bool, max_tokens: int, top_token_count: int
    ) -> Iterator[tuple[str, tuple[str, int]]]:
        from vllm.sampling_params import RequestOutputKind, SamplingParams, StructuredOutputsParams

        (token_ids,) = self.prompt_tokenizer.encode([request.prompt])
        # One request per sample, because vLLM gives `n` samples consecutive seeds. They share the prompt
        # through the prefix cache.
        for index in request.indices:
            sampling_params = SamplingParams(
                temperature=0 if greedy else self.settings.temperature,
                top_p=self.settings.top_p,
                max_tokens=max_tokens,
                seed=derive_sample_seed(self.settings.seed, request.prompt, index),
                logprobs=top_token_count,
                output_kind=RequestOutputKind.FINAL_ONLY,
                structured_outputs=None if schema is None else StructuredOutputsParams(json=schema),
            )
            request_id = next(self.request_ids)
            self.engine.add_request(request_id, {"prompt_token_ids": token_ids}, sampling_params)
            yield request_id, (request.prompt, index)

    def _run_requests(
        self,
        requests: list[Request],
        schema: Schema | None,
        greedy: bool,
        max_tokens: int,
        top_token_count: int,
    ) -> Iterator[list[tuple[str, int, Any]]]:
        """Yield the prompt, sample index and vLLM completion of the samples that each step finishes."""
        pending = iter(requests)
        running: dict[str, tuple[str, int]] = {}
        while True:
            while len(running) < self.width and (request := next(pending, None)):
                running.update(self._submit_request(request, schema, greedy, max_tokens, top_token_count))
            if not running:
                return
            finished = []
            for output in self.engine.step():
                if output.finished:
                    (completion,) = output.outputs
                    if completion.finish_reason not in ("stop", "length"):
                        raise InputError(
                            f"llm.backend: vLLM ended a sample with {completion.finish_reason!r}"
                        )
                    finished.append((*running.pop(output.request_id), completion))
            if finished:
                yield finished

    def generate(
        self, requests: list[Request], schema: Schema | None, greedy: bool = False
    ) -> Iterator[list[Result]]:
        for finished in self._run_requests(requests, schema, greedy, self.settings.max_tokens, 0):
            results = []
            for prompt, index, completion in finished:
                steps = zip(completion.logprobs, completion.token_ids, strict=True)
                scores = [logprobs[token].logprob for logprobs, token in steps]
                token_ends = self.prompt_tokenizer.compute_token_ends(completion.token_ids) if schema else ()
                sample = make_sample(
                    completion.text, scores, completion.finish_reason == "length", token_ends
                )
                results.append(Result(prompt, index, sample))
            yield results

    def score_next_token(self, prompts: list[str], token_ids: list[int]) -> Iterator[list[NextTokenScores]]:
        requests, decode = [Request(prompt, (0,)) for prompt in prompts], self.prompt_tokenizer.decode
        for finished in self._run_requests(requests, None, True, 1, TOP_TOKEN_COUNT):
            yield [
                NextTokenScores(
                    prompt, [(decode([token]), top.logprob) for token, top in completion.logprobs[0].items()]
                )
                for prompt, _, completion in finished
            ]
