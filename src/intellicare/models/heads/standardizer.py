"""Standardization of a head's inputs."""

from collections.abc import Iterable

import torch
from torch import Tensor, nn


class Standardizer(nn.Module):
    """Per-feature standardization.

    Embeddings of similar texts have a large mean and a small variance, which training with a small
    learning rate cannot compensate for.
    """

    mean: Tensor
    scale: Tensor

    def __init__(self, feature_count: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(feature_count))
        self.register_buffer("scale", torch.ones(feature_count))

    def fit(self, batches: Iterable[Tensor]) -> None:
        row_count, total, squared_total = 0, torch.zeros(()), torch.zeros(())
        for batch in batches:
            rows = batch.flatten(end_dim=-2).double()
            row_count, total, squared_total = (
                row_count + len(rows),
                total + rows.sum(0),
                squared_total + rows.square().sum(0),
            )
        std = (squared_total / row_count - (total / row_count) ** 2).clamp(min=0).sqrt()
        self.mean.copy_(total / row_count)
        # Clamp the scale, so that a feature with near-zero training variance stays bounded on new stays.
        self.scale.copy_(std.clamp(min=max(0.1 * float(std.mean()), 1e-3)))

    def forward(self, x: Tensor) -> Tensor:
        return (x - self.mean) / self.scale
