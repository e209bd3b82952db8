"""Splits, folds and samples, derived from a hash of the patient id so that new data reassigns no patient."""

from collections import Counter

import numpy as np
import pandas as pd

from intellicare.ehr.config import SplitConfig
from intellicare.errors import InputError
from intellicare.io.hashing import hash_to_bytes
from intellicare.tables import FOLD_COUNT

SPLITS = ("train", "valid", "test")


def _hash_to_uniform(patient_ids: list[str], salt: str) -> np.ndarray:
    indices, distinct_ids = pd.factorize(np.array(patient_ids, object))
    digests = b"".join([hash_to_bytes(f"{salt}:{patient_id}")[:4] for patient_id in distinct_ids])
    return np.frombuffer(digests, ">u4")[indices] / 2**32


def split_patients(patient_ids: list[str], split: SplitConfig) -> np.ndarray:
    """Return indices into SPLITS. With split.folds, -1 marks a row outside the test fold."""
    if split.folds is not None:
        folds = (_hash_to_uniform(patient_ids, f"folds:{split.seed}") * split.folds).astype(int)
        return np.where(folds == split.fold, SPLITS.index("test"), -1)
    edges = [split.train, split.train + split.valid]
    return np.searchsorted(edges, _hash_to_uniform(patient_ids, f"seed:{split.seed}"), side="right")


def split_development(patient_ids: list[str], split: SplitConfig) -> np.ndarray:
    """Divide rows into train (0) and valid (1) in the ratio of split.train to split.valid."""
    draws = _hash_to_uniform(patient_ids, f"seed:{split.seed}")
    return (draws >= split.train / (split.train + split.valid)).astype(int)


def choose_boundaries(group_sizes: np.ndarray, split: SplitConfig) -> np.ndarray:
    """Return the indices of the first valid and the first test group, among three or more ordered groups."""
    fractions = np.cumsum(group_sizes) / group_sizes.sum()
    first_test = 2 + np.abs(fractions[1:-1] - (split.train + split.valid)).argmin()
    train_fraction = fractions[first_test - 1] * split.train / (split.train + split.valid)
    return np.array([1 + np.abs(fractions[: first_test - 1] - train_fraction).argmin(), first_test])


def split_groups(values: list[str], split: SplitConfig) -> np.ndarray:
    """Return indices into SPLITS that keep equal `values` together, or -1 for train and valid combined."""
    names, groups, sizes = np.unique(
        [value.strip().casefold() for value in values], return_inverse=True, return_counts=True
    )
    if len(names) < (split.folds or 2):
        raise InputError(
            f"split.column: {split.column} has {len(names)} distinct values; "
            f"this split needs at least {split.folds or 2}"
        )
    order = np.argsort(_hash_to_uniform(names.tolist(), f"group:{split.seed}"), kind="stable")
    ranks = np.argsort(order)[groups]
    if split.folds is not None:
        return np.where(ranks % split.folds == split.fold, SPLITS.index("test"), -1)
    if len(names) == 2:
        return np.where(groups == sizes.argmin(), SPLITS.index("test"), -1)
    return np.searchsorted(choose_boundaries(sizes[order], split), ranks, "right")


def assign_folds(patient_ids: list[str]) -> np.ndarray:
    return (_hash_to_uniform(patient_ids, "fold") * FOLD_COUNT).astype(np.int8)


def sample_patients(patient_ids: list[str], max_rows: int, seed: int) -> np.ndarray:
    """Return a mask that selects at most `max_rows` rows, with all or none of each patient's rows.

    For one `seed`, a larger sample is a superset of every smaller one.
    """
    counts = Counter(patient_ids)
    unique_ids = sorted(counts)
    shuffled_ids = [
        unique_ids[index]
        for index in np.argsort(_hash_to_uniform(unique_ids, f"sample {seed}"), kind="stable")
    ]
    sampled_ids = set(
        shuffled_ids[
            : np.searchsorted(
                np.cumsum([counts[patient_id] for patient_id in shuffled_ids]), max_rows, side="right"
            )
        ]
    )
    return np.array([patient_id in sampled_ids for patient_id in patient_ids], bool)
