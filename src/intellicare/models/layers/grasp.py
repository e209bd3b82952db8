"""GRASP (Zhang et al., 2021): a stay's representation, interpolated with that of its nearest cluster."""

import torch
from torch import Tensor, nn

from intellicare.models.encoder_config import Encoder
from intellicare.models.layers.base import Blueprint, Layer, Network, PerKind
from intellicare.models.layers.channels import SERIES_WIDTH_DIVISOR, fit_kmeans
from intellicare.models.layers.concare import ConCare
from intellicare.models.layers.dropout import ByteDropout
from intellicare.models.training import SCORING_BATCH_SIZE

CLUSTER_COUNT = 4


class Grasp(Layer):
    centres: Tensor  # [CLUSTER_COUNT, H], computed from training stays only

    def __init__(self, settings: Encoder) -> None:
        super().__init__()
        self.width = width = settings.width
        self.backbone = ConCare(settings.model_copy(update={"dropout": 0.0}), decorrelate=False)
        self.convolutions = nn.ModuleList(nn.Linear(width, width) for _ in range(2))
        self.centre_gate, self.own_gate = nn.Linear(width, 1), nn.Linear(width, 1)
        self.dropout = ByteDropout(settings.dropout)
        self.register_buffer("centres", torch.zeros(CLUSTER_COUNT, width))

    def refit(self, x: Tensor, lengths: Tensor, epoch: int) -> None:
        batches = zip(x.split(SCORING_BATCH_SIZE), lengths.split(SCORING_BATCH_SIZE), strict=True)
        self.centres = fit_kmeans(torch.cat([self.backbone(*batch)[0] for batch in batches]), CLUSTER_COUNT)[
            0
        ]

    def _compute_squared_distances(self, points: Tensor) -> Tensor:
        return (points[:, None] - self.centres).square().sum(2)

    def convolve_centres(self) -> Tensor:
        # The centroid graph is complete, so uniform edge weights would collapse all nodes to one vector.
        distances = self._compute_squared_distances(self.centres)
        edges = (-distances / distances.mean().clamp(min=1e-12)).softmax(1)
        nodes = self.centres
        for linear in self.convolutions:
            nodes = linear(edges @ nodes).relu()
        return nodes

    def forward(self, x: Tensor, lengths: Tensor) -> tuple[Tensor, float]:
        state, _ = self.backbone(x, lengths)
        distances = self._compute_squared_distances(state)
        if self.training:
            assignment = nn.functional.gumbel_softmax(-distances, hard=True)
        else:
            assignment = nn.functional.one_hot(distances.argmin(1), CLUSTER_COUNT).to(state.dtype)
        centre = assignment @ self.convolve_centres()
        # a / (a + b) for two sigmoids, in log space so that it is stable when both underflow.
        log_sigmoid = nn.functional.logsigmoid
        centre_weight = (log_sigmoid(self.centre_gate(centre)) - log_sigmoid(self.own_gate(state))).sigmoid()
        return self.dropout(torch.lerp(state, centre, centre_weight)), 0.0


def build_network(blueprint: Blueprint) -> Network:
    return PerKind(blueprint, Grasp, SERIES_WIDTH_DIVISOR)
