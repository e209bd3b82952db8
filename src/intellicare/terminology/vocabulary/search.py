"""Lexical search of concept names: order-insensitive exact match, then TF-IDF over character trigrams."""

import functools
import itertools
import zlib
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
from pyarrow import feather
from scipy import sparse

from intellicare.io.files import read_json, write_json
from intellicare.terminology.vocabulary.concepts import Concept
from intellicare.terminology.vocabulary.names import build_name_key, build_name_table

MAX_CANDIDATES = 5  # the `link` task's schema allows no more
MIN_SIMILARITY = 0.35  # the minimum cosine similarity of a candidate name to the term
_BATCH_SIZE = 64  # bounds the memory of one sparse matrix product
_SHARD_SIZE = 200_000  # names; bounds the memory of building and of searching the trigram matrix
_CSR_ARRAYS = ("data", "indices", "indptr")


class SearchResult(NamedTuple):
    concepts: list[Concept]  # best first
    is_exact: bool  # the term is a name of the first concept and of no other
    similarities: list[float]  # of each concept's most similar name; 1 for an exact match


def _build_count_matrix(rows: Iterable[Iterable[str]], columns: dict[str, int]) -> sparse.csr_array:
    """Return the sparse item counts of `rows`, adding unseen items to `columns` in place."""
    indices: list[int] = []
    row_offsets = [0]
    for row in rows:
        indices += [columns.setdefault(item, len(columns)) for item in row]
        row_offsets.append(len(indices))
    csr_arrays = (
        np.ones(len(indices), np.float32),
        np.array(indices, np.int32),
        np.array(row_offsets, np.int32),
    )
    return sparse.csr_array(csr_arrays, shape=(len(row_offsets) - 1, len(columns)))


def _count_trigrams(keys: Iterable[str], columns: dict[str, int]) -> sparse.csr_array:
    # Names have few distinct words: compute trigrams per word, then multiply by the word counts.
    word_columns: dict[str, int] = {}
    word_counts = _build_count_matrix((name_key.split() for name_key in keys), word_columns)
    word_trigrams = (
        [f" {word} "[offset : offset + 3] for offset in range(len(word))] + [f"<{word}>"]
        for word in word_columns
    )
    return word_counts @ _build_count_matrix(word_trigrams, columns)


def _compute_tfidf(counts: sparse.csr_array, weights: np.ndarray) -> sparse.csr_array:
    counts.data = np.sqrt(counts.data) * weights[counts.indices]
    counts.data /= np.repeat(np.sqrt(counts.power(2).sum(axis=1)), np.diff(counts.indptr))
    return counts


class _TrigramIndex(NamedTuple):
    columns: dict[str, int]
    weights: np.ndarray
    shards: list[sparse.csr_array]  # trigrams x names, for consecutive ranges of names


