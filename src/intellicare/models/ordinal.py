"""An ordered-class structure for an output layer, which applies only during training."""

import contextlib
import math
from collections.abc import Iterator

import torch
from torch import Tensor, nn
from torch.nn.utils import parametrize

SMOOTHNESS_EXPONENT = 1.5  # the square root of the factor in the `logistic` baseline's penalty


class SmoothWeights(nn.Module):
    """Maps DCT coefficients over the classes to weights [classes, inputs].

    The k-th coefficient is divided by k ** SMOOTHNESS_EXPONENT, so adjacent classes get similar weights.
    """

    basis: Tensor

    def __init__(self, class_count: int) -> None:
        super().__init__()
        frequencies = torch.arange(class_count)
        cosines = ((frequencies[:, None] + 0.5) * frequencies * math.pi / class_count).cos()
        # Coefficient 0 shifts all logits equally, which the softmax cancels.
        scales = torch.where(frequencies > 0, frequencies**-SMOOTHNESS_EXPONENT, 0)
        self.register_buffer("basis", cosines * scales)

    def forward(self, coefficients: Tensor) -> Tensor:
        return self.basis @ coefficients


@contextlib.contextmanager
def smooth_class_weights(layer: nn.Linear, *, is_enabled: bool = True) -> Iterator[None]:
    """Parametrize the weights of `layer` with SmoothWeights in the block, if it has over two classes."""
    if not is_enabled or layer.out_features <= 2:
        yield
        return
    smoothing = SmoothWeights(layer.out_features).to(layer.weight.device)
    parametrize.register_parametrization(layer, "weight", smoothing)
    try:
        yield
    finally:
        parametrize.remove_parametrizations(layer, "weight")
