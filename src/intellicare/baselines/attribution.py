"""The importance of each input to `boosting`, and the attribution of one stay's score to its features."""

from typing import Any

import numpy as np
import pandas as pd

from intellicare import tables
from intellicare.baselines.inputs import count_feature_patients, count_indicator_patients, get_code_titles
from intellicare.baselines.linear import LinearModel
from intellicare.baselines.model import Baseline
from intellicare.baselines.trees import BoostedTrees
from intellicare.cohorts.model import CohortModel
from intellicare.features import tabular
from intellicare.features.matrix import FeatureMatrix
from intellicare.features.summary_features import SUMMARY_FEATURES
from intellicare.privacy import DEFAULT_MIN_COUNT

ATTRIBUTION_COLUMNS = ["input", "label", "kind", "value", "unit", "effect"]
_SUMMARY_INPUTS = [
    ("age", "Age"),
    ("sex", "Sex"),
    *((f"{kind}_count", f"Number of {kind}") for kind in tables.CODE_KINDS),
]


def compute_importance(
    boosting: Baseline, visits: pd.DataFrame, task: str, features: FeatureMatrix, group_titles: dict[str, str]
) -> list[dict[str, Any]]:
    """Return each input's share of the split gain, in descending order.

    An input that fewer than DEFAULT_MIN_COUNT training patients have is omitted, but counts toward the total.
    """
    assert isinstance(boosting.learner, BoostedTrees)
    gains, vocabulary = boosting.learner.compute_gains(), boosting.extractor.vocabulary
    is_training = ((visits["split"] == "train") & visits[task].notna()).to_numpy()
    training_visits = visits[is_training]
    patient_indices, patient_ids = pd.factorize(training_visits["patient_id"])
    titles, patient_count = get_code_titles(training_visits), len(patient_ids)
    item_counts = iter(
        count_indicator_patients(tabular.encode_items(training_visits, vocabulary), patient_indices)
    )
    item_rows = [
        (f"group:{item}", f"{group_titles.get(item, item)} (group)", next(item_counts))
        if column in tables.GROUP_COLUMNS
        else (item, titles.get(item, f"Codes that start with {item}"), next(item_counts))
        for column, items in vocabulary.items()
        for item in items
    ]
    rows = [(*names, patient_count) for names in _SUMMARY_INPUTS]
    feature_counts = [
        count_feature_patients(values[is_training], patient_indices) for values in features.values.T
    ]
    rows += zip(features.columns["input"], features.columns["label"], feature_counts, strict=True)
    cohort_row = ("cohorts", "Outcomes of similar stays", patient_count)
    rows += [cohort_row] * (len(gains) - len(rows) - len(item_rows)) + item_rows

    table = pd.DataFrame(rows, columns=["input", "label", "patient_count"]).astype({"patient_count": int})
    table["share"] = gains / (gains.sum() or 1)
    table = table.groupby("input", as_index=False).agg(
        {"label": "first", "share": "sum", "patient_count": "max"}
    )
    table = table[(table["share"] > 0) & (table["patient_count"] >= DEFAULT_MIN_COUNT)]
    table = table.sort_values("share", ascending=False, kind="stable").round({"share": 6})
    return [dict(zip(table.columns, row, strict=True)) for row in table.itertuples(index=False)]


def attribute_score(
    baseline: Baseline,
    stay: pd.DataFrame,
    cohort_model: CohortModel,
    features: FeatureMatrix,
    target: int = 1,
) -> pd.DataFrame:
    """Return ATTRIBUTION_COLUMNS for each event code and predictor, largest absolute effect first.

    `stay` and `features` have one row. `effect` is the input's additive contribution to the logit of class
    `target`, less the mean of the other classes' logits: the log-odds, for a binary task. It is a SHAP value
    for `boosting`, and the weighted deviation from a typical training stay for `logistic`. `value` is a
    predictor's value or a code's last value, as text, or null. Other baselines give no rows.
    """
    extractor, learner = baseline.extractor, baseline.learner
    if not extractor.feature_count:
        return pd.DataFrame(columns=ATTRIBUTION_COLUMNS)
    memberships, cohort_means = baseline.assign_cohorts(stay, cohort_model, features)
    inputs = extractor.extract_features(stay, memberships, cohort_means, None, features)
    if isinstance(learner, BoostedTrees):
        contributions = learner.compute_contributions(inputs)[0, :, len(SUMMARY_FEATURES) :].T
    else:
        assert isinstance(learner, LinearModel) and extractor.scaler is not None
        is_sparse, sources = extractor.scaler.is_sparse, extractor.scaler.source_columns
        item_count, numeric_count = inputs.items.shape[1], inputs.numeric_features.shape[1]
        values = np.r_[inputs.items.toarray()[0], inputs.numeric_features[0] - learner.centre[:numeric_count]]
        indices = np.r_[
            item_count - is_sparse.sum() : item_count, len(values) - (~is_sparse).sum() : len(values)
        ]
        contributions = np.zeros((extractor.feature_count, learner.weights.shape[1]))
        source_columns = np.r_[sources[is_sparse], sources[~is_sparse]]
        np.add.at(contributions, source_columns, values[indices, None] * learner.weights[indices])
    effects = contributions[:, target] - np.delete(contributions, target, axis=1).mean(axis=1)

    columns, row = features.columns, pd.Series(features.values[0])
    texts = row.map("{:g}".format, na_action="ignore").where(columns["statistic"].isin(["value", "last"]))
    texts = texts.astype(object).mask((columns["statistic"] == "category") & (row == 1), columns["category"])
    table = columns.assign(value=texts, effect=effects * baseline.calibration.weights[0])
    aggregations = dict.fromkeys(ATTRIBUTION_COLUMNS[1:], "first") | {"effect": "sum"}
    table = table.groupby("input", as_index=False).agg(aggregations)
    return table.sort_values("effect", key=np.abs, ascending=False, kind="stable", ignore_index=True)
