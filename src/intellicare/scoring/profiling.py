"""Compute the InputProfile of the training stays."""

from collections import Counter
from itertools import chain

import numpy as np
import pandas as pd

from intellicare import tables
from intellicare.config import Params
from intellicare.ehr.sources.table.header import HeaderMapper
from intellicare.features.cutoff import VisibleEvents
from intellicare.features.multi_hot import count_items
from intellicare.scoring.measurements import collect_last_values, count_measurements, get_code_key
from intellicare.scoring.profile import (
    HISTORY_PREDICTORS,
    PRIOR_STAYS,
    InputProfile,
    MeasurementProfile,
    PredictorProfile,
)
from intellicare.scoring.shift import describe_inputs
from intellicare.terminology.code_maps import CodeMaps

_MIN_CATEGORY_STAYS = 5  # the encoders' limit
_MAX_MEASUREMENTS = 1000
_MAX_MEDIAN_STAYS = 20_000
_MAX_CONDITION_GROUPS = 15


def _compute_median(values: np.ndarray, patient_ids: np.ndarray, min_count: int) -> float | None:
    """Return the median at three significant digits, or None if too few patients have a value."""
    has_value = np.isfinite(values)
    if len(pd.unique(patient_ids[has_value])) < max(2 * min_count, 1):
        return None
    return float(f"{np.median(values[has_value]):.3g}")


def _profile_predictor(visits: pd.DataFrame, name: str, params: Params) -> PredictorProfile:
    cells, categories, rare_fraction = visits[name], None, 0.0
    typical_value: float | str | None
    if pd.api.types.is_numeric_dtype(cells):
        patient_ids = visits["patient_id"].to_numpy()
        typical_value = _compute_median(cells.to_numpy(float), patient_ids, params.evaluation.min_count)
    else:
        counts = cells.value_counts().sort_index().sort_values(ascending=False, kind="stable")
        is_frequent = counts >= min(_MIN_CATEGORY_STAYS, params.features.min_stays)
        categories = list(counts.index[is_frequent])
        rare_fraction = counts[~is_frequent].sum() / max(counts.sum(), 1)
        typical_value = next(iter(categories), None)
    mapper = HeaderMapper(params.data.columns)
    given_names = {mapper.map_header(entry.partition(":")[0]) for entry in params.data.features}
    return PredictorProfile(
        is_derived=name in HISTORY_PREDICTORS and name.removeprefix(tables.FEATURE_PREFIX) not in given_names,
        is_constant=cells.nunique(dropna=False) < 2,
        missing_fraction=cells.isna().mean(),
        categories=categories,
        rare_fraction=rare_fraction,
        typical_value=typical_value,
    )


def _profile_measurements(
    visits: pd.DataFrame, events: VisibleEvents, stay_counts: np.ndarray, params: Params
) -> dict[str, MeasurementProfile]:
    codes = events.codes.assign(stay_count=stay_counts)[stay_counts >= params.features.min_stays]
    codes = codes.sort_values("stay_count", ascending=False, kind="stable").head(_MAX_MEASUREMENTS)
    sample = visits.iloc[:: -(-len(visits) // _MAX_MEDIAN_STAYS)]
    last_values = collect_last_values(sample["visit_id"], events, codes["code"].tolist())
    patient_ids = pd.factorize(sample["patient_id"])[0]
    return {
        code["code"]: MeasurementProfile(
            label=code["description"],
            stay_fraction=code["stay_count"] / len(visits),
            typical_value=_compute_median(values, patient_ids, params.evaluation.min_count),
        )
        for code, values in zip(codes.to_dict("records"), last_values.T, strict=True)
    }


def build_profile(
    visits: pd.DataFrame, events: VisibleEvents, params: Params, maps: CodeMaps
) -> InputProfile:
    """Return the profile of the training stays `visits`. No label is read."""
    min_count = params.evaluation.min_count
    counts = count_measurements(visits["visit_id"], events, ())
    code_counts = count_items(visits, tables.CODE_KINDS)
    predictors = {
        name: _profile_predictor(visits, name, params) for name in tables.list_feature_columns(visits.columns)
    }
    has_history = PRIOR_STAYS in predictors and predictors[PRIOR_STAYS].is_derived
    frequent_groups = Counter(chain(*visits["condition_groups"])).most_common(_MAX_CONDITION_GROUPS)
    profile = InputProfile(
        has_label_times=bool(params.data.labels),
        diagnosed_fraction=(code_counts[:, 0] > 0).mean(),
        codeless_fraction=(code_counts.sum(axis=1) == 0).mean(),
        predictors=predictors,
        measurement_keys=sorted(set(map(get_code_key, events.codes["code"][counts.stays_by_code > 0]))),
        measurements=_profile_measurements(visits, events, counts.stays_by_code, params),
        unmeasured_fraction=(~counts.has_current).mean(),
        measurements_per_stay=counts.unknown_by_stay.mean(),
        history_fraction=(visits[PRIOR_STAYS] > 0).mean() if has_history else 0,
        condition_groups={
            group: maps.get_group_title(group) for group, count in frequent_groups if count >= 2 * min_count
        },
        distribution={},
    )
    return profile.model_copy(update={"distribution": describe_inputs(visits, events, profile, min_count)})
