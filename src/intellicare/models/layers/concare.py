"""ConCare (Ma et al., 2020): PyHealth's `ConCareLayer`, with its channels batched."""

from typing import Any

import torch
from torch import Tensor, nn

from intellicare.models.encoder_config import Encoder
from intellicare.models.layers.base import Blueprint, Layer, Network, PerKind, unpadded
from intellicare.models.layers.channels import (
    SERIES_WIDTH_DIVISOR,
    AttentionPooling,
    ChannelGRUs,
    ChannelLinear,
    create_uniform_parameter,
    enable_mixed_precision,
)
from intellicare.models.layers.dropout import ByteDropout

HEAD_COUNT = 4
TIME_ATTENTION_SIZE = 8
FEED_FORWARD_SIZE = 64
FEED_FORWARD_DROPOUT = 0.1


class TimeAttention(nn.Module):
    """Per-channel attention over the hidden states, which decays with the number of later stays."""

    def __init__(self, channel_count: int, width: int) -> None:
        super().__init__()
        self.query = create_uniform_parameter(TIME_ATTENTION_SIZE, channel_count, width, TIME_ATTENTION_SIZE)
        self.key = create_uniform_parameter(TIME_ATTENTION_SIZE, channel_count, width, TIME_ATTENTION_SIZE)
        self.rate = nn.Parameter(torch.full((channel_count, 1), 0.8))

    def forward(self, states: Tensor) -> Tensor:
        """Pool `states` [T, C, B, H] over time into [C, B, H]."""
        similarity = (states * (states[-1] @ self.query @ self.key.mT)).sum(3).sigmoid()  # [T, C, B]
        time_lags = torch.arange(len(states), 0, -1, device=states.device)[:, None, None]
        scores = similarity / (self.rate.sigmoid() * (2.72 + 1 - similarity).log() * time_lags)
        return (states * scores.softmax(0).to(states.dtype)[..., None]).sum(0)


class Decorrelation(torch.autograd.Function):
    """Half the sum of the squared off-diagonal covariances over the batch, for an input [B, C, H].

    The covariance matrices are symmetric and centring is a projection, so the gradient is one matrix
    product.
    """

    @staticmethod
    def forward(context: Any, contexts: Tensor) -> Tensor:
        centred = (contexts - contexts.mean(0)).transpose(0, 1).contiguous()
        covariances = (centred.mT @ centred).div_(max(len(contexts) - 1, 1))  # [C, H, H]
        covariances.diagonal(dim1=1, dim2=2).zero_()
        context.save_for_backward(centred, covariances)
        return covariances.float().square().sum() / 2

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> Tensor:
        centred, covariances = context.saved_tensors
        scale = 2 * gradient / max(centred.shape[1] - 1, 1)
        return (centred @ (covariances * scale)).transpose(0, 1)


class ConCare(Layer):
    def __init__(self, settings: Encoder, *, decorrelate: bool = True) -> None:
        super().__init__()
        self.width = width = settings.width
        self.decorrelate = decorrelate
        self.grus = ChannelGRUs(settings)
        if settings.history:
            self.over_time = TimeAttention(settings.embedding, width)
        self.query, self.value, self.output = (ChannelLinear(width, width) for _ in range(3))
        self.key = ChannelLinear(width, width, bias=False)  # a bias would cancel in the softmax
        self.feed_forward = nn.Sequential(
            ChannelLinear(width, FEED_FORWARD_SIZE),
            nn.ReLU(),
            ByteDropout(FEED_FORWARD_DROPOUT),
            ChannelLinear(FEED_FORWARD_SIZE, width),
        )
        self.pooling = AttentionPooling(width, settings.dropout)
        self.dropout = ByteDropout(settings.dropout)

    def _encode_channels(self, x: Tensor) -> Tensor:
        states = list(self.grus(x))
        # Attention over one step returns it unchanged.
        return (self.over_time(torch.stack(states)) if len(states) > 1 else states[0]).transpose(0, 1)

    def forward(self, x: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor | float]:
        with enable_mixed_precision(self, x):
            channels = self.dropout(unpadded(self._encode_channels, x, lengths).contiguous())  # [B, C, H]
            query, key, value = (
                linear(channels)
                .unflatten(2, (HEAD_COUNT, -1))
                .transpose(1, 2)
                .contiguous()  # [B, heads, C, H / heads]
                for linear in (self.query, self.key, self.value)
            )
            weights = self.dropout((query @ key.mT).mul_(key.shape[3] ** -0.5).softmax(3))
            contexts = (weights @ value).transpose(1, 2).flatten(2)
            channels = channels + self.dropout(self.output(contexts))
            channels = channels + self.dropout(self.feed_forward(channels))
            h = self.dropout(self.pooling(channels, channels[:, -1]))
            return h, Decorrelation.apply(contexts) if self.training and self.decorrelate else 0.0


def build_network(blueprint: Blueprint) -> Network:
    return PerKind(blueprint, ConCare, SERIES_WIDTH_DIVISOR)
