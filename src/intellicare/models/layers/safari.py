"""SAFARI (Ma et al., 2022): graph convolution within clusters of similar channels."""

import torch
from torch import Tensor, nn

from intellicare.models.encoder_config import Encoder
from intellicare.models.layers.base import Blueprint, Layer, Network, PerKind, unpadded
from intellicare.models.layers.channels import (
    SERIES_WIDTH_DIVISOR,
    AttentionPooling,
    ChannelGRUs,
    ChannelLinear,
    enable_mixed_precision,
    fit_kmeans,
)
from intellicare.models.layers.dropout import ByteDropout

GROUP_COUNT = 5
REGROUPING_EPOCHS = 5


class Safari(Layer):
    edges: Tensor  # [C, C], the normalized adjacency matrix, computed from training stays only

    def __init__(self, settings: Encoder) -> None:
        super().__init__()
        self.width = width = settings.width
        self.grus = ChannelGRUs(settings)
        self.projection = ChannelLinear(width, width)
        self.convolutions = nn.ModuleList(ChannelLinear(width, width) for _ in range(2))
        self.pooling = AttentionPooling(width, settings.dropout)
        self.dropout = ByteDropout(settings.dropout)
        self.register_buffer("edges", torch.eye(settings.embedding))

    def _encode_channels(self, x: Tensor, lengths: Tensor) -> Tensor:
        """Return the projected last hidden state of each channel, [B, C, H]."""
        states = unpadded(lambda sequences: list(self.grus(sequences))[-1].transpose(0, 1), x, lengths)
        return self.projection(states.contiguous())

    def refit(self, x: Tensor, lengths: Tensor, epoch: int) -> None:
        if epoch < REGROUPING_EPOCHS:
            means = nn.functional.normalize(self._encode_channels(x, lengths).mean(0), dim=1)
            _, group_indices = fit_kmeans(means, GROUP_COUNT)
            edges = ((means @ means.T).relu() * (group_indices[:, None] == group_indices)).fill_diagonal_(1)
            scale = edges.sum(1).rsqrt()
            self.edges = scale[:, None] * edges * scale

    def forward(self, x: Tensor, lengths: Tensor) -> tuple[Tensor, float]:
        with enable_mixed_precision(self, x):
            channels = self.dropout(self._encode_channels(x, lengths))
            edges = self.edges.to(channels.dtype).expand(len(x), -1, -1)
            for linear in self.convolutions:
                channels = linear(torch.bmm(edges, channels)).relu()
            return self.dropout(self.pooling(channels, channels.mean(1))), 0.0


def build_network(blueprint: Blueprint) -> Network:
    return PerKind(blueprint, Safari, SERIES_WIDTH_DIVISOR)
