"""Dropout that is fast on a CPU."""

import torch
from torch import Tensor, nn


class ByteDropout(nn.Module):
    """Dropout that draws one random byte per element, so `rate` is rounded to a multiple of 1/256.

    On a CPU, random number generation in `nn.Dropout` takes longer than the adjacent layers.
    """

    def __init__(self, rate: float) -> None:
        super().__init__()
        self.drop_threshold = min(round(rate * 256), 255)

    def forward(self, x: Tensor) -> Tensor:
        if not (self.training and self.drop_threshold):
            return x
        random_words = x.new_empty(x.numel() // 8 + 1, dtype=torch.int64).random_(-(2**63), None)
        keep_mask = random_words.view(torch.uint8)[: x.numel()].ge_(self.drop_threshold).view(x.shape)
        return x * keep_mask.to(x.dtype).mul_(256 / (256 - self.drop_threshold))
