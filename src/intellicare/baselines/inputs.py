"""Readable names of the baselines' inputs, and the patient counts that decide whether a name is published."""

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy import sparse

from intellicare import tables
from intellicare.features.matrix import INDICATOR_STATISTICS, FeatureMatrix


def get_code_titles(visits: pd.DataFrame) -> dict[str, str]:
    """Return the title of each code of `visits`."""
    titles: dict[str, str] = {}
    for names in zip(tables.CODE_KINDS, tables.TITLE_COLUMNS, strict=True):
        pairs = pa.table([pa.array(visits[name], pa.list_(pa.string())).flatten() for name in names], names)
        unique_pairs = pairs.group_by(names, use_threads=False).aggregate([])
        titles.update(zip(*unique_pairs.to_pydict().values(), strict=True))
    return titles


def count_indicator_patients(indicators: sparse.csr_array, patient_indices: np.ndarray) -> np.ndarray:
    """Return the number of distinct patients that have each column of `indicators` [stays, columns]."""
    stay_indices = np.arange(len(patient_indices))
    stays_by_patient = sparse.csr_array(
        (np.ones(len(stay_indices), np.float32), (patient_indices, stay_indices))
    )
    return np.bincount((stays_by_patient @ indicators).indices, minlength=indicators.shape[1])


def count_feature_patients(values: np.ndarray, patient_indices: np.ndarray) -> int:
    """Return the number of distinct patients with a non-zero value, since an absent code counts as 0."""
    return int(np.count_nonzero(np.bincount(patient_indices[np.abs(values) > 0])))


def describe_columns(features: FeatureMatrix) -> pd.DataFrame:
    """Return `features.columns`, with each category as an input of its own, and a label that names it."""
    columns = features.columns.astype(str)
    suffixes = (" = " + columns["category"]).where(columns["statistic"] == "category", " (missing)")
    is_indicator = columns["statistic"].isin(INDICATOR_STATISTICS)
    return columns.assign(
        input=columns["name"].where(is_indicator, columns["input"]),
        label=columns["label"] + suffixes.where(is_indicator, ""),
    )
