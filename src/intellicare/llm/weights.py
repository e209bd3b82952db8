"""Loading a transformers model from a local directory."""

import math
import os
from pathlib import Path
from typing import Any

import safetensors
import torch

from intellicare.hardware import select_device, select_dtype
from intellicare.llm import hub


def _check_memory(model_directory: Path, dtype: torch.dtype) -> None:
    """Raise MemoryError if the weights exceed the RAM, since the kernel would kill the process silently."""
    required_bytes = 0
    for file in model_directory.glob(hub.WEIGHTS_PATTERN):
        with safetensors.safe_open(file, "pt") as tensors:
            shapes = [tensors.get_slice(name).get_shape() for name in tensors.keys()]  # noqa: SIM118
        required_bytes += sum(map(math.prod, shapes)) * dtype.itemsize
    total_bytes = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    if required_bytes > total_bytes:
        raise MemoryError(
            f"its weights need {required_bytes / 1e9:.1f} GB in {str(dtype).removeprefix('torch.')}, and "
            f"this machine has {total_bytes / 1e9:.1f} GB"
        )


def load_pretrained(auto_class: Any, model_directory: Path, device: str, dtype: str, **options: Any) -> Any:
    """Load a frozen model with the transformers `auto_class`. Call this inside `hub.wrap_load_errors`."""
    hub.disable_transformers_output()
    torch_device = select_device(device)
    torch_dtype = select_dtype(dtype, torch_device)
    if torch_device.type == "cpu":
        _check_memory(model_directory, torch_dtype)
    model, loading_info = auto_class.from_pretrained(
        model_directory,
        dtype=torch_dtype,
        trust_remote_code=False,
        use_safetensors=True,
        output_loading_info=True,
        **options,
    )
    # transformers initializes missing weights randomly. BERT's pooler is never used here.
    if missing_keys := sorted(
        name for name in loading_info["missing_keys"] if not name.startswith("pooler.")
    ):
        raise ValueError(f"its files lack {len(missing_keys)} weights, such as {missing_keys[0]}")
    return model.to(torch_device).eval().requires_grad_(False)
