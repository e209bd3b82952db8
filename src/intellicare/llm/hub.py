"""Locating a model's files, in a local directory or on the Hugging Face Hub, and pinning its revision."""

import contextlib
import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, Protocol, Self

from intellicare.errors import InputError
from intellicare.io.hashing import hash_file, hash_to_hex
from intellicare.llm.load_errors import explain_load_error

# Neither code nor pickled weights are ever fetched.
_CONFIG_PATTERNS = ["*.json", "*.txt", "*.jinja", "*.model"]
WEIGHTS_PATTERN = "model*.safetensors"


class ModelSettings(Protocol):
    """A section of params.yaml that names a model, such as `llm` or `embed`."""

    model: str
    revision: str | None

    def model_copy(self, *, update: Mapping[str, Any]) -> Self: ...


@contextlib.contextmanager
def wrap_load_errors(parameter: str, model: str) -> Iterator[None]:
    """Convert any exception in the block to an InputError, since model loaders raise many types."""
    os.environ.setdefault("TRANSFORMERS_VERBOSITY", "error")
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        raise InputError(f"{parameter}: cannot load {model} {explain_load_error(error)}") from None


def disable_transformers_output() -> None:
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()


def locate_model(model: str, revision: str | None = None, *, include_weights: bool = True) -> Path:
    """Return the directory of the files of `model`, downloading any that are missing.

    A revision in the hub cache takes precedence over a newer one, so that an upload during a run does not
    invalidate the cached samples.
    """
    if Path(model).is_dir():
        return Path(model)
    import huggingface_hub

    cached_config_path = huggingface_hub.try_to_load_from_cache(model, "config.json", revision=revision)
    if isinstance(cached_config_path, str):
        revision = Path(cached_config_path).parent.name
    huggingface_hub.utils.logging.set_verbosity_error()
    huggingface_hub.utils.disable_progress_bars()
    patterns = [*_CONFIG_PATTERNS, WEIGHTS_PATTERN] if include_weights else _CONFIG_PATTERNS
    return Path(huggingface_hub.snapshot_download(model, revision=revision, allow_patterns=patterns))


def resolve_revision(model: str, revision: str | None) -> str:
    """Return the commit hash of a hub model, or a content hash of a local model directory."""
    model_directory = locate_model(model, revision, include_weights=False)
    if not Path(model).is_dir():
        return model_directory.name
    files = sorted(
        {file for pattern in [*_CONFIG_PATTERNS, "*.safetensors"] for file in model_directory.glob(pattern)}
    )
    return hash_to_hex(b"".join(file.name.encode() + bytes.fromhex(hash_file(file)) for file in files))


def pin_revision[T: ModelSettings](parameter: str, settings: T) -> T:
    """Return a copy of `settings` whose `revision` is the model's commit or content hash."""
    with wrap_load_errors(parameter, settings.model):
        return settings.model_copy(update={"revision": resolve_revision(settings.model, settings.revision)})
