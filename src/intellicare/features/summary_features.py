"""The age, sex and code counts of each visit, as a numeric matrix."""

import numpy as np
import pandas as pd

from intellicare.features.multi_hot import count_items
from intellicare.tables import CODE_KINDS

SUMMARY_FEATURES = ("age", "male", *CODE_KINDS)


def compute_summary_features(visits: pd.DataFrame) -> np.ndarray:
    """Return a matrix [stays, SUMMARY_FEATURES], with NaN for missing values."""
    male = visits["sex"].map({"male": 1.0, "female": 0.0})
    return np.c_[visits["age"].astype(float), male.astype(float), count_items(visits, CODE_KINDS)]
