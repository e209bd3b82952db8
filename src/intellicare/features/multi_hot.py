"""Lists of codes as multi-hot matrices."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

# The items of each list column, in the order of their matrix columns. Each column has a separate list
# because one name can be both a condition and a procedure.
ColumnVocabulary = Mapping[str, Sequence[str]]


def _to_list_array(column: pd.Series) -> pa.ListArray:
    return pa.array(column, pa.list_(pa.string()))


def count_items(visits: pd.DataFrame, columns: Sequence[str]) -> np.ndarray:
    """Return the length of each list, [stays, columns]."""
    return np.column_stack([np.fromiter(map(len, visits[name]), np.int64, len(visits)) for name in columns])


def build_vocabulary(visits: pd.DataFrame, columns: Sequence[str]) -> dict[str, list[str]]:
    return {name: sorted(_to_list_array(visits[name]).flatten().unique().to_pylist()) for name in columns}


def encode_multi_hot(visits: pd.DataFrame, column_vocabulary: ColumnVocabulary) -> sparse.csr_array:
    """Return a matrix [stays, items] with 1 where the stay has the item. Unknown items are ignored."""
    blocks = []
    for name, items in column_vocabulary.items():
        lists = _to_list_array(visits[name])
        columns = pc.index_in(lists.flatten(), pa.array(items, pa.string())).fill_null(-1).to_numpy()
        rows = pc.list_parent_indices(lists).to_numpy().astype(np.int32)
        is_known = columns >= 0
        entries = (np.ones(is_known.sum(), bool), (rows[is_known], columns[is_known]))
        blocks.append(sparse.csr_array(entries, shape=(len(visits), len(items))))
    return sparse.hstack(blocks, format="csr").astype(np.float32)
