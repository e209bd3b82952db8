"""The paper's hybrid refinement (equations 1 to 5), which pools a stay's K analyses into one vector."""

import torch
from torch import Tensor, nn

MIN_LOG_PERPLEXITY = 0.1  # 1 / log(perplexity) is unbounded as the perplexity approaches 1


class Refinement(nn.Module):
    def __init__(
        self, state_size: int, embedding_size: int, width: int, *, rectify: bool, by_perplexity: bool
    ) -> None:
        super().__init__()
        self.rectify, self.by_perplexity = rectify, by_perplexity
        self.project = nn.Sequential(nn.Linear(embedding_size, width), nn.GELU(), nn.Linear(width, width))
        self.query = nn.Linear(state_size, width, bias=False)
        self.key, self.value = (nn.Linear(width, width, bias=False) for _ in range(2))
        self.rectified_norm, self.weighted_norm = nn.LayerNorm(width), nn.LayerNorm(width)
        self.merge = nn.Linear(width * (rectify + by_perplexity), width)

    def forward(self, h: Tensor, texts: Tensor, perplexity: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Return the pooled vector [B, width] and the weights alpha and beta [B, K].

        `h` is [B, H], `texts` [B, K, D] and `perplexity` [B, K]. The weights of a disabled branch are
        zero.
        """
        z = self.project(texts)
        alpha = beta = torch.zeros_like(perplexity)
        branches = []
        if self.rectify:
            # The key and value maps are linear, so they are applied once per stay, not per analysis.
            projected_query = self.query(h) @ self.key.weight
            alpha = ((z * projected_query[:, None]).sum(2) * z.shape[2] ** -0.5).sigmoid()
            branches.append(self.rectified_norm(self.value((alpha[..., None] * z).sum(1))))
        if self.by_perplexity:
            # Equation 4's scalar W is omitted: the layer norm would cancel it.
            beta = 1 / perplexity.log().clamp(min=MIN_LOG_PERPLEXITY)
            branches.append(self.weighted_norm((beta[..., None] * z).sum(1)))
        return self.merge(torch.cat(branches, 1)), alpha, beta
