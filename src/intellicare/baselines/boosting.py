"""Fit the bag of LightGBM models, with hyperparameters and rounds selected by cross-validation."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import lightgbm
import numpy as np
from scipy import sparse
from tqdm import tqdm

from intellicare.baselines.config import BaselinesConfig
from intellicare.baselines.cross_validation import BaselineInputs, CrossValidation
from intellicare.baselines.ordinal_objective import OrdinalObjective
from intellicare.baselines.trees import BoostedTrees, build_class_basis, build_tree_matrix, predict_raw_scores
from intellicare.cohorts.neighbours import WORKER_COUNT

# Each booster has one thread, so that results do not depend on the machine; boosters run in parallel.
_FIXED_PARAMETERS: dict[str, Any] = {
    "deterministic": True,
    "num_threads": 1,
    "verbosity": -1,
    "max_bin": 31,
    "bin_construct_sample_cnt": 20_000,
    "feature_pre_filter": False,
    "boost_from_average": False,
}
# With `feature_fraction: null`, a tree reads about this many stored values per stay. Dense summaries of
# measurements are redundant, so sampling them saves time and variance; sparse codes are not.
_VALUES_PER_STAY, _MIN_FEATURE_FRACTION = 80, 0.1
_SEARCH_RATE_FACTOR = 3  # the search multiplies the learning rate by this
_SEARCH_HELD_OUT = 5000  # stays * trees per round; the search holds out folds until they total this
_MAX_SEARCH_STAYS = 80_000  # each fit of the search trains on an evenly spaced sample of at most this size
_MAX_COLUMN_WISE_FRACTION = 0.5  # row-wise histograms are faster if a tree reads more of the columns
_MULTICLASS_RATE_FACTOR = 3  # a multiclass round costs several trees, so it takes a longer step
_EVALUATION_INTERVAL = 10  # rounds between evaluations of the loss
_EARLY_STOPPING_INTERVALS = 2

type MapFunction = Callable[..., Iterator[Any]]


class _Fold(NamedTuple):
    training: lightgbm.Dataset
    held_out: lightgbm.Dataset
    parameters: dict[str, Any]
    objective: OrdinalObjective | None  # None for a binary task

    def sample_training_stays(self, max_count: int) -> _Fold:
        if (stay_count := self.training.num_data()) <= max_count:
            return self
        rows = np.arange(max_count) * stay_count // max_count
        return self._replace(training=self.training.subset(rows.tolist()).construct())


class _Trial(NamedTuple):
    loss: float
    rounds: int
    boosters: list[lightgbm.Booster]


def fit_trees(
    inputs: BaselineInputs, validation: CrossValidation, config: BaselinesConfig
) -> tuple[BoostedTrees, np.ndarray, dict[str, float]]:
    """Return the bag of the fold models, their out-of-fold logits and the selected hyperparameters."""
    # With a single fold, one booster trains on every stay for one interval.
    held_out_folds = validation.held_out_folds or [-1]
    matrix = build_tree_matrix(
        inputs._replace(cohort_means=np.hstack(list(inputs.cohort_means[: len(held_out_folds)])))
    )
    # LightGBM's default initial score is -inf for a class without training stays.
    start = np.log(np.bincount(validation.labels, minlength=validation.class_count) + 0.5)
    start -= start[0]
    is_binary = validation.class_count == 2
    objective = None if is_binary else OrdinalObjective.from_start(start)
    basis = build_class_basis(2) if objective is None else objective.basis
    automatic_fraction = round(_VALUES_PER_STAY * matrix.shape[0] / max(matrix.nnz, 1), 1)
    automatic_fraction = min(max(automatic_fraction, _MIN_FEATURE_FRACTION), 1.0)
    space = config.search.model_dump()
    space["feature_fraction"] = [value or automatic_fraction for value in space["feature_fraction"]]
    # Sampling the items' columns from sparse bins doubles the time of a tree.
    has_dense_bins = inputs.items.nnz > 0 and max(space["feature_fraction"]) <= _MAX_COLUMN_WISE_FRACTION
    folds = _bin_folds(matrix, inputs, validation, start, objective, has_dense_bins=has_dense_bins)
    learning_rate = (
        config.learning_rate if is_binary else min(1, _MULTICLASS_RATE_FACTOR * config.learning_rate)
    )
    max_rounds = config.max_rounds if validation.held_out_folds else _EVALUATION_INTERVAL
    fold_sizes = np.cumsum([fold.held_out.num_data() for fold in folds])
    search_fold_count = np.searchsorted(fold_sizes, _SEARCH_HELD_OUT / (1 if is_binary else len(start))) + 1
    search_folds = [fold.sample_training_stays(_MAX_SEARCH_STAYS) for fold in folds[:search_fold_count]]

    def compute_loss(hyperparameters: dict[str, float]) -> float:
        rate = {"learning_rate": min(1, _SEARCH_RATE_FACTOR * learning_rate)}
        return _train_folds(search_folds, hyperparameters | rate, max_rounds, map).loss

    with ThreadPoolExecutor(WORKER_COUNT, initializer=_set_log_level) as executor:
        hyperparameters = _search_hyperparameters(space, compute_loss, executor.map)
        hyperparameters["learning_rate"] = learning_rate
        trial = _train_folds(folds, hyperparameters, max_rounds, executor.map)
    boosters = [
        lightgbm.Booster(model_str=booster.model_to_string(num_iteration=trial.rounds))
        for booster in trial.boosters
    ]
    logits = [
        start + predict_raw_scores(booster, matrix[validation.folds == fold]) @ basis
        for fold, booster in zip(validation.held_out_folds, boosters, strict=False)
    ]
    hyperparameters["rounds"] = trial.rounds
    return BoostedTrees(start, boosters, basis), validation.gather_logits(logits), hyperparameters


def _set_log_level() -> None:
    """Apply `verbosity` to this thread: LightGBM's log level is thread-local, and set by a constructor."""
    lightgbm.Dataset(np.zeros((1, 1)), params=_FIXED_PARAMETERS).construct()


