"""Serialization of a fitted model: its settings as versioned JSON and its arrays as safetensors."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError
from safetensors import numpy as safetensors

from intellicare.errors import InputError
from intellicare.io.files import read_json, write_atomically, write_json
from intellicare.io.formats import check_format_version

FORMAT_VERSION = 1


def write_arrays(arrays: Mapping[str, Any], file: Path) -> None:
    """Write `arrays`, which are NumPy arrays or CPU tensors, to `file` atomically."""
    with write_atomically(file) as temporary_path:
        try:
            safetensors.save_file(
                {name: np.asarray(array, order="C") for name, array in arrays.items()}, temporary_path
            )
        except SafetensorError as error:  # safetensors raises this for a full disk
            raise OSError(f"cannot write {file}: {error}") from None


def write_model(
    directory: Path, settings: dict[str, Any], arrays: Mapping[str, Any], name: str = "model"
) -> None:
    write_arrays(arrays, directory / f"{name}.safetensors")
    write_json({"format": FORMAT_VERSION} | settings, directory / f"{name}.json")


def read_model(directory: Path, name: str = "model") -> tuple[dict[str, Any], dict[str, Any]]:
    try:
        settings = read_json(directory / f"{name}.json")
        arrays = safetensors.load_file(directory / f"{name}.safetensors")
    except (OSError, ValueError, SafetensorError) as error:
        raise InputError(
            f"cannot read the {name} in {directory} ({error}); train or export it again"
        ) from None
    check_format_version(settings.pop("format", None), FORMAT_VERSION, f"the {name} in {directory}")
    return settings, arrays
