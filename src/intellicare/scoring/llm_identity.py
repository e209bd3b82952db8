"""Verify that scoring uses the language model of training, regardless of its path."""

import contextlib
import logging
from pathlib import Path

from intellicare.compute_config import ComputeConfig
from intellicare.errors import InputError
from intellicare.io.fingerprint import compute_fingerprints
from intellicare.llm import hub
from intellicare.llm.config import LlmConfig
from intellicare.scoring.embedder_identity import DIRECTORY_REVISION_LENGTH

_LOG = logging.getLogger(__name__)
_CONFIG_PATTERNS = ("config.json", "generation_config.json", "tokenizer*.json", "chat_template.*")


def _is_weights_file(name: str) -> bool:
    return Path(name).match(hub.WEIGHTS_PATTERN)


def compute_llm_checksums(settings: LlmConfig, compute: ComputeConfig) -> dict[str, str]:
    """Return the SHA-256, by file name, of the model's configuration, tokenizer and weights.

    Weights are not downloaded, and are omitted for the `server` back end, which does not read them.
    """
    patterns = [*_CONFIG_PATTERNS, *([] if settings.backend == "server" else [hub.WEIGHTS_PATTERN])]
    with hub.wrap_load_errors("llm.model", settings.model):
        directory = hub.locate_model(settings.model, settings.revision, include_weights=False)
    files = sorted(file for pattern in patterns for file in directory.glob(pattern))
    digests = compute_fingerprints(files, compute.store.parent / "fingerprints")
    return {file.name: digest for file, digest in zip(files, digests, strict=True)}


def _find_training_checksums(settings: LlmConfig, compute: ComputeConfig) -> dict[str, str]:
    """Return the checksums of the training model if it is still available at `settings.revision`."""
    with contextlib.suppress(InputError):
        if hub.pin_revision("llm.model", settings).revision == settings.revision:
            return compute_llm_checksums(settings, compute)
    return {}


def check_language_model(
    settings: LlmConfig, training_settings: LlmConfig, expected: dict[str, str], compute: ComputeConfig
) -> None:
    """Raise InputError if `settings.model` is a directory with another model than that of training.

    `expected` is empty for a model directory that stores only the name and revision.
    """
    if not Path(settings.model).is_dir():
        return  # a hub model is loaded at the stored revision
    reads_weights, stores_weights, differences = settings.backend != "server", False, []
    is_directory_revision = len(training_settings.revision or "") == DIRECTORY_REVISION_LENGTH
    if reads_weights and not expected and is_directory_revision:
        if hub.pin_revision("llm.model", settings).revision != training_settings.revision:
            differences = ["its weights or configuration files"]
        stores_weights = True
    elif expected := expected or _find_training_checksums(training_settings, compute):
        actual, stores_weights = (
            compute_llm_checksums(settings, compute),
            any(map(_is_weights_file, expected)),
        )
        compares_weights = reads_weights and stores_weights
        differences = [
            name
            for name in sorted(expected | actual)
            if expected.get(name) != actual.get(name) and (compares_weights or not _is_weights_file(name))
        ]
    if differences:
        raise InputError(
            f"llm.model: {settings.model} differs from the language model of training in "
            f"{', '.join(differences)}; set llm.model to an unmodified copy of {training_settings.model} "
            f"(revision {training_settings.revision}), or train again"
        )
    if reads_weights and not stores_weights:
        _LOG.warning(
            f"llm.model is not verified: the model directory stores no checksum of the weights of "
            f"{training_settings.model}. {settings.model} must be a copy of revision "
            f"{training_settings.revision}."
        )
