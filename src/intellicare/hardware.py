"""Selection of the PyTorch device, dtype and kernels."""

import contextlib
import os
import shutil
import subprocess
from collections.abc import Iterator

import torch

from intellicare.errors import InputError


def _has_nvidia_gpu() -> bool:
    """Return whether the driver offers this process a GPU, regardless of PyTorch."""
    if os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1") or not shutil.which("nvidia-smi"):
        return False
    output = subprocess.run(["nvidia-smi", "-L"], capture_output=True, text=True).stdout
    return "GPU 0" in output or "version mismatch" in output


def _find_cuda_error() -> str | None:
    """Return the reason why PyTorch cannot run a CUDA kernel, or None if it can."""
    try:
        torch.ones(1, device="cuda").add_(1).item()
    except (AssertionError, RuntimeError) as error:  # a CPU-only build raises AssertionError
        return str(error).strip().partition("\n")[0]
    return None


def select_device(setting: str) -> torch.device:
    """Return the device that `setting` names. `auto` is the CPU only if the machine has no GPU."""
    if setting == "cpu":
        return torch.device("cpu")
    if not torch.cuda.is_available() and not _has_nvidia_gpu():
        if setting == "cuda":
            raise InputError("compute.device is cuda, but PyTorch finds no GPU; use auto or cpu")
        return torch.device("cpu")
    if reason := _find_cuda_error():
        raise InputError(
            f"compute.device: PyTorch {torch.__version__} cannot use this machine's GPU ({reason}). Check "
            "the driver version and free memory with nvidia-smi, and install a PyTorch build that supports "
            "the driver and the GPU; or set compute.device=cpu"
        )
    return torch.device("cuda")


def select_dtype(setting: str, device: torch.device) -> torch.dtype:
    """Return the dtype that `setting` names.

    `auto` is bfloat16 only if `device` supports it natively, since emulation is slower than float32.
    """
    if setting != "auto":
        return getattr(torch, setting)
    if device.type == "cuda":
        has_native_bf16 = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        capabilities = torch.cpu.get_capabilities()
        has_native_bf16 = any(capabilities.get(name) for name in ("avx512_bf16", "amx_bf16", "bf16"))
    return torch.bfloat16 if has_native_bf16 else torch.float32


@contextlib.contextmanager
def use_reproducible_kernels(device: torch.device) -> Iterator[None]:
    """On a GPU, select deterministic float32 kernels, as a CPU does by default.

    By default, `index_add` sums in an arbitrary order, and cuDNN rounds to TF32 for some batch sizes.
    """
    if device.type != "cuda":
        yield
        return
    was_deterministic = torch.are_deterministic_algorithms_enabled()
    was_warn_only = torch.is_deterministic_algorithms_warn_only_enabled()
    # An operation without a deterministic kernel, as in a user's encoder, warns instead of raising.
    torch.use_deterministic_algorithms(True, warn_only=True)
    try:
        with torch.backends.cudnn.flags(enabled=False):
            yield
    finally:
        torch.use_deterministic_algorithms(was_deterministic, warn_only=was_warn_only)
