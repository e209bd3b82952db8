"""The networks of the series channel and of the predictor channel."""

from collections.abc import Callable

import torch
from torch import Tensor, nn

from intellicare.features.series import SeriesBatch, SeriesSpec
from intellicare.features.static_predictors import PredictorBatch, PredictorSpec
from intellicare.models.encoder_config import Encoder
from intellicare.models.layers.base import Layer, Network, PerKind
from intellicare.models.layers.dropout import ByteDropout
from intellicare.models.layers.gru import Gru


def build_step_inputs(batch: SeriesBatch) -> Tensor:
    """Return [B, T, 3V]: each code's latest value, its mask, and the recency of that value.

    The recency is 1 / (1 + the number of bins since the value). It and the value are 0 before the first one.
    """
    latest_value = torch.zeros_like(batch.values[:, 0])
    elapsed_bins, steps = torch.full_like(latest_value, torch.inf), []
    for values, mask in zip(batch.values.unbind(1), batch.mask.unbind(1), strict=True):
        latest_value = torch.where(mask, values, latest_value)
        elapsed_bins = (elapsed_bins + 1).masked_fill_(mask, 0)
        steps.append(torch.cat([latest_value, mask.to(values.dtype), 1 / (1 + elapsed_bins)], 1))
    return torch.stack(steps, 1)


def drop_observations(batch: SeriesBatch, rate: float) -> SeriesBatch:
    """Remove each stay's entire codes, and then single observations, each with probability `rate`."""
    is_code_kept = torch.rand_like(batch.values[:, :1]) >= rate
    mask = batch.mask & is_code_kept & (torch.rand_like(batch.values) >= rate)
    return SeriesBatch(batch.values * mask, mask)


class SeriesNetwork(nn.Module):
    """Projects each time bin and applies the layer type of `code_network`, or a GRU if it has none."""

    def __init__(self, spec: SeriesSpec, settings: Encoder, code_network: Network) -> None:
        super().__init__()
        create_layer: Callable[[Encoder], Layer] = Gru
        width = settings.width
        if isinstance(code_network, PerKind):
            create_layer = code_network.create_layer
            width = max(4, settings.width // code_network.series_width_divisor // 4 * 4)
        self.drop_rate = settings.dropout / 2
        self.dropout = ByteDropout(self.drop_rate)
        self.projection = nn.Linear(3 * len(spec.normalizers), settings.embedding)
        self.layer = create_layer(settings.model_copy(update={"history": spec.bin_count - 1, "width": width}))
        self.width = self.layer.width + settings.embedding

    def _embed_batch(self, batch: SeriesBatch) -> tuple[Tensor, Tensor]:
        if self.training:
            batch = drop_observations(batch, self.drop_rate)
        x = nn.functional.gelu(self.projection(self.dropout(build_step_inputs(batch))))
        return x, torch.full((len(x),), x.shape[1], device=x.device)

    def forward(self, batch: SeriesBatch) -> tuple[Tensor, Tensor | float]:
        x, lengths = self._embed_batch(batch)
        state, penalty = self.layer(x, lengths)
        # A skip connection from the latest values: the narrow layers need many steps to pass them through.
        return torch.cat([state, x[:, -1]], 1), penalty

    def refit(self, sample: SeriesBatch, epoch: int) -> None:
        self.layer.refit(*self._embed_batch(sample), epoch)


class PredictorNetwork(nn.Module):
    """One hidden layer over the numbers, their missingness masks and the one-hot categories."""

    def __init__(self, spec: PredictorSpec, settings: Encoder) -> None:
        super().__init__()
        self.width = settings.width // 2
        self.number_weights = nn.Parameter(torch.empty(2 * len(spec.normalizers), self.width))
        self.category_weights = nn.Parameter(torch.zeros(spec.category_count, self.width))
        self.bias = nn.Parameter(torch.full((self.width,), 0.1))
        nn.init.normal_(self.number_weights, std=0.5 * max(1, len(self.number_weights)) ** -0.5)
        self.dropout = ByteDropout(settings.dropout)

    def forward(self, batch: PredictorBatch) -> tuple[Tensor, float]:
        numbers = torch.cat([batch.numbers.nan_to_num(), batch.numbers.isnan().float()], 1)
        categories = nn.functional.embedding(batch.categories, self.category_weights).sum(1)
        return self.dropout((numbers @ self.number_weights + categories + self.bias).relu()), 0.0
