"""The tagger's PyTorch module: a pretrained encoder and one feed-forward output layer."""

from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors.torch import load_file
from torch import nn
from transformers import AutoConfig, AutoModel

from intellicare.records.extraction.tagger import outputs
from intellicare.records.extraction.tagger.tokens import SHAPE_COUNT


class TaggerNetwork(nn.Module):
    def __init__(self, encoder: Any) -> None:
        """`encoder` is a transformers model that accepts `inputs_embeds`."""
        super().__init__()
        hidden_size = encoder.config.hidden_size
        if hasattr(encoder, "pooler"):
            encoder.pooler = None
        self.encoder = encoder
        self.shape_embedding = nn.Embedding(SHAPE_COUNT, encoder.get_input_embeddings().weight.shape[1])
        nn.init.zeros_(self.shape_embedding.weight)
        self.head = nn.Sequential(
            nn.LayerNorm(hidden_size),
            nn.Linear(hidden_size, hidden_size),
            nn.GELU(),
            nn.Linear(hidden_size, outputs.OUTPUT_SIZE),
        )
        # Initially, a pointer prefers the words that closely follow its mention.
        distances = torch.arange(-outputs.MAX_DISTANCE, outputs.MAX_DISTANCE + 1.0)
        bias = -1.5 * distances.abs().log1p() - (distances <= 0).float()
        self.distance_bias = nn.Parameter(bias[:, None].repeat(1, outputs.POINTER_COUNT))

    def forward(self, token_ids: torch.Tensor, shapes: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
        embeddings = self.encoder.get_input_embeddings()(token_ids) + self.shape_embedding(shapes)
        return self.head(self.encoder(inputs_embeds=embeddings, attention_mask=mask).last_hidden_state)

    def run_batch(self, batch: dict[str, np.ndarray]) -> torch.Tensor:
        device = self.distance_bias.device
        return self(**{name: torch.from_numpy(array).to(device) for name, array in batch.items()})

    @torch.inference_mode()
    def predict_batch(self, batch: dict[str, np.ndarray]) -> np.ndarray:
        return self.run_batch(batch).cpu().numpy()


def load_network(directory: Path) -> TaggerNetwork:
    """Load the float32 network of the tagger in `directory`, in evaluation mode."""
    network = TaggerNetwork(AutoModel.from_config(AutoConfig.from_pretrained(directory)))
    network.load_state_dict(load_file(directory / "model.safetensors"))
    return network.eval()
