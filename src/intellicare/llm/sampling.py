"""Next-token sampling with temperature, exact top-p and grammars, using a separate RNG per sample."""

import dataclasses
import random
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from intellicare.errors import InputError

_BATCH_ROWS = {"cpu": 16, "cuda": 256}  # rows of logits per batch, few enough to fit the CPU cache
_BLOCK_SIZE = 256


@dataclasses.dataclass
class SequenceState:
    """The state of one sample during generation."""

    prompt: str
    sample_index: int
    rng: random.Random
    grammar: Any = None  # an llguidance.LLMatcher
    tokens: list[int] = dataclasses.field(default_factory=list)
    scores: list[float] = dataclasses.field(default_factory=list)  # the log-probabilities of `tokens`
    is_finished: bool = False


def _invert_cdf(weights: Tensor, uniform: Tensor) -> Tensor:
    """Return each row's inverse-CDF index for `uniform` [rows, 1]. Its weight is never zero."""
    cumulative_weights = weights.cumsum(-1, dtype=torch.float64)
    return torch.searchsorted(cumulative_weights, (1 - uniform) * cumulative_weights[:, -1:])


def _sample_indices(weights: Tensor, rngs: list[random.Random]) -> Tensor:
    """Sample one index per row, [rows, 1]: a block and then an offset, since a full cumsum is slow."""
    if padding := -weights.shape[1] % _BLOCK_SIZE:
        weights = functional.pad(weights, (0, padding))
    blocks = weights.view(len(weights), -1, _BLOCK_SIZE)
    random_values = [[[rng.random()] for rng in rngs] for _ in range(2)]
    uniform = torch.tensor(random_values, dtype=torch.float64, device=weights.device)
    block_indices = _invert_cdf(blocks.sum(-1), uniform[0])
    return block_indices * _BLOCK_SIZE + _invert_cdf(
        blocks[torch.arange(len(weights), device=weights.device), block_indices[:, 0]], uniform[1]
    )


def sample_top_p(probabilities: Tensor, top_p: float, rngs: list[random.Random]) -> Tensor:
    """Sample from the exact top-p distribution without sorting, by rejection sampling.

    A token is rejected if the more probable tokens have a total probability of at least `top_p`. Each round
    tests all pending rows together, so the number of GPU synchronizations does not grow with the rows.
    """
    tokens = _sample_indices(probabilities, rngs)
    rows, weights = torch.arange(len(tokens), device=tokens.device), probabilities
    while top_p < 1:
        # A rejection also excludes every token of equal or lower probability.
        token_probabilities = weights.gather(1, tokens[rows])
        weights = weights.where(weights > token_probabilities, 0.0)
        # The first condition is implied by the second, except for float32 rounding in the sum.
        is_rejected = (1 - token_probabilities[:, 0].double() >= top_p) & (weights.sum(-1).double() >= top_p)
        rejected_indices = is_rejected.nonzero()[:, 0]
        if not len(rejected_indices):
            break
        rows, weights = rows[rejected_indices], weights[rejected_indices]
        tokens[rows] = _sample_indices(weights, [rngs[row] for row in rows.tolist()])
    return tokens


def _compute_forbidden_mask(sequences: list[SequenceState], vocabulary_size: int) -> Tensor:
    bitmasks = np.stack(
        [np.frombuffer(sequence.grammar.compute_bitmask(), np.uint8) for sequence in sequences]
    )
    if any(sequence.grammar.is_error() for sequence in sequences):
        raise InputError("llm.model: its tokenizer cannot produce JSON for the schema; use another model")
    return torch.from_numpy(np.unpackbits(bitmasks, axis=1, count=vocabulary_size, bitorder="little") == 0)


@dataclasses.dataclass
class TokenSampler:
    temperature: float
    top_p: float
    max_tokens: int
    stop_token_ids: frozenset[int]

    def append_tokens(self, sequences: list[SequenceState], logits: Tensor) -> None:
        """Append one token to each sequence, sampled from its row of `logits` [sequences, vocabulary]."""
        batch_size = _BATCH_ROWS[logits.device.type]
        for start in range(0, len(sequences), batch_size):
            batch = sequences[start : start + batch_size]
            tokens, scores = self._select_tokens(batch, logits[start : start + batch_size].float())
            if not scores.isfinite().all():
                raise InputError("llm.model returned non-finite log-probabilities; try llm.dtype=float32")
            for sequence, (token,), (score,) in zip(batch, tokens.tolist(), scores.tolist(), strict=True):
                sequence.tokens.append(token)
                sequence.scores.append(score)
                sequence.is_finished = token in self.stop_token_ids or len(sequence.tokens) == self.max_tokens
                if sequence.grammar is not None:
                    sequence.grammar.consume_token(token)

    def _select_tokens(self, sequences: list[SequenceState], logits: Tensor) -> tuple[Tensor, Tensor]:
        """Return the next tokens and their raw log-probabilities, both [sequences, 1]."""
        masked_logits = logits
        if sequences[0].grammar is not None and self.temperature == 0:
            # A tuned model's argmax nearly always satisfies the grammar, and computing the mask is slow.
            scores, tokens = logits.log_softmax(-1).max(-1, keepdim=True)
            pairs = zip(sequences, tokens.tolist(), strict=True)
            if all(sequence.grammar.validate_tokens(token) for sequence, token in pairs):
                return tokens, scores
        if sequences[0].grammar is not None:
            masked_logits = logits.masked_fill(
                _compute_forbidden_mask(sequences, logits.shape[1]).to(logits.device), -torch.inf
            )
        if self.temperature == 0 or not logits[:, 0].isfinite().all():
            tokens = masked_logits.argmax(-1, keepdim=True)
        else:
            probabilities = (
                masked_logits if self.temperature == 1 else masked_logits / self.temperature
            ).softmax(-1)
            tokens = sample_top_p(probabilities, self.top_p, [sequence.rng for sequence in sequences])
            if masked_logits is logits and self.temperature == 1:
                return tokens, probabilities.gather(1, tokens).log()
        return tokens, logits.log_softmax(-1).gather(1, tokens)
