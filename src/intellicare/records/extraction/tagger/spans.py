"""Conversion of the tagger's begin-inside-outside outputs to spans, each with its probability."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy import special

from intellicare.records.extraction import abbreviations
from intellicare.records.extraction.tagger.outputs import BEGIN, COLUMNS, INSIDE, OUTSIDE, TAGGED_KINDS
from intellicare.records.extraction.tagger.tokens import TokenizedText
from intellicare.records.text import find_occurrences

# Weights in the probability that a word is in a mention.
DOCUMENT_WEIGHT = 0.4  # of the mean over the word's occurrences
LONG_FORM_WEIGHT = 0.5  # of its long form, if the word is an abbreviation that the document defines
MENTION_THRESHOLD = 0.4
_MIN_PROBABILITY = 1e-9
_EDGE_WORDS = frozenset([*",.;:/-", "and", "or", "of", "the", "with", "in", "to"])


class TaggedSpan(NamedTuple):
    kind: str
    words: range
    log_probability: float  # that a mention has exactly these words
    presence: float  # the highest probability among its words of being in a mention


def _smooth_over_occurrences(text: str, tokens: TokenizedText, inside: np.ndarray) -> np.ndarray:
    word_ids: dict[str, int] = {}
    offsets = zip(tokens.word_starts.tolist(), tokens.word_ends.tolist(), strict=True)
    ids = np.array([word_ids.setdefault(text[start:end], len(word_ids)) for start, end in offsets])
    sums = np.zeros((len(word_ids), inside.shape[1]))
    np.add.at(sums, ids, inside)
    # Short words and punctuation belong to a mention only through their neighbors.
    is_content = np.array([word.isalpha() and len(word) > (1 if word.isupper() else 4) for word in word_ids])
    means = (sums / np.bincount(ids)[:, None])[ids]
    return inside + DOCUMENT_WEIGHT * is_content[ids, None] * (means - inside)


def _iterate_abbreviations(text: str, tokens: TokenizedText) -> Iterator[tuple[range, list[range]]]:
    """Yield the words of each long form, and those of each occurrence of its abbreviation."""
    for short_form, long_span in abbreviations.find_definitions(text).items():
        spans = (
            span for span in find_occurrences(text, short_form) if not text[span.end : span.end + 1].isalnum()
        )
        occurrences = [words for span in spans if (words := tokens.find_words(*span))]
        if occurrences and (long_words := tokens.find_words(*long_span)):
            yield long_words, occurrences


def compute_tag_probabilities(text: str, tokens: TokenizedText, word_vectors: np.ndarray) -> np.ndarray:
    """Return probabilities of shape (words, kinds, 3), made consistent across the document."""
    logits = word_vectors[:, COLUMNS["tags"]].reshape(len(word_vectors), -1, 3)
    probabilities = special.softmax(logits.astype(np.float64), axis=-1)
    inside = _smooth_over_occurrences(text, tokens, probabilities[..., BEGIN:].sum(-1))
    for long_words, occurrences in list(_iterate_abbreviations(text, tokens)):
        # The last word is usually the head of the long form, so it counts as much as all words together.
        long_inside = (inside[long_words].mean(0) + inside[long_words[-1]]) / 2
        short_inside = inside[[words[0] for words in occurrences]].mean(0)
        for words in occurrences:
            inside[words] = LONG_FORM_WEIGHT * long_inside + (1 - LONG_FORM_WEIGHT) * short_inside
            probabilities[words.start + 1 : words.stop, :, BEGIN] = 0
    probabilities[..., BEGIN:] *= (inside / probabilities[..., BEGIN:].sum(-1).clip(1e-300))[..., None]
    probabilities[..., OUTSIDE] = 1 - inside
    return probabilities


def _iterate_word_ranges(probabilities: np.ndarray, is_attached: np.ndarray) -> Iterator[range]:
    is_inside = np.r_[False, probabilities[:, OUTSIDE] < 1 - MENTION_THRESHOLD, False]
    prefers_inside = (probabilities[:, INSIDE] >= probabilities[:, BEGIN]) | is_attached
    is_continued = np.r_[prefers_inside, False] & is_inside[1:] & is_inside[:-1]
    starts, ends = (np.flatnonzero(flags & ~is_continued) for flags in (is_inside[1:], is_inside[:-1]))
    return map(range, starts.tolist(), ends.tolist(), strict=True)


def _trim_words(text: str, tokens: TokenizedText, words: range) -> range:
    """Remove punctuation and conjunctions from the ends of `words`, and a parenthesis that is not closed."""
    spellings = [text[tokens.word_starts[index] : tokens.word_ends[index]].lower() for index in words]
    start, end = 0, len(spellings)
    if spellings.count("(") > spellings.count(")") and spellings[0] != "(":
        end = spellings.index("(")
    while start < end and spellings[start] in _EDGE_WORDS | {")", "]"}:
        start += 1
    while start < end and spellings[end - 1] in _EDGE_WORDS | {"(", "["}:
        end -= 1
    return words[start:end]


def _iterate_spans(
    text: str, tokens: TokenizedText, kind: str, probabilities: np.ndarray, is_attached: np.ndarray
) -> Iterator[TaggedSpan]:
    for candidate in _iterate_word_ranges(probabilities, is_attached):
        words = _trim_words(text, tokens, candidate)
        if words and any(map(str.isalpha, text[tokens.word_starts[words[0]] : tokens.word_ends[words[-1]]])):
            rows = probabilities[words.start : words.stop]
            continuation = probabilities[words.stop : words.stop + 1, INSIDE].sum()
            probability = rows[0, BEGIN] * rows[1:, INSIDE].prod() * (1 - continuation)
            presence = float(1 - rows[:, OUTSIDE].min())
            yield TaggedSpan(kind, words, math.log(max(probability, _MIN_PROBABILITY)), presence)


def find_spans(
    text: str, tokens: TokenizedText, word_vectors: np.ndarray, kinds: Sequence[str]
) -> list[TaggedSpan]:
    """Return the spans of `kinds`, sorted by offset."""
    probabilities = compute_tag_probabilities(text, tokens, word_vectors)
    is_attached = np.zeros(len(probabilities), bool)  # to the previous word, as the digit in "B12"
    for index in np.flatnonzero(tokens.word_starts[1:] == tokens.word_ends[:-1]) + 1:
        is_attached[index] = text[tokens.word_starts[index] - 1 : tokens.word_starts[index] + 1].isalnum()
    spans = [
        span
        for kind in kinds
        for span in _iterate_spans(
            text, tokens, kind, probabilities[:, TAGGED_KINDS.index(kind)], is_attached
        )
    ]
    return sorted(spans, key=lambda span: span.words.start)
