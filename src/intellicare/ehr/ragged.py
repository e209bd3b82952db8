"""Ragged arrays of dictionary-encoded codes.

A hospital has tens of millions of coded rows but only thousands of distinct codes, so sorting and
concatenation use integer indices, and strings are decoded last.
"""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
import pyarrow as pa

CHUNK_ROWS = 20_000  # keeps each chunk far below Arrow's 2 GB limit for a string array


def find_distinct_rows(columns: Sequence[pa.Array]) -> tuple[np.ndarray, list[tuple[str, ...]]]:
    """Return each row's index among the distinct rows of `columns`, and those rows, in order of occurrence.

    Each column is hashed in its own type. Only the distinct rows are converted to text, with "" for null.
    """
    keys = np.zeros(len(columns[0]), np.int64)
    for column in columns:
        if column.null_count < len(column):
            encoded = column.dictionary_encode(null_encoding="encode")
            keys = pd.factorize(keys * len(encoded.dictionary) + encoded.indices.to_numpy())[0]
    representatives = np.zeros(keys.max(initial=-1) + 1, np.int64)
    representatives[keys] = np.arange(len(keys))
    texts = [column.take(representatives).cast(pa.string()).fill_null("").to_pylist() for column in columns]
    return keys, list(zip(*texts, strict=True))


class DictionaryEncoder:
    """Assigns an index to each distinct row of `find_distinct_rows`, over many batches."""

    def __init__(self) -> None:
        self._indices: dict[tuple[str, ...], int] = {}

    def encode(self, columns: Sequence[pa.Array]) -> np.ndarray:
        keys, rows = find_distinct_rows(columns)
        return np.array([self._indices.setdefault(row, len(self._indices)) for row in rows], np.int32)[keys]

    @property
    def values(self) -> list[tuple[str, ...]]:
        return list(self._indices)


def concatenate_arrays(parts: list[np.ndarray]) -> np.ndarray:
    return np.concatenate(parts) if parts else np.empty(0, np.int32)


def build_lists(list_lengths: np.ndarray, items: np.ndarray | pa.Array) -> pa.ListArray:
    return pa.ListArray.from_arrays(np.append(0, np.cumsum(list_lengths)).astype(np.int32), items)


def get_lengths(lists: pa.Array) -> np.ndarray:
    return lists.value_lengths().fill_null(0).to_numpy()


def _iterate_chunks(index_lists: pa.ListArray) -> Iterator[pa.ListArray]:
    return (index_lists.slice(start, CHUNK_ROWS) for start in range(0, len(index_lists), CHUNK_ROWS))


def deduplicate_lists(index_lists: pa.ListArray, item_keys: np.ndarray) -> pa.ListArray:
    """Keep, in each list of `index_lists`, the first item for each value of `item_keys[item]`."""
    counts, unique_items = [], []
    for chunk in _iterate_chunks(index_lists):
        list_indices, items = np.repeat(np.arange(len(chunk)), get_lengths(chunk)), chunk.flatten().to_numpy()
        # Packing the position into the key replaces a stable argsort with a much faster plain sort.
        positions = (
            np.arange(len(items)) - (chunk.offsets.to_numpy() - chunk.offsets[0].as_py())[list_indices]
        )
        position_bits = int(positions.max(initial=0)).bit_length()
        keys = np.sort((list_indices * len(item_keys) + item_keys[items]) << position_bits | positions)
        # The list index is the primary sort key, so `list_indices` still applies to `keys`.
        first_indices = np.arange(len(items)) - positions + (keys & (1 << position_bits) - 1)
        is_first = np.zeros(len(items), bool)
        is_first[first_indices[np.diff(keys >> position_bits, prepend=-1) > 0]] = True
        counts.append(np.bincount(list_indices[is_first], minlength=len(chunk)))
        unique_items.append(items[is_first])
    return build_lists(concatenate_arrays(counts), concatenate_arrays(unique_items))


def concatenate_lists(index_lists: pa.ListArray, bounds: np.ndarray | pa.Array) -> pa.ListArray:
    """Concatenate the lists between each pair of consecutive indices in `bounds`."""
    return pa.ListArray.from_arrays(index_lists.offsets.take(bounds), index_lists.values)


def decode_lists(index_lists: pa.ListArray, dictionary: Sequence[str | None]) -> pa.ChunkedArray:
    """Replace each index in `index_lists` with its entry in `dictionary`."""
    strings = pa.array(dictionary, pa.string())
    decoded_chunks = [
        build_lists(get_lengths(chunk), strings.take(chunk.flatten()))
        for chunk in _iterate_chunks(index_lists)
    ]
    return pa.chunked_array(decoded_chunks, pa.list_(pa.string()))


def expand_ranges(starts: np.ndarray, stops: np.ndarray) -> np.ndarray:
    """Return the concatenation of `range(start, stop)` for each pair."""
    counts = stops - starts
    return np.arange(counts.sum()) + np.repeat(stops - np.cumsum(counts), counts)


def find_insertion_indices(
    values: np.ndarray, starts: np.ndarray, stops: np.ndarray, targets: np.ndarray
) -> np.ndarray:
    """Return, for each sorted range `values[start:stop]`, the first index with a value >= its target."""
    lower, upper = starts.astype(np.int64), stops.astype(np.int64)
    while len(active := np.flatnonzero(lower < upper)):
        middle = (lower[active] + upper[active]) // 2
        is_below = values[middle] < targets[active]
        lower[active[is_below]] = middle[is_below] + 1
        upper[active[~is_below]] = middle[~is_below]
    return lower


def iterate_weighted_slices(weights: np.ndarray, max_weight: int) -> Iterator[slice]:
    """Partition `weights` into consecutive slices that have one item or a sum of at most `max_weight`."""
    totals, start = np.append(0, np.cumsum(weights)), 0
    while start < len(weights):
        stop = max(int(np.searchsorted(totals, totals[start] + max_weight, "right")) - 1, start + 1)
        yield slice(start, stop)
        start = stop
