"""`+hybrid` against `+prompt`, the comparison on which the verdict rests."""

import pytest
import torch
from sklearn.metrics import roc_auc_score
from stand_in_study import predict_test_split
from torch import nn

from intellicare.models.heads.blending import Blender
from intellicare.models.ordinal import smooth_class_weights


@pytest.mark.slow
def test_hybrid_gains_from_informed_analyses_and_loses_nothing_to_noise():
    visits, probabilities = predict_test_split(seed=0, stay_count=2000)
    auroc = {name: roc_auc_score(visits["mortality"], values[:, 1]) for name, values in probabilities.items()}
    assert auroc["informed"] > auroc["prompt"] + 0.02
    assert auroc["noise"] == pytest.approx(auroc["prompt"], abs=0.003)


def test_blender_recovers_the_weights_and_discards_noise():
    torch.manual_seed(0)
    base, branch, noise = torch.randn(3, 8000, 3)
    labels = torch.multinomial((0.7 * base + 0.4 * branch).softmax(1), 1)[:, 0]
    blender = Blender(torch.zeros(3), base, labels)
    assert blender.shrink(blender.fit(branch))[:2] == pytest.approx((0.7, 0.4), abs=0.04)
    for uninformative in (noise, -branch, 0 * branch):
        assert blender.shrink(blender.fit(uninformative))[:2] == pytest.approx((1, 0), abs=0.02)
    empty_blender = Blender(torch.zeros(3), base[:0], labels[:0])
    assert empty_blender.shrink(empty_blender.fit(branch[:0]))[:2] == (1, 0)


def test_smoothing_raises_adjacent_classes_and_leaves_a_plain_layer():
    layer = nn.Linear(1, 10, bias=False)
    nn.init.zeros_(layer.weight)
    with smooth_class_weights(layer):
        nn.functional.cross_entropy(layer(torch.ones(1, 1)), torch.tensor([9])).backward()
        torch.optim.SGD(layer.parameters(), 1).step()
    assert list(layer.state_dict()) == ["weight"]
    assert layer.weight[9] > layer.weight[8] > 0 > layer.weight[0]
