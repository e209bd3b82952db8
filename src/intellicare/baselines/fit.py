"""Tune, fit and calibrate the baselines of one task, without the test split."""

import numpy as np
import pandas as pd
from scipy import sparse
from tqdm import tqdm

from intellicare import tables
from intellicare.baselines.boosting import fit_trees
from intellicare.baselines.config import BaselinesConfig
from intellicare.baselines.cross_validation import BaselineInputs, CrossValidation, create_cross_validation
from intellicare.baselines.ensemble import compute_clipped_log, fit_ensemble
from intellicare.baselines.extractor import fit_extractor
from intellicare.baselines.linear import LinearModel, fit_linear
from intellicare.baselines.model import Baseline, CohortRateModel
from intellicare.baselines.trees import BoostedTrees
from intellicare.cohorts.model import CohortModel
from intellicare.cohorts.statistics import (
    FoldStatistics,
    average_cohort_means,
    build_value_matrix,
    get_training_folds,
)
from intellicare.errors import InputError
from intellicare.features import multi_hot
from intellicare.features.matrix import FeatureMatrix
from intellicare.registry.tasks import get_task

# On large data, more folds add run time without changing the result. Boosting uses every fold, for its bag.
MIN_HELD_OUT_STAYS = 12_000  # halved for a multiclass task, whose fits are slower
_CALIBRATION_PRIOR_STD = 0.5  # of the prior on the slope, whose mean is 1


def select_baselines(visits: pd.DataFrame, names: list[str]) -> list[str]:
    """Return `names`, without `titles` if no training stay has a code."""
    if multi_hot.count_items(visits, tables.TITLE_COLUMNS)[get_training_folds(visits) >= 0].any():
        return names
    if names == ["titles"]:
        raise InputError("baselines.models: `titles` needs codes, and the training stays have none")
    return [name for name in names if name != "titles"]


def fit_baselines(
    visits: pd.DataFrame,
    task: str,
    cohort_model: CohortModel,
    positions: np.ndarray,
    titles: pd.DataFrame | None,
    features: FeatureMatrix,
    config: BaselinesConfig,
) -> tuple[dict[str, Baseline], pd.DataFrame]:
    """Return the fitted baselines and their PREDICTIONS. `positions` come from fitting `cohort_model`."""
    labels, folds = tables.get_labels(visits, task), get_training_folds(visits)
    memberships = cohort_model.predict_memberships(positions)
    statistics = FoldStatistics(memberships, build_value_matrix(visits, cohort_model.outcomes), folds)
    # Validation stays then get out-of-fold predictions, which need a second fold and every fold held out.
    uses_validation = config.train_on_validation and len(np.unique(folds[(labels >= 0) & (folds >= 0)])) > 1
    if uses_validation:
        folds = np.where(visits["split"] == "valid", visits["fold"], folds)
    is_training, is_evaluation = (labels >= 0) & (folds >= 0), (labels >= 0) & (folds < 0)
    training_visits, evaluation_visits = visits[is_training], visits[is_evaluation]
    evaluation_means = average_cohort_means(memberships[is_evaluation], cohort_model.figures)

    baselines, predictions = {}, []
    for name in tqdm(select_baselines(visits, config.models), f"Baselines for {task}", unit="model", delay=2):
        class_count = get_task(task).class_count
        min_held_out = MIN_HELD_OUT_STAYS // min(class_count - 1, 2)
        if name == "boosting" or uses_validation:
            min_held_out = len(visits)
        validation = create_cross_validation(
            labels[is_training], class_count, folds[is_training], min_held_out
        )
        cohort_means = _compute_nested_cohort_means(statistics, memberships[is_training], validation)
        training_features = features.select_rows(is_training)
        extractor = fit_extractor(name, training_visits, titles, training_features)
        inputs = extractor.extract_features(
            training_visits, memberships[is_training], cohort_means, titles, training_features
        )
        del training_features  # like `inputs`, it takes gigabytes in a large study
        learner, logits, hyperparameters = _fit_learner(name, inputs, validation, config)
        del inputs
        calibration = fit_ensemble(
            logits[None], validation.labels[validation.held_out_mask], _CALIBRATION_PRIOR_STD
        )
        baselines[name] = Baseline(extractor, learner, calibration, hyperparameters)
        for visit_ids, probabilities in (
            (
                training_visits["visit_id"][validation.held_out_mask],
                calibration.predict_probabilities(logits[None]),
            ),
            (
                evaluation_visits["visit_id"],
                baselines[name].predict_from_memberships(
                    evaluation_visits,
                    memberships[is_evaluation],
                    evaluation_means,
                    titles,
                    features.select_rows(is_evaluation),
                ),
            ),
        ):
            if len(visit_ids):
                predictions.append(tables.build_predictions(visit_ids, probabilities, task, name))
    return baselines, pd.concat(predictions, ignore_index=True) if predictions else pd.DataFrame()


def _fit_learner(
    name: str, inputs: BaselineInputs, validation: CrossValidation, config: BaselinesConfig
) -> tuple[CohortRateModel | LinearModel | BoostedTrees, np.ndarray, dict[str, float]]:
    """Return the learner of the baseline `name`, its out-of-fold logits and its hyperparameters."""
    if name == "cohort":
        return _fit_rates(inputs, validation)
    if name == "boosting":
        return fit_trees(inputs, validation, config)
    return fit_linear(inputs, validation, config.penalties)


def _compute_nested_cohort_means(
    statistics: FoldStatistics, memberships: sparse.csr_array, validation: CrossValidation
) -> np.ndarray:
    """Return cohort means [fits, N, F] that exclude the stay's fold and the fit's held-out fold.

    Otherwise the held-out labels would leak into the fit through the cohort means of other stays.
    """
    cohort_means = np.empty(
        (len(validation.held_out_folds) + 1, memberships.shape[0], statistics.compute_means().shape[1])
    )
    for fit_index, held_out_fold in enumerate([*validation.held_out_folds, -1]):
        for fold in np.unique(validation.folds):
            rows = validation.folds == fold
            cohort_means[fit_index, rows] = average_cohort_means(
                memberships[rows], statistics.compute_means(fold, held_out_fold)
            )
    return cohort_means


def _fit_rates(
    inputs: BaselineInputs, validation: CrossValidation
) -> tuple[CohortRateModel, np.ndarray, dict[str, float]]:
    statistics = FoldStatistics(
        inputs.items, np.eye(validation.class_count)[validation.labels], validation.folds
    )
    smoothing = 0.5 / len(validation.labels) / validation.class_count  # no probability is 0
    fold_logits = [
        compute_clipped_log(
            average_cohort_means(
                inputs.items[validation.folds == fold], statistics.compute_means(fold) + smoothing
            )
        )
        for fold in validation.held_out_folds
    ]
    return CohortRateModel(statistics.compute_means() + smoothing), validation.gather_logits(fold_logits), {}
