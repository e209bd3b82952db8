"""A variational Gaussian mixture with a Dirichlet-process prior.

It is scikit-learn's BayesianGaussianMixture with its default priors, and is tested against it. A
Gaussian's log-density is linear in (1, x, x x^T), so here each step is one matrix product over all
components, and the fitted mixture is one matrix of coefficients.
"""

import numpy as np
from scipy import sparse, special

ITERATION_COUNT = 100
COVARIANCE_JITTER = 1e-6
_BATCH_SIZE = 4096
_DECIMALS = 4


def _compute_moments(points: np.ndarray) -> np.ndarray:
    """Return [N, 1 + D + D (D + 1) / 2]: the constant 1, the coordinates and their pairwise products."""
    points = points.astype(np.float64)
    row_indices, column_indices = np.triu_indices(points.shape[1])
    return np.c_[np.ones(len(points)), points, points[:, row_indices] * points[:, column_indices]]


def _compute_coefficients(
    moment_sums: np.ndarray, prior_mean: np.ndarray, prior_covariance: np.ndarray
) -> np.ndarray:
    """Return the coefficients [K, moments] of the expected log joint, from per-component `moment_sums`."""
    component_count, dimension_count = len(moment_sums), len(prior_mean)
    row_indices, column_indices = np.triu_indices(dimension_count)
    counts = moment_sums[:, 0]
    second_moments = np.empty((component_count, dimension_count, dimension_count))
    second_moments[:, row_indices, column_indices] = second_moments[:, column_indices, row_indices] = (
        moment_sums[:, 1 + dimension_count :]
    )

    # The normal-Wishart posterior. The prior is equivalent to one observation at `prior_mean`.
    mean_precision, degrees_of_freedom = counts + 1, counts + dimension_count
    means = (prior_mean + moment_sums[:, 1 : 1 + dimension_count]) / mean_precision[:, None]
    scatter = (
        prior_covariance
        + second_moments
        + np.outer(prior_mean, prior_mean)
        + COVARIANCE_JITTER * counts[:, None, None] * np.eye(dimension_count)
    )
    scatter -= mean_precision[:, None, None] * means[:, :, None] * means[:, None, :]
    precision = degrees_of_freedom[:, None, None] * np.linalg.inv(scatter)
    half_degrees = (degrees_of_freedom[:, None] - np.arange(dimension_count)) / 2
    log_determinant = special.digamma(half_degrees).sum(axis=1) - np.linalg.slogdet(scatter)[1]

    # The expected log weights under the stick-breaking Beta posteriors.
    alpha, beta = 1 + counts, 1 / component_count + np.r_[np.cumsum(counts[::-1])[-2::-1], 0]
    digamma_total = special.digamma(alpha + beta)
    log_weight = (
        special.digamma(alpha)
        - digamma_total
        + np.r_[0, np.cumsum(special.digamma(beta) - digamma_total)[:-1]]
    )

    linear = np.einsum("kij,kj->ki", precision, means)
    constant = (
        log_weight + (log_determinant - dimension_count / mean_precision - (linear * means).sum(axis=1)) / 2
    )
    return np.c_[
        constant,
        linear,
        precision[:, row_indices, column_indices] * np.where(row_indices == column_indices, -0.5, -1),
    ]


def _apply_softmax(scores: np.ndarray) -> np.ndarray:
    scores -= scores.max(axis=1, keepdims=True)
    # Clip at -60: distant components would produce subnormal floats, which are many times slower.
    np.exp(np.maximum(scores, -60, out=scores), out=scores)
    scores /= scores.sum(axis=1, keepdims=True)
    return scores


def fit_mixture(points: np.ndarray, component_count: int, seed: int) -> np.ndarray:
    """Return the coefficients [K, moments] of the non-empty components, in descending order of size."""
    from sklearn.cluster import KMeans

    moments = _compute_moments(points)
    component_count = min(component_count, len(np.unique(points, axis=0)))
    if component_count < 2:
        return np.zeros((component_count, moments.shape[1]))
    points = points.astype(np.float64)
    prior_mean, prior_covariance = (
        points.mean(axis=0),
        np.cov(points.T) + COVARIANCE_JITTER * np.eye(points.shape[1]),
    )
    initial_labels = KMeans(component_count, n_init=1, random_state=seed).fit_predict(points)
    moment_sums = np.eye(component_count)[initial_labels].T @ moments
    blocks = np.array_split(moments, -(-len(moments) // 512))
    for _ in range(ITERATION_COUNT):
        coefficients = _compute_coefficients(moment_sums, prior_mean, prior_covariance)
        moment_sums = sum(
            (_apply_softmax(block @ coefficients.T).T @ block for block in blocks), np.zeros_like(moment_sums)
        )
    order = np.argsort(-moment_sums[:, 0], kind="stable")
    return _compute_coefficients(moment_sums, prior_mean, prior_covariance)[
        order[moment_sums[order, 0] >= 0.5]
    ]


def predict_memberships(positions: np.ndarray, coefficients: np.ndarray) -> sparse.csr_array:
    """Return rounded probabilities [N, K + 1]. Stays with a NaN position get the last (population) column."""
    blocks = []
    for block in np.array_split(positions, len(positions) // _BATCH_SIZE + 1):
        has_position = ~np.isnan(block).any(axis=1)
        probabilities = np.zeros((len(block), len(coefficients) + 1))
        if len(coefficients):
            # Sparse, so that a row's rounding does not depend on the batch.
            probabilities[has_position, :-1] = _apply_softmax(
                sparse.csr_array(_compute_moments(block[has_position])) @ coefficients.T
            )
        probabilities = probabilities.round(_DECIMALS)
        probabilities[~probabilities.any(axis=1), -1] = 1
        blocks.append(sparse.csr_array(probabilities))
    return sparse.vstack(blocks, format="csr")