class ConceptIndex:
    """Names and their concepts. Every large array of a saved index is memory-mapped when it is loaded."""

    def __init__(self, names: Iterable[tuple[str, Concept]]) -> None:
        self._names = build_name_table(names, _SHARD_SIZE)
        hashes = np.fromiter(
            (zlib.crc32(key.encode()) for chunk in self._names["key"].chunks for key in chunk.to_pylist()),
            np.int64,
        )
        order = hashes.argsort()
        self._hash_table = np.stack([hashes[order], order])  # the sorted hashes, and the row of each

    def __len__(self) -> int:
        return len(self._names)

    @functools.cached_property
    def vocabularies(self) -> list[str]:
        chunks = self._names["concepts"].chunks
        return sorted({name for chunk in chunks for name in chunk.flatten().field(0).unique().to_pylist()})

    @functools.cached_property
    def _trigrams(self) -> _TrigramIndex:
        columns: dict[str, int] = {}
        shards = [_count_trigrams(chunk.to_pylist(), columns) for chunk in self._names["key"].chunks]
        frequencies = sum(np.bincount(shard.indices, minlength=len(columns)) for shard in shards)
        weights = np.log1p(len(self) / frequencies).astype(np.float32)
        for index, shard in enumerate(shards):
            shard.resize((shard.shape[0], len(columns)))
            shards[index] = _compute_tfidf(shard, weights).T.tocsr()
        return _TrigramIndex(columns, weights, shards)

    def save(self, directory: Path) -> None:
        directory.mkdir()
        columns, weights, shards = self._trigrams
        feather.write_feather(self._names, directory / "names.arrow", "uncompressed", chunksize=_SHARD_SIZE)
        write_json({"trigrams": list(columns), "vocabularies": self.vocabularies}, directory / "index.json")
        np.save(directory / "hashes.npy", self._hash_table)
        np.save(directory / "weights.npy", weights)
        for (index, shard), name in itertools.product(enumerate(shards), _CSR_ARRAYS):
            np.save(directory / f"{index}.{name}.npy", getattr(shard, name))

    @classmethod
    def load(cls, directory: Path) -> Self:
        def map_array(name: str) -> np.ndarray:
            return np.asarray(np.load(directory / f"{name}.npy", mmap_mode="r"))

        index, metadata = cls(()), read_json(directory / "index.json")
        index._names = feather.read_table(directory / "names.arrow", memory_map=True)
        index._hash_table, index.vocabularies = map_array("hashes"), metadata["vocabularies"]
        columns = {trigram: column for column, trigram in enumerate(metadata["trigrams"])}
        shards = [
            sparse.csr_array(
                tuple(map_array(f"{number}.{name}") for name in _CSR_ARRAYS), shape=(len(columns), len(chunk))
            )
            for number, chunk in enumerate(index._names["key"].chunks)
        ]
        index._trigrams = _TrigramIndex(columns, map_array("weights"), shards)
        return index

    def _get_concepts(self, row: int) -> list[Concept]:
        return [Concept(**fields) for fields in self._names["concepts"][row].as_py()]

    def find_exact(self, term: str) -> list[Concept]:
        key, (hashes, rows) = build_name_key(term), self._hash_table
        key_hash = zlib.crc32(key.encode())
        candidates = rows[slice(*hashes.searchsorted([key_hash, key_hash + 1]))].tolist()
        return next(
            (self._get_concepts(row) for row in candidates if self._names["key"][row].as_py() == key), []
        )

    def _find_similar(self, terms: Sequence[str]) -> Iterator[list[tuple[float, int]]]:
        """Yield the (negated similarity, row) of the names that are most similar to each term, best first."""
        known_columns, weights, shards = self._trigrams
        columns = dict(known_columns)
        counts = _count_trigrams(map(build_name_key, terms), columns)
        # An unseen trigram gets the maximum IDF weight, which lowers the similarity to every name.
        weights = np.pad(weights, (0, len(columns) - len(known_columns)), "maximum")
        queries = _compute_tfidf(counts, weights)[:, : len(known_columns)]
        for batch_start in range(0, len(terms), _BATCH_SIZE):
            batch = queries[batch_start : batch_start + _BATCH_SIZE]
            hits: list[list[tuple[float, int]]] = [[] for _ in range(batch.shape[0])]
            for shard_index, shard in enumerate(shards):
                scores = batch @ shard
                for term_hits, (start, end) in zip(hits, itertools.pairwise(scores.indptr), strict=True):
                    offsets = start + np.flatnonzero(scores.data[start:end] >= MIN_SIMILARITY)
                    rows = scores.indices[offsets] + shard_index * _SHARD_SIZE
                    costs = -scores.data[offsets].round(5)
                    top = np.lexsort((rows, costs))[: MAX_CANDIDATES * 20]
                    term_hits += zip(costs[top].tolist(), rows[top].tolist(), strict=True)
            yield from (sorted(term_hits)[: MAX_CANDIDATES * 20] for term_hits in hits)

    def search(self, terms: Sequence[str]) -> list[SearchResult]:
        scores = {term: dict.fromkeys(self.find_exact(term), 1.0) for term in terms}
        inexact_terms = dict.fromkeys(term for term in scores if len(scores[term]) != 1)
        if self and inexact_terms:
            for term, hits in zip(inexact_terms, self._find_similar(list(inexact_terms)), strict=True):
                for cost, row in hits:
                    for concept in self._get_concepts(row) if len(scores[term]) < MAX_CANDIDATES else ():
                        scores[term].setdefault(concept, -cost)
        return [
            SearchResult(
                list(scores[term])[:MAX_CANDIDATES],
                term not in inexact_terms,
                list(scores[term].values())[:MAX_CANDIDATES],
            )
            for term in terms
        ]
