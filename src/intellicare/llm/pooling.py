"""The sentence-transformers configuration files of an embedder, read without importing PyTorch."""

from pathlib import Path
from typing import Any

import numpy as np

from intellicare.io.files import read_json

POOLING_MODES = ("cls", "mean", "max", "lasttoken")


def read_optional_json(file: Path) -> Any:
    """Return the content of `file`, or an empty dictionary if it does not exist."""
    return read_json(file) if file.exists() else {}


def read_pooling(directory: Path) -> str:
    """Return the pooling mode; `mean` for a bare encoder, as in sentence-transformers."""
    modes = ["mean"]
    for module in read_optional_json(directory / "modules.json"):
        module_type = module["type"].rpartition(".")[2]
        if module_type == "Pooling":
            config = read_json(directory / module["path"] / "config.json")
            enabled_modes = [
                key.split("_")[2]
                for key, is_enabled in config.items()
                if key.startswith("pooling_mode_") and is_enabled
            ]
            modes = enabled_modes or np.atleast_1d(config["pooling_mode"]).tolist()
        elif module_type not in ("Transformer", "Normalize"):
            raise ValueError(f"its {module_type} module is not supported")
    if len(modes) != 1 or modes[0] not in POOLING_MODES:
        raise ValueError(f"its pooling is not one of {', '.join(POOLING_MODES)}")
    return modes[0]
