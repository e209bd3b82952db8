"""Parsing a chat completion, and checking that the server applied the request."""

import codecs
import contextlib
import itertools
import math
from collections.abc import Iterator
from typing import Any

import httpx

from intellicare.errors import InputError
from intellicare.llm.interface import Sample, is_empty_reply, make_sample

API_KEY_VARIABLE = "INTELLICARE_API_KEY"  # not OPENAI_API_KEY, which must not be sent to other servers
_LOG_PROBABILITY_TOLERANCE = 0.02  # for servers that round
_REMEDY_BY_STATUS = {
    400: "check that it accepts logprobs, seed and top_k, and that llm.context fits its context length",
    401: f"put its API key in {API_KEY_VARIABLE}",
    403: f"put its API key in {API_KEY_VARIABLE}",
    404: "check the URL, which usually ends in /v1, and that it serves llm.model under that name",
}


def _check_prompt_length(completion: dict[str, Any], min_prompt_tokens: int) -> None:
    token_count = (completion.get("usage") or {}).get("prompt_tokens")
    if token_count and token_count < min_prompt_tokens:
        raise InputError(
            f"compute.server_url: the server read {token_count} tokens of a prompt that has at least "
            f"{min_prompt_tokens}. Either it truncates prompts: raise its context length or lower "
            "llm.context; or it uses another tokenizer: set llm.model to the model that it serves"
        )


def _check_sampling(tokens: list[dict[str, Any]], body: dict[str, Any]) -> None:
    """Raise InputError if `tokens` are impossible under the sampling settings of the request `body`."""
    if len(tokens) > body["max_tokens"] + 1:  # the limit may exclude the end-of-text token
        raise InputError("compute.server_url: the server ignores max_tokens; use vLLM or llama.cpp")
    if "response_format" in body or body["temperature"] > 1:
        return  # a grammar or a flattened distribution may exclude the most probable token, or admit others
    for token in tokens:
        top_score = max((top["logprob"] for top in token.get("top_logprobs") or ()), default=-math.inf)
        is_forced = body["temperature"] == 0 or (
            top_score > math.log(body["top_p"]) + _LOG_PROBABILITY_TOLERANCE
        )
        if is_forced and token["logprob"] < top_score - _LOG_PROBABILITY_TOLERANCE:
            raise InputError(
                "compute.server_url: the server ignores temperature or top_p, or applies its own penalty; "
                "remove its sampling overrides, or use vLLM or llama.cpp"
            )


def _compute_token_ends(tokens: list[dict[str, Any]], text: str) -> list[int]:
    """Return the offset in `text` at which each token ends.

    The tokens may also cover reasoning or whitespace that the server removed from `text`, and a token may
    be part of a multibyte character. If the tokens do not contain `text`, its offset is assumed to be 0.
    """
    decoder = codecs.getincrementaldecoder("utf-8")("replace")
    pieces = [
        decoder.decode(bytes(token["bytes"])) if token.get("bytes") else token["token"] for token in tokens
    ]
    text_start = max("".join(pieces).rfind(text), 0)
    return [max(end - text_start, 0) for end in itertools.accumulate(map(len, pieces))]


@contextlib.contextmanager
def _open_choice(response: httpx.Response, min_prompt_tokens: int) -> Iterator[dict[str, Any]]:
    """Yield the only choice of `response`. An error that its structure causes is raised as InputError."""
    # No message quotes the response, since servers echo the prompt in their errors.
    if not response.is_success:
        remedy = _REMEDY_BY_STATUS.get(response.status_code, "see its log (redirects are not followed)")
        raise InputError(f"compute.server_url: the server returned HTTP {response.status_code}; {remedy}")
    try:
        completion = response.json()
        choices = completion["choices"]
        if completion.get("system_fingerprint") == "fp_ollama":
            raise InputError(
                "compute.server_url: Ollama ignores top_k and the penalties of a request, and truncates long "
                "prompts; serve the model with llama.cpp's llama-server or with vLLM"
            )
        _check_prompt_length(completion, min_prompt_tokens)
        if len(choices) != 1:
            raise InputError(
                f"compute.server_url: the server ignores n: expected 1 choice, got {len(choices)}"
            )
        yield choices[0]
    except InputError:
        raise
    except ValueError, LookupError, TypeError, AttributeError:
        raise InputError("compute.server_url: the server's response is not a chat completion") from None


def _get_tokens(choice: dict[str, Any]) -> list[dict[str, Any]]:
    return (choice.get("logprobs") or {}).get("content") or []


def parse_top_tokens(response: httpx.Response, min_prompt_tokens: int) -> list[tuple[str, float]]:
    """Return the text and log-probability of the most probable first tokens in `response`."""
    with _open_choice(response, min_prompt_tokens) as choice:
        top_tokens = [top for token in _get_tokens(choice)[:1] for top in token.get("top_logprobs") or ()]
        scores = [(str(top["token"]), float(top["logprob"])) for top in top_tokens]
    if len(scores) < 2:
        raise InputError(
            "compute.server_url: the server returns no top_logprobs for the first token, which llm_score "
            "needs; use vLLM or llama.cpp, with reasoning turned off"
        )
    return scores


def parse_response(response: httpx.Response, body: dict[str, Any], min_prompt_tokens: int) -> Sample:
    """Return the sample in the `response` to the request `body`."""
    with _open_choice(response, min_prompt_tokens) as choice:
        text, finish_reason = choice["message"]["content"] or "", choice["finish_reason"]
        tokens = _get_tokens(choice)
        scores = [token["logprob"] for token in tokens]
        token_ends = _compute_token_ends(tokens, text) if "response_format" in body else []
        _check_sampling(tokens, body)
        is_empty = is_empty_reply(text)
        score_sum = math.fsum(scores)
    if finish_reason not in ("stop", "length"):
        raise InputError("compute.server_url: the server aborted a sample; see its log")
    if is_empty and not scores:  # some servers omit the end-of-text token, so there is no perplexity
        return Sample(text, math.nan, 0, finish_reason == "length")
    if not scores or math.isnan(score_sum):
        raise InputError(
            "compute.server_url: the server returns no log-probabilities, which perplexity needs; "
            "use one that does, such as vLLM"
        )
    return make_sample(text, scores, finish_reason == "length", token_ends)
