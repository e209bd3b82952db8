"""The back end for an OpenAI-compatible server, on loopback unless `compute.allow_remote_server` is set."""

import functools
import ipaddress
import os
import queue
import threading
from collections.abc import Callable, Iterator
from typing import Any

import httpx

from intellicare.compute_config import ComputeConfig
from intellicare.errors import InputError
from intellicare.llm import thinking
from intellicare.llm.backends.server_response import API_KEY_VARIABLE, parse_response, parse_top_tokens
from intellicare.llm.config import LlmConfig
from intellicare.llm.interface import (
    TOP_TOKEN_COUNT,
    NextTokenScores,
    Request,
    Result,
    Schema,
    derive_sample_seed,
)
from intellicare.llm.tokens import PromptTokenizer

RETRY_DELAYS = (1, 4, 15)  # seconds before each retry
_TEMPLATE_TOLERANCE = 2  # tokens that merge or are trimmed at the ends of a prompt
_RETRYABLE_STATUSES = (408, 429, 500, 502, 503, 504)

type _Post = Callable[[dict[str, Any]], httpx.Response]


def parse_endpoint(compute: ComputeConfig) -> tuple[httpx.URL, bool]:
    """Return the chat-completions URL and whether its host is loopback, without a DNS lookup."""
    try:
        url = httpx.URL(compute.server_url.rstrip("/") + "/chat/completions")
    except httpx.InvalidURL:
        url = httpx.URL()
    if url.scheme not in ("http", "https") or not url.host:
        raise InputError("compute.server_url must look like http://127.0.0.1:8000/v1")
    if url.userinfo:
        raise InputError(f"compute.server_url contains credentials; put the API key in {API_KEY_VARIABLE}")
    try:
        is_loopback = ipaddress.ip_address(url.host).is_loopback
    except ValueError:
        is_loopback = url.host == "localhost"
    if not is_loopback and not compute.allow_remote_server:
        raise InputError(
            f"compute.server_url: {url.host} is not a loopback host, and prompts contain patient data. If "
            "your data agreement permits sending them there, set compute.allow_remote_server=true"
        )
    return url, is_loopback


