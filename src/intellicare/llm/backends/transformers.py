"""The in-process back end: `decoder.Decoder` if it supports the model, else transformers' `generate`."""

import dataclasses
import functools
import itertools
import random
from collections.abc import Iterator

import llguidance
import llguidance.hf
import torch
from torch import Tensor
from transformers import AutoModelForCausalLM, GenerationConfig, LogitsProcessorList

from intellicare.compute_config import ComputeConfig
from intellicare.errors import InputError
from intellicare.llm import decoder, hub, weights
from intellicare.llm.config import LlmConfig
from intellicare.llm.interface import (
    NextTokenScores,
    Request,
    Result,
    Schema,
    derive_sample_seed,
    make_sample,
)
from intellicare.llm.sampling import SequenceState, TokenSampler
from intellicare.llm.tokens import PromptTokenizer

CPU_CACHE_BYTES = 2 * 2**30
_MIN_CPU_BATCH_COUNT = 8
_MIN_CPU_BATCH_SAMPLES = 64  # a smaller batch is bound by memory bandwidth
_SORT_WINDOW = 1024  # prompts sorted by length together; a global sort would skew the progress rate


@dataclasses.dataclass
class _ScoreRecorder(TokenSampler):
    """Ends each sequence at its first token, with the log-probabilities of `token_ids` as its scores."""

    token_ids: list[int] = dataclasses.field(default_factory=list)

    def append_tokens(self, sequences: list[SequenceState], logits: Tensor) -> None:
        scores = logits.float().log_softmax(-1)[:, self.token_ids].tolist()
        for sequence, sequence_scores in zip(sequences, scores, strict=True):
            sequence.tokens.append(min(self.stop_token_ids, default=0))
            sequence.scores, sequence.is_finished = sequence_scores, True


