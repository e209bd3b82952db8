"""Compare the batched and optimized layers with reference implementations."""

import math

import pytest
import support
import torch
from torch import nn

from intellicare.features.sequences import CodeSequences
from intellicare.models.layers import channels
from intellicare.models.layers.adapter import import_pyhealth_models
from intellicare.models.layers.channels import fit_kmeans
from intellicare.models.layers.concare import ConCare
from intellicare.models.layers.dropout import ByteDropout
from intellicare.models.layers.graphcare import ATTENTION_DECAY
from intellicare.models.layers.grasp import Grasp
from intellicare.models.layers.safari import Safari


def create_settings(**values):
    return support.make_params({f"encoder.{key}": value for key, value in values.items()}).encoder


def convert_concare_weights(reference, history, extract=lambda parameter: parameter):
    """Return `extract(parameter)` for PyHealth's parameters, under the state-dict keys of `ConCare`."""

    def stack_gates(name):  # [3, C, H, ...]
        return torch.stack([extract(getattr(gru, name)).unflatten(0, (3, -1)) for gru in reference.GRUs], 1)

    attention, final_attention = reference.MultiHeadedAttention, reference.FinalAttentionQKV
    linears = {
        **dict(zip(("query", "key", "value"), attention.linears, strict=True)),
        "output": attention.final_linear,
        "feed_forward.0": reference.PositionwiseFeedForward.w_1,
        "feed_forward.3": reference.PositionwiseFeedForward.w_2,
        "pooling.query": final_attention.W_q,
        "pooling.key": final_attention.W_k,
        "pooling.value": final_attention.W_v,
    }
    weights = {f"{name}.weight": extract(linear.weight) for name, linear in linears.items()}
    weights |= {f"{name}.bias": extract(linear.bias) for name, linear in linears.items() if "key" not in name}
    weights["grus.inputs"] = torch.stack([stack_gates("weight_ih_l0")[..., 0], stack_gates("bias_ih_l0")], 2)
    weights["grus.state_bias"] = stack_gates("bias_hh_l0")[:, :, None]
    if history:
        weights["grus.state_weight"] = stack_gates("weight_hh_l0").mT
        for key, name in (("query", "Wt"), ("key", "Wx"), ("rate", "rate")):
            weights[f"over_time.{key}"] = torch.stack(
                [extract(getattr(module, name)) for module in reference.LastStepAttentions]
            )
    return weights


@pytest.mark.parametrize("step_count", [1, 4])
def test_concare_matches_pyhealth_output_penalty_and_gradients(step_count, monkeypatch):
    monkeypatch.setattr(channels, "select_dtype", lambda *_: torch.float32)
    torch.manual_seed(0)
    reference = import_pyhealth_models().ConCareLayer(32, hidden_dim=128, dropout=0).eval()
    for attention in reference.LastStepAttentions:
        nn.init.normal_(attention.rate)
    layer = ConCare(create_settings(history=step_count - 1, dropout=0))
    layer.load_state_dict(convert_concare_weights(reference, step_count - 1))
    layer.feed_forward[2].eval()  # its dropout has a fixed rate
    x, output_gradient = 3 * torch.randn(9, step_count, 32), torch.randn(9, 128)

    expected, actual = reference(x), layer(x, torch.full((9,), step_count))
    torch.testing.assert_close(actual[0], expected[0], rtol=1e-4, atol=1e-6)
    torch.testing.assert_close(actual[1], expected[1], rtol=1e-3, atol=0)
    for h, penalty in (expected, actual):
        ((h * output_gradient).sum() + penalty / penalty.detach()).backward()
    gradients = convert_concare_weights(reference, step_count - 1, lambda parameter: parameter.grad)
    for name, parameter in layer.named_parameters():
        assert (parameter.grad - gradients[name]).norm() < 1e-3 * gradients[name].norm(), name
    with torch.no_grad():  # inference uses a different code path
        torch.testing.assert_close(
            layer.eval()(x, torch.full((9,), step_count))[0], expected[0], rtol=1e-4, atol=1e-6
        )


@pytest.mark.parametrize("step_count", [1, 3])
@pytest.mark.parametrize("layer_class", [ConCare, Safari])
def test_bfloat16_gradients_approximate_float32(layer_class, step_count, monkeypatch):
    torch.manual_seed(0)
    layer, x, output_gradient = (
        layer_class(create_settings(history=step_count - 1)),
        torch.randn(32, step_count, 32),
        torch.randn(32, 128),
    )
    results = []
    for dtype in (torch.float32, torch.bfloat16):
        monkeypatch.setattr(channels, "select_dtype", lambda *_, dtype=dtype: dtype)
        torch.manual_seed(1)
        h, penalty = layer(x, torch.arange(32) % step_count + 1)
        gradients = torch.autograd.grad((h * output_gradient).sum() + penalty, list(layer.parameters()))
        results.append((h, torch.cat([gradient.flatten() for gradient in gradients])))
    for exact, rounded in zip(*results, strict=True):
        assert rounded.dtype == torch.float32
        assert 0 < (rounded - exact).norm() < 0.05 * exact.norm()


