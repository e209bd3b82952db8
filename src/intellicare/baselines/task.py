"""Everything that the `baselines` stage computes for one task."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from intellicare.baselines.attribution import compute_importance
from intellicare.baselines.audit import audit_inputs, remove_inputs
from intellicare.baselines.config import BaselinesConfig
from intellicare.baselines.fit import fit_baselines
from intellicare.baselines.model import Baseline
from intellicare.cohorts.model import CohortModel
from intellicare.features.matrix import FeatureMatrix
from intellicare.variants import CODES_BASELINE


class TaskBaselines(NamedTuple):
    models: dict[str, Baseline]
    predictions: pd.DataFrame  # PREDICTIONS, including `boosting_audited`, which has no model
    importance: list[dict[str, Any]]
    audit_findings: list[dict[str, Any]]


def fit_task_baselines(
    visits: pd.DataFrame,
    task: str,
    cohort_model: CohortModel,
    positions: np.ndarray,
    titles: pd.DataFrame,
    features: FeatureMatrix,
    config: BaselinesConfig,
    *,
    group_titles: dict[str, str],
    has_only_default_inputs: bool,
) -> TaskBaselines:
    """Fit `config.models`, audit their inputs, and refit `boosting` without the inputs that the audit lists.

    With `has_only_default_inputs`, CODES_BASELINE is added if the other models need features.
    """
    models, predictions = fit_baselines(visits, task, cohort_model, positions, titles, features, config)
    frames, importance = [predictions], []
    if has_only_default_inputs and len(features.columns) and cohort_model.projection is None:
        logistic_config = config.model_copy(update={"models": ["logistic"]})
        codes_models, predictions = fit_baselines(
            visits, task, cohort_model, positions, None, FeatureMatrix.empty(len(visits)), logistic_config
        )
        models[CODES_BASELINE] = codes_models["logistic"]
        frames.append(predictions.assign(model=CODES_BASELINE))
    if "boosting" in models:
        importance = compute_importance(models["boosting"], visits, task, features, group_titles)
    if findings := audit_inputs(visits, task, features):
        visits, features = remove_inputs(visits, features, {finding["input"] for finding in findings})
        # The cohorts were fitted on the removed inputs, so no stay keeps its position.
        positions = np.full_like(positions, np.nan)
        boosting_config = config.model_copy(update={"models": ["boosting"]})
        _, predictions = fit_baselines(visits, task, cohort_model, positions, None, features, boosting_config)
        frames.append(predictions.assign(model="boosting_audited"))
    return TaskBaselines(models, pd.concat(frames, ignore_index=True), importance, findings)
