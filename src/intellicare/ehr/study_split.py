"""A study's split: by patient, by time, by a column, as given, or as one fold of a cross-validation."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from intellicare import tables
from intellicare.ehr import split as hashing
from intellicare.ehr.attributes import find_column, normalize_name
from intellicare.ehr.config import SplitConfig, TaskDefinition
from intellicare.ehr.events.layout import DAY, MAX_TIME
from intellicare.ehr.follow_up import infer_end_date
from intellicare.ehr.outcomes import READMISSION
from intellicare.ehr.prediction_times import floor_to_day
from intellicare.ehr.selection import EpisodeSelection
from intellicare.errors import InputError

_TRAIN, _VALID, _TEST = range(3)
_SPLIT_BY_SPELLING = {
    **dict.fromkeys(("train", "training", "trn"), _TRAIN),
    **dict.fromkeys(("valid", "validation", "validate", "val", "dev", "tune", "tuning"), _VALID),
    **dict.fromkeys(("test", "testing", "tst", "heldout", "holdout"), _TEST),
}
_TIME_SPLIT_REMEDY = (
    "set split.column to a column that orders the stays in real time, such as a year or MIMIC-IV's "
    "anchor_year_group, or use split.by=patient"
)


def _parse_given_splits(values: pa.ChunkedArray) -> np.ndarray | None:
    """Return the split index of each of `values`, or None unless all are names of splits."""
    indices, names = pd.factorize(values.to_pandas())
    splits = [_SPLIT_BY_SPELLING.get(re.sub(r"set$", "", normalize_name(str(name)))) for name in names]
    return None if None in splits else np.array(splits, int)[indices]


def _get_sample_times(selection: EpisodeSelection) -> np.ndarray:
    times = selection.times
    return np.where(times.is_open_ended, times.admitted, times.prediction_time)[selection.selected_indices]


def _has_real_dates(selection: EpisodeSelection) -> bool:
    if selection.data.source == "synthetic":
        return True
    is_shifted = selection.data.source in ("mimic3", "mimic4", "eicu")
    return not is_shifted and infer_end_date(selection.episodes) is not None


def _split_by_time(values: np.ndarray, patient_ids: list[str], split: SplitConfig) -> np.ndarray:
    """Return each sample's period. The periods divide the patients, by their first value, as `split` says."""
    first_values = pd.Series(values).groupby(np.array(patient_ids, object)).min().to_numpy()
    distinct_values, counts = np.unique(first_values, return_counts=True)
    if len(distinct_values) < 3:
        raise InputError("split.by=time needs patients from at least three different dates or periods")
    return np.searchsorted(distinct_values[hashing.choose_boundaries(counts, split)], values, "right")


def _rank_time_column(values: pa.ChunkedArray, name: str) -> np.ndarray:
    is_text = pa.types.is_string(values.type)
    if is_text and not pc.all(pc.match_substring_regex(values, r"^(19|2\d)\d\d($|\D\D*\d\d|\D*Q)")).as_py():
        raise InputError(f"split.column: {name} must hold numbers, or dates written as 2021-03-04 or 2021-03")
    return pd.factorize(values.to_pandas(), sort=True)[0]


def _find_split_column(selection: EpisodeSelection, split: SplitConfig) -> str | None:
    if split.column is not None:
        return find_column(split.column, selection.get_named_columns(), "split.column")
    if split.by != "patient" or split.folds is not None:
        return None
    names = tables.list_attribute_columns(selection.stays.column_names)
    return next((name for name in names if normalize_name(name) == "split"), None)


def _assign_samples(
    selection: EpisodeSelection, split: SplitConfig, column: str | None
) -> tuple[np.ndarray, str]:
    """Return each sample's split index, with -1 for one that is divided into train and valid by patient."""
    patient_ids = selection.get_column("patient_id").to_pylist()
    if column is None and split.by == "time":
        return _split_by_time(floor_to_day(_get_sample_times(selection)), patient_ids, split), "time"
    if column is None:
        return hashing.split_patients(patient_ids, split), "patient"
    values, name = selection.get_named_columns()[column], split.column or "split"
    if split.by == "time":
        return _split_by_time(_rank_time_column(values, name), patient_ids, split), "time"
    if split.folds is None and (given := _parse_given_splits(values)) is not None:
        return given if _VALID in given else np.where(given == _TRAIN, -1, given), "given"
    if split.by == "patient":
        raise InputError(
            "the column split has values other than train, valid and test; correct them, set split.by=column "
            "and split.column=split to hold out its groups, or ignore it with data.columns (`split: ignore`)"
        )
    return hashing.split_groups(values.cast(pa.string()).to_pylist(), split), "column"


