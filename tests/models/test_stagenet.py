"""StageNet against PyHealth's layer, which is the reference implementation."""

import sys

import pytest
import support
import torch
from torch import nn

from intellicare.errors import InputError
from intellicare.models.layers.adapter import import_pyhealth_models
from intellicare.models.layers.dropout import ByteDropout
from intellicare.models.layers.stagenet import WINDOW_SIZE, StageNetEncoder

INPUT_SIZE, CHUNK_SIZE = 7, 8


def create_reference(dropout_rate):
    rates = dict.fromkeys(("dropconnect", "dropout", "dropres"), dropout_rate)
    reference = import_pyhealth_models().StageNetLayer(INPUT_SIZE, CHUNK_SIZE, **rates)
    for name, module in list(reference.named_modules()):
        if isinstance(module, nn.Dropout):
            reference.set_submodule(name, ByteDropout(module.p))
    return reference


def test_a_seed_gives_the_reference_state_dict_and_generator_state():
    torch.manual_seed(3)
    expected = create_reference(0.3).state_dict(), torch.get_rng_state()
    torch.manual_seed(3)
    actual = StageNetEncoder(INPUT_SIZE, CHUNK_SIZE, 0.3).state_dict(), torch.get_rng_state()
    torch.testing.assert_close(actual, expected, rtol=0, atol=0)


@pytest.mark.parametrize("step_count", [1, 3, WINDOW_SIZE + 2])
@pytest.mark.parametrize(("is_training", "dropout_rate"), [(False, 0.3), (True, 0.3), (True, 0.0)])
def test_outputs_and_gradients_equal_the_reference(step_count, is_training, dropout_rate):
    torch.manual_seed(0)
    reference = create_reference(dropout_rate).train(is_training)
    for parameter in reference.parameters():  # zero biases would hide an error in the order of the gates
        nn.init.normal_(parameter, std=0.3)
    encoder = StageNetEncoder(INPUT_SIZE, CHUNK_SIZE, dropout_rate).train(is_training)
    encoder.load_state_dict(reference.state_dict())
    inputs = torch.randn(5, step_count, INPUT_SIZE, requires_grad=True)
    output_gradient = torch.randn(5, encoder.hidden_size)

    def compute_results(module, forward):
        torch.manual_seed(1)
        output = forward(inputs)
        tensors = {"inputs": inputs, **dict(module.named_parameters())}
        gradients = torch.autograd.grad(output, list(tensors.values()), output_gradient)
        return output, dict(zip(tensors, gradients, strict=True)), torch.get_rng_state()

    expected = compute_results(reference, lambda x: reference(x)[0])
    torch.testing.assert_close(compute_results(encoder, encoder), expected)


def test_only_optional_encoders_need_pyhealth(train, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyhealth", None)
    visits = support.make_clustered_visits(100)
    for name in support.make_params().encoders:
        encoder, _ = train(name, visits, epochs=1)
        assert encoder.encode(visits)[1].isfinite().all()
    with pytest.raises(InputError, match=r"pip install .*pyhealth"):
        train("rnn", visits, epochs=1)
