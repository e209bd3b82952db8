import numpy as np
import pytest
import torch
import transformers

from intellicare.errors import InputError
from intellicare.llm.answer_scores import score_answers
from intellicare.llm.generate import LlmSession


def open_session(params):
    return LlmSession(params.llm, params.compute)


@pytest.mark.parametrize("model_type", ["llama", "gemma2"])  # with and without the fast decoder
def test_scores_equal_the_next_token_distribution(make_llm, make_params, prompts, model_type):
    model_directory = make_llm(model_type, head_dim=8)
    session = open_session(make_params({"llm.model": model_directory}))
    actual = score_answers(session, prompts, ["A", "B"])

    model = transformers.AutoModelForCausalLM.from_pretrained(model_directory)
    vocabulary = session.prompt_tokenizer.tokenizer.get_vocab()
    spellings = [
        [vocabulary[text] for text in texts if text in vocabulary] for texts in (["A", "a", "Ġa"], "Bb")
    ]
    for row, token_ids in zip(actual, session.prompt_tokenizer.encode(prompts), strict=True):
        scores = model(torch.tensor([token_ids])).logits[0, -1].log_softmax(-1)
        assert row == pytest.approx([scores[ids].logsumexp(0).item() for ids in spellings], abs=1e-3)


def test_stored_scores_need_no_model_and_ignore_sampling_settings(make_params, prompts, monkeypatch):
    expected = score_answers(open_session(make_params()), prompts, ["A", "B"])
    monkeypatch.delattr(LlmSession, "load_backend")
    session = open_session(make_params({"llm.temperature": 0.3, "llm.seed": 5, "llm.samples": 0}))
    assert np.array_equal(score_answers(session, prompts[::-1], ["A", "B"]), expected[::-1])
    with pytest.raises(AttributeError, match="load_backend"):
        score_answers(session, prompts, ["A", "C"])


def test_answer_of_several_tokens_is_refused(make_params):
    with pytest.raises(InputError, match="no single token for the answer 'Yes'"):
        score_answers(open_session(make_params()), ["sepsis"], ["Yes", "No"])