def _exclude_unassignable(selection: EpisodeSelection, split: SplitConfig, column: str | None) -> None:
    if column is not None:
        selection.exclude("no_split", selection.get_named_columns()[column].is_null().to_numpy())
    elif split.by == "time":
        if not _has_real_dates(selection):
            is_dated = selection.times.is_dated.any() and selection.data.source != "eicu"
            cause = "dates are shifted per patient" if is_dated else "the stays have no dates"
            raise InputError(f"split.by=time: {cause}; {_TIME_SPLIT_REMEDY}")
        selection.exclude("no_split", ~selection.times.is_dated[selection.selected_indices])
    selection.require_nonempty()


def split_samples(
    selection: EpisodeSelection, split: SplitConfig
) -> tuple[np.ndarray, dict[str, Any], int | None]:
    """Exclude the samples that fit no split, and return the others' splits and the details for counts.json.

    The third result is the start of the test period, if the split is by time and the dates are real.
    """
    column = _find_split_column(selection, split)
    _exclude_unassignable(selection, split, column)
    indices, method = _assign_samples(selection, split, column)
    patient_ids = selection.get_column("patient_id").to_numpy()
    if (is_undivided := indices < 0).any():
        indices[is_undivided] = hashing.split_development(patient_ids[is_undivided].tolist(), split)

    # The first stay decides: a choice by later stays would select on readmission.
    patient_splits = pd.Series(indices).groupby(patient_ids, sort=False)
    is_conflict = indices != patient_splits.transform("min" if method == "time" else "first").to_numpy()
    if method == "given" and is_conflict.any():
        raise InputError(
            f"the column {split.column or 'split'} puts {len(set(patient_ids[is_conflict]))} patients in "
            "more than one split, which leaks between them; give all stays of a patient the same split"
        )
    selection.exclude("patient_in_other_split", is_conflict)
    indices, patient_ids = indices[~is_conflict], patient_ids[~is_conflict]
    if split.max_train_stays is not None:
        is_excess = indices == _TRAIN
        is_excess[indices == _TRAIN] = ~hashing.sample_patients(
            patient_ids[indices == _TRAIN].tolist(), split.max_train_stays, split.seed
        )
        selection.exclude("over_max_train_stays", is_excess)
        indices = indices[~is_excess]
    for index, name in enumerate(hashing.SPLITS):
        if index not in indices:
            remedy = "increase its proportion, change split.seed or add data"
            remedy = "assign stays to it in the split column" if method == "given" else remedy
            raise InputError(f"split.{name}: the split is empty; {remedy}")

    details: dict[str, Any] = {"method": method, "column": split.column or (column and "split")}
    details |= split.model_dump(include={"seed", "folds", "fold", "max_train_stays"})
    test_start = None
    is_dated_test = (indices == _TEST) & selection.times.is_dated[selection.selected_indices]
    if method == "time" and is_dated_test.any() and _has_real_dates(selection):
        test_start = int(floor_to_day(_get_sample_times(selection)[is_dated_test]).min())
        details["test_start"] = str(np.datetime64(test_start // DAY, "D"))
    return np.array(hashing.SPLITS)[indices], details, test_start


def mask_overlapping_labels(
    visits: pa.Table, selection: EpisodeSelection, definitions: Mapping[str, TaskDefinition], test_start: int
) -> tuple[pa.Table, dict[str, int]]:
    """Set to null each train or valid outcome whose horizon reaches `test_start`, and count them by task."""
    times, samples = selection.times, selection.selected_indices
    sample_times = _get_sample_times(selection)
    ends = np.where(times.end == MAX_TIME, times.admitted, times.end)
    has_next = np.diff(times.timeline, append=-1) == 0
    is_development = pc.not_equal(visits["split"], "test").to_numpy()
    counts = {}
    for name in ["los_days", *selection.timeline.labels]:
        horizon_ends = np.where(has_next, np.roll(ends, -1), ends) if name == "mortality" else ends
        horizon_ends = np.maximum(horizon_ends[samples], sample_times)
        if definition := (READMISSION if name == "readmission" else definitions.get(name)):
            origins = sample_times if definition.outcome == "death" else horizon_ends
            horizon_ends = origins + definition.horizon_days * DAY
        values = pc.if_else(is_development & (horizon_ends >= test_start), None, visits[name])
        if name != "los_days":
            counts[name] = values.null_count - visits[name].null_count
        visits = visits.set_column(visits.column_names.index(name), name, values)
    return visits, counts
