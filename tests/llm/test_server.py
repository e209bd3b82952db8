import http.server
import json
import math
import threading

import pytest
from click.testing import CliRunner

from intellicare.cli import main
from intellicare.errors import InputError
from intellicare.llm import agreement
from intellicare.llm.answer_scores import score_answers
from intellicare.llm.backends import server
from intellicare.llm.cache import CacheKey, GenerationCache
from intellicare.llm.generate import LlmSession, generate
from intellicare.llm.interface import derive_sample_seed
from intellicare.llm.job import GenerationJob
from intellicare.records.inference.model import Model
from intellicare.records.tasks import TaskRequest

PROMPT = "a confidential record"


def make_choice(text="fine", scores=(-1.0, -2.0), finish_reason="stop"):
    logprobs = {"content": [{"token": "x", "logprob": score} for score in scores]} if scores else None
    return {"message": {"content": text}, "finish_reason": finish_reason, "logprobs": logprobs}


class MockRequestHandler(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append((self.path, self.headers, body))
        status, response_body = self.server.respond(body)
        self.send_response(status)
        self.send_header("Location", "/elsewhere")
        self.end_headers()
        self.wfile.write(json.dumps(response_body).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def mock_server(monkeypatch):
    """Yield a mock server on loopback. `intellicare agree` checks a real server."""
    monkeypatch.setattr(server, "RETRY_DELAYS", (0, 0))
    monkeypatch.setattr(http.server.ThreadingHTTPServer, "request_queue_size", 64)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), MockRequestHandler) as http_server:
        http_server.requests, http_server.url = [], f"http://127.0.0.1:{http_server.server_port}/v1"
        http_server.respond = lambda body: (200, {"choices": [make_choice(str(body["seed"]))]})
        threading.Thread(target=http_server.serve_forever, args=(0.01,), daemon=True).start()
        yield http_server
        http_server.shutdown()


@pytest.fixture
def request_samples(mock_server, make_params):
    def generate_samples(sample_count=1, **options):
        params = make_params(
            {"llm.backend": "server", "llm.samples": sample_count, "compute.server_url": mock_server.url}
        )
        return generate([PROMPT], params.llm, params.compute, **options)[0]

    return generate_samples


@pytest.mark.parametrize(
    ("host", "is_loopback"),
    [
        ("127.0.0.1:8000", True),
        ("LOCALHOST", True),
        ("[::1]:8000", True),
        ("192.0.2.1", False),
        ("0.0.0.0", False),
        ("localhost.example", False),
        ("127.0.0.1.example", False),
        ("remote.example/127.0.0.1", False),
    ],
)
def test_only_loopback_is_allowed_by_default(make_params, monkeypatch, host, is_loopback):
    monkeypatch.delattr("socket.getaddrinfo")  # the URL is only parsed, never resolved or contacted
    monkeypatch.delattr("socket.socket")
    compute = make_params({"compute.server_url": f"http://{host}/v1"}).compute
    assert server.parse_endpoint(compute.model_copy(update={"allow_remote_server": True}))[1] == is_loopback
    if is_loopback:
        assert server.parse_endpoint(compute)[1]
    else:
        with pytest.raises(InputError, match="allow_remote_server"):
            server.parse_endpoint(compute)


@pytest.mark.parametrize(
    "url", ["localhost:8000", "http://", "http://[", "http://localhost:secret@remote.example"]
)
def test_malformed_url_is_rejected(make_params, url):
    with pytest.raises(InputError, match=r"^compute\.server_url") as error:
        server.parse_endpoint(make_params({"compute.server_url": url}).compute)
    assert "secret" not in str(error.value)


def test_requests_are_concurrent_bypass_proxies_and_set_sampling_parameters(
    mock_server, request_samples, monkeypatch
):
    monkeypatch.setenv(server.API_KEY_VARIABLE, "key")
    for name in ("http_proxy", "all_proxy"):
        # A proxied request has a full URL as its path.
        monkeypatch.setenv(name, mock_server.url.removesuffix("/v1"))
    monkeypatch.setenv("no_proxy", "")
    barrier, original_respond = threading.Barrier(4, timeout=20), mock_server.respond
    mock_server.respond = lambda body: (barrier.wait(), original_respond(body))[1]
    samples = request_samples(4, schema={"type": "string"})
    expected_fields = (math.exp(1.5), 2, False, ((1, -1.0), (2, -2.0)))
    assert samples == [(str(derive_sample_seed(0, PROMPT, index)), *expected_fields) for index in range(4)]
    path, headers, body = mock_server.requests[0]
    assert (path, headers["Authorization"]) == ("/v1/chat/completions", "Bearer key")
    expected = {
        "temperature": 1,
        "top_p": 0.95,
        "top_k": -1,
        "min_p": 0,
        "repetition_penalty": 1,
        "max_tokens": 40,
    }
    assert body.items() >= expected.items()
    assert body["response_format"]["json_schema"]["schema"] == {"type": "string"}


