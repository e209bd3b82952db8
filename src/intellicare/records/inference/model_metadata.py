"""The metadata file that identifies a tuned model directory, and integrity checks of its files."""

import json
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open

from intellicare.errors import InputError
from intellicare.io.files import read_json, write_json
from intellicare.io.formats import check_format_version
from intellicare.io.hashing import hash_to_hex

METADATA_FILE = "records.json"
UNCERTAINTY_FILE = "uncertainty.json.gz"
TAGGER_DIRECTORY, TAGGER_METADATA_FILE = "tagger", "tagger.json"
FORMAT = TAGGER_FORMAT = 1
# A usual chat template costs as many tokens as the sentence inside it.
COMPACT_TEMPLATE = "{{ bos_token or '' }}{% for message in messages %}{{ message['content'] }}{% endfor %}"


def _create_file_error(file: Path, problem: str) -> InputError:
    return InputError(f"{file} is {problem}; copy the model directory again, or run `make records`")


def _read_json_object(file: Path) -> dict[str, Any]:
    try:
        content = read_json(file)
    except FileNotFoundError:
        raise _create_file_error(file, "missing") from None
    except ValueError:
        content = None
    if not isinstance(content, dict):
        raise _create_file_error(file, "truncated or damaged")
    return content


def read_metadata(directory: str | Path) -> dict[str, Any] | None:
    """Return the metadata that tuning wrote to `directory`; None if it is not a tuned model."""
    file = Path(directory) / METADATA_FILE
    if not file.is_file():
        # Only a tuned model is calibrated. Without its metadata it would get the wrong prompts.
        has_language_model = (Path(directory) / "config.json").exists()
        is_tagger_only = (Path(directory) / TAGGER_DIRECTORY).is_dir() and not has_language_model
        if (Path(directory) / UNCERTAINTY_FILE).exists() and not is_tagger_only:
            raise _create_file_error(file, "missing")
        return None
    metadata = _read_json_object(file)
    check_format_version(metadata.get("format"), FORMAT, file)
    return metadata


def get_file_sizes(directory: Path) -> dict[str, int]:
    """Return the size in bytes of each file of the model and its tokenizer, for the metadata's `files`."""
    files = (file for file in sorted(directory.glob("[!.]*")) if file.is_file())
    return {
        file.name: file.stat().st_size for file in files if file.name not in (METADATA_FILE, UNCERTAINTY_FILE)
    }


def write_tagger_metadata(metadata: dict[str, Any], tagger_directory: Path) -> None:
    (tagger_directory / TAGGER_METADATA_FILE).unlink(missing_ok=True)
    content = {"format": TAGGER_FORMAT, **metadata, "files": get_file_sizes(tagger_directory)}
    write_json(content, tagger_directory / TAGGER_METADATA_FILE)


def read_tagger_metadata(model: str | Path) -> dict[str, Any] | None:
    """Return the metadata of the tagger of `model`, after checking its files; None if it has no tagger."""
    directory = Path(model) / TAGGER_DIRECTORY
    if not directory.is_dir():
        if (read_metadata(model) or {}).get("needs_tagger"):
            raise _create_file_error(directory, "missing")
        return None
    metadata = _read_json_object(directory / TAGGER_METADATA_FILE)
    check_format_version(metadata.get("format"), TAGGER_FORMAT, directory / TAGGER_METADATA_FILE)
    for name, size in metadata.get("files", {}).items():
        if not (directory / name).is_file():
            raise _create_file_error(directory / name, "missing")
        if (directory / name).stat().st_size != size:
            raise _create_file_error(directory / name, "truncated or damaged")
    return metadata


def require_tagger(model: Path) -> None:
    """Record that the language model in `model` was tuned for abstraction only, so cannot extract."""
    write_json((read_metadata(model) or {}) | {"needs_tagger": True}, model / METADATA_FILE)


def _verify_weights(directory: Path) -> None:
    index_file = directory / "model.safetensors.index.json"
    names = {"model.safetensors"}
    if index_file.exists() or any(directory.glob("model-*.safetensors")):
        names = set(_read_json_object(index_file).get("weight_map", {}).values())
    for file in (directory / name for name in sorted(names)):
        if not file.is_file():
            raise _create_file_error(file, "missing")
        try:
            with safe_open(file, "numpy"):  # compares the header with the size of the file
                pass
        except SafetensorError:
            raise _create_file_error(file, "truncated or damaged") from None


def verify_files(model: str | Path) -> None:
    """Raise InputError if a file of the tuned `model` is missing or truncated. Other models pass."""
    directory, metadata = Path(model), read_metadata(model)
    if metadata is None:
        return
    for name, size in metadata.get("files", {}).items():
        if not (directory / name).is_file():
            raise _create_file_error(directory / name, "missing")
        # A JSON file can be edited, as config.json is for a server; parsing it detects truncation.
        if not name.endswith(".json") and (directory / name).stat().st_size != size:
            raise _create_file_error(directory / name, "truncated or damaged")
    required = {directory / name for name in ("config.json", "tokenizer_config.json")}
    if not any(directory.glob("*.model")) and not any(directory.glob("vocab.*")):
        required.add(directory / "tokenizer.json")
    for file in sorted(required.union(directory.glob("[!.]*.json"))):
        _read_json_object(file)
    _verify_weights(directory)
    # Without its chat template, a model would get prompts that it was not tuned on, with no error.
    template = directory / "chat_template.jinja"
    has_inline_template = "chat_template" in _read_json_object(directory / "tokenizer_config.json")
    if metadata.get("compact") and not has_inline_template:
        if not template.is_file():
            raise _create_file_error(template, "missing")
        if template.read_bytes().strip() != COMPACT_TEMPLATE.encode():
            raise _create_file_error(template, "truncated or damaged")


def hash_metadata(directory: str | Path) -> str | None:
    """Return a hash of the metadata. It includes the losses, so it differs between tuning runs."""
    metadata = read_metadata(directory)
    if tagger_metadata := read_tagger_metadata(directory):
        metadata = (metadata or {}) | {"tagger": tagger_metadata}
    return hash_to_hex(json.dumps(metadata), 16) if metadata else None
