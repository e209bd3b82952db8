"""The `compute` section of params.yaml."""

from pathlib import Path
from typing import Literal

from intellicare.config_base import PositiveInt, Proportion, StoredSection


class ComputeConfig(StoredSection):
    defaults_key = "compute"

    device: Literal["auto", "cpu", "cuda"]
    store: Path
    server_url: str
    server_model: str | None  # null: llm.model
    allow_remote_server: bool
    gpu_memory_share: Proportion  # of each GPU's total memory, reserved by the vllm back end
    tensor_parallel: PositiveInt
    ray_address: str | None