@pytest.mark.parametrize(
    ("status", "response_body", "message"),
    [
        (200, {"choices": [make_choice(), make_choice()]}, "ignores n"),
        (200, {"choices": [make_choice(scores=None)]}, "log-probabilities"),
        (200, {"choices": [make_choice(finish_reason="abort")]}, "aborted"),
        (200, [PROMPT], "not a chat completion"),
        (400, {"error": PROMPT}, "HTTP 400"),
        (401, {"error": PROMPT}, server.API_KEY_VARIABLE),
        (307, {}, "redirects are not followed"),
        (503, {"error": PROMPT}, "HTTP 503"),
    ],
)
def test_invalid_response_raises_input_error_without_prompt(
    mock_server, request_samples, status, response_body, message
):
    mock_server.respond = lambda _: (status, response_body)
    with pytest.raises(InputError, match=message) as error:
        request_samples()
    assert PROMPT not in str(error.value)
    assert len(mock_server.requests) == (3 if status == 503 else 1)


def test_http_429_is_retried(mock_server, request_samples, make_params):
    responses = iter([(429, {}), (200, {"choices": [make_choice(finish_reason="length")]})])
    mock_server.respond = lambda _: next(responses)
    assert (
        request_samples()[0].cut_short
        and GenerationCache(make_params().compute.store).list_entries()[0].sample_count == 1
    )


@pytest.mark.parametrize(
    "empty_choice",
    [make_choice(""), make_choice(None, scores=None), make_choice("\n", finish_reason="length")],
)
def test_an_empty_reply_is_requested_again_with_another_seed(mock_server, request_samples, empty_choice):
    choices = iter([empty_choice, make_choice("analysis")])
    mock_server.respond = lambda _: (200, {"choices": [next(choices)]})
    assert request_samples()[0].text == request_samples()[0].text == "analysis"
    first_seed, second_seed = (body["seed"] for _, _, body in mock_server.requests)
    assert first_seed != second_seed


def test_samples_are_cached_per_server_model(mock_server, make_params):
    mock_server.respond = lambda body: (200, {"choices": [make_choice(body["model"])]})
    overrides = {"llm.backend": "server", "llm.samples": 1, "compute.server_url": mock_server.url}
    for server_model in ["small", "large", None, "small", None]:
        params = make_params(overrides | {"compute.server_model": server_model})
        ((sample,),) = generate([PROMPT], params.llm, params.compute)
        assert sample.text == (server_model or params.llm.model)
    assert len(mock_server.requests) == 3


@pytest.mark.parametrize(("backend", "server_model"), [("server", None), ("transformers", "unused")])
def test_the_key_omits_a_server_model_that_has_no_effect(make_params, backend, server_model):
    params = make_params({"llm.backend": backend, "compute.server_model": server_model})
    session = LlmSession(params.llm, params.compute)
    format_1_fields = {"revision", "backend", "dtype", "max_tokens", "temperature", "top_p", "seed"}
    expected = CacheKey("", session.settings.model_dump(include=format_1_fields) | {"schema": None})
    assert GenerationJob(session).cache_key.id == expected.id


@pytest.fixture
def request_conditions(mock_server, make_params):
    """Return a function that runs the `conditions` task against a reply of `content` and `tokens`."""

    def run_task(content, tokens):
        logprobs = [
            {"token": token.decode(errors="replace"), "bytes": list(token), "logprob": score}
            for token, score in tokens
        ]
        mock_server.respond = lambda _: (
            200,
            {"choices": [make_choice(content) | {"logprobs": {"content": logprobs}}]},
        )
        params = make_params({"llm.backend": "server", "compute.server_url": mock_server.url})
        return Model(params.llm, params.compute).run_tasks([TaskRequest("conditions", {"text": "note"})])[0]

    return run_task


