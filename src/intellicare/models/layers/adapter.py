"""PyHealth's sequence layers as encoders."""

from collections.abc import Callable
from types import ModuleType
from typing import Any

from torch import Tensor, nn

from intellicare.errors import InputError
from intellicare.models.encoder_config import Encoder
from intellicare.models.layers.base import Blueprint, Layer, Network, PerKind, unpadded
from intellicare.models.layers.dropout import ByteDropout


def import_pyhealth_models() -> ModuleType:
    """Import `pyhealth.models`, which is optional and takes several seconds to load."""
    try:
        from pyhealth import models
    except ImportError as error:
        raise InputError(
            f"encoders: rnn, retain, transformer and adacare need PyHealth and its dependencies ({error}); "
            "run `pip install --ignore-requires-python pyhealth==2.1.0`, then `pip install 'pandas>=3'`"
        ) from None
    return models


class PyHealthAdapter(Layer):
    """Wraps a PyHealth layer. `select_state` extracts the last stay's state [B, width] from its output."""

    def __init__(self, layer: nn.Module, width: int, select_state: Callable[[Any], Tensor]) -> None:
        super().__init__()
        self.layer, self.width, self.select_state = layer, width, select_state
        for name, child in list(layer.named_modules()):
            if isinstance(child, nn.Dropout):
                layer.set_submodule(name, ByteDropout(child.p))

    def forward(self, x: Tensor, lengths: Tensor) -> tuple[Tensor, float]:
        return unpadded(lambda sequences: self.select_state(self.layer(sequences)), x, lengths), 0.0


def build_retain(blueprint: Blueprint) -> Network:
    def create_layer(settings: Encoder) -> Layer:
        layer = import_pyhealth_models().RETAINLayer(settings.embedding, settings.dropout)
        return PyHealthAdapter(layer, settings.embedding, lambda output: output)

    return PerKind(blueprint, create_layer)


def build_rnn(blueprint: Blueprint) -> Network:
    def create_layer(settings: Encoder) -> Layer:
        layer = import_pyhealth_models().RNNLayer(
            settings.embedding, settings.width, dropout=settings.dropout
        )
        return PyHealthAdapter(layer, settings.width, lambda outputs: outputs[1])

    return PerKind(blueprint, create_layer)


def build_transformer(blueprint: Blueprint) -> Network:
    def create_layer(settings: Encoder) -> Layer:
        layer = import_pyhealth_models().TransformerLayer(settings.embedding, dropout=settings.dropout)
        # PyHealth's summary output is position 0, which is the oldest stay.
        return PyHealthAdapter(layer, settings.embedding, lambda outputs: outputs[0][:, -1])

    return PerKind(blueprint, create_layer)


def build_adacare(blueprint: Blueprint) -> Network:
    def create_layer(settings: Encoder) -> Layer:
        layer = import_pyhealth_models().AdaCareLayer(
            settings.embedding, settings.width, dropout=settings.dropout
        )
        # By default its GRU iterates over the batch dimension, which leaks state between patients.
        layer.rnn.batch_first = True
        return PyHealthAdapter(layer, settings.width, lambda outputs: outputs[0])

    return PerKind(blueprint, create_layer)
