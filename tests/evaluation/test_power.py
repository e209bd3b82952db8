import numpy as np
import pytest
from scipy import stats

from intellicare.evaluation.power import ASSUMED_AUROC, compute_detectable_gain


def compute_auroc(scores, is_positive):
    positive_count = is_positive.sum()
    mean_rank = stats.rankdata(scores, axis=-1)[..., is_positive].mean(-1)
    return (mean_rank - (positive_count + 1) / 2) / (len(is_positive) - positive_count)


@pytest.mark.parametrize(
    ("class_counts", "correlation"), [([450, 50], 0.95), ([200, 200], 0.8), ([160, 120, 60, 30, 30], 0.8)]
)
def test_detectable_gain_matches_simulated_standard_error(class_counts, correlation):
    rng, labels = np.random.default_rng(0), np.repeat(range(len(class_counts)), class_counts)
    differences = []
    for label in range(len(class_counts)) if len(class_counts) > 2 else [1]:
        noise = rng.multivariate_normal([0, 0], [[1, correlation], [correlation, 1]], (600, len(labels)))
        scores = noise.transpose(2, 0, 1) + (labels == label) * 2**0.5 * stats.norm.ppf(ASSUMED_AUROC)
        differences.append(np.subtract(*compute_auroc(scores, labels == label)))
    weights = class_counts if len(class_counts) > 2 else None
    standard_error = np.average(differences, axis=0, weights=weights).std()
    assert compute_detectable_gain(labels, correlation) == pytest.approx(2.8 * standard_error, rel=0.1)
