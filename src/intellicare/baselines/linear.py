"""Ridge logistic regression, with the penalty selected by cross-validation."""

from collections.abc import Sequence
from statistics import median
from typing import NamedTuple

import numpy as np
from scipy import fft, sparse, special
from scipy.sparse.linalg import LinearOperator, cg

from intellicare.baselines.cross_validation import BaselineInputs, CrossValidation

# More than two classes are ordinal. The penalty on a weight's k-th DCT coefficient over the classes is
# multiplied by k ** _SMOOTHNESS_EXPONENT, which smooths the weights of adjacent classes.
_SMOOTHNESS_EXPONENT = 3.0
_BIAS_PENALTY = 0.1  # gives a class without training stays a small, non-zero probability
_COHORT_MEAN_SCALE = 0.3  # about the standard deviation of a frequent code's column
_IDF_DIVISOR = 3.0  # an item with a frequency of 5% has a scale of about 1
_TOLERANCE = 1e-4  # the minimum decrease in log loss per stay
_BLOCK_ROWS = 32_768


class LinearModel(NamedTuple):
    centre: np.ndarray  # [D + F]
    scale: np.ndarray  # [F]
    weights: np.ndarray  # [S + D + F + 1, classes]

    def predict_logits(self, inputs: BaselineInputs) -> np.ndarray:
        dense = np.nan_to_num(np.c_[inputs.numeric_features, inputs.cohort_means] - self.centre)
        dense[:, inputs.numeric_features.shape[1] :] *= self.scale
        item_count = inputs.items.shape[1]
        return (
            inputs.items @ self.weights[:item_count] + dense @ self.weights[item_count:-1] + self.weights[-1]
        )


def fit_linear(
    inputs: BaselineInputs, validation: CrossValidation, penalties: Sequence[float]
) -> tuple[LinearModel, np.ndarray, dict[str, float]]:
    """Return the model, its out-of-fold logits and the selected hyperparameters.

    `penalties` are tried in descending order until the out-of-fold loss rises; data with a single fold gets
    their median. A numeric feature that is NaN adds nothing to the centred logit.
    """
    feature_means = np.r_[
        _compute_finite_mean(inputs.numeric_features), _compute_finite_mean(inputs.cohort_means[-1])
    ]
    numeric_count = inputs.numeric_features.shape[1]
    numeric_features = np.subtract(inputs.numeric_features, feature_means[:numeric_count], dtype=np.float32)
    numeric_features[np.isnan(numeric_features)] = 0
    cohort_means = np.nan_to_num(inputs.cohort_means - feature_means[numeric_count:])
    scale = _COHORT_MEAN_SCALE / np.maximum(cohort_means[-1].std(axis=0), 0.1)
    bias = np.ones((*cohort_means.shape[:2], 1))
    # Scale items by inverse document frequency: a rare code can have a larger effect than a frequent one.
    frequencies = np.bincount(inputs.items.indices, minlength=inputs.items.shape[1])
    idf = (np.log(len(numeric_features) / np.maximum(frequencies, 1)) / _IDF_DIVISOR).astype(np.float32)
    cohort_means = np.dstack([cohort_means * scale, bias]).astype(np.float32)
    solver = _BatchedNewtonSolver(
        BaselineInputs(sparse.csr_array(inputs.items * idf), numeric_features, cohort_means), validation
    )

    weights, best = np.zeros(solver.shape, np.float32), None
    for penalty in sorted(penalties, reverse=True) if validation.held_out_folds else [median(penalties)]:
        weights = solver.solve(weights, penalty)
        logits = solver.forward(weights)
        held_out_logits = validation.gather_logits(
            [
                logits[validation.folds == fold, fit_index]
                for fit_index, fold in enumerate(validation.held_out_folds)
            ]
        )
        loss = validation.compute_log_loss(held_out_logits)
        if best is not None and loss >= best[0]:
            break
        best = (loss, weights[:, -1] @ solver.dct_basis, held_out_logits, float(penalty))
    assert best is not None
    _, final_weights, held_out_logits, best_penalty = best
    final_weights[: len(idf)] *= idf[:, None]
    return (
        LinearModel(feature_means, scale, final_weights.astype(np.float64)),
        held_out_logits,
        {"penalty": best_penalty},
    )


def _compute_finite_mean(values: np.ndarray) -> np.ndarray:
    is_finite = np.isfinite(values)
    return values.sum(axis=0, where=is_finite, dtype=np.float64) / np.maximum(is_finite.sum(axis=0), 1)


