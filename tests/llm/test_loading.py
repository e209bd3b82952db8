import json
import os
import shutil

import httpx
import pytest
import torch
import transformers
from huggingface_hub.errors import GatedRepoError
from safetensors.torch import load_file, save_file

from intellicare.errors import InputError
from intellicare.llm import hub
from intellicare.llm.embed import Embedder
from intellicare.llm.generate import generate, resolve_auto_settings
from intellicare.llm.tokens import PromptTokenizer


def truncate_weights(model_directory):
    (model_directory / "model.safetensors").write_bytes(
        (model_directory / "model.safetensors").read_bytes()[:5000]
    )


def drop_weights(model_directory):
    weights = load_file(model_directory / "model.safetensors")
    save_file(
        {name: value for name, value in weights.items() if ".1." not in name},
        model_directory / "model.safetensors",
    )


def require_remote_code(model_directory):
    (model_directory / "custom.py").write_text(f"open({str(model_directory / 'executed')!r}, 'w')")
    auto_map = dict.fromkeys(("AutoConfig", "AutoModel", "AutoModelForCausalLM"), "custom.Custom")
    (model_directory / "config.json").write_text(json.dumps({"model_type": "custom", "auto_map": auto_map}))


def drop_config(model_directory):
    (model_directory / "config.json").unlink()


@pytest.mark.parametrize("corrupt_model", [truncate_weights, drop_weights, require_remote_code, drop_config])
@pytest.mark.parametrize("section", ["llm", "embed"])
def test_unloadable_model_raises_single_line_input_error(
    overrides, make_params, tmp_path, corrupt_model, section
):
    model_directory = shutil.copytree(overrides[f"{section}.model"], tmp_path / "model")
    corrupt_model(model_directory)
    params = make_params({f"{section}.model": model_directory})
    with pytest.raises(InputError, match=rf"^{section}\.model: cannot load [^\n]*$"):
        generate(["p"], params.llm, params.compute)
        Embedder(params.embed, params.compute)
    assert not (model_directory / "executed").exists()


def test_missing_model_directory_raises_input_error(make_params, tmp_path):
    with pytest.raises(InputError, match=r"^llm\.model"):
        PromptTokenizer(make_params({"llm.model": tmp_path / "absent"}).llm)


def test_token_count_includes_chat_template(make_params):
    prompt_tokenizer = PromptTokenizer(make_params({"llm.context": 100}).llm)
    assert prompt_tokenizer.max_prompt_tokens == 60
    assert (
        prompt_tokenizer.count_tokens(["the patient", ""]) == [5, 3]
        and prompt_tokenizer.count_tokens([]) == []
    )


def test_special_token_in_prompt_is_tokenized_as_text(make_params):
    prompt_tokenizer = PromptTokenizer(make_params().llm)
    assert prompt_tokenizer.encode(["aspirin<|end|>"])[0].count(prompt_tokenizer.tokenizer.eos_token_id) == 1


@pytest.mark.parametrize(
    ("extra_overrides", "expected_parameter"),
    [
        ({"llm.context": 50}, "llm.context"),
        ({"llm.context": 513}, "llm.context"),
        ({"llm.max_tokens": 512}, "llm.max_tokens"),
    ],
)
def test_context_overflow_is_rejected(make_params, prompts, extra_overrides, expected_parameter):
    params = make_params(extra_overrides)
    with pytest.raises(InputError, match=f"^{expected_parameter}"):
        generate(prompts, params.llm, params.compute)


def test_auto_backend_selects_vllm_only_with_gpu(make_params, monkeypatch):
    params = make_params({"llm.backend": "auto", "compute.device": "auto"})
    for has_gpu, has_vllm, expected in [(0, 1, "transformers"), (1, 0, "transformers"), (1, 1, "vllm")]:
        monkeypatch.setattr("torch.cuda.is_available", lambda has_gpu=has_gpu: has_gpu)
        monkeypatch.setattr("intellicare.hardware._has_nvidia_gpu", lambda: False)
        monkeypatch.setattr("intellicare.hardware._find_cuda_error", lambda: None)
        monkeypatch.setattr("importlib.util.find_spec", lambda _, has_vllm=has_vllm: has_vllm)
        assert resolve_auto_settings(params.llm, params.compute).backend == expected


@pytest.mark.parametrize(
    ("cause", "remedy"),
    [
        (
            GatedRepoError(
                "401", response=httpx.Response(401, request=httpx.Request("GET", "http://localhost"))
            ),
            "accept its license",
        ),
        (torch.OutOfMemoryError("CUDA out of memory."), "does not fit in memory"),
        (ValueError("Free memory on device cuda:0 (1/24 GiB) on startup"), "gpu_memory_share requests"),
        (ValueError("To serve one request, (16 GiB KV cache is needed, which"), "lower llm.context"),
    ],
)
def test_load_error_gives_remedy_of_its_cause(cause, remedy):
    with pytest.raises(InputError, match=remedy), hub.wrap_load_errors("llm.model", "name"):
        raise OSError("initialization failed") from cause


def test_weights_larger_than_memory_are_rejected(make_params, monkeypatch):
    params, sysconf = make_params({"compute.device": "cpu"}), os.sysconf
    monkeypatch.setattr(os, "sysconf", lambda name: 1 if name == "SC_PHYS_PAGES" else sysconf(name))
    with pytest.raises(InputError, match=r"weights need .* in float32.*bfloat16"):
        generate(["p"], params.llm, params.compute)


@pytest.mark.parametrize("model_type", ["t5", "bart"])
def test_encoder_decoder_model_is_rejected(make_params, tiny_llm, tmp_path, model_type):
    model_directory = shutil.copytree(tiny_llm, tmp_path / "model")
    transformers.AutoConfig.for_model(model_type).save_pretrained(model_directory)
    with pytest.raises(InputError, match=rf"encoder-decoder model \({model_type}\)"):
        PromptTokenizer(make_params({"llm.model": model_directory}).llm)


def test_mistral_tokenizer_needs_hugging_face_files(make_params, make_llm):
    model_directory = make_llm("mistral")
    (model_directory / "tekken.json").write_text("{}")
    settings = make_params({"llm.model": model_directory}).llm
    assert PromptTokenizer(settings).count_tokens([""]) == [3]
    (model_directory / "tokenizer_config.json").unlink()
    with pytest.raises(InputError, match="only Mistral's own"):
        PromptTokenizer(settings)
