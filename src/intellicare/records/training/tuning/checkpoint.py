"""Checkpoints of a tuning run. They are stored outside DVC, which deletes a stage's outputs on rerun."""

from pathlib import Path

import safetensors.torch
import torch
from torch import Tensor

from intellicare.io.files import write_atomically


def _get_parameters(optimizer: torch.optim.Optimizer) -> list[Tensor]:
    return optimizer.param_groups[0]["params"]


def save_checkpoint(optimizer: torch.optim.Optimizer, losses: list[float], file: Path) -> None:
    tensors = {"losses": torch.tensor(losses, dtype=torch.float64)}
    for index, weight in enumerate(_get_parameters(optimizer)):
        tensors[f"{index}.weight"] = weight.detach()
        tensors |= {f"{index}.{name}": value for name, value in optimizer.state[weight].items()}
    with write_atomically(file) as temporary_path:
        safetensors.torch.save_file(tensors, temporary_path)


def restore_checkpoint(optimizer: torch.optim.Optimizer, file: Path) -> list[float]:
    """Load weights and optimizer state from `file`, if it exists, and return the loss history."""
    if not file.exists():
        return []
    tensors, state_dict = safetensors.torch.load_file(file), optimizer.state_dict()
    losses = tensors.pop("losses").tolist()
    for key, value in tensors.items():
        index, name = key.split(".")
        if name == "weight":
            _get_parameters(optimizer)[int(index)].data.copy_(value)
        else:
            state_dict["state"].setdefault(int(index), {})[name] = value
    optimizer.load_state_dict(state_dict)
    return losses