@pytest.mark.parametrize("removed_prefix", ["", "<think>Is it gout?</think>\n\n"])
@pytest.mark.parametrize(
    ("opening", "separator", "closing"),
    [("[", ",", "]"), ("[ ", ", ", " ]"), ("\n[\n  ", ",\n  ", "\n]\n"), ("```json\n[", ", ", "]\n```")],
)
def test_item_scores_do_not_depend_on_formatting(
    request_conditions, removed_prefix, opening, separator, closing
):
    tokens = [
        (opening.encode(), -0.01),
        *[(b'"M\xc3', -0.1), (b"\xa9ni\xc3", -0.1), (b'\xa8re"', -0.1)],  # split inside two characters
        (separator.encode(), -0.01),
        (b'"gout"', -5.0),
        (separator.encode(), -0.01),
        (b'"TB"', -2.0),
        (closing.encode(), -0.01),
    ]
    content = b"".join(token for token, _ in tokens).decode()
    response = request_conditions(content, [(removed_prefix.encode(), -0.5), *tokens, (b"<|end|>", -0.01)])
    assert response.value == ["Ménière", "gout", "TB"]
    assert response.items == pytest.approx([-0.3, -5.0, -2.0])


def test_item_without_token_scores_uses_total_reply_score(request_conditions):
    response = request_conditions('["gout","TB"]', [(b"[", -1.0), (b'"gout"', -0.5)])
    assert response.items == pytest.approx([-0.5, -1.5])


def test_closed_connection_raises_input_error(mock_server, request_samples):
    mock_server.verify_request = lambda *_: False
    with pytest.raises(InputError, match=r"no response from 127\.0\.0\.1"):
        request_samples()


@pytest.mark.parametrize(("perplexity_ratio", "expected_exit_code"), [(1.04, 0), (1.06, 1)])
def test_agree_fails_beyond_five_percent(
    mock_server, make_study, make_params, perplexity_ratio, expected_exit_code
):
    make_study({"compute.server_url": mock_server.url})
    params = make_params({"compute.server_url": mock_server.url})
    perplexity = agreement.generate_greedy_sample("transformers", params.llm, params.compute).perplexity
    mock_server.respond = lambda _: (
        200,
        {"choices": [make_choice(scores=[-math.log(perplexity * perplexity_ratio)])]},
    )
    result = CliRunner().invoke(main, ["agree", "transformers", "server"])
    assert result.exit_code == expected_exit_code and f"{perplexity_ratio - 1:.1%}" in result.output
    assert "server" in agreement.list_available_backends(params.compute)
    assert "only one back end (server)" in CliRunner().invoke(main, ["agree", "server"]).output


def make_ranked_choice(score, top_score):
    token = {"token": "x", "logprob": score, "top_logprobs": [{"token": "y", "logprob": top_score}]}
    return make_choice() | {"logprobs": {"content": [token]}}


@pytest.mark.parametrize(
    ("response_body", "message"),
    [
        ({"usage": {"prompt_tokens": 5}}, "truncates prompts"),
        ({"system_fingerprint": "fp_ollama"}, "Ollama"),
        ({"choices": [make_choice(scores=[-1.0] * 42)]}, "ignores max_tokens"),
        ({"choices": [make_ranked_choice(-5, -0.01)]}, "ignores temperature or top_p"),
        ({"choices": [make_choice("<think>Is it gout?")]}, "thinking model"),
    ],
)
def test_server_that_ignores_request_is_rejected(mock_server, request_samples, response_body, message):
    mock_server.respond = lambda _: (200, {"choices": [make_choice()]} | response_body)
    with pytest.raises(InputError, match=message):
        request_samples()
    valid_body = {"choices": [make_ranked_choice(-5, -0.1)], "usage": {"prompt_tokens": len(PROMPT) + 3}}
    mock_server.respond = lambda _: (200, valid_body)
    assert request_samples()[0].perplexity == math.exp(5)


def test_answer_scores_sum_spellings_and_bound_absent_answers(mock_server, make_params):
    params = make_params({"llm.backend": "server", "compute.server_url": mock_server.url})
    session = LlmSession(params.llm, params.compute)
    with pytest.raises(InputError, match="no top_logprobs"):
        score_answers(session, ["sepsis"], ["A", "B", "C"])

    choice = make_choice("A", [-0.5], "length")
    probabilities = {"A": 0.5, "B": 0.2, " a": 0.1, "The": 0.01}
    choice["logprobs"]["content"][0]["top_logprobs"] = [
        {"token": text, "logprob": math.log(probability)} for text, probability in probabilities.items()
    ]
    mock_server.respond = lambda body: (200, {"choices": [choice]})
    (scores,) = score_answers(session, ["sepsis"], ["A", "B", "C"])
    assert list(map(math.exp, scores)) == pytest.approx([0.6, 0.2, 0.01], rel=1e-4)
    body = mock_server.requests[-1][2]
    assert (body["max_tokens"], body["top_logprobs"]) == (1, 20)