class TransformersBackend:
    width = 256

    def __init__(self, settings: LlmConfig, compute: ComputeConfig) -> None:
        self.settings, self.prompt_tokenizer = settings, PromptTokenizer(settings)
        with hub.wrap_load_errors("llm.model", settings.model):
            model_directory = hub.locate_model(settings.model, settings.revision)
            self.model = weights.load_pretrained(
                AutoModelForCausalLM, model_directory, compute.device, settings.dtype
            )
        eos_token_ids = self.model.generation_config.eos_token_id
        eos_token_ids = [
            *(eos_token_ids if isinstance(eos_token_ids, list) else [eos_token_ids]),
            self.prompt_tokenizer.tokenizer.eos_token_id,
        ]
        stop_token_ids = frozenset(token for token in eos_token_ids if token is not None)
        self.sampler = TokenSampler(settings.temperature, settings.top_p, settings.max_tokens, stop_token_ids)
        # The model's generation defaults, such as a repetition penalty, would change the distribution.
        self.model.generation_config = GenerationConfig(
            max_new_tokens=settings.max_tokens,
            eos_token_id=sorted(stop_token_ids),
            pad_token_id=min(stop_token_ids, default=0),
        )
        is_supported = decoder.supports_model(
            self.model, self.prompt_tokenizer.max_prompt_tokens + settings.max_tokens
        )
        self.decoder = decoder.Decoder(self.model) if is_supported else None
        is_gpu = self.model.device.type == "cuda"
        self.cache_bytes = torch.cuda.mem_get_info()[0] // 2 if is_gpu else CPU_CACHE_BYTES

    @property
    def is_exclusive(self) -> bool:
        return self.model.device.type == "cuda"

    def close(self) -> None:
        del self.model, self.decoder
        torch.cuda.empty_cache()

    def generate(
        self, requests: list[Request], schema: Schema | None, greedy: bool = False
    ) -> Iterator[list[Result]]:
        grammar = None if schema is None else self._compile_grammar(schema)
        sampler = dataclasses.replace(self.sampler, temperature=0) if greedy else self.sampler
        for sequences in self._run_requests(requests, sampler, grammar):
            yield [self._build_result(sequence) for sequence in sequences]

    def score_next_token(self, prompts: list[str], token_ids: list[int]) -> Iterator[list[NextTokenScores]]:
        recorder = _ScoreRecorder(0, 1, 1, self.sampler.stop_token_ids, token_ids=token_ids)
        texts = [self.prompt_tokenizer.decode([token]) for token in token_ids]
        for sequences in self._run_requests([Request(prompt, (0,)) for prompt in prompts], recorder, None):
            yield [
                NextTokenScores(sequence.prompt, list(zip(texts, sequence.scores, strict=True)))
                for sequence in sequences
            ]

    def _run_requests(
        self, requests: list[Request], sampler: TokenSampler, grammar: llguidance.LLMatcher | None
    ) -> Iterator[list[SequenceState]]:
        """Yield the sequences of `requests` as they finish."""
        generate_batch = self.decoder.generate if self.decoder else self._generate_with_transformers
        for batch in self._batch_requests(requests):
            sequences = [
                [self._create_sequence(prompt, index, grammar) for index in indices]
                for _, (prompt, indices) in batch
            ]
            try:
                yield from generate_batch([token_ids for token_ids, _ in batch], sequences, sampler)
            except torch.OutOfMemoryError:
                raise InputError(
                    "llm.model: out of GPU memory during generation. Finished samples are stored: stop other "
                    "GPU processes, or lower llm.context, and run the same command"
                ) from None

    @functools.cached_property
    def _grammar_tokenizer(self) -> llguidance.LLTokenizer:
        vocabulary_size = max(
            self.model.config.get_text_config().vocab_size, len(self.prompt_tokenizer.tokenizer)
        )
        return llguidance.hf.from_tokenizer(
            self.prompt_tokenizer.tokenizer, vocabulary_size, sorted(self.sampler.stop_token_ids)
        )

    def _compile_grammar(self, schema: Schema) -> llguidance.LLMatcher:
        # With flexible whitespace, a small model may emit whitespace until it reaches `max_tokens`.
        grammar = llguidance.LLMatcher.grammar_from_json_schema(schema, {"whitespace_flexible": False})
        matcher = llguidance.LLMatcher(self._grammar_tokenizer, grammar, log_level=0)
        if matcher.is_error():
            raise ValueError(f"unusable JSON schema: {matcher.get_error()}")
        return matcher

    def _create_sequence(
        self, prompt: str, index: int, grammar: llguidance.LLMatcher | None
    ) -> SequenceState:
        rng = random.Random(derive_sample_seed(self.settings.seed, prompt, index))
        return SequenceState(prompt, index, rng, grammar.deep_copy() if grammar else None)

    def _build_result(self, sequence: SequenceState) -> Result:
        is_truncated = sequence.tokens[-1] not in self.sampler.stop_token_ids
        text_tokens = sequence.tokens if is_truncated else sequence.tokens[:-1]
        token_ends = self.prompt_tokenizer.compute_token_ends(text_tokens) if sequence.grammar else ()
        sample = make_sample(
            self.prompt_tokenizer.decode(text_tokens), sequence.scores, is_truncated, token_ends
        )
        return Result(sequence.prompt, sequence.sample_index, sample)

    def _select_batch_width(self, sample_count: int) -> int:
        """Return the maximum number of samples in a batch, for a job of `sample_count` samples.

        Samples that reach `max_tokens` finish together, so an interruption loses their batch. A CPU job is
        therefore split into `_MIN_CPU_BATCH_COUNT` batches, unless it is very short.
        """
        if self.model.device.type == "cuda" or sample_count <= 2 * _MIN_CPU_BATCH_SAMPLES:
            return self.width
        return min(self.width, max(_MIN_CPU_BATCH_SAMPLES, sample_count // _MIN_CPU_BATCH_COUNT))

    def _batch_requests(self, requests: list[Request]) -> Iterator[list[tuple[list[int], Request]]]:
        """Yield batches of prompts of similar length, limited by `width` and by `cache_bytes`."""
        max_batch_samples = self._select_batch_width(sum(len(request.indices) for request in requests))
        for window in itertools.batched(requests, _SORT_WINDOW, strict=False):
            prompt_token_ids = self.prompt_tokenizer.encode([request.prompt for request in window])
            pending = sorted(zip(prompt_token_ids, window, strict=True), key=lambda pair: -len(pair[0]))
            max_samples = max(len(request.indices) for request in window)
            while pending:
                batch_size = 1
                if self.decoder:
                    tokens_per_prompt = len(pending[0][0]) + max_samples * self.settings.max_tokens
                    max_cached_prompts = self.cache_bytes // (
                        tokens_per_prompt * self.decoder.cache_bytes_per_token
                    )
                    batch_size = max(1, min(max_cached_prompts, max_batch_samples // max_samples))
                    batch_size = -(-len(pending) // -(-len(pending) // batch_size))  # equalize batch sizes
                # Sorting maximizes the prefixes that adjacent prompts share.
                yield sorted(pending[:batch_size])
                pending = pending[batch_size:]

    def _generate_with_transformers(
        self, prompts: list[list[int]], sequences: list[list[SequenceState]], sampler: TokenSampler
    ) -> Iterator[list[SequenceState]]:
        (prompt,), (prompt_sequences,) = prompts, sequences

        def force_sampled_tokens(_: Tensor, logits: Tensor) -> Tensor:
            # `sampler` selects each token, since it has per-sample seeds; all other logits are masked.
            active_rows = [row for row, sequence in enumerate(prompt_sequences) if not sequence.is_finished]
            sampler.append_tokens([prompt_sequences[row] for row in active_rows], logits[active_rows])
            next_tokens = torch.tensor(
                [sequence.tokens[-1:] for sequence in prompt_sequences], device=logits.device
            )
            return torch.full_like(logits, -torch.inf).scatter_(1, next_tokens, 0.0)

        token_ids = torch.tensor([prompt] * len(prompt_sequences), device=self.model.device)
        self.model.generate(
            token_ids,
            attention_mask=torch.ones_like(token_ids),
            logits_processor=LogitsProcessorList([force_sampled_tokens]),
        )
        yield prompt_sequences
