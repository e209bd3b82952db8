"""Detecting training stays in other data by their content, since a model directory stores no ids.

Different patients can have equal records, so one match is inconclusive. The test is whether the matches
exceed the number that the duplicates within the training data predict.
"""

from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import bdtrc

from intellicare.cohorts.model import CohortModel
from intellicare.features.cutoff import VisibleEvents
from intellicare.io import serialization
from intellicare.io.hashing import hash_to_int
from intellicare.scoring.bundle import INPUT_DIGESTS, STAY_DIGESTS, Bundle
from intellicare.scoring.measurements import collect_last_values
from intellicare.scoring.profile import InputProfile
from intellicare.scoring.shift import list_compared_measurements
from intellicare.tables import CODE_KINDS

_MAX_STRATUM = 8  # stays are stratified by code count; larger counts share the last stratum
_LONG_RECORD_PSEUDOCOUNT = 0.05  # records of the last stratum rarely coincide
_CASE_MIX_MARGIN = 2  # another population may match by coincidence this many times as often
_SIGNIFICANCE_LEVEL = 1e-4


class StayDigests(NamedTuple):
    digests: np.ndarray  # uint64
    code_counts: np.ndarray


def _hash_records(records: Iterable[tuple[str, list[str]]]) -> StayDigests:
    """Hash each (prefix, codes) that has codes. The result is sorted, which discards the input order."""
    rows = sorted(
        (
            hash_to_int("\n".join([prefix, *sorted(codes)]), 8),
            len(codes),
        )
        for prefix, codes in records
        if codes
    )
    digests, code_counts = np.array(rows, np.uint64).reshape(-1, 2).T
    return StayDigests(digests, code_counts.astype(np.int32))


def hash_stays(visits: pd.DataFrame) -> StayDigests:
    """Hash age in years, sex, conditions and procedures; medications only where a stay has neither."""
    rows = visits[["age", "sex", *CODE_KINDS]].fillna({"sex": ""}).itertuples(index=False)
    return _hash_records(
        (f"{np.floor(age)} {sex}", [*conditions, *procedures] or [*medications])
        for age, sex, conditions, procedures, medications in rows
    )


def hash_inputs(visits: pd.DataFrame, events: VisibleEvents, profile: InputProfile) -> StayDigests:
    """Hash age in years, sex, the source's predictors and the last values of the frequent measurements."""
    names = [name for name in profile.source_predictors if not profile.predictors[name].is_constant]
    text_names = [name for name in names if profile.predictors[name].categories is not None]
    numbers = np.hstack(
        [
            visits[[name for name in names if name not in text_names]].to_numpy(np.float32),
            collect_last_values(visits["visit_id"], events, list_compared_measurements(profile)),
        ]
    )
    value_counts = np.isfinite(numbers).sum(axis=1) + visits[text_names].count(axis=1).to_numpy()
    # NaN has several bit patterns, and 0 has two.
    numbers = np.nan_to_num(np.c_[np.floor(visits["age"]), numbers] + 0.0, nan=np.inf).astype("<f4")
    texts = visits[["sex", *text_names]].fillna("").itertuples(index=False)
    digests = np.array(
        [
            hash_to_int("\n".join([*text, row.tobytes().hex()]), 8)
            for text, row in zip(texts, numbers, strict=True)
        ],
        np.uint64,
    )[value_counts > 0]
    order = np.argsort(digests)
    return StayDigests(digests[order], value_counts[value_counts > 0][order].astype(np.int32))


def write_stay_digests(visits: pd.DataFrame, events: VisibleEvents, bundle: Bundle) -> None:
    serialization.write_model(bundle.directory, {}, hash_stays(visits)._asdict(), STAY_DIGESTS)
    if profile := bundle.manifest.inputs:
        digests = hash_inputs(visits, events, profile)
        serialization.write_model(bundle.directory, {}, digests._asdict(), INPUT_DIGESTS)


def _iterate_anchor_codes(model: CohortModel) -> Iterator[list[str]]:
    codes = [code for kind_codes in model.vocabulary.values() for code in kind_codes]
    for start, end in pairwise(model.anchors.indptr):
        yield [codes[index] for index in model.anchors.indices[start:end]]


def has_excess_matches(training: StayDigests, stays: StayDigests) -> bool:
    """Return whether `stays` match more unique training records than coincidence explains."""
    digests, first_indices, frequencies = np.unique(training.digests, return_index=True, return_counts=True)
    strata = np.minimum(training.code_counts[first_indices], _MAX_STRATUM)
    stay_strata = np.minimum(stays.code_counts, _MAX_STRATUM)
    is_matched = np.isin(digests, stays.digests)
    unique_total, match_total, expected_total = 0, 0, 0.0
    # Long records first: the coincidences among short ones would mask their matches.
    for stratum in range(_MAX_STRATUM, 0, -1):
        stratum_frequencies = frequencies[strata == stratum]
        if not (unique_count := int((stratum_frequencies == 1).sum())):
            continue
        # The smoothed Good-Turing probability that a new stay equals a record seen exactly once.
        pseudocount = _LONG_RECORD_PSEUDOCOUNT if stratum == _MAX_STRATUM else 1
        match_rate = (2 * (stratum_frequencies == 2).sum() + pseudocount) / stratum_frequencies.sum()
        coincidences = _CASE_MIX_MARGIN * match_rate * (stay_strata == stratum).sum()
        expected_total -= unique_count * np.expm1(-coincidences / unique_count)
        unique_total += unique_count
        match_total += int((is_matched & (strata == stratum) & (frequencies == 1)).sum())
        if bdtrc(match_total - 1, unique_total, expected_total / unique_total) < _SIGNIFICANCE_LEVEL:
            return True
    return False


def has_training_overlap(bundle: Bundle, visits: pd.DataFrame, events: VisibleEvents) -> bool:
    def read_digests(name: str) -> StayDigests:
        return StayDigests(**serialization.read_model(bundle.directory, name)[1])

    profile = bundle.manifest.inputs
    if profile and has_excess_matches(read_digests(INPUT_DIGESTS), hash_inputs(visits, events, profile)):
        return True
    if f"{STAY_DIGESTS}.json" in bundle.manifest.checksums:
        return has_excess_matches(read_digests(STAY_DIGESTS), hash_stays(visits))
    # A model directory of release 0.1.0 has only the code sets of the cohort model.
    model = CohortModel.load(bundle.cohorts_directory)
    rows = visits[list(model.vocabulary)].itertuples(index=False)
    return has_excess_matches(
        _hash_records(("", codes) for codes in _iterate_anchor_codes(model)),
        _hash_records(("", [code for codes in row for code in codes]) for row in rows),
    )