class _BatchedNewtonSolver:
    """Solves all cross-validation fits as one batch, so that they share each pass over the inputs.

    Weights are [S + D + F + 1, fits, classes - 1], in a DCT basis over the classes.
    """

    def __init__(self, inputs: BaselineInputs, validation: CrossValidation) -> None:
        self.inputs = inputs
        self.training_mask = validation.training_mask.T[:, :, None].astype(np.float32)  # [N, fits, 1]
        self.one_hot_labels = np.eye(validation.class_count, dtype=np.float32)[validation.labels][:, None]
        self.dct_basis = fft.dct(np.eye(validation.class_count, dtype=np.float32), axis=0, norm="ortho")[1:]
        self.block_offsets = np.cumsum([inputs.items.shape[1], inputs.numeric_features.shape[1]])
        self.shape = (
            self.block_offsets[-1] + inputs.cohort_means.shape[2],
            self.training_mask.shape[1],
            len(self.dct_basis),
        )

    def forward(self, weights: np.ndarray) -> np.ndarray:
        """Return the logits [N, fits, classes]."""
        item_weights, numeric_weights, _ = np.split(weights.reshape(len(weights), -1), self.block_offsets)
        scores = (self.inputs.items @ item_weights + self.inputs.numeric_features @ numeric_weights).reshape(
            -1, *self.shape[1:]
        )
        scores += (self.inputs.cohort_means @ weights[self.block_offsets[-1] :].swapaxes(0, 1)).swapaxes(0, 1)
        return _apply_matrix(scores, self.dct_basis)

    def _compute_hessian_diagonal(self, variances: np.ndarray) -> np.ndarray:
        """Backpropagate `variances` through the squared inputs, in blocks to avoid a full copy."""
        items, numeric_features, cohort_means = self.inputs
        diagonal = np.zeros(self.shape, np.float32)
        for start in range(0, len(variances), _BLOCK_ROWS):
            rows = slice(start, start + _BLOCK_ROWS)
            squared_inputs = BaselineInputs(
                items[rows].power(2), np.square(numeric_features[rows]), np.square(cohort_means[:, rows])
            )
            diagonal += self._backward(squared_inputs, variances[rows], rows)
        return diagonal

    def _backward(
        self, inputs: BaselineInputs, gradients: np.ndarray, rows: slice = slice(None)
    ) -> np.ndarray:
        """Backpropagate `gradients` [rows, fits, classes - 1] over each fit's training stays."""
        gradients = gradients * self.training_mask[rows]
        flattened = gradients.reshape(len(gradients), -1)
        shared_gradients = np.r_[inputs.items.T @ flattened, inputs.numeric_features.T @ flattened].reshape(
            -1, *self.shape[1:]
        )
        return np.r_[
            shared_gradients, (inputs.cohort_means.swapaxes(1, 2) @ gradients.swapaxes(0, 1)).swapaxes(0, 1)
        ]

    def solve(self, weights: np.ndarray, penalty: float) -> np.ndarray:
        """Minimize the loss by Newton's method from `weights`, with a backtracking line search."""
        ridge = np.empty((self.shape[0], 1, self.shape[2]), np.float32)
        ridge[:-1], ridge[-1] = (
            penalty * np.arange(1, self.shape[2] + 1) ** _SMOOTHNESS_EXPONENT,
            _BIAS_PENALTY,
        )

        def evaluate_loss(point: np.ndarray) -> tuple[float, np.ndarray]:
            log_probabilities = special.log_softmax(self.forward(point), axis=2)
            log_likelihood = (log_probabilities * self.one_hot_labels * self.training_mask).sum(
                dtype=np.float64
            )
            return (ridge * point**2).sum(dtype=np.float64) / 2 - log_likelihood, np.exp(log_probabilities)

        loss, probabilities = evaluate_loss(weights)
        for _ in range(50):
            step = self._compute_newton_step(weights, probabilities, ridge)
            for step_size in (0.5**halvings for halvings in range(12)):
                new_loss, probabilities = evaluate_loss(weights + step_size * step)
                if new_loss <= loss:
                    break
            weights, improvement, loss = weights + step_size * step, loss - new_loss, new_loss
            if improvement < _TOLERANCE * self.training_mask.sum():
                break
        return weights

    def _compute_newton_step(
        self, weights: np.ndarray, probabilities: np.ndarray, ridge: np.ndarray
    ) -> np.ndarray:
        def apply_hessian(flattened: np.ndarray) -> np.ndarray:
            direction = flattened.reshape(self.shape)
            logit_change = self.forward(direction)
            logit_change -= np.einsum("nfc,nfc->nf", logit_change, probabilities)[:, :, None]
            gradients = _apply_matrix(logit_change * probabilities, self.dct_basis.T)
            return (self._backward(self.inputs, gradients) + ridge * direction).ravel()

        gradient = (
            self._backward(self.inputs, _apply_matrix(probabilities - self.one_hot_labels, self.dct_basis.T))
            + ridge * weights
        )
        variances = (
            _apply_matrix(probabilities, self.dct_basis.T**2)
            - _apply_matrix(probabilities, self.dct_basis.T) ** 2
        )
        diagonal = (self._compute_hessian_diagonal(variances) + ridge).ravel()
        hessian_shape = (weights.size, weights.size)
        hessian = LinearOperator(hessian_shape, apply_hessian, dtype=np.float32)
        preconditioner = LinearOperator(
            hessian_shape, lambda flattened: flattened / diagonal, dtype=np.float32
        )
        return cg(hessian, -gradient.ravel(), rtol=0.1, maxiter=30, M=preconditioner)[0].reshape(self.shape)


def _apply_matrix(values: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """Return `values @ matrix` as one 2-D product; NumPy would compute one product per stay."""
    return (values.reshape(-1, len(matrix)) @ matrix).reshape(*values.shape[:2], -1)
