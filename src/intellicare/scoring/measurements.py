"""Per-stay summaries of the visible measurements, computed in batches."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from intellicare.features.cutoff import VisibleEvents


class MeasurementCounts(NamedTuple):
    stays_by_code: np.ndarray  # by index of `VisibleEvents.codes`; 0 for history codes
    is_known_code: np.ndarray
    known_by_stay: np.ndarray  # the numbers of distinct codes
    unknown_by_stay: np.ndarray
    has_current: np.ndarray  # by stay: whether it has a measurement since its own admission


def get_code_key(code: str) -> str:
    """Return `code` without its text result, which may be free text: `culture=` for `culture=positive`."""
    return "".join(code.partition("=")[:2])


def normalize_code_case(events: VisibleEvents, keys: Collection[str]) -> None:
    """Rename each code of `events` that differs from one of `keys` only in letter case."""
    spellings = {key.casefold(): key for key in keys} | {key: key for key in keys}

    def normalize_code(code: str) -> str:
        key = get_code_key(code)
        return (spellings.get(key) or spellings.get(key.casefold(), key)) + code.removeprefix(key)

    events.codes = events.codes.assign(code=events.codes["code"].map(normalize_code))


def count_measurements(
    visit_ids: pd.Series, events: VisibleEvents, known_keys: Collection[str]
) -> MeasurementCounts:
    code_count = len(events.codes)
    is_measurement = (events.codes["kind"] == "measurement").to_numpy()
    is_known = events.codes["code"].map(get_code_key).isin(known_keys).to_numpy()
    stays_by_code, counts = np.zeros(code_count, np.int64), np.zeros((2, len(visit_ids)), np.int64)
    has_current = np.zeros(len(visit_ids), bool)
    for batch in events.iterate_batches(visit_ids) if is_measurement.any() else ():
        has_current[batch.rows[batch.sample[is_measurement[batch.code] & batch.is_current]]] = True
        pairs = pd.unique(
            (batch.sample.astype(np.int64) * code_count + batch.code)[is_measurement[batch.code]]
        )
        samples, codes = np.divmod(pairs, code_count)
        stays_by_code += np.bincount(codes, minlength=code_count)
        for row, mask in zip(counts, (is_known[codes], ~is_known[codes]), strict=True):
            row[batch.rows] = np.bincount(samples[mask], minlength=len(batch.rows))
    return MeasurementCounts(stays_by_code, is_known, counts[0], counts[1], has_current)


def collect_last_values(visit_ids: pd.Series, events: VisibleEvents, codes: Sequence[str]) -> np.ndarray:
    """Return the last value of each of `codes` as float32 [stays, codes], with NaN where there is none."""
    values = np.full((len(visit_ids), len(codes)), np.nan, np.float32)
    code_columns = pd.Index(codes, dtype=object).get_indexer(events.codes["code"])
    for batch in events.iterate_batches(visit_ids) if codes else ():
        columns = code_columns[batch.code]
        indices = batch.find_last_values(columns >= 0)
        values[batch.rows[batch.sample[indices]], columns[indices]] = batch.value[indices]
    return values
