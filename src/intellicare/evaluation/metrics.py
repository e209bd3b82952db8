"""Every metric as a function of patient weights, so that one sort serves all bootstrap replicates.

A scorer maps weights [patients, replicates] to {metric: [replicates]}, with NaN where it is undefined.
"""

from collections.abc import Callable

import numpy as np
from scipy import sparse, special

from intellicare.ranking import bin_scores, count_pairs

Scores = dict[str, np.ndarray]
Scorer = Callable[[np.ndarray], Scores]

NET_BENEFIT_THRESHOLD = 0.1
_MIN_PROBABILITY = 1e-9  # keeps the logit of 0 and 1 finite
_MAX_NEWTON_STEPS = 50


def build_scorer(labels: np.ndarray, probabilities: np.ndarray, patient_indices: np.ndarray) -> Scorer:
    """Return a scorer of all metrics for `probabilities` [stays, classes].

    `patient_indices` holds the zero-based patient index of each stay.
    """
    class_count = probabilities.shape[1]
    if class_count == 2:
        risk = probabilities[:, 1]
        scorers = [
            _build_ranking_scorer([(labels == 1, risk)], patient_indices),
            build_mean_scorer(patient_indices, brier=(risk - labels) ** 2),
            _build_calibration_scorer(labels, risk, patient_indices),
            _build_net_benefit_scorer(labels, risk, patient_indices),
        ]
    else:
        scorers = [
            _build_ranking_scorer(
                [(labels == label, probabilities[:, label]) for label in np.unique(labels)], patient_indices
            ),
            build_mean_scorer(
                patient_indices, brier=((probabilities - np.eye(class_count)[labels]) ** 2).sum(1)
            ),
            _build_agreement_scorer(labels, probabilities.argmax(1), class_count, patient_indices),
        ]

    def score(weights: np.ndarray) -> Scores:
        with np.errstate(divide="ignore", invalid="ignore"):
            return {
                name: values for metric_scorer in scorers for name, values in metric_scorer(weights).items()
            }

    return score


def compute_net_benefit(labels: np.ndarray, risk: np.ndarray, threshold: float) -> np.ndarray:
    """Return each stay's contribution to the net benefit of intervening at `risk >= threshold`."""
    return (risk >= threshold) * np.where(labels == 1, 1, -threshold / (1 - threshold))


def _build_net_benefit_scorer(labels: np.ndarray, risk: np.ndarray, patient_indices: np.ndarray) -> Scorer:
    """Return a scorer of net benefit, and of its gain over the better of treating all and treating none."""
    score_means = build_mean_scorer(
        patient_indices,
        model=compute_net_benefit(labels, risk, NET_BENEFIT_THRESHOLD),
        treat_all=compute_net_benefit(labels, np.ones(len(labels)), NET_BENEFIT_THRESHOLD),
    )

    def score(weights: np.ndarray) -> Scores:
        model, treat_all = score_means(weights).values()
        return {"net_benefit": model, "net_benefit_gain": model - np.maximum(treat_all, 0)}

    return score


def _build_count_matrix(
    cell_indices: np.ndarray, cell_count: int, patient_indices: np.ndarray, selection: np.ndarray | slice
) -> sparse.csr_array:
    """Return a [cells, patients] matrix whose product with weights sums the `selection` stays by cell."""
    rows, columns = cell_indices[selection], patient_indices[selection]
    shape = (cell_count, patient_indices.max(initial=-1) + 1)
    return sparse.csr_array((np.ones(len(rows), np.float32), (rows, columns)), shape=shape)


def _sum_by_patient(columns: list[np.ndarray], patient_indices: np.ndarray) -> np.ndarray:
    """Return each of `columns` summed over each patient's stays, as [columns, patients]."""
    return np.stack([np.bincount(patient_indices, column) for column in columns])


def _build_ranking_scorer(
    problems: list[tuple[np.ndarray, np.ndarray]], patient_indices: np.ndarray
) -> Scorer:
    """Return a scorer of AUROC and average precision over (is positive, score) problems.

    Problems are weighted by their positives. A sparse product sums the patient weights in each score bin.
    """
    count_matrices = []
    for is_positive, scores in problems:
        bins = bin_scores(is_positive, scores)
        count_matrices.append(
            [_build_count_matrix(bins.indices, bins.bin_count, patient_indices, mask) for mask in bins.masks]
        )

    def score(weights: np.ndarray) -> Scores:
        auroc, auprc, support = np.zeros((3, weights.shape[1]))
        for positives, samples, ties in count_matrices:
            positive_weights = positives @ weights  # [bins, replicates]
            true_positives, predicted_positives = positive_weights.cumsum(0), (samples @ weights).cumsum(0)
            tie_weights = ties @ weights if ties.nnz else None
            pairs = count_pairs(positive_weights, true_positives, predicted_positives, tie_weights)
            auroc += pairs.positives - pairs.discordant / pairs.negatives
            precision = np.einsum(
                "cr,cr->r", positive_weights, true_positives / np.maximum(predicted_positives, 1)
            )
            auprc += np.where(pairs.negatives > 0, precision, np.nan)
            support += pairs.positives
        return {"auroc": auroc / support, "auprc": auprc / support}

    return score


