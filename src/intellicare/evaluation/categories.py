"""Conversion of a column to a few named levels, none of which identifies a patient."""

import itertools

import numpy as np
import pandas as pd

MISSING_LEVEL = "(missing)"
OTHER_LEVEL = "(other)"
_MAX_NUMERIC_LEVELS = 6  # a numeric column with more distinct values is continuous


def is_continuous(values: pd.Series) -> bool:
    return pd.api.types.is_numeric_dtype(values) and values.nunique() > _MAX_NUMERIC_LEVELS


def choose_decimals(values: np.ndarray) -> int:
    """Return the number of decimals that gives the 10% to 90% range of `values` two significant digits."""
    low, high = np.quantile(values, [0.1, 0.9])
    scale = high - low or abs(high)
    decimals = 1 - int(np.floor(np.log10(scale))) if scale else 0
    return min(decimals, 0) if (values == values.round()).all() else decimals


def format_number(value: float) -> str:
    return np.format_float_positional(value + 0.0, trim="-")


def categorize_values(
    values: pd.Series, patient_ids: pd.Series, min_count: int, max_levels: int
) -> pd.Categorical:
    """Return the level of each of `values`, with MISSING_LEVEL for nulls and no unused level.

    A continuous column is cut at its rounded quartiles. Otherwise the `max_levels` values that the most
    patients have are levels, if at least `min_count` patients have them, and the rest is OTHER_LEVEL.
    """
    if is_continuous(values):
        codes, names = _bin_by_quartile(values.to_numpy(float, na_value=np.nan), patient_ids, min_count)
    else:
        codes, names = _pool_rare_values(values, patient_ids, min_count, max_levels)
    # A value that is spelled like OTHER_LEVEL or MISSING_LEVEL joins that level.
    name_indices, levels = pd.factorize(np.array([*names, MISSING_LEVEL], object))
    indices = name_indices[np.where(values.isna(), len(names), codes)]
    return pd.Categorical.from_codes(indices, levels).remove_unused_categories()


def _bin_by_quartile(
    values: np.ndarray, patient_ids: pd.Series, min_count: int
) -> tuple[np.ndarray, list[str]]:
    is_finite = np.isfinite(values)
    observed = values[is_finite]
    edges = np.array([])
    if len(observed) and patient_ids[is_finite].nunique() >= 4 * min_count:
        quartiles = np.quantile(observed, [0.25, 0.5, 0.75], method="lower")
        edges = np.unique(quartiles.round(choose_decimals(observed)))
        edges = edges[edges < observed.max()]
    if not len(edges):
        return np.zeros(len(values), int), ["(any value)"]
    bounds = list(map(format_number, edges))
    middle_names = [f"over {low} to {high}" for low, high in itertools.pairwise(bounds)]
    return np.searchsorted(edges, values), [f"{bounds[0]} or less", *middle_names, f"over {bounds[-1]}"]


def _pool_rare_values(
    values: pd.Series, patient_ids: pd.Series, min_count: int, max_levels: int
) -> tuple[np.ndarray, list[str]]:
    codes, distinct_values = pd.factorize(values, sort=True)
    pairs = pd.DataFrame({"code": codes, "patient": pd.factorize(patient_ids)[0]}).drop_duplicates()
    patient_counts = np.bincount(pairs["code"][pairs["code"] >= 0], minlength=len(distinct_values))
    named_codes = np.argsort(-patient_counts, kind="stable")[:max_levels]
    named_codes = named_codes[patient_counts[named_codes] >= min_count]
    is_numeric = pd.api.types.is_numeric_dtype(values)
    if is_numeric:
        named_codes = np.sort(named_codes)
    level_indices = np.full(len(distinct_values) + 1, len(named_codes))
    level_indices[named_codes] = np.arange(len(named_codes))
    names = [
        format_number(float(value)) if is_numeric else str(value) for value in distinct_values[named_codes]
    ]
    return level_indices[codes], [*names, OTHER_LEVEL]
