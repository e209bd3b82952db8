"""The tagger's training set, and its directory.

The `tagger` stage reads only this directory, so a code change that leaves it identical starts no training.
"""

import json
import math
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from intellicare.io.serialization import read_model, write_model
from intellicare.records.extraction.tagger import storage
from intellicare.records.extraction.tagger.tokens import TokenizedText, WordTokenizer

IGNORED = -100  # a target that is excluded from the loss
ABSENT = -1  # the target of a pointer whose field the text does not state


class Query(NamedTuple):
    """The targets of one mention or request. Indices are tokens of the text; -1 is the special token."""

    token: int  # whose output is used
    anchor: int  # from which pointer distances are measured
    classes: dict[str, Any]
    pointers: np.ndarray  # (POINTER_COUNT,)


class TrainingWindow(NamedTuple):
    text: TokenizedText
    start: int
    end: int
    tags: np.ndarray  # (tokens of the text, kinds)
    queries: list[Query]


class TrainingSet(NamedTuple):
    tokenizer: WordTokenizer
    batches: list[list[TrainingWindow]]
    synonyms: dict[str, dict[str, str]]
    corpora: list[str]


def write_training_set(training_set: TrainingSet, directory: Path) -> None:
    """Write the batches as JSON, in which each integer array is a reference into one flat array."""
    arrays: dict[int, tuple[int, np.ndarray]] = {}  # by identity, since a document's windows share arrays
    value_count = 0

    def encode_numpy(value: np.ndarray | np.generic) -> Any:
        nonlocal value_count
        if isinstance(value, np.generic):
            return value.item()
        if id(value) not in arrays:
            arrays[id(value)] = value_count, value.astype(np.int32, casting="same_kind").ravel()
            value_count += value.size
        return {"offset": arrays[id(value)][0], "shape": value.shape}

    content = {
        "batches": json.dumps(training_set.batches, default=encode_numpy),
        "synonyms": training_set.synonyms,
        "corpora": training_set.corpora,
    }
    values = np.concatenate([np.empty(0, np.int32), *(array for _, array in arrays.values())])
    write_model(directory, content, {"values": values}, "windows")
    storage.save_tokenizer(training_set.tokenizer, directory)


def read_training_set(directory: Path) -> TrainingSet:
    content, arrays = read_model(directory, "windows")
    values = arrays["values"].astype(np.int64)

    def decode_array(item: dict[str, Any]) -> Any:
        if "offset" not in item:
            return item
        return values[item["offset"] : item["offset"] + math.prod(item["shape"])].reshape(item["shape"])

    batches = [
        [
            TrainingWindow(TokenizedText(*text), start, end, tags, [Query(*query) for query in queries])
            for text, start, end, tags, queries in batch
        ]
        for batch in json.loads(content["batches"], object_hook=decode_array)
    ]
    return TrainingSet(storage.load_tokenizer(directory), batches, content["synonyms"], content["corpora"])
