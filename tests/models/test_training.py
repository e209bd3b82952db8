import math

import numpy as np
import pytest
import support
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score
from torch import nn

from intellicare.errors import InputError
from intellicare.features.sequences import PatientTimelines, RaggedTensor
from intellicare.models.config import TrainingSchedule
from intellicare.models.targets import Targets
from intellicare.models.training import compute_auroc, fit_model, fit_temperature

VISITS = support.make_clustered_visits(200)


def fit_noise_model(visits, learning_rate=0.05):
    """Overfit a linear model to noise, so that the last epoch is not the best.

    Return its logits, the targets and the training result.
    """
    torch.manual_seed(1)
    x, model, targets = (
        torch.randn(len(visits), 30),
        nn.Linear(30, 2),
        Targets.from_visits(visits, "mortality"),
    )
    schedule = TrainingSchedule(epochs=8, batch_size=32, learning_rate=learning_rate)
    result = fit_model(model, lambda rows: (model(x[rows]), 0.0), targets, schedule, "linear", 0)
    return model(x).detach(), targets, result


def test_fit_restores_epoch_with_best_validation_auroc():
    logits, targets, (valid_logits, curves) = fit_noise_model(VISITS)
    assert curves["valid_auroc"].idxmax() != 7
    assert compute_auroc(logits[targets.valid], targets.labels[targets.valid]) == curves["valid_auroc"].max()
    torch.testing.assert_close(valid_logits, logits[targets.valid])


def test_fit_restores_lowest_loss_with_one_validation_class():
    logits, targets, (_, curves) = fit_noise_model(
        VISITS.assign(mortality=VISITS["mortality"] * (VISITS["split"] != "valid"))
    )
    assert curves["valid_auroc"].isna().all()
    assert curves["valid_loss"].idxmin() != 7
    loss = nn.functional.cross_entropy(logits[targets.valid], targets.labels[targets.valid])
    assert float(loss) == pytest.approx(curves["valid_loss"].min())


def test_fit_keeps_last_epoch_without_validation():
    visits = VISITS[VISITS["split"] != "valid"]
    model, states = nn.Linear(1, 2), []
    schedule = TrainingSchedule(epochs=3, batch_size=32, learning_rate=0.01)
    fit_model(
        model,
        lambda rows: (model(torch.ones(len(rows), 1)), 0.0),
        Targets.from_visits(visits, "mortality"),
        schedule,
        "constant",
        0,
        refit=lambda epoch: states.append(model.bias.tolist()),
    )
    assert states.index(model.bias.tolist()) == 3


def test_targets_mask_test_labels():
    targets = Targets.from_visits(VISITS, "readmission")
    assert (targets.labels[torch.tensor((VISITS["split"] == "test").to_numpy())] == -1).all()
    held_out = VISITS["readmission"].notna() & (VISITS["split"] != "train")
    assert list(targets.held_out) == list(np.flatnonzero(held_out))


def test_divergence_is_reported():
    with pytest.raises(InputError, match="learning_rate"):
        fit_noise_model(VISITS, 1e38)


@pytest.mark.parametrize("classes", [2, 10])
def test_auroc_matches_scikit_learn_with_ties(classes):
    torch.manual_seed(0)
    logits, labels = torch.randn(20, classes).repeat(15, 1), torch.randint(classes, (300,))
    scores = logits.double().softmax(1)
    expected = roc_auc_score(
        labels, scores[:, 1] if classes == 2 else scores, multi_class="ovr", average="weighted"
    )
    assert compute_auroc(logits, labels) == pytest.approx(expected)
    assert math.isnan(compute_auroc(logits, labels * 0))


def test_temperature_recovers_overconfidence_and_shrinks_on_few_stays():
    torch.manual_seed(0)
    logits = torch.randn(5000, 3)
    labels = torch.multinomial(logits.softmax(1), 1)[:, 0]
    assert fit_temperature(3 * logits, labels) == pytest.approx(3, rel=0.08)
    # Without the prior, four correct predictions would drive the temperature to zero.
    assert 0.7 < fit_temperature(logits[:4], logits[:4].argmax(1)) < 1


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.lists(st.tuples(st.integers(0, 2), st.none() | st.integers(0, 9)), min_size=1), st.integers(0, 4))
def test_window_contains_latest_earlier_stays_of_patient(stays, history):
    visits = VISITS[: len(stays)].assign(
        patient_id=[f"p{patient}" for patient, _ in stays], day=np.array([day for _, day in stays], float)
    )
    windows = PatientTimelines(visits, history).get_windows(torch.arange(len(stays))).tolist()
    for row, (patient, day) in enumerate(stays):
        dated_stays = sorted(
            (other_day, other_row)
            for other_row, (other_patient, other_day) in enumerate(stays)
            if other_patient == patient and other_day is not None
        )
        earlier_rows = [
            other_row
            for other_day, other_row in dated_stays
            if day is not None and (other_day, other_row) < (day, row)
        ]
        expected = [*earlier_rows, row][-history - 1 :]
        assert windows[row] == expected + [len(stays)] * (len(windows[row]) - len(expected))


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.lists(st.lists(st.integers(0, 99)), min_size=3, max_size=3), st.lists(st.integers(0, 2)))
def test_ragged_take_matches_list_indexing(lists, rows):
    list_indices = torch.tensor(
        [list_index for list_index, values in enumerate(lists) for _ in values], dtype=torch.int64
    )
    values = torch.tensor([value for values in lists for value in values], dtype=torch.int64)
    selected = RaggedTensor.from_list_indices(list_indices, values, 3).take(
        torch.tensor(rows, dtype=torch.int64)
    )
    assert [
        row_values.tolist() for row_values in selected.values.split(selected.offsets.diff().tolist() or [0])
    ] == ([lists[row] for row in rows] or [[]])
