"""A GRU whose states are pooled over time."""

import torch
from torch import Tensor, nn

from intellicare.models.encoder_config import Encoder
from intellicare.models.layers.base import Blueprint, Layer, Network, PerKind, unpadded
from intellicare.models.layers.dropout import ByteDropout


class Gru(Layer):
    """Outputs the last state and the mean state, each of half of `settings.width`."""

    def __init__(self, settings: Encoder) -> None:
        super().__init__()
        self.width = settings.width
        self.gru = nn.GRU(settings.embedding, settings.width // 2)
        self.dropout = ByteDropout(settings.dropout)

    def _pool_states(self, x: Tensor) -> Tensor:
        states, _ = self.gru(x.transpose(0, 1))
        return torch.cat([states[-1], states.mean(0)], 1)

    def forward(self, x: Tensor, lengths: Tensor) -> tuple[Tensor, float]:
        return self.dropout(unpadded(self._pool_states, x, lengths)), 0.0


def build_network(blueprint: Blueprint) -> Network:
    return PerKind(blueprint, Gru)