def _bin_folds(
    matrix: sparse.csr_matrix,
    inputs: BaselineInputs,
    validation: CrossValidation,
    start: np.ndarray,
    objective: OrdinalObjective | None,
    *,
    has_dense_bins: bool,
) -> list[_Fold]:
    """Bin `matrix` once, and return each fold's subsets of it."""
    labels, parameters = validation.labels, _FIXED_PARAMETERS | {"is_enable_sparse": not has_dense_bins}
    if objective is None:
        parameters["objective"], scores = "binary", np.full(len(labels), start[1])
    else:
        parameters |= {"objective": "none", "metric": "none", "num_class": len(objective.basis)}
        scores = None
    dataset = lightgbm.Dataset(matrix, labels, init_score=scores, params=parameters).construct()

    folds, held_out_folds = [], validation.held_out_folds or [-1]
    for index, fold in enumerate(held_out_folds):
        is_training = validation.folds != fold
        subsets = [
            dataset.subset(np.flatnonzero(rows).tolist()).construct()
            for rows in (is_training, ~is_training | (fold < 0))
        ]
        # A gain multiplier of 0 excludes the other folds' cohort means, which hold this fold's labels.
        multipliers = np.r_[
            np.ones(inputs.numeric_features.shape[1]),
            np.repeat(np.eye(len(held_out_folds))[index], inputs.cohort_means.shape[2]),
            np.ones(inputs.items.shape[1]),
        ]
        fold_parameters = parameters | {"seed": index, "feature_contri": multipliers.tolist()}
        folds.append(_Fold(subsets[0], subsets[1], fold_parameters, objective))
    return folds


def _search_hyperparameters(
    space: dict[str, list[float]],
    compute_loss: Callable[[dict[str, float]], float],
    map_function: MapFunction,
) -> dict[str, float]:
    """Vary one hyperparameter at a time from the first values of `space`, and combine the improvements."""
    defaults = {name: values[0] for name, values in space.items()}
    candidates = [{}, *({name: value} for name, values in space.items() for value in values[1:])]
    if len(candidates) == 1:
        return defaults
    results = map_function(compute_loss, [defaults | overrides for overrides in candidates])
    losses = list(tqdm(results, "boosting: search", len(candidates), delay=2, leave=False))
    improvements = [
        candidates[index] for index in np.argsort(losses, kind="stable") if losses[index] < losses[0]
    ]
    combined = {name: value for overrides in reversed(improvements) for name, value in overrides.items()}
    # Changes that reduce the loss individually may increase it in combination.
    return defaults | (
        improvements[0] if len(combined) > 1 and compute_loss(defaults | combined) > min(losses) else combined
    )


def _train_folds(
    folds: list[_Fold], hyperparameters: dict[str, float], max_rounds: int, map_function: MapFunction
) -> _Trial:
    """Train the boosters of `folds` in lockstep, with early stopping on the total out-of-fold loss."""
    # LightGBM would choose the layout by timing both, which is not reproducible.
    is_column_wise = hyperparameters["feature_fraction"] <= _MAX_COLUMN_WISE_FRACTION
    hyperparameters = hyperparameters | {"force_col_wise" if is_column_wise else "force_row_wise": True}
    boosters = [
        lightgbm.Booster(fold.parameters | hyperparameters, fold.training).add_valid(
            fold.held_out, "held_out"
        )
        for fold in folds
    ]

    def train_interval(booster: lightgbm.Booster, round_count: int) -> float:
        objective = folds[0].objective
        for _ in range(round_count):
            booster.update(fobj=objective.compute_derivatives if objective else None)
        [(_, _, loss, *_)] = booster.eval_valid(objective.compute_loss if objective else None)
        return loss * booster.valid_sets[0].num_data()

    best = _Trial(np.inf, 0, boosters)
    starts = range(0, max_rounds, _EVALUATION_INTERVAL)
    for start in tqdm(starts, "boosting", mininterval=1, delay=2, leave=False, disable=map_function is map):
        rounds = min(start + _EVALUATION_INTERVAL, max_rounds)
        if (loss := sum(map_function(train_interval, boosters, [rounds - start] * len(folds)))) < best.loss:
            best = _Trial(loss, rounds, boosters)
        elif rounds - best.rounds >= _EARLY_STOPPING_INTERVALS * _EVALUATION_INTERVAL:
            break
    return best
