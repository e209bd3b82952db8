"""Fit a CohortModel on the training split."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from intellicare.cohorts import mixture
from intellicare.cohorts.config import CohortsConfig
from intellicare.cohorts.embedding import compute_umap_embedding
from intellicare.cohorts.model import CODE_COLUMNS, CohortModel, build_cohort_table, encode_code_sets
from intellicare.cohorts.neighbours import Neighbours, find_nearest_neighbours
from intellicare.cohorts.projection import fit_feature_projection
from intellicare.cohorts.statistics import FoldStatistics, build_value_matrix, get_training_folds
from intellicare.features import multi_hot
from intellicare.features.matrix import FeatureMatrix
from intellicare.tables import CODE_KINDS

# Anchors are the training stays that are searched for neighbours. The limit keeps run time linear in the
# number of stays.
MAX_ANCHORS = 20_000
_ANCHORS_PER_NEIGHBOUR = 10  # on small data, neighbourhoods and the number of cohorts scale down
_STAYS_PER_COHORT = 10


class CohortFitResult(NamedTuple):
    model: CohortModel
    positions: np.ndarray  # [stays, dimensions]
    descriptions: pd.DataFrame  # COHORTS; a training stay's means are out of fold


def fit_and_describe(
    visits: pd.DataFrame, settings: CohortsConfig, features: FeatureMatrix | None = None
) -> CohortFitResult:
    """Fit on the training stays, and compute the position and COHORTS rows of every stay.

    Positions come from `features` if `needs_features(visits)` and it has a column, and otherwise from codes.
    """
    folds = get_training_folds(visits)
    if features is not None and not (features.names and needs_features(visits)):
        features = None
    has_codes = multi_hot.count_items(visits, CODE_COLUMNS).any(axis=1)
    anchor_rows = _choose_anchors(visits, (folds >= 0) & has_codes & (features is None), settings.seed)
    vocabulary = multi_hot.build_vocabulary(visits.iloc[anchor_rows], CODE_COLUMNS)
    anchors = multi_hot.encode_multi_hot(visits.iloc[anchor_rows], vocabulary)
    neighbour_count = min(settings.neighbours, max(3, len(anchor_rows) // _ANCHORS_PER_NEIGHBOUR))
    patients = pd.factorize(visits["patient_id"])[0].astype(np.int32)
    neighbours = find_nearest_neighbours(
        *encode_code_sets(visits, vocabulary), anchors, neighbour_count, (patients, patients[anchor_rows])
    )

    with threadpool_limits(1):  # the fits amplify rounding errors, which depend on the thread count
        anchor_neighbours = Neighbours(neighbours.rows[anchor_rows], neighbours.similarity[anchor_rows])
        points = compute_umap_embedding(anchors, anchor_neighbours, settings.dimensions, settings.seed)
        if features is None:
            projection, positions, fit_rows = None, neighbours.average_points(points), anchor_rows
        else:
            fit_rows = _choose_anchors(visits, folds >= 0, settings.seed)
            projection = fit_feature_projection(
                features.select_rows(fit_rows), settings.dimensions, settings.seed
            )
            positions = projection.transform(features.values)
        fit_positions = positions[fit_rows][~np.isnan(positions[fit_rows, 0])]
        component_count = min(settings.components, max(1, len(fit_positions) // _STAYS_PER_COHORT))
        coefficients = mixture.fit_mixture(fit_positions, component_count, settings.seed)

    # Skip outcomes with only 1 and missing values: without negatives, the rate is undefined.
    outcomes = [
        name
        for name in settings.outcomes
        if name in visits and not _is_positive_only(visits[name][folds >= 0], name)
    ]
    memberships = mixture.predict_memberships(positions, coefficients)
    fold_means = FoldStatistics(
        memberships, build_value_matrix(visits, outcomes), folds
    ).compute_out_of_fold_means()
    model = CohortModel(
        vocabulary,
        outcomes,
        neighbour_count,
        settings.threshold,
        anchors,
        points,
        coefficients,
        fold_means[-1],
        projection,
    )
    return CohortFitResult(
        model, positions, build_cohort_table(model, visits, memberships, fold_means, folds)
    )


def needs_features(visits: pd.DataFrame) -> bool:
    """Return whether fewer than half of the training stays have a code of any kind."""
    has_codes = multi_hot.count_items(visits, CODE_KINDS).any(axis=1)
    return bool(has_codes[get_training_folds(visits) >= 0].mean() < 0.5)


def _is_positive_only(labels: pd.Series, name: str) -> bool:
    return name != "los" and labels.hasnans and set(labels.dropna()) == {1}


def _choose_anchors(visits: pd.DataFrame, is_candidate: np.ndarray, seed: int) -> np.ndarray:
    """Return the row indices of a seeded sample of the candidates, sorted by a hash of their codes only."""

    def hash_texts(texts: list[str]) -> np.ndarray:
        return pd.util.hash_array(np.array(texts, object), hash_key=f"{seed:016}")

    rows = np.flatnonzero(is_candidate)
    rows = rows[np.argsort(hash_texts(list(visits["visit_id"].iloc[rows])), kind="stable")[:MAX_ANCHORS]]
    code_lists = visits[list(CODE_COLUMNS)].iloc[rows].to_numpy()
    code_keys = ["|".join(";".join(sorted(items)) for items in stay) for stay in code_lists]
    return rows[np.argsort(hash_texts(code_keys), kind="stable")]
