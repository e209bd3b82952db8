"""The leakage audit: find the inputs that nearly determine the label, on the training stays."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse, special

from intellicare import tables
from intellicare.baselines.end_of_life import is_end_of_life
from intellicare.baselines.inputs import (
    count_feature_patients,
    count_indicator_patients,
    describe_columns,
    get_code_titles,
)
from intellicare.features import multi_hot
from intellicare.features.matrix import INDICATOR_STATISTICS, FeatureMatrix
from intellicare.features.predictor_columns import PREDICTOR_KIND
from intellicare.ranking import count_unweighted_pairs

MIN_AUROC = 0.95
MIN_EVENT_RATE = 0.9
MAX_P_VALUE = 1e-6  # small, because thousands of inputs are tested
MIN_END_OF_LIFE_RATIO = 3.0  # of the pooled event rate of the end-of-life inputs to that of the other stays
_MIN_CLASS_STAYS = 20  # with an observed value, in each class, for an AUROC
_MAX_AUROC_STAYS = 5000  # per class
_MIN_DETERMINED_STAYS = 20
# "Nearly no events" is at most this fraction of those expected from age and sex, and needs this many
# expected events. Very low risk is ordinary for a code (childbirth, elective surgery), so codes need more.
_MAX_OBSERVED_FRACTION = 0.005
_MIN_EXPECTED_FOR_PREDICTOR, _MIN_EXPECTED_FOR_CODE = 30, 150
_BATCH_SIZE = 8192

type Finding = dict[str, Any]  # input, label, stay_count, patient_count, reason, and event_count or auroc


def audit_inputs(visits: pd.DataFrame, task: str, features: FeatureMatrix) -> list[Finding]:
    """Return one finding per input that nearly determines `task` among the labelled training stays."""
    labels = tables.get_labels(visits, task)
    rows = np.flatnonzero((visits["split"] == "train").to_numpy() & (labels >= 0))
    labels, patient_indices = labels[rows], pd.factorize(visits["patient_id"].iloc[rows])[0]
    findings: list[Finding] = []
    if labels.max() == 1:
        indicators, inputs = _build_indicators(visits.iloc[rows], features, rows)
        findings += _audit_indicators(indicators, inputs, labels == 1, visits.iloc[rows], patient_indices)
    else:  # ordinal classes are divided in two, as evenly as possible
        labels = labels > np.abs(np.bincount(labels).cumsum()[:-1] - len(labels) / 2).argmin()
    findings += _audit_numeric_columns(features, rows, labels == 1, patient_indices)
    # Keep each input's first finding.
    unique_findings = {finding["input"]: finding for finding in reversed(findings)}
    return sorted(unique_findings.values(), key=lambda finding: (-finding["stay_count"], finding["input"]))


def _audit_numeric_columns(
    features: FeatureMatrix, rows: np.ndarray, is_event: np.ndarray, patient_indices: np.ndarray
) -> Iterator[Finding]:
    """Yield the columns whose AUROC, in either direction, reaches MIN_AUROC where they are observed."""
    class_rows = [rows[mask][:: -(-mask.sum() // _MAX_AUROC_STAYS)] for mask in (is_event, ~is_event)]
    values = features.values[np.concatenate(class_rows)].T.copy()
    is_positive = np.arange(values.shape[1]) < len(class_rows[0])
    for column_values, column in zip(values, describe_columns(features).itertuples(), strict=True):
        is_observed = ~np.isnan(column_values)
        class_size = np.bincount(is_positive[is_observed], minlength=2).min()
        if class_size < _MIN_CLASS_STAYS:
            continue
        pairs = count_unweighted_pairs(is_positive[is_observed], column_values[is_observed])
        auroc = 0.5 + abs(0.5 - (pairs.discordant / (pairs.positives * pairs.negatives)).item())
        if auroc - np.sqrt(auroc * (1 - auroc) / class_size) >= MIN_AUROC:  # less one standard error
            training_values = features.values[rows, column.Index]
            yield {
                "input": column.input,
                "label": column.label,
                "stay_count": int(np.count_nonzero(~np.isnan(training_values))),
                "patient_count": count_feature_patients(training_values, patient_indices),
                "auroc": round(auroc, 4),
                "reason": "discrimination",
            }


def _build_indicators(
    visits: pd.DataFrame, features: FeatureMatrix, rows: np.ndarray
) -> tuple[sparse.csr_array, pd.DataFrame]:
    """Return a 0/1 matrix [stays, indicators] and each indicator's input, label and kind.

    An indicator marks a code, a category, an event code, or a numeric predictor that is non-zero, zero or
    missing.
    """
    vocabulary = multi_hot.build_vocabulary(visits, tables.CODE_KINDS)
    titles = get_code_titles(visits)
    inputs = [(code, titles[code], "code") for codes in vocabulary.values() for code in codes]
    blocks = [multi_hot.encode_multi_hot(visits, vocabulary)]

    columns = describe_columns(features)
    is_count = (columns["statistic"] == "count") & (columns["window"] == "all")
    is_value = columns["statistic"] == "value"
    is_category = columns["statistic"].isin(INDICATOR_STATISTICS)
    for selected, suffix, test in (
        (columns[is_count | is_category], "", lambda values: values > 0),
        (columns[is_value], " (non-zero)", lambda values: np.abs(values) > 0),
        (columns[is_value], " (zero)", lambda values: values == 0),
        (columns[is_value], " (missing)", np.isnan),
    ):
        inputs += zip(selected["input"], selected["label"] + suffix, selected["kind"], strict=True)
        batches = np.array_split(rows, len(rows) // _BATCH_SIZE + 1)
        indices = selected.index.to_numpy(int)
        masks = [sparse.csr_array(test(features.values[np.ix_(batch, indices)])) for batch in batches]
        blocks.append(sparse.vstack(masks, format="csr"))
    indicators = sparse.hstack(blocks, format="csr", dtype=np.float32)
    return indicators, pd.DataFrame(inputs, columns=["input", "label", "kind"])


def _audit_indicators(
    indicators: sparse.csr_array,
    inputs: pd.DataFrame,
    is_event: np.ndarray,
    visits: pd.DataFrame,
    patient_indices: np.ndarray,
) -> Iterator[Finding]:
    is_flipped = is_event.mean() > 0.5
    is_minority = is_event ^ is_flipped  # the tests are symmetric in the two classes
    strata = [visits["age"].astype(float).fillna(-1).to_numpy() // 10, visits["sex"].fillna("").to_numpy()]
    expected_rates = pd.Series(is_minority).groupby(strata).transform("mean")
    totals = indicators.T @ np.c_[np.ones(len(is_event)), is_minority, expected_rates, is_event]
    stay_counts, observed, expected, event_counts = totals.T

    nearly_all = (stay_counts >= _MIN_DETERMINED_STAYS) & (observed >= MIN_EVENT_RATE * stay_counts)
    nearly_all &= _compute_p_values(observed, stay_counts, is_minority.mean()) < MAX_P_VALUE
    min_expected = np.where(
        inputs["kind"] == PREDICTOR_KIND, _MIN_EXPECTED_FOR_PREDICTOR, _MIN_EXPECTED_FOR_CODE
    )
    nearly_none = (expected >= min_expected) & (observed <= _MAX_OBSERVED_FRACTION * expected)
    if is_flipped:
        nearly_all, nearly_none = nearly_none, nearly_all

    # A label that ends in "(zero)" or "(missing)" marks the absence of what it names.
    is_terminal = np.fromiter(
        map(is_end_of_life, inputs["input"], inputs["label"], strict=True), bool, len(inputs)
    )
    is_terminal &= stay_counts < len(is_event) / 2  # a majority, as in `dnr = no`, also marks absence
    is_terminal &= (stay_counts > 0) & ~inputs["label"].str.endswith(("(zero)", "(missing)")).to_numpy(bool)
    has_terminal = indicators @ is_terminal.astype(np.float32) > 0
    other_rate = (is_event[~has_terminal].sum() + 0.5) / (np.count_nonzero(~has_terminal) + 1)
    terminal_events, terminal_stays = is_event[has_terminal].sum(), has_terminal.sum()
    is_terminal &= terminal_events >= MIN_END_OF_LIFE_RATIO * other_rate * terminal_stays
    is_terminal &= _compute_p_values(terminal_events, terminal_stays, other_rate) < 0.001  # a single test

    reasons = {"end_of_life": is_terminal, "nearly_all_events": nearly_all, "nearly_no_events": nearly_none}
    for reason, mask in reasons.items():
        indices = np.flatnonzero(mask)
        patient_counts = count_indicator_patients(indicators[:, indices], patient_indices)
        for index, patient_count in zip(indices, patient_counts.tolist(), strict=True):
            yield dict(inputs.loc[index, ["input", "label"]].items()) | {
                "stay_count": int(stay_counts[index]),
                "patient_count": patient_count,
                "event_count": int(event_counts[index]),
                "reason": reason,
            }


def _compute_p_values(event_counts: np.ndarray, stay_counts: np.ndarray, rate: float) -> np.ndarray:
    """Return the binomial probability of at least `event_counts` events."""
    return special.bdtrc(event_counts - 1, np.asarray(stay_counts, np.int64), rate)


def remove_inputs(
    visits: pd.DataFrame, features: FeatureMatrix, inputs: set[str]
) -> tuple[pd.DataFrame, FeatureMatrix]:
    """Return `visits` and `features` without `inputs`, and without the groups of the removed codes."""
    replacements = {}
    for kind, group_column in zip(tables.CODE_KINDS, tables.GROUP_COLUMNS, strict=True):
        vocabulary = multi_hot.build_vocabulary(visits, [kind, group_column])
        if not (codes := sorted(inputs.intersection(vocabulary[kind]))):
            continue
        # A code's group is the rarest group that all of its stays have.
        code_matrix = multi_hot.encode_multi_hot(visits, {kind: codes})
        group_matrix = multi_hot.encode_multi_hot(visits, {group_column: vocabulary[group_column]})
        is_implied = (code_matrix.T @ group_matrix).toarray() == code_matrix.sum(axis=0)[:, None]
        group_sizes = np.where(is_implied, group_matrix.sum(axis=0), np.inf)
        groups = [vocabulary[group_column][sizes.argmin()] for sizes in group_sizes[is_implied.any(axis=1)]]
        for column, removed in ((kind, set(codes)), (group_column, set(groups))):
            replacements[column] = [[item for item in stay if item not in removed] for stay in visits[column]]
    columns = describe_columns(features)
    # Removing one category would leave it identifiable as the absence of all others.
    removed_sources = features.columns["input"][columns["input"].isin(inputs)]
    is_kept = ~features.columns["input"].isin(removed_sources).to_numpy()
    kept_features = FeatureMatrix(
        features.columns[is_kept].reset_index(drop=True), features.values.compress(is_kept, axis=1)
    )
    return visits.assign(**replacements), kept_features
