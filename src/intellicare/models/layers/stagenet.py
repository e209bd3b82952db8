"""StageNet (Gao et al., 2020): a stage-aware LSTM and a stage-adaptive convolution over its states.

The attribute names of the submodules are the state-dict keys of exported models, and equal those of
PyHealth's `StageNetLayer`.
"""

import torch
from torch import Tensor, nn

from intellicare.models.encoder_config import Encoder
from intellicare.models.layers.base import Blueprint, Layer, Network, PerKind, unpadded
from intellicare.models.layers.dropout import ByteDropout

LEVEL_COUNT = 3  # the cell state has this many chunks, from long-term to short-term
WINDOW_SIZE = 10  # the number of latest hidden states that the convolution reads
BOTTLENECK_RATIO = 6


def _create_gate_projection(input_size: int, hidden_size: int) -> nn.Linear:
    """Map a vector and the time interval to two master gates for each level and four LSTM gates."""
    return nn.Linear(input_size + 1, 2 * LEVEL_COUNT + 4 * hidden_size)


class StageNetEncoder(nn.Module):
    """Encode unpadded sequences [B, T, input_size] as the output of their last step [B, hidden_size]."""

    def __init__(self, input_size: int, chunk_size: int, dropout_rate: float) -> None:
        super().__init__()
        self.hidden_size = hidden_size = LEVEL_COUNT * chunk_size
        # The order of these statements determines the initial weights for a seed.
        self.kernel = _create_gate_projection(input_size, hidden_size)
        nn.init.xavier_uniform_(self.kernel.weight)
        nn.init.zeros_(self.kernel.bias)
        self.recurrent_kernel = _create_gate_projection(hidden_size, hidden_size)
        nn.init.orthogonal_(self.recurrent_kernel.weight)
        nn.init.zeros_(self.recurrent_kernel.bias)
        self.nn_scale = nn.Linear(hidden_size, hidden_size // BOTTLENECK_RATIO)
        self.nn_rescale = nn.Linear(hidden_size // BOTTLENECK_RATIO, hidden_size)
        self.nn_conv = nn.Conv1d(hidden_size, hidden_size, WINDOW_SIZE)
        self.dropout = ByteDropout(dropout_rate)

    def _update_state(self, inputs: Tensor, hidden: Tensor, cell: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Return the next hidden state [B, H], cell state [B, levels, chunk] and stage variation [B]."""
        interval = inputs.new_ones(len(inputs), 1)  # time is measured in stays
        input_logits = self.kernel(torch.cat([inputs, interval], 1))
        recurrent_logits = self.recurrent_kernel(torch.cat([hidden, interval], 1))
        logits = self.dropout(input_logits) + self.dropout(recurrent_logits)
        forget_logits, input_logits, gate_logits = logits.tensor_split([LEVEL_COUNT, 2 * LEVEL_COUNT], 1)

        # Over the levels, the master forget gate rises to 1 and the master input gate falls from 1.
        master_forget = forget_logits.softmax(1).cumsum(1)[..., None]
        master_input = input_logits.flip(1).softmax(1).cumsum(1).flip(1)[..., None]
        *gates, candidate = gate_logits.unflatten(1, (4, LEVEL_COUNT, -1)).unbind(1)
        forget_gate, input_gate, output_gate = (gate.sigmoid() for gate in gates)
        candidate = candidate.tanh()

        # The LSTM update applies where both master gates are open; elsewhere one operand is copied.
        overlap = master_forget * master_input
        cell = (
            overlap * (forget_gate * cell + input_gate * candidate)
            + (master_forget - overlap) * cell
            + (master_input - overlap) * candidate
        )
        return (output_gate * cell.tanh()).flatten(1), cell, 1 - master_forget[..., 0].mean(1)

    def _convolve_window(self, hidden_states: list[Tensor], variations: list[Tensor]) -> Tensor:
        """Convolve the last WINDOW_SIZE states, weighted by their cumulative stage variation."""
        stage_weights = _stack_window(variations).T.cumsum(1).softmax(1)
        window = _stack_window(hidden_states).permute(1, 2, 0) * stage_weights[:, None]  # [B, H, WINDOW_SIZE]
        channel_gates = self.nn_rescale(self.nn_scale(window.mean(2)).relu()).sigmoid()
        # The kernel is as wide as the window, so the convolution is one matrix product, which is faster.
        kernel = self.nn_conv.weight.flatten(1)
        return channel_gates * nn.functional.linear(window.flatten(1), kernel, self.nn_conv.bias)

    def forward(self, x: Tensor) -> Tensor:
        hidden = x.new_zeros(len(x), self.hidden_size)
        cell = hidden.unflatten(1, (LEVEL_COUNT, -1))
        hidden_states, variations = [], []
        for inputs in x.unbind(1):
            hidden, cell, variation = self._update_state(inputs, hidden, cell)
            hidden_states.append(hidden)
            variations.append(variation)
        convolved = self._convolve_window(hidden_states, variations)
        # Only the last step is returned. Dropout covers all steps to consume the same random numbers
        # as an implementation that returns them all.
        residuals = self.dropout(torch.stack(hidden_states, 1))
        return self.dropout(convolved[:, None] + residuals)[:, -1]


def _stack_window(steps: list[Tensor]) -> Tensor:
    """Stack the last WINDOW_SIZE `steps` along dimension 0, left-padded with zeros."""
    padding = [torch.zeros_like(steps[0])] * (WINDOW_SIZE - len(steps))
    return torch.stack([*padding, *steps[-WINDOW_SIZE:]])


class StageNet(Layer):
    def __init__(self, settings: Encoder) -> None:
        super().__init__()
        self.layer = StageNetEncoder(settings.embedding, settings.width // 4, settings.dropout)
        self.width = self.layer.hidden_size

    def forward(self, x: Tensor, lengths: Tensor) -> tuple[Tensor, float]:
        return unpadded(self.layer, x, lengths), 0.0


def build_network(blueprint: Blueprint) -> Network:
    return PerKind(blueprint, StageNet, series_width_divisor=2)
