"""Verify that scoring uses the training embedder, regardless of its path."""

import contextlib
import json
import logging
from pathlib import Path

import safetensors

from intellicare.config_base import ConfigSection
from intellicare.errors import InputError
from intellicare.io.hashing import hash_to_bytes, hash_to_hex
from intellicare.llm import hub
from intellicare.llm.embed_config import EmbedConfig
from intellicare.llm.pooling import read_optional_json, read_pooling

_LOG = logging.getLogger(__name__)
DIRECTORY_REVISION_LENGTH = 64  # a SHA-256; the revision of a hub model is a 40-digit commit


class EmbedderIdentity(ConfigSection):
    """The properties of an embedder that determine its vectors."""

    weights: str  # SHA-256
    pooling: str
    vocabulary: str  # SHA-256
    max_seq_length: int | None
    do_lower_case: bool


def _hash_weights(directory: Path) -> str:
    """Hash the tensors in name order, so that sharding and file metadata have no effect."""
    digests = {
        name: hash_to_bytes(tensor["data"])
        for file in directory.glob(hub.WEIGHTS_PATTERN)
        for name, tensor in safetensors.deserialize(file.read_bytes())
        # Integer buffers and BERT's pooler do not affect the vectors, and re-saving can drop them.
        if "F" in tensor["dtype"] and "pooler." not in name
    }
    if not digests:
        raise ValueError(f"it has no {hub.WEIGHTS_PATTERN} file")
    return hash_to_hex(b"".join(digests[name] for name in sorted(digests)))


def read_embedder_identity(settings: EmbedConfig) -> EmbedderIdentity:
    with hub.wrap_load_errors("embed.model", settings.model):
        directory = hub.locate_model(settings.model, settings.revision)
        options = read_optional_json(directory / "sentence_bert_config.json")
        vocabulary = read_optional_json(directory / "tokenizer.json").get("model", {}).get("vocab")
        return EmbedderIdentity(
            weights=_hash_weights(directory),
            pooling=read_pooling(directory),
            vocabulary=hash_to_hex(json.dumps(vocabulary, sort_keys=True)),
            max_seq_length=options.get("max_seq_length"),
            do_lower_case=options.get("do_lower_case", False),
        )


def check_embedder(
    settings: EmbedConfig, training_settings: EmbedConfig, expected: EmbedderIdentity | None
) -> None:
    """Raise InputError unless `settings` names the embedder of training.

    `expected` is None for a model directory of release 0.1.0, which stores only the name and revision.
    """
    expected = expected or _find_training_identity(training_settings)
    differences = []
    if expected:
        actual = read_embedder_identity(settings)
        differences = [name for name, value in expected if getattr(actual, name) != value]
    elif len(training_settings.revision or "") == DIRECTORY_REVISION_LENGTH:
        if hub.pin_revision("embed.model", settings).revision != training_settings.revision:
            differences = ["weights or configuration files"]
    elif settings.model != training_settings.model:
        _LOG.warning(
            f"embed.model is not verified: the model directory stores no checksum of "
            f"{training_settings.model}, which is unavailable here. Run `dvc repro` and export again."
        )
    if differences:
        raise InputError(
            f"embed.model: {settings.model} differs from the embedder of training in its "
            f"{' and '.join(differences)}; set embed.model to an unmodified copy of "
            f"{training_settings.model}, or train again"
        )


def _find_training_identity(settings: EmbedConfig) -> EmbedderIdentity | None:
    """Return the identity of the training embedder if it is still available at `settings.revision`."""
    with contextlib.suppress(InputError):
        if hub.pin_revision("embed.model", settings).revision == settings.revision:
            return read_embedder_identity(settings)
    return None
