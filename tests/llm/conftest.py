"""Tiny models with random weights, which exercise the same code as pretrained models."""

import pytest
import support
import torch
import transformers
import yaml
from tiny import CHAT_TEMPLATE, MODEL_SIZES, TOKENIZER_CORPUS, save_embedder, train_tokenizer


@pytest.fixture(scope="session")
def make_llm(tmp_path_factory):
    def save_model(model_type="llama", **config_overrides):
        model_directory = tmp_path_factory.mktemp(model_type)
        tokenizer = train_tokenizer(["<|end|>", "<|user|>", "<|assistant|>"], eos_token="<|end|>")
        tokenizer.chat_template = CHAT_TEMPLATE
        # Many EOS tokens, so that samples finish at many different steps.
        eos_token_ids = [0, *range(len(tokenizer) - 12, len(tokenizer))]
        sizes = MODEL_SIZES | {
            "num_key_value_heads": 2,
            "max_position_embeddings": 512,
            "initializer_range": 0.3,
        }
        config = transformers.AutoConfig.for_model(
            model_type,
            vocab_size=len(tokenizer),
            bos_token_id=1,
            eos_token_id=eos_token_ids,
            **sizes | config_overrides,
        )
        torch.manual_seed(0)
        model = transformers.AutoModelForCausalLM.from_config(config)
        for parameter in model.parameters():
            if parameter.ndim == 1:  # the default ones and zeros would hide swapped norms or biases
                parameter.data += 0.2 * torch.randn_like(parameter)
        model.save_pretrained(model_directory)
        tokenizer.save_pretrained(model_directory)
        return model_directory

    return save_model


@pytest.fixture(scope="session")
def tiny_llm(make_llm):
    return make_llm()


@pytest.fixture(scope="session")
def make_embedder(tmp_path_factory):
    return lambda pooling="mean_tokens": save_embedder(tmp_path_factory.mktemp("embedder"), pooling)


@pytest.fixture(scope="session")
def tiny_embedder(make_embedder):
    return make_embedder()


@pytest.fixture
def overrides(tiny_llm, tiny_embedder, tmp_path):
    return {
        "llm.model": tiny_llm,
        "llm.backend": "transformers",
        "llm.dtype": "float32",
        "llm.max_tokens": 40,
        "embed.model": tiny_embedder,
        "embed.dtype": "float32",
        "compute.device": support.DEVICE,
        "compute.store": tmp_path / "store" / "generations.sqlite",
    }


@pytest.fixture
def make_params(overrides):
    return lambda extra_overrides=None: support.make_params(overrides | (extra_overrides or {}))


@pytest.fixture
def make_study(overrides, tmp_path, monkeypatch):
    """Return a function that makes `tmp_path` the current study, with `extra_overrides` applied."""

    def write_study(extra_overrides=None):
        (tmp_path / "dvc.yaml").touch()
        (tmp_path / "params.yaml").write_text(
            yaml.safe_dump(support.load_param_values(overrides | (extra_overrides or {})))
        )
        monkeypatch.chdir(tmp_path)
        return tmp_path

    return write_study


@pytest.fixture
def prompts():
    words = TOKENIZER_CORPUS.split()
    return [
        " ".join((words * 20)[start : start + word_count])
        for start, word_count in enumerate([3, 170, 1, 40, 9, 9])
    ]
