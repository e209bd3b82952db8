"""Counts of the terms and boundary words in training labels, from which confidence features are computed."""

import collections
import re
from collections.abc import Iterable

from intellicare.records.extraction.labels import AnnotatedDocument

# "kind words" -> (training mentions with this kind and text, occurrences in the training texts)
# "kind word <", "kind > word" -> (occurrences inside a mention, occurrences inside or adjacent to one)
Lexicon = dict[str, tuple[int, int]]

_WORD_PATTERN = re.compile(r"\w+")
_MAX_NGRAM_LENGTH = 8  # in words, for the terms whose occurrences are counted


def split_words(text: str) -> list[str]:
    return _WORD_PATTERN.findall(text.lower())


def _count_ngrams(text: str) -> collections.Counter[str]:
    words = split_words(text)
    return collections.Counter(
        " ".join(words[index : index + size])
        for size in range(1, _MAX_NGRAM_LENGTH + 1)
        for index in range(len(words) - size + 1)
    )


def find_adjacent_words(text: str, start: int, end: int) -> tuple[list[str], list[str]]:
    """Return the words before `start` and after `end`, each omitted if punctuation separates it."""
    before = re.findall(r"(\w+),?[\s/-]*\Z", text[max(0, start - 40) : start].lower())
    return before, re.findall(r"\A,?[\s/-]*(\w+)", text[end : end + 40].lower())


def _count_boundary_words(documents: list[AnnotatedDocument], is_public: bool) -> Lexicon:
    inside_counts, adjacent_counts = collections.Counter[str](), collections.Counter[str]()
    for document in documents:
        for mention in document.mentions:
            words = split_words(document.text[mention.start : mention.end])
            inside_counts.update(make_boundary_keys(mention.kind, words[:-1], words[1:]))
            adjacent_counts.update(
                make_boundary_keys(
                    mention.kind, *find_adjacent_words(document.text, mention.start, mention.end)
                )
            )
    return {
        key: (inside_counts[key], count)
        for key, count in (inside_counts + adjacent_counts).items()
        if is_public or inside_counts[key]
    }


def make_boundary_keys(kind: str, before: list[str], after: list[str]) -> list[str]:
    return [*(f"{kind} {word} <" for word in before), *(f"{kind} > {word}" for word in after)]


def estimate_extension_probability(keys: list[str], term_counts: Lexicon) -> float:
    """Return the smoothed probability that the adjacent word in `keys` belongs to the mention."""
    return sum(
        (inside_count + 0.3) / (count + 1)
        for inside_count, count in (term_counts.get(key, (0, 0)) for key in keys)
    )


def build_lexicon(documents: Iterable[AnnotatedDocument], *, is_public: bool) -> Lexicon:
    """Count the labelled terms and the boundary words of `documents`.

    A word that was never labelled predicts a false positive, but in patient notes it may be a name, so such
    words are stored only if `is_public`.
    """
    label_counts, occurrence_counts = collections.Counter[str](), collections.Counter[str]()
    documents = list(documents)
    for document in documents:
        for mention in document.mentions:
            label_counts[
                " ".join([mention.kind, *split_words(document.text[mention.start : mention.end])])
            ] += 1
    for document in documents:
        for phrase, count in _count_ngrams(document.text).items():
            for kind in document.kinds:
                if (is_public and " " not in phrase) or f"{kind} {phrase}" in label_counts:
                    occurrence_counts[f"{kind} {phrase}"] += count
    terms = {
        key: (label_counts[key], max(count, label_counts[key]))
        for key, count in sorted(occurrence_counts.items())
    }
    return terms | _count_boundary_words(documents, is_public)
