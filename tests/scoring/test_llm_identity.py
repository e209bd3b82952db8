"""Scoring accepts a copy of the language model of training, and rejects any other model."""

import json
import shutil

import huggingface_hub
import pytest

from intellicare.api import Predictor
from intellicare.errors import InputError
from intellicare.io.hashing import hash_file

HUB_NAME, HUB_COMMIT = "example/tiny", "a" * 40


def change_weights(directory):
    content = bytearray((directory / "model.safetensors").read_bytes())
    content[-4] ^= 1
    (directory / "model.safetensors").write_bytes(content)


@pytest.fixture
def llm_copy(study, tmp_path):
    return shutil.copytree(study / "models/llm", tmp_path / "llm")


@pytest.fixture
def open_predictor(study, llm_copy, tmp_path):
    def open_with_copy(directory, **settings):
        paths = {"llm.model": str(llm_copy), "embed.model": str(study / "models/embedder")}
        return Predictor(directory, paths | {"compute.store": tmp_path / "store.sqlite"} | settings)

    return open_with_copy


@pytest.fixture
def copy_as_hub_trained(tmp_path, monkeypatch):
    """Return a function that copies a model directory and renames its model to an offline hub model."""
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path / "hub"))

    def copy_directory(source):
        directory = shutil.copytree(source, tmp_path / "model")
        manifest = json.loads((directory / "manifest.json").read_text())
        manifest["llm"] |= {"model": HUB_NAME, "revision": HUB_COMMIT}
        (directory / "manifest.json").write_text(json.dumps(manifest))
        return directory

    return copy_directory


def test_analyses_need_the_model_of_training(study, model_directory, open_predictor, llm_copy, caplog):
    assert open_predictor(model_directory)._models.verified_llm_config.model == str(llm_copy)
    assert "not verified" not in caplog.text
    change_weights(llm_copy)
    predictor = open_predictor(model_directory)
    with pytest.raises(InputError, match="differs from the language model of training"):
        predictor.predict(predictor.read(study / "data/stays.csv"), "concare+intellicare")


def test_copy_of_a_hub_model_is_verified_offline(
    current_model, copy_as_hub_trained, open_predictor, llm_copy
):
    directory = copy_as_hub_trained(current_model)
    checksums = json.loads((directory / "manifest.json").read_text())["llm_checksums"]
    assert checksums["model.safetensors"] == hash_file(llm_copy / "model.safetensors")
    (llm_copy / "LICENSE.txt").touch()
    assert open_predictor(directory)._models.verified_llm_config.model == str(llm_copy)
    change_weights(llm_copy)
    with pytest.raises(InputError, match=r"training in model\.safetensors; .* copy of example/tiny"):
        _ = open_predictor(directory)._models.verified_llm_config

    (llm_copy / "model.safetensors").unlink()  # a server needs only the tokenizer here
    server = {"llm.backend": "server"}
    assert open_predictor(directory, **server)._models.verified_llm_config.model == str(llm_copy)
    (llm_copy / "chat_template.jinja").write_text("")
    with pytest.raises(InputError, match=r"training in chat_template\.jinja;"):
        _ = open_predictor(directory, **server)._models.verified_llm_config


def test_released_model_is_compared_with_the_hub_cache_or_warns(
    released_model, copy_as_hub_trained, open_predictor, llm_copy, tmp_path, caplog
):
    directory = copy_as_hub_trained(released_model)
    assert open_predictor(directory)._models.verified_llm_config.model == str(llm_copy)
    assert "llm.model is not verified" in caplog.text
    shutil.copytree(llm_copy, tmp_path / "hub/models--example--tiny/snapshots" / HUB_COMMIT)
    change_weights(llm_copy)
    with pytest.raises(InputError, match=r"training in model\.safetensors;"):
        _ = open_predictor(directory)._models.verified_llm_config