def build_mean_scorer(patient_indices: np.ndarray, **values: np.ndarray) -> Scorer:
    sums = _sum_by_patient([np.ones(len(patient_indices)), *values.values()], patient_indices)

    def score(weights: np.ndarray) -> Scores:
        totals = sums.astype(weights.dtype) @ weights
        return dict(zip(values, totals[1:] / totals[0], strict=True))

    return score


def _build_agreement_scorer(
    labels: np.ndarray, predicted_labels: np.ndarray, class_count: int, patient_indices: np.ndarray
) -> Scorer:
    count_matrix = _build_count_matrix(
        labels * class_count + predicted_labels, class_count**2, patient_indices, slice(None)
    )

    def score(weights: np.ndarray) -> Scores:
        # [true class, predicted class, replicates]
        confusion = (count_matrix @ weights).reshape(class_count, class_count, -1).astype(np.float64)
        confusion /= confusion.sum((0, 1))
        true_fractions, predicted_fractions, correct_fractions = (
            confusion.sum(1),
            confusion.sum(0),
            np.einsum("ccr->cr", confusion),
        )
        is_present = true_fractions + predicted_fractions > 0
        f1 = np.where(is_present, 2 * correct_fractions / (true_fractions + predicted_fractions), 0)
        accuracy, expected_agreement = correct_fractions.sum(0), (true_fractions * predicted_fractions).sum(0)
        return {
            "kappa": (accuracy - expected_agreement) / (1 - expected_agreement),
            "accuracy": accuracy,
            "f1": (f1 * true_fractions).sum(0) / true_fractions.sum(0),
            "f1_macro": f1.sum(0) / is_present.sum(0),
        }

    return score


def _build_calibration_scorer(labels: np.ndarray, risk: np.ndarray, patient_indices: np.ndarray) -> Scorer:
    """Return a scorer of the calibration slope, and of the intercept with the slope fixed at 1.

    Both are coefficients of a logistic regression of `labels` on the logit of `risk`.
    """
    logit = special.logit(np.clip(risk, _MIN_PROBABILITY, 1 - _MIN_PROBABILITY))
    positive_logits, negative_logits = logit[labels == 1], logit[labels == 0]
    has_both_classes = len(positive_logits) > 0 and len(negative_logits) > 0
    # If `risk` separates the classes, or is constant, the slope has no unique finite estimate.
    has_overlap = (
        has_both_classes
        and positive_logits.min() < negative_logits.max()
        and negative_logits.min() < positive_logits.max()
    )
    ones = np.ones((len(labels), 1))
    slope = intercept = None
    if has_overlap:
        slope = _fit_logistic_coefficient(
            labels, np.column_stack([ones, logit - logit.mean()]), 0, patient_indices
        )
    if has_both_classes:
        intercept = _fit_logistic_coefficient(labels, ones, logit, patient_indices)

    def score(weights: np.ndarray) -> Scores:
        fits = {"calibration_slope": slope, "calibration_intercept": intercept}
        return {
            name: fit(weights) if fit else np.full(weights.shape[1], np.nan) for name, fit in fits.items()
        }

    return score


def _fit_logistic_coefficient(
    labels: np.ndarray, design: np.ndarray, offset: np.ndarray | float, patient_indices: np.ndarray
) -> Callable[[np.ndarray], np.ndarray] | None:
    """Return a function from weights to the last coefficient of a logistic regression on `design`.

    `design` is [stays, terms]. Return None if the fit diverges. A replicate takes one Newton step from the
    full fit: the gradient and the Hessian are linear in the weights, and the result agrees with refitting to
    first order.
    """
    term_count = design.shape[1]

    def compute_loss(beta: np.ndarray) -> float:
        return -special.log_expit((2 * labels - 1) * (design @ beta + offset)).sum()

    beta = np.zeros(term_count)
    for _ in range(_MAX_NEWTON_STEPS):
        fitted_probabilities = special.expit(design @ beta + offset)
        gradient = design * (labels - fitted_probabilities)[:, None]  # [stays, terms]
        hessian = np.einsum("n,ni,nj->nij", fitted_probabilities * (1 - fitted_probabilities), design, design)
        step = np.linalg.pinv(hessian.sum(0)) @ gradient.sum(0)
        if np.abs(step).max() < 1e-6:
            break
        while compute_loss(beta + step) > compute_loss(beta):
            step /= 2
        beta += step
    else:
        return None
    sums = _sum_by_patient([*gradient.T, *hessian.reshape(len(labels), -1).T], patient_indices)

    def refit(weights: np.ndarray) -> np.ndarray:
        # [replicates, terms + terms²]
        totals = (sums.astype(weights.dtype) @ weights).T.astype(np.float64)
        inverse = np.linalg.pinv(totals[:, term_count:].reshape(-1, term_count, term_count), hermitian=True)
        return beta[-1] + (inverse[:, -1] * totals[:, :term_count]).sum(1)

    return refit
