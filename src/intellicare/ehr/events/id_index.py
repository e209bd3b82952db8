"""Lookup of events' ids among the ids of the stays."""

import functools
import re

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from intellicare.errors import InputError
from intellicare.io import sql_reader

_INTEGER_ID = re.compile(r"(?P<padded>0*(?P<digits>\d+))(\.0+)?")


class IdIndex:
    """The distinct `ids` of the column `name`.

    With `is_text`, the ids come from two files of the user, either of which may have stored them as numbers.
    """

    def __init__(self, name: str, ids: np.ndarray, *, is_text: bool) -> None:
        self._name, self._index, self._is_text = name, pd.Index(ids, dtype=object), is_text
        self._ids, self._connection = pa.array(ids, pa.string()), sql_reader.connect()
        hashes, self._rows_by_hash = np.unique(self._hash_ids(self._ids), return_index=True)
        self._hashes = pd.Index(hashes)

    def _hash_ids(self, ids: pa.Array) -> np.ndarray:
        return (
            self._connection.from_arrow(pa.table({"id": ids}))
            .select("hash(id)")
            .to_arrow_table()[0]
            .to_numpy()
        )

    @functools.cached_property
    def _indices_by_digits(self) -> dict[str, dict[str, int]]:
        indices: dict[str, dict[str, int]] = {}
        for index, value in enumerate(self._index):
            if match := _INTEGER_ID.fullmatch(value):
                indices.setdefault(match["digits"], {})[match["padded"]] = index
        return indices

    def _match_integer(self, value: str | None) -> int:
        """Return the index of the id that differs from `value` only as 12 does from 12.0, or -1."""
        match = _INTEGER_ID.fullmatch(value or "")
        if not match or not (candidates := self._indices_by_digits.get(match["digits"])):
            return -1
        if match["padded"] not in candidates:
            raise InputError(
                f"data.events: a {self._name} differs from one in the visit table only in leading zeros; "
                "export both tables with this column as text"
            )
        return candidates[match["padded"]]

    def find_indices(self, ids: pa.Array) -> np.ndarray:
        """Return the position of each of `ids`, or -1."""
        if ids.null_count == len(ids):
            return np.full(len(ids), -1)
        # Integer hashes keep the cost per row constant. A dictionary of a batch's ids would grow with the
        # number of stays if the events are not sorted by id.
        runs = pc.run_end_encode(ids)
        indices = self._rows_by_hash[self._hashes.get_indexer(self._hash_ids(runs.values))]
        is_unmatched = ~np.asarray(pc.equal(self._ids.take(indices), runs.values).fill_null(False))
        if is_unmatched.any():
            indices[is_unmatched] = self._search_texts(runs.values.filter(is_unmatched))
        return np.repeat(indices, np.diff(runs.run_ends.to_numpy(), prepend=0))

    def _search_texts(self, ids: pa.Array) -> np.ndarray:
        """Return the position of each of `ids`, or -1, whatever its hash and spelling."""
        encoded = ids.dictionary_encode(null_encoding="encode")
        distinct_ids = encoded.dictionary.to_numpy(zero_copy_only=False)
        indices = self._index.get_indexer(pd.Index(distinct_ids, dtype=object))
        if self._is_text:
            is_unmatched = indices < 0
            indices[is_unmatched] = [self._match_integer(value) for value in distinct_ids[is_unmatched]]
        return indices[encoded.indices.to_numpy()]
