"""Tabular features of a stay: the information in its prompt, never a label or the length of stay."""

import numpy as np
import pandas as pd
from scipy import sparse

from intellicare.features import multi_hot
from intellicare.features.summary_features import compute_summary_features
from intellicare.tables import CODE_KINDS, GROUP_COLUMNS

# Sources list the principal diagnosis and procedure first, and the prompt keeps that order.
_FIRST_CODE_COLUMNS = {"first_condition": "conditions", "first_procedure": "procedures"}
_MIN_FREQUENCY = 2  # in stays; an item that occurs once does not generalize
_AGE_KNOTS = np.array([0, 18, 35, 50, 65, 80])
# The code prefix lengths that define the levels of each code system's hierarchy.
_PREFIX_LENGTHS = {
    "ICD9CM": (2, 3, 4),
    "ICD10CM": (2, 3, 4),
    "ICD9PROC": (2, 3),
    "ICD10PROC": (2, 3, 4),
    "NDC": (9,),
}


def _select_code_lists(visits: pd.DataFrame) -> pd.DataFrame:
    first_codes = {
        name: visits[kind].map(lambda stay: stay[:1]) for name, kind in _FIRST_CODE_COLUMNS.items()
    }
    return visits[[*CODE_KINDS, *GROUP_COLUMNS]].assign(**first_codes)


def _expand_ancestors(code: str) -> list[str]:
    system, _, bare_code = code.partition(":")
    return [code, *(f"{system}:{bare_code[:length]}" for length in _PREFIX_LENGTHS.get(system, ()))]


def _build_ancestor_table(present_items: multi_hot.ColumnVocabulary) -> pd.DataFrame:
    """Return one row per item, with the code and its ancestors, or the group, in the item's column."""
    rows: list[dict[str, list[str]]] = [
        {name: [] for name in present_items}
        | {column: [item] if column in GROUP_COLUMNS else _expand_ancestors(item)}
        for column, names in present_items.items()
        for item in names
    ]
    return pd.DataFrame(rows, columns=list(present_items))


def encode_items(visits: pd.DataFrame, vocabulary: multi_hot.ColumnVocabulary) -> sparse.csr_array:
    """Return a multi-hot matrix of codes, ancestors and groups. An unknown code keeps its known ancestors."""
    lists = _select_code_lists(visits)
    present_items = multi_hot.build_vocabulary(lists, list(vocabulary))
    indicators = multi_hot.encode_multi_hot(lists, present_items) @ multi_hot.encode_multi_hot(
        _build_ancestor_table(present_items), vocabulary
    )
    indicators.sort_indices()
    return indicators.sign()


def fit_vocabulary(training_visits: pd.DataFrame, max_items: int | None = None) -> dict[str, list[str]]:
    """Return the items that occur in enough stays, limited to the `max_items` most frequent."""
    columns = (*CODE_KINDS, *GROUP_COLUMNS, *_FIRST_CODE_COLUMNS)
    candidates = multi_hot.build_vocabulary(
        _build_ancestor_table(multi_hot.build_vocabulary(_select_code_lists(training_visits), columns)),
        columns,
    )
    frequencies = encode_items(training_visits, candidates).sum(axis=0)
    ranks = np.argsort(np.argsort(-frequencies, kind="stable"))
    is_kept = iter((frequencies >= _MIN_FREQUENCY) & (ranks < (max_items or len(ranks))))
    return {name: [item for item in candidates[name] if next(is_kept)] for name in columns}


def encode_demographics(visits: pd.DataFrame) -> np.ndarray:
    """Return a piecewise-linear age basis, sex and their interaction, scaled for a ridge penalty."""
    age, male = compute_summary_features(visits)[:, :2].T
    return np.c_[np.maximum(age[:, None] - _AGE_KNOTS, 0) / 15, male, (male - 0.5) * (age - 60) / 30]


def encode_code_counts(visits: pd.DataFrame) -> np.ndarray:
    """Return the square root and the logarithm of the code count of each kind."""
    counts = multi_hot.count_items(visits, CODE_KINDS)
    return 2 * np.c_[np.sqrt(counts), np.log1p(counts)]
