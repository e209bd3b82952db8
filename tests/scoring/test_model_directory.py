"""Integrity of a model directory, its export, and the identity of its embedder."""

import json
import re
import shutil

import pytest
from safetensors.numpy import load_file, save_file

from intellicare.api import Predictor
from intellicare.errors import InputError
from intellicare.scoring.bundle import Bundle

FILES = [
    "manifest.json",
    "codes.json",
    "cohorts/model.safetensors",
    "models/los/boosting-0/trees.txt",
    "models/los/stack-0/model.json",
    "models/los/graphcare-0/graph.safetensors",
    "models/readmission/concare+prompt-0/head.safetensors",
]


@pytest.mark.parametrize("name", FILES)
def test_error_names_truncated_or_missing_file(model_directory, tmp_path, name):
    directory = shutil.copytree(model_directory, tmp_path / "model")
    content = (directory / name).read_bytes()
    for length in (len(content) // 2, 0):
        (directory / name).write_bytes(content[:length])
        with pytest.raises(InputError, match=re.escape(name)):
            Predictor(directory)
    (directory / name).unlink()
    with pytest.raises(InputError, match=re.escape(name)):
        Predictor(directory)


def test_flipped_bit_fails_the_checksum(current_model, tmp_path):
    directory = shutil.copytree(current_model, tmp_path / "model")
    file = directory / "models/los/logistic-0/model.safetensors"
    content = bytearray(file.read_bytes())
    content[-1] ^= 1
    file.write_bytes(content)
    with pytest.raises(InputError, match=r"logistic-0/model\.safetensors fails its checksum"):
        Predictor(directory)


def test_directory_is_rejected_until_it_is_finalized(params, tmp_path):
    with pytest.raises(InputError, match="contains no trained model"):
        Bundle.open(Bundle.create(tmp_path / "model", params, ["logistic"], None).directory)


def test_export_copies_only_a_complete_model(model_directory, tmp_path, monkeypatch, run_command):
    source = shutil.copytree(model_directory, tmp_path / "study/artifacts/model")
    for name in ("dvc.yaml", "params.yaml"):
        (tmp_path / "study" / name).touch()
    monkeypatch.chdir(tmp_path / "study")
    run_command("export", tmp_path / "complete")
    assert Bundle.open(tmp_path / "complete").manifest == Bundle.open(source).manifest
    assert (tmp_path / "complete").stat().st_mode & 0o777 == 0o700

    bundle = Bundle.open(source)
    shutil.rmtree(source / "models/los")
    assert "is missing" in run_command("export", tmp_path / "partial", exit_code=1)
    with pytest.raises(InputError, match="is missing"):  # the source changed after it was opened
        bundle.copy_to(tmp_path / "partial")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["complete", "study"]


def change_weights(directory):
    tensors = load_file(directory / "model.safetensors")
    tensors["embeddings.word_embeddings.weight"][-1, 0] += 0.01
    save_file(tensors, directory / "model.safetensors", {"format": "pt"})


def change_pooling(directory):
    (directory / "1_Pooling/config.json").write_text(json.dumps({"pooling_mode_cls_token": True}))


def change_max_seq_length(directory):
    (directory / "sentence_bert_config.json").write_text(json.dumps({"max_seq_length": 16}))


@pytest.fixture
def embedder_copy(study, tmp_path):
    return shutil.copytree(study / "models/embedder", tmp_path / "embedder")


@pytest.mark.parametrize("model", ["titles", "concare+intellicare"])
@pytest.mark.parametrize(
    ("change", "difference"),
    [(change_weights, "weights"), (change_pooling, "pooling"), (change_max_seq_length, "max_seq_length")],
)
def test_different_embedder_is_rejected(study, current_model, embedder_copy, model, change, difference):
    change(embedder_copy)
    predictor = Predictor(current_model, {"embed.model": str(embedder_copy)})
    with pytest.raises(InputError, match=f"embedder of training in its {difference};"):
        predictor.predict(predictor.read(study / "data/stays.csv"), model)


def test_resaved_embedder_at_another_path_gives_the_same_scores(
    study, predictor, current_model, embedder_copy
):
    tensors = load_file(embedder_copy / "model.safetensors")
    tensors = {name: tensor for name, tensor in tensors.items() if not name.startswith("pooler.")}
    save_file(tensors, embedder_copy / "model.safetensors", {"format": "pt", "note": "copy"})
    stays = predictor.read(study / "data/stays.csv")
    actual = Predictor(current_model, {"embed.model": str(embedder_copy)}).predict(stays, "titles")
    assert actual.equals(predictor.predict(stays, "titles"))


@pytest.mark.parametrize(
    ("training_path", "change", "difference"),
    [("models/embedder", change_pooling, "pooling"), ("deleted", change_weights, "weights")],
)
def test_released_model_rejects_a_different_embedder(
    study, released_model, embedder_copy, tmp_path, training_path, change, difference
):
    directory = shutil.copytree(released_model, tmp_path / "model")
    manifest = json.loads((directory / "manifest.json").read_text())
    manifest["embed"]["model"] = str(study / training_path)
    (directory / "manifest.json").write_text(json.dumps(manifest))
    change(embedder_copy)
    predictor = Predictor(directory, {"embed.model": str(embedder_copy)})
    with pytest.raises(InputError, match=f"embedder of training in its {difference}"):
        predictor.predict(predictor.read(study / "data/stays.csv"), "titles")


@pytest.mark.parametrize("name", [name for name in FILES if name.endswith(".json")])
def test_error_names_json_file_without_keys(released_model, tmp_path, name):
    directory = shutil.copytree(released_model, tmp_path / "model")
    (directory / name).write_text("{}")
    with pytest.raises(InputError, match=re.escape(name)):
        Predictor(directory)
