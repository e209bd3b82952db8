"""Wrappers of `io.serialization` for PyTorch tensors."""

from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from intellicare.io import serialization


def save_tensors(directory: Path, name: str, metadata: dict[str, Any], tensors: dict[str, Tensor]) -> None:
    serialization.write_model(
        directory, metadata, {key: tensor.numpy(force=True) for key, tensor in tensors.items()}, name
    )


def load_tensors(directory: Path, name: str) -> tuple[dict[str, Any], dict[str, Tensor]]:
    metadata, arrays = serialization.read_model(directory, name)
    return metadata, {key: torch.from_numpy(array) for key, array in arrays.items()}