@pytest.mark.parametrize("rate", [0.1, 0.3, 0.5])
def test_dropout_matches_rate_and_preserves_mean(rate):
    torch.manual_seed(0)
    dropout, x = ByteDropout(rate), torch.ones(8, 50_001).T
    dropped = dropout(x)
    assert (dropped == 0).float().mean(0).tolist() == pytest.approx([rate] * 8, abs=0.01)
    for byte in range(8):
        assert float((dropped.flatten()[byte::8] == 0).float().mean()) == pytest.approx(rate, abs=0.01)
    assert float(dropped.mean()) == pytest.approx(1, abs=0.005)
    assert not torch.equal(dropped, dropout(x))
    assert torch.equal(dropout.eval()(x), x)


def test_kmeans_recovers_clusters_and_handles_too_few_points():
    torch.manual_seed(0)
    labels = torch.arange(200) % 4
    centres, assignments = fit_kmeans(10 * torch.eye(4)[labels] + 0.1 * torch.randn(200, 4), 4)
    torch.testing.assert_close(centres[assignments], 10 * torch.eye(4)[labels], rtol=0, atol=0.1)
    assert torch.equal(fit_kmeans(torch.ones(2, 3), 4)[0], torch.ones(4, 3))


@torch.no_grad()
def test_grasp_centroids_are_distinct_and_affect_output():
    torch.manual_seed(0)
    layer, x, lengths = (
        Grasp(create_settings(embedding=8, width=16)).eval(),
        3 * torch.randn(300, 1, 8),
        torch.ones(300),
    )
    before = layer(x, lengths)[0]
    layer.refit(x, lengths, 0)
    assert torch.pdist(layer.convolve_centres()).min() > 1e-3
    assert not torch.allclose(layer(x, lengths)[0], before)


@torch.no_grad()
def test_safari_edges_form_five_components_and_freeze():
    torch.manual_seed(0)
    layer, x, lengths = Safari(create_settings(width=16)).eval(), 1 + torch.randn(50, 1, 32), torch.ones(50)
    layer.refit(x, lengths, 0)
    edges = layer.edges.clone()
    torch.testing.assert_close(edges, edges.T)
    assert len((torch.matrix_power(edges, 32) > 0).unique(dim=0)) == 5  # connected components
    layer.refit(-x, lengths, 5)
    assert torch.equal(layer.edges, edges)


def test_graphcare_matches_loop_implementation(train):
    visits = support.make_clustered_visits(100)
    encoder, _ = train("graphcare", visits, history=1, epochs=2)
    network, graph = encoder.cpu().network.requires_grad_(False), encoder.blueprint.graph
    vocabulary_groups = [(kind, group) for kind, groups in encoder.vocabulary.items() for group in groups]
    codes = CodeSequences(visits, encoder.vocabulary, 1)
    x, relations = network.project(network.entities), network.project(network.relations)

    attention, edges, code_nodes = {}, set(), set()
    for time_lag, row in ((1, 10), (0, 11)):
        nodes = set()
        for kind, lists in zip(encoder.vocabulary, codes.groups, strict=True):
            for index in lists.take(torch.tensor([row])).values.tolist():
                group = (kind, encoder.vocabulary[kind][index])
                group_index = graph.groups.index(group)
                code_nodes.add((int(graph.own[group_index]), vocabulary_groups.index(group)))
                nodes.add(int(graph.own[group_index]))
                for _, head, relation, tail in graph.triples[graph.triples[:, 0] == group_index].tolist():
                    nodes |= {head, tail}
                    edges |= {(head, relation, tail), (tail, relation, head)}
        visit = x[sorted(nodes)].mean(0)
        weight = network.visit_attention(visit).tanh() * math.exp(-ATTENTION_DECAY * time_lag)
        for node in nodes:
            attention[node] = (
                attention.get(node, 0) + (x[node] @ network.node_attention(visit) / 4).sigmoid() * weight
            )
    totals = {node: x[node].clone() for node in attention}
    for source, relation, target in edges:
        vector = relations[relation]
        totals[target] += (attention[source] * x[source] + network.relation_weight(vector) * vector).relu()
    graph_state = network.update(torch.stack(list(totals.values()))).relu().mean(0)
    code_state = torch.stack([x[entity] + network.offsets[group] for entity, group in code_nodes]).mean(0)
    torch.testing.assert_close(encoder.encode(visits)[0][11], torch.cat([graph_state, code_state]))
