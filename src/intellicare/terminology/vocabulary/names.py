"""Normalization of concept names to keys, and the table of each key's concepts."""

import itertools
import re
import unicodedata
from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow as pa

from intellicare.terminology.vocabulary.concepts import Concept

_CONVERSION_BATCH_SIZE = 20_000  # bounds the number of names that are Python objects at one time
_CONCEPT_TYPE = pa.struct(zip(Concept._fields, [*[pa.string()] * 3, pa.int64()], strict=True))
_NAME_SCHEMA = pa.schema([("key", pa.string()), ("concepts", pa.list_(_CONCEPT_TYPE))])
_STOP_WORDS = frozenset(("of", "the", "in", "and", "unspecified", "nos"))


def tokenize_name(name: str) -> list[str]:
    """Return the lower-case tokens of `name`, without accents, possessives, plurals or stop words.

    A plus sign is kept, so that HER2+ differs from HER2-.
    """
    name = unicodedata.normalize("NFKD", name.casefold().replace("\N{RIGHT SINGLE QUOTATION MARK}", "'"))
    name = re.sub(r"[\u0300-\u036f]|'s\b|(?<=\w\w[^\Wsui\d])s\b", "", name)
    return [word for word in re.findall(r"\d+\.\d+|[^\W_]+|[+%]", name) if word not in _STOP_WORDS]


def build_name_key(name: str) -> str:
    """Return the normalized tokens of `name`, sorted unless several are numbers, whose order matters."""
    tokens = tokenize_name(name)
    return " ".join(tokens if sum(word[0].isdigit() for word in tokens) > 1 else sorted(tokens))


def _get_specificity_key(concept: Concept) -> tuple[bool, int, str]:
    return "unspecified" not in concept.name.lower(), len(concept.name), concept.code


def _rank_concepts(key: str, concepts: list[Concept]) -> list[int]:
    """Return the indices of the distinct `concepts` that `key` names, best first."""
    distinct = list(dict.fromkeys(concepts))
    if len(distinct) > 1:
        # A concept's primary name takes precedence over another concept's synonym.
        primary_concepts = [concept for concept in distinct if build_name_key(concept.name) == key]
        distinct = sorted(primary_concepts or distinct, key=_get_specificity_key)
    indices = {concept: index for index, concept in enumerate(concepts)}
    return [indices[concept] for concept in distinct]


def _convert_names(names: Iterable[tuple[str, Concept]]) -> tuple[pa.DictionaryArray, pa.StructArray]:
    """Return the key and the concept of each name whose key is not empty."""
    keys, concepts = [pa.array([], pa.string())], [pa.array([], _CONCEPT_TYPE)]
    pairs = ((key, concept) for name, concept in names if (key := build_name_key(name)))
    for batch in itertools.batched(pairs, _CONVERSION_BATCH_SIZE, strict=False):
        keys.append(pa.array([key for key, _ in batch], pa.string()))
        concepts.append(pa.array([concept for _, concept in batch], _CONCEPT_TYPE))
    return pa.concat_arrays(keys).dictionary_encode(), pa.concat_arrays(concepts)


def build_name_table(names: Iterable[tuple[str, Concept]], shard_size: int) -> pa.Table:
    """Return each distinct key with its concepts, in order of first occurrence, in chunks of `shard_size`."""
    keys, concepts = _convert_names(names)
    key_ids = keys.indices.to_numpy()
    order, offsets = key_ids.argsort(kind="stable"), np.r_[0, np.bincount(key_ids).cumsum()]

    def iterate_rows(key_range: range) -> Iterator[list[int]]:
        for key_id in key_range:
            rows = order[offsets[key_id] : offsets[key_id + 1]].tolist()
            if len(rows) > 1:
                candidates = [Concept(**concepts[row].as_py()) for row in rows]
                rows = [rows[index] for index in _rank_concepts(keys.dictionary[key_id].as_py(), candidates)]
            yield rows

    batches = []
    for start in range(0, len(keys.dictionary), shard_size):
        shard_keys = keys.dictionary[start : start + shard_size]
        rows = pa.array(iterate_rows(range(start, start + len(shard_keys))), pa.list_(pa.int64()))
        shard_concepts = pa.ListArray.from_arrays(rows.offsets, concepts.take(rows.values))
        batches.append(pa.record_batch([shard_keys, shard_concepts], schema=_NAME_SCHEMA))
    return pa.Table.from_batches(batches, _NAME_SCHEMA)
