"""Encoder base classes, and `PerKind`, which all encoders except GraphCare use: one layer per code kind."""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor, nn

from intellicare.features.sequences import SequenceBatch, Vocabulary
from intellicare.models.encoder_config import Encoder
from intellicare.models.graph import KnowledgeGraph
from intellicare.models.training import SCORING_BATCH_SIZE


class Blueprint(NamedTuple):
    """The argument from which a builder in `registry.ENCODERS` creates its Network."""

    settings: Encoder
    vocabulary: Vocabulary
    graph: KnowledgeGraph | None


class Network(nn.Module):
    """An encoder network: `forward(batch)` returns h [B, width] and a penalty for the training loss."""

    width: int
    scoring_batch_size = SCORING_BATCH_SIZE

    def refit(self, sample: SequenceBatch, epoch: int) -> None:
        """Update the state that is not learnt by gradient descent, from a `sample` of training stays."""


class Layer(nn.Module):
    """A Network for one kind of code: `forward(x [B, T, embedding], lengths [B])`."""

    width: int

    def refit(self, x: Tensor, lengths: Tensor, epoch: int) -> None:
        """Update the state that is not learnt by gradient descent; see `Network.refit`."""


class PerKind(Network):
    """One `layer` per code kind. The series channel has one more, narrower by `series_width_divisor`."""

    def __init__(
        self, blueprint: Blueprint, layer: Callable[[Encoder], Layer], series_width_divisor: int = 1
    ) -> None:
        super().__init__()
        self.create_layer, self.series_width_divisor = layer, series_width_divisor
        settings, vocabulary, _ = blueprint
        self.embeddings = nn.ModuleList(
            nn.EmbeddingBag(len(groups), settings.embedding, mode="sum", include_last_offset=True)
            for groups in vocabulary.values()
        )
        self.kind_layers = [layer(settings) for _ in vocabulary]
        self.layers = nn.ModuleList(self.kind_layers)
        self.width = sum(layer.width for layer in self.kind_layers)

    def _embed_batch(self, batch: SequenceBatch) -> list[tuple[Layer, Tensor]]:
        return [
            (layer, embedding(*groups).view(len(batch.lengths), batch.step_count, -1))
            for layer, embedding, groups in zip(self.kind_layers, self.embeddings, batch.groups, strict=True)
        ]

    def forward(self, batch: SequenceBatch) -> tuple[Tensor, Tensor | float]:
        outputs, penalties = zip(
            *(layer(x, batch.lengths) for layer, x in self._embed_batch(batch)), strict=True
        )
        return torch.cat(outputs, 1), sum(penalties)

    def refit(self, sample: SequenceBatch, epoch: int) -> None:
        for layer, x in self._embed_batch(sample):
            layer.refit(x, sample.lengths, epoch)


def unpadded(function: Callable[[Tensor], Tensor], x: Tensor, lengths: Tensor) -> Tensor:
    """Apply `function` to each group of equal-length sequences in `x`, with the padding removed."""
    if x.shape[1] == 1:
        return function(x)
    order = lengths.argsort(stable=True)
    unique_lengths, counts = lengths.unique(return_counts=True)
    length_groups = zip(x.index_select(0, order).split(counts.tolist()), unique_lengths.tolist(), strict=True)
    return torch.cat([function(sequences[:, :length]) for sequences, length in length_groups]).index_select(
        0, order.argsort()
    )
