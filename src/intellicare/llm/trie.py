"""Token sequences packed into tries, so that a shared prefix is computed once."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np


class Trie(NamedTuple):
    tokens: list[int]  # one for each node
    positions: list[int]
    paths: list[list[int]]  # for each sequence, the node of each of its tokens

    def build_attention_mask(self) -> np.ndarray:
        """Return a mask [nodes, nodes] whose entry [i, j] is whether node j is node i or an ancestor."""
        mask = np.zeros((len(self.tokens),) * 2, bool)
        for path in self.paths:
            mask[np.ix_(path, path)] = np.tri(len(path), dtype=bool)
        return mask


def count_common_prefix(first: Sequence[int], second: Sequence[int]) -> int:
    """Return the length of the common prefix of `first` and `second`."""
    mismatch_indices = (
        index
        for index, (first_token, second_token) in enumerate(zip(first, second, strict=False))
        if first_token != second_token
    )
    return next(mismatch_indices, min(len(first), len(second)))


def pack_sequences(sequences: Sequence[Sequence[int]], max_nodes: int) -> Iterator[Trie]:
    """Yield tries of at most `max_nodes` nodes; a longer sequence gets a separate trie.

    Sorted `sequences` share the longest prefixes.
    """
    trie = Trie([], [], [])
    for index, sequence in enumerate(sequences):
        prefix_length = count_common_prefix(sequences[index - 1], sequence) if index else 0
        if trie.paths and len(trie.tokens) + len(sequence) - prefix_length > max_nodes:
            yield trie
            trie, prefix_length = Trie([], [], []), 0
        new_nodes = range(len(trie.tokens), len(trie.tokens) + len(sequence) - prefix_length)
        trie.paths.append([*(trie.paths[-1][:prefix_length] if prefix_length else ()), *new_nodes])
        trie.tokens.extend(sequence[prefix_length:])
        trie.positions.extend(range(prefix_length, len(sequence)))
    if trie.paths:
        yield trie
