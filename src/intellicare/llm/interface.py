"""The `Backend` protocol, and its request and result types."""

import math
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple, Protocol

from intellicare.io.hashing import hash_to_int

Schema = dict[str, Any]
TOP_TOKEN_COUNT = 20  # the maximum of `top_logprobs` in OpenAI's API, and vLLM's default limit


class Sample(NamedTuple):
    text: str
    perplexity: float  # under the raw distribution: before temperature and top-p
    tokens: int  # includes the end-of-text token, as does the perplexity
    cut_short: bool  # whether it was truncated at llm.max_tokens
    # Only with a schema: each token's end offset in `text`, and its log-probability.
    scores: tuple[tuple[int, float], ...] = ()


class Request(NamedTuple):
    prompt: str
    indices: tuple[int, ...]  # the requested sample indices


class Result(NamedTuple):
    prompt: str
    number: int  # the sample index, one of `Request.indices`
    sample: Sample


class NextTokenScores(NamedTuple):
    prompt: str
    scores: list[tuple[str, float]]  # a token's text and its raw log-probability


class Backend(Protocol):
    """Constructed as `Backend(settings: LlmConfig, compute: ComputeConfig)`, which loads the model."""

    width: int  # the approximate number of concurrent samples that saturates it

    @property
    def is_exclusive(self) -> bool:
        """Whether it reserves a GPU or a cluster, which another back end would need too."""
        ...

    def generate(
        self, requests: list[Request], schema: Schema | None, greedy: bool = False
    ) -> Iterator[list[Result]]:
        """Yield every requested sample once, in any order, soon after it finishes.

        `greedy` overrides the temperature with 0, so that one loaded model serves both decoding modes.
        """
        ...

    def score_next_token(self, prompts: list[str], token_ids: list[int]) -> Iterator[list[NextTokenScores]]:
        """Yield the scores of the reply's first token once per prompt, in any order.

        They cover either `token_ids` or the TOP_TOKEN_COUNT most probable tokens.
        """
        ...

    def close(self) -> None:
        """Release the model's memory and workers. The back end is unusable afterwards."""
        ...


def is_empty_reply(text: str) -> bool:
    """Return whether `text` is only whitespace. An empty JSON value, such as `[]`, is a valid reply."""
    return not text.strip()


def derive_sample_seed(seed: int, prompt: str, index: int) -> int:
    """Return the seed of one sample, independent of its batch. It has 31 bits, which every server accepts."""
    return hash_to_int(f"{seed} {index} {prompt}", 4) >> 1


def make_sample(
    text: str, scores: Sequence[float], cut_short: bool, token_ends: Iterable[int] = ()
) -> Sample:
    """Build a sample from the log-probabilities `scores`, keeping those that have a `token_ends` offset."""
    # Servers return -9999 for an impossible token, which would overflow even float32 downstream.
    perplexity = math.exp(min(-math.fsum(scores) / len(scores), 80))
    token_scores = tuple(
        (end, round(max(score, -80), 5)) for end, score in zip(token_ends, scores, strict=False)
    )
    return Sample(text, perplexity, len(scores), cut_short, token_scores)
