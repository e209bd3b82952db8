"""The embedded prompts and analyses that fusion reads."""

from pathlib import Path
from typing import NamedTuple, Self

from safetensors.torch import load_file
from torch import Tensor

from intellicare.io.serialization import write_arrays


class AnalysisEmbeddings(NamedTuple):
    """Tensors with one row per stay, in the order of the visits. K may be 0.

    The `embed` stage stores vectors in float16, and gives `prompt` no columns if no variant reads it.
    """

    prompt: Tensor  # [N, D]
    analyses: Tensor  # [N, K, D]
    perplexity: Tensor  # [N, K]

    def save(self, path: Path) -> None:
        write_arrays(self._asdict(), path)

    @classmethod
    def load(cls, path: Path) -> Self:
        """Memory-map `path`, so that only the rows that are indexed are read."""
        return cls(**load_file(path))
