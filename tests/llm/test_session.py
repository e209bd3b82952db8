"""The lifetime and context length of a session's back end, and thinking models."""

import shutil
import weakref

import pytest
from tiny import CHAT_TEMPLATE

from intellicare.errors import InputError
from intellicare.llm import generate
from intellicare.llm.backends.transformers import TransformersBackend
from intellicare.llm.generate import LlmSession
from intellicare.llm.job import GenerationJob
from intellicare.llm.sampling import TokenSampler
from intellicare.llm.tokens import PromptTokenizer


def open_session(params):
    return LlmSession(params.llm, params.compute)


def reference_weights(session):
    return weakref.ref(session.load_backend(1).decoder)


def test_loading_a_model_releases_an_exclusive_one(make_params, monkeypatch):
    monkeypatch.setattr(TransformersBackend, "is_exclusive", True)
    first_session, second_session = open_session(make_params()), open_session(make_params())
    first_weights = reference_weights(first_session)
    assert reference_weights(first_session)() is first_weights() is not None
    with second_session:
        second_weights = reference_weights(second_session)
        assert first_weights() is None and second_weights() is not None
    assert second_weights() is None
    assert first_session.generate(["sepsis"], None)[0][0].tokens
    reloaded_weights = reference_weights(first_session)
    del first_session
    assert reloaded_weights() is None


def test_models_on_the_cpu_stay_loaded_together(make_params):
    sessions = [open_session(make_params({"compute.device": "cpu"})) for _ in range(2)]
    assert all(weights() for weights in list(map(reference_weights, sessions)))


def test_context_length_follows_the_prompts(make_params, monkeypatch):
    monkeypatch.setattr(generate, "_CONTEXT_MULTIPLE", 200)
    session = open_session(make_params())  # llm.max_tokens is 40, and the model's limit 512
    context_lengths = [session.load_backend(count).settings.context for count in (5, 160, 161, 5, 472)]
    assert context_lengths == [200, 200, 400, 400, 512]


def test_interruption_at_70_percent_keeps_55_percent_of_samples(make_params, monkeypatch):
    params = make_params({"llm.max_tokens": 5, "compute.device": "cpu"})
    prompts, token_count, append_tokens = (
        [f"patient {index}" for index in range(128)],
        0,
        TokenSampler.append_tokens,
    )

    def append_until_interrupted(self, sequences, logits):
        nonlocal token_count
        if token_count > 0.7 * 512 * 5:
            raise KeyboardInterrupt
        token_count += len(sequences)
        append_tokens(self, sequences, logits)

    monkeypatch.setattr(TokenSampler, "append_tokens", append_until_interrupted)
    with pytest.raises(KeyboardInterrupt):
        open_session(params).generate(prompts, None)
    assert sum(map(len, GenerationJob(open_session(params)).get_cached_samples(prompts))) > 0.55 * 512


@pytest.fixture
def make_thinking_params(make_params, tiny_llm, tmp_path):
    def write_template(suffix, backend="transformers"):
        directory = shutil.copytree(tiny_llm, tmp_path / "model", dirs_exist_ok=True)
        (directory / "chat_template.jinja").write_text(CHAT_TEMPLATE + suffix)
        return make_params({"llm.model": directory, "llm.backend": backend})

    return write_template


def test_optional_thinking_is_disabled_and_part_of_the_cache_key(make_thinking_params):
    session = open_session(
        make_thinking_params("<think>{% if enable_thinking is false %}</think>{% endif %}")
    )
    prompt_tokenizer = session.prompt_tokenizer
    assert prompt_tokenizer.decode(prompt_tokenizer.encode(["a"])[0]) == "a<think></think>"
    assert GenerationJob(session).cache_key.settings["enable_thinking"] is False


def test_forced_thinking_needs_a_server(make_thinking_params):
    with pytest.raises(InputError, match="is a thinking model"):
        PromptTokenizer(make_thinking_params("<think>\n").llm)
    assert PromptTokenizer(make_thinking_params("<think>\n", "server").llm).max_prompt_tokens
