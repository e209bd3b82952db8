"""Compare the neighbour search, mixture and fold statistics with reference implementations."""

from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from sklearn.mixture import BayesianGaussianMixture

from intellicare.cohorts import mixture, neighbours
from intellicare.cohorts.statistics import PRIOR_STAY_COUNT, FoldStatistics

# (patient, codes); codes from 6 up are unknown to the anchors.
STAY_LISTS = st.lists(st.tuples(st.integers(0, 3), st.sets(st.integers(0, 8))), min_size=1, max_size=12)
ANCHOR_LISTS = st.lists(
    st.tuples(st.integers(0, 3), st.sets(st.integers(0, 5), min_size=1)), min_size=1, max_size=12
)


def build_code_matrix(rows):
    return sparse.csr_array(np.array([[code in codes for code in range(6)] for _, codes in rows], np.float32))


@settings(derandomize=True, deadline=None, max_examples=60)
@given(STAY_LISTS, ANCHOR_LISTS, st.integers(1, 15))
def test_neighbours_are_exact_with_ties_broken_by_row(stays, anchors, neighbour_count):
    code_counts = np.array([len(codes) for _, codes in stays])
    patients = tuple(np.array([patient for patient, _ in rows]) for rows in (stays, anchors))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(neighbours, "_PAIRS_PER_BATCH", 20)
        result = neighbours.find_nearest_neighbours(
            build_code_matrix(stays), code_counts, build_code_matrix(anchors), neighbour_count, patients
        )
    for (patient, codes), rows, similarity in zip(stays, *result, strict=True):
        ranked = [
            (Fraction(2 * len(codes & anchor_codes), len(codes) + len(anchor_codes)), row)
            for row, (anchor_patient, anchor_codes) in enumerate(anchors)
            if anchor_patient != patient and codes & anchor_codes
        ]
        top_ranked = sorted(ranked, reverse=True)[:neighbour_count]
        assert rows[similarity > 0].tolist() == [row for _, row in top_ranked]
        assert similarity[similarity > 0] == pytest.approx([float(dice) for dice, _ in top_ranked])


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_mixture_matches_scikit_learn():
    rng = np.random.default_rng(0)
    points = rng.normal(size=(600, 3)) @ rng.normal(size=(3, 3)) + 4 * rng.normal(size=(5, 3)).repeat(120, 0)
    reference = BayesianGaussianMixture(
        n_components=12, max_iter=mixture.ITERATION_COUNT, tol=0, random_state=1
    )
    reference_probabilities = reference.fit(points).predict_proba(points)
    actual = mixture.predict_memberships(points, mixture.fit_mixture(points, 12, seed=1)).toarray()[:, :-1]
    assert 2 <= actual.shape[1] < 12
    largest_components = np.argsort(-reference_probabilities.sum(axis=0))[: actual.shape[1]]
    np.testing.assert_allclose(
        actual,
        reference_probabilities[:, largest_components]
        / reference_probabilities[:, largest_components].sum(1, keepdims=True),
        atol=1e-3,
    )


def test_cohort_means_are_weighted_shrunk_and_exclude_folds():
    memberships = sparse.csr_array([[1, 0, 0], [0.5, 0.5, 0], [0, 1, 0], [1, 0, 0], [1, 0, 0], [1, 0, 0]])
    mortality = np.array([[1], [1], [0], [np.nan], [0], [1]])
    statistics = FoldStatistics(memberships, mortality, np.array([0, 0, 1, 1, 2, -1]))
    prior = PRIOR_STAY_COUNT * 2 / 3
    expected = [(1.5 + prior) / (1.5 + PRIOR_STAY_COUNT), (0.5 + prior) / (1.5 + PRIOR_STAY_COUNT), 2 / 3]
    assert statistics.compute_means(2)[:, 0] == pytest.approx(expected, abs=1e-6)
    assert statistics.compute_means()[-1, 0] == 0.5
    assert np.isnan(statistics.compute_means(0, 1, 2)).all()
