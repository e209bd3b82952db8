"""Test the search, the fold isolation and the text file of the bag of trees."""

import types

import numpy as np
import pytest
import support
from scipy import sparse
from sklearn.metrics import roc_auc_score

from intellicare.baselines import boosting, ordinal_objective, trees
from intellicare.baselines.cross_validation import BaselineInputs, create_cross_validation
from intellicare.errors import InputError

STAY_COUNT = 500
FOLDS = np.arange(STAY_COUNT) % 5


def fit_bag(numeric_features, cohort_means, labels, overrides=None):
    config = support.make_params({"baselines.max_rounds": 45} | (overrides or {})).baselines
    inputs = BaselineInputs(
        sparse.csr_array((STAY_COUNT, 0), dtype=np.float32), numeric_features, cohort_means
    )
    return boosting.fit_trees(
        inputs, create_cross_validation(labels.astype(int), 2, FOLDS, STAY_COUNT), config
    )


def test_search_selects_better_candidate_on_fewer_folds(monkeypatch):
    monkeypatch.setattr(boosting, "_SEARCH_HELD_OUT", 50)
    values = np.random.default_rng(0).normal(size=(STAY_COUNT, 1))
    overrides = {"baselines.search.min_data_in_leaf": [300, 5]}  # the first value allows no split
    bag, logits, selected = fit_bag(values, np.empty((6, STAY_COUNT, 0)), values[:, 0] > 0, overrides)
    assert (selected["min_data_in_leaf"], selected["rounds"], len(bag.boosters)) == (5, 45, 5)
    assert roc_auc_score(values[:, 0] > 0, logits[:, 1]) > 0.98


def test_booster_reads_only_its_own_cohort_means():
    rng = np.random.default_rng(0)
    labels, noise = rng.random(STAY_COUNT) < 0.5, rng.normal(size=(STAY_COUNT, 1))
    cohort_means = rng.normal(size=(6, STAY_COUNT, 1))
    cohort_means[2, :, 0] = labels
    logits = fit_bag(noise, cohort_means, labels)[1]
    assert roc_auc_score(labels[FOLDS == 2], logits[FOLDS == 2, 1]) > 0.98
    assert roc_auc_score(labels[FOLDS != 2], logits[FOLDS != 2, 1]) < 0.6


@pytest.mark.parametrize("content", [b"", b"\xff\xfe", b"tree\nversion=v4\n"])
def test_read_boosters_rejects_damaged_file(content, tmp_path):
    (tmp_path / "trees.txt").write_bytes(content)
    with pytest.raises(InputError, match="cannot read"):
        trees.read_boosters(tmp_path / "trees.txt")


def test_ordinal_derivatives_match_finite_differences():
    rng = np.random.default_rng(0)
    objective = ordinal_objective.OrdinalObjective.from_start(rng.normal(size=10))
    scores, dataset = rng.normal(size=(1, 3)), types.SimpleNamespace(get_label=lambda: [7])
    gradients, hessians = objective.compute_derivatives(scores, dataset)
    for index, step in enumerate(1e-3 * np.eye(3)):
        low, middle, high = (objective.compute_loss(scores + sign * step, dataset)[1] for sign in (-1, 0, 1))
        assert gradients[0, index] == pytest.approx((high - low) / 2e-3, rel=1e-4)
        curvature = hessians[0, index] * ordinal_objective.STEP_FACTORS[index]
        assert curvature == pytest.approx((high - 2 * middle + low) / 1e-6, rel=1e-4)


def test_search_trains_on_a_sample_and_the_final_fit_on_every_stay(monkeypatch):
    monkeypatch.setattr(boosting, "_MAX_SEARCH_STAYS", 100)
    values = np.random.default_rng(0).normal(size=(STAY_COUNT, 1))
    overrides = {"baselines.search.min_data_in_leaf": [300, 60, 5]}  # only 5 allows a split of 100 stays
    bag, _, selected = fit_bag(values, np.empty((6, STAY_COUNT, 0)), values[:, 0] > 0, overrides)
    assert selected["min_data_in_leaf"] == 5
    assert bag.boosters[0].dump_model()["tree_info"][0]["tree_structure"]["internal_count"] == 400


def test_dense_bins_give_the_same_trees_as_sparse_bins():
    rng = np.random.default_rng(0)
    items = sparse.csr_array(rng.random((STAY_COUNT, 30)) < 0.1, dtype=np.float32)
    inputs = BaselineInputs(items, rng.normal(size=(STAY_COUNT, 2)), np.empty((6, STAY_COUNT, 0)))
    labels = (items @ rng.normal(size=30) + inputs.numeric_features[:, 0] > 0).astype(int)
    validation = create_cross_validation(labels, 2, FOLDS, STAY_COUNT)
    matrix = trees.build_tree_matrix(inputs._replace(cohort_means=np.empty((STAY_COUNT, 0))))
    hyperparameters = {"feature_fraction": 0.5, "min_data_in_leaf": 5, "num_leaves": 4}
    sparse_loss, dense_loss = (
        boosting._train_folds(
            boosting._bin_folds(matrix, inputs, validation, np.zeros(2), None, has_dense_bins=has_dense_bins),
            hyperparameters,
            20,
            map,
        ).loss
        for has_dense_bins in (False, True)
    )
    assert dense_loss == pytest.approx(sparse_loss)
    assert dense_loss < 0.9 * STAY_COUNT * np.log(2)