class ServerBackend:
    width = 128
    is_exclusive = False

    def __init__(self, settings: LlmConfig, compute: ComputeConfig) -> None:
        self.url, self.is_loopback = parse_endpoint(compute)
        self.settings, self.prompt_tokenizer = settings, PromptTokenizer(settings)
        self.model_name = compute.server_model or settings.model

    def close(self) -> None:
        """Do nothing, since connections last for one call of `generate`."""

    def _build_request_body(
        self, prompt: str, index: int, schema: Schema | None, greedy: bool
    ) -> dict[str, Any]:
        body = {
            "model": self.model_name,
            "messages": self.prompt_tokenizer.build_messages(prompt),
            "n": 1,  # one request per sample, so that each has a separate seed
            "seed": derive_sample_seed(self.settings.seed, prompt, index),
            "max_tokens": self.settings.max_tokens,
            "temperature": 0 if greedy else self.settings.temperature,
            "top_p": self.settings.top_p,
            "logprobs": True,
            "top_logprobs": 1,  # to verify the sampling settings
            "chat_template_kwargs": thinking.TEMPLATE_OPTIONS,
            "stream": False,
            # Servers take omitted parameters from the model's generation config.
            "top_k": -1,
            "min_p": 0.0,
            "repetition_penalty": 1.0,
            "frequency_penalty": 0.0,
            "presence_penalty": 0.0,
            "samplers": ["temperature", "top_p"],  # llama.cpp applies the temperature last by default
        }
        if schema is not None:
            json_schema = {"name": "answer", "schema": schema, "strict": True}
            body["response_format"] = {"type": "json_schema", "json_schema": json_schema}
        return body

    def _post_with_retries(
        self, client: httpx.Client, body: dict[str, Any], stop_event: threading.Event
    ) -> httpx.Response:
        retry_delays = list(RETRY_DELAYS)
        while True:
            try:
                response = client.post(self.url, json=body)
                if response.status_code not in _RETRYABLE_STATUSES or not retry_delays:
                    return response
            except httpx.HTTPError as error:
                if not retry_delays:
                    raise InputError(
                        f"compute.server_url: no response from {self.url.netloc.decode()} "
                        f"({type(error).__name__}); start the server and run the same command"
                    ) from None
            if stop_event.wait(retry_delays.pop(0)):
                raise InterruptedError

    def generate(
        self, requests: list[Request], schema: Schema | None, greedy: bool = False
    ) -> Iterator[list[Result]]:
        def request_sample(post: _Post, prompt: str, index: int, min_prompt_tokens: int) -> Result:
            body = self._build_request_body(prompt, index, schema, greedy)
            return Result(prompt, index, parse_response(post(body), body, min_prompt_tokens))

        return self._run_requests(requests, request_sample)

    def score_next_token(self, prompts: list[str], token_ids: list[int]) -> Iterator[list[NextTokenScores]]:
        def request_scores(post: _Post, prompt: str, index: int, min_prompt_tokens: int) -> NextTokenScores:
            body = self._build_request_body(prompt, index, None, greedy=True)
            body |= {"max_tokens": 1, "top_logprobs": TOP_TOKEN_COUNT}
            return NextTokenScores(prompt, parse_top_tokens(post(body), min_prompt_tokens))

        return self._run_requests([Request(prompt, (0,)) for prompt in prompts], request_scores)

    def _run_requests[R](
        self, requests: list[Request], send_request: Callable[[_Post, str, int, int], R]
    ) -> Iterator[list[R]]:
        """Yield `send_request(post, prompt, index, min_prompt_tokens)` of each sample, concurrently."""
        jobs = [(prompt, index) for prompt, indices in reversed(requests) for index in indices]
        prompts = [request.prompt for request in requests]
        # The server's chat template may differ from the local one, so its tokens are not counted.
        template_token_count = self.prompt_tokenizer.count_tokens([""])[0] + _TEMPLATE_TOLERANCE
        token_counts = dict(zip(prompts, self.prompt_tokenizer.count_tokens(prompts), strict=True))
        remaining_count, stop_event = len(jobs), threading.Event()
        outcomes: queue.SimpleQueue[R | Exception] = queue.SimpleQueue()
        api_key = os.environ.get(API_KEY_VARIABLE, "").strip()
        client = httpx.Client(
            headers={"Authorization": f"Bearer {api_key}"} if api_key else {},
            trust_env=not self.is_loopback,  # a proxy would send prompts to another host
            follow_redirects=False,
            timeout=httpx.Timeout(3600, connect=10),
            limits=httpx.Limits(max_connections=self.width),
        )

        post = functools.partial(self._post_with_retries, client, stop_event=stop_event)

        def run_worker() -> None:
            while not stop_event.is_set():
                try:
                    prompt, index = jobs.pop()
                except IndexError:
                    return
                try:
                    min_prompt_tokens = token_counts[prompt] - template_token_count
                    outcomes.put(send_request(post, prompt, index, min_prompt_tokens))
                except Exception as error:
                    stop_event.set()
                    outcomes.put(error)

        with client:
            try:
                for _ in range(min(self.width, remaining_count)):
                    # Daemon threads, so that Ctrl-C does not wait for in-flight requests.
                    threading.Thread(target=run_worker, daemon=True).start()
                while remaining_count:
                    received = [outcomes.get(), *(outcomes.get() for _ in range(outcomes.qsize()))]
                    if results := [outcome for outcome in received if not isinstance(outcome, Exception)]:
                        remaining_count -= len(results)
                        yield results
                    for outcome in received:
                        if isinstance(outcome, Exception) and not isinstance(outcome, InterruptedError):
                            raise outcome
            finally:
                stop_event.set()
