"""Modules for the encoders that treat each of the C embedding dimensions as a separate channel."""

from collections.abc import Iterator

import torch
from torch import Tensor, nn

from intellicare.hardware import select_dtype
from intellicare.models.encoder_config import Encoder
from intellicare.models.layers.dropout import ByteDropout

# With a GRU per channel, a time step costs `encoder.embedding` times more than with one GRU.
SERIES_WIDTH_DIVISOR = 8


def create_uniform_parameter(fan_in: int, *shape: int) -> nn.Parameter:
    """Return a parameter drawn from U(-1/sqrt(fan_in), 1/sqrt(fan_in)), PyTorch's default."""
    return nn.Parameter(torch.empty(shape).uniform_(-(fan_in**-0.5), fan_in**-0.5))


def enable_mixed_precision(layer: nn.Module, x: Tensor) -> torch.autocast:
    """Return a bfloat16 autocast context, enabled only for training on a CPU that supports it.

    Weights and inference stay in float32.
    """
    is_enabled = layer.training and x.is_cpu and select_dtype("auto", x.device) == torch.bfloat16
    return torch.autocast("cpu", torch.bfloat16, enabled=is_enabled)


def _apply_tanh(x: Tensor) -> Tensor:
    """Return tanh(x), overwriting `x`.

    `Tensor.tanh_` is several times slower on a CPU than the sigmoid form, but bfloat16 needs its
    accuracy.
    """
    return x.mul_(2).sigmoid_().mul(2).sub_(1) if x.dtype == torch.float32 else x.tanh_()


class ChannelLinear(nn.Linear):
    """`nn.Linear` on [B, C, H]. CPU inference uses oneDNN, which is faster than the default BLAS on AMD."""

    def forward(self, x: Tensor) -> Tensor:
        if self.training or not (x.is_cpu and torch.backends.mkldnn.is_available()):
            return super().forward(x)
        image, kernel = x[None].permute(0, 3, 1, 2), self.weight[..., None, None]
        return torch.mkldnn_convolution(image, kernel, self.bias, (0, 0), (1, 1), (1, 1), 1)[0].permute(
            1, 2, 0
        )


class ChannelGRUs(nn.Module):
    """C GRUs of input size 1, computed as batched matrix products. Gates are in `nn.GRU`'s order."""

    def __init__(self, settings: Encoder) -> None:
        super().__init__()
        channels, width = settings.embedding, settings.width
        self.inputs = create_uniform_parameter(width, 3, channels, 2, width)  # each gate's weight and bias
        self.state_bias = create_uniform_parameter(width, 3, channels, 1, width)
        if settings.history:
            self.state_weight = create_uniform_parameter(width, 3, channels, width, width)

    def forward(self, x: Tensor) -> Iterator[Tensor]:
        """Yield the hidden state [C, B, H] after each step of `x` [B, T, C]."""
        steps = torch.stack([x, torch.ones_like(x)], 3).permute(1, 2, 0, 3).contiguous()  # [T, C, B, 2]
        # The initial state is zero, so step 0 has no recurrent product. The recurrent biases are added to the
        # input biases.
        gates = self.inputs[:2] + nn.functional.pad(self.state_bias[:2], (0, 0, 1, 0))
        reset_gate, candidate_gate = (steps[0] @ gates[0]).sigmoid_(), (steps[0] @ -gates[1]).sigmoid_()
        state_bias = self.state_bias[2].to(reset_gate.dtype)
        state = candidate_gate * _apply_tanh((steps[0] @ self.inputs[2]).addcmul_(reset_gate, state_bias))
        yield state
        for step in steps[1:]:
            reset_gate, update_gate = (
                torch.baddbmm(step @ gates[gate_index], state, self.state_weight[gate_index]).sigmoid_()
                for gate_index in (0, 1)
            )
            recurrent = torch.baddbmm(state_bias, state, self.state_weight[2])
            state = torch.lerp(
                _apply_tanh((step @ self.inputs[2]).addcmul_(reset_gate, recurrent)), state, update_gate
            )
            yield state


class AttentionPooling(nn.Module):
    """Dot-product attention of one query over the channels."""

    def __init__(self, width: int, dropout: float) -> None:
        super().__init__()
        self.query, self.value = nn.Linear(width, width), nn.Linear(width, width)
        self.key = nn.Linear(width, width, bias=False)  # a bias would cancel in the softmax
        self.dropout = ByteDropout(dropout)

    def forward(self, channels: Tensor, summary: Tensor) -> Tensor:
        """Pool `channels` [B, C, H] into [B, H], with a query computed from `summary` [B, H]."""
        # The key and value maps are linear, so they are applied once per stay, not per channel.
        projected_query = self.query(summary) @ self.key.weight
        weights = self.dropout((channels @ projected_query[..., None]).float().mT.softmax(2))  # [B, 1, C]
        return (weights @ channels)[:, 0] @ self.value.weight.T + weights.sum(2) * self.value.bias


def fit_kmeans(points: Tensor, cluster_count: int) -> tuple[Tensor, Tensor]:
    """Return the centroids [cluster_count, H] and each point's cluster index.

    Centroids repeat if there are fewer than `cluster_count` distinct points.
    """
    centroids = points[torch.randint(len(points), (1,))]
    for _ in range(cluster_count - 1):  # k-means++
        sampling_weights = torch.cdist(points, centroids).amin(1).square() + 1e-12
        centroids = torch.cat([centroids, points[torch.multinomial(sampling_weights, 1)]])
    for _ in range(100):
        assignments = torch.cdist(points, centroids).argmin(1)
        membership = nn.functional.one_hot(assignments, cluster_count).T.to(points.dtype)
        sizes = membership.sum(1, keepdim=True)
        previous_centroids, centroids = (
            centroids,
            torch.where(sizes > 0, membership @ points / sizes, centroids),
        )
        if torch.equal(previous_centroids, centroids):
            break
    return centroids, assignments
