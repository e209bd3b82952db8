"""Conversion of the tagger's outputs to classes and quotations, each with its probability."""

import math
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from intellicare.records.extraction.tagger import outputs
from intellicare.records.extraction.tagger.tokens import TokenizedText

MAX_FIELD_WORDS = 14
# A period after a single letter, as in "p.o. BID", ends no sentence.
_CLAUSE_END = re.compile(r"(?<!\b[A-Za-z])\.(?=\s+[A-Z][A-Za-z])|\b(?:then|followed by)\b|\n[ \t]*\n")
_JOINING_TEXT = re.compile(r"[ ,()/-]*(?:and |or )?", re.IGNORECASE)


class TaggedMention(NamedTuple):
    kind: str
    start: int
    end: int
    log_probability: float  # of the span
    answer_log_probability: float  # of the span, the assertion, the subject and the attributes
    agreement: float  # the probability that it overlaps a mention of its kind
    attributes: dict[str, Any]  # as the `attributes` task states them
    assertion: str  # affirmed, negated, possible, hypothetical or historical


class EncodedWindow(NamedTuple):
    start: int  # the index of its first token
    vectors: np.ndarray  # (tokens, OUTPUT_SIZE)


def decode_class(name: str, logits: np.ndarray) -> tuple[Any, float]:
    """Return the most probable label of the output `name`, and its log-probability."""
    index = logits.argmax()
    return outputs.CLASSES[name][index], -math.log(np.exp(logits - logits[index]).sum())


def decode_fields(
    text: str,
    tokens: TokenizedText,
    window: EncodedWindow,
    source: np.ndarray,
    source_token: int,
    names: Sequence[str],
    distance_bias: np.ndarray,
    field_words: range,
) -> tuple[dict[str, str], dict[str, float]]:
    """Return the quotations among the fields `names` of the output `source`, and each log-probability.

    A quotation begins in `field_words`. The probability of other words is not reassigned to these.
    """
    first, end = tokens.word_tokens.searchsorted([window.start, window.start + len(window.vectors)])
    word_tokens = tokens.word_tokens[first:end]
    logits = outputs.compute_pointer_logits(
        source, window.vectors[word_tokens - window.start], word_tokens - source_token, distance_bias
    )
    scores = np.vstack([logits, np.zeros(outputs.POINTER_COUNT)])  # the last row is "absent"
    scores -= np.logaddexp.reduce(scores, axis=0)
    indices = np.arange(first, end)
    scores[:-1][(indices < field_words.start) | (indices >= field_words.stop), ::2] = -np.inf
    quotations, log_probabilities = {}, {}
    for name in names:
        column = 2 * outputs.FIELDS.index(name)
        start_index = scores[:, column].argmax()
        log_probabilities[name] = float(scores[start_index, column])
        if start_index < len(word_tokens):
            end_scores = scores[:-1, column + 1][start_index : start_index + MAX_FIELD_WORDS]
            start, last = first + start_index, first + start_index + end_scores.argmax()
            quotations[name] = " ".join(text[tokens.word_starts[start] : tokens.word_ends[last]].split())
            log_probabilities[name] += float(end_scores.max() - np.logaddexp.reduce(end_scores))
    return quotations, log_probabilities


def find_field_ranges(text: str, tokens: TokenizedText, spans: Sequence[range]) -> list[range]:
    """Return the words in which each of the sorted `spans` of one kind can have its attributes.

    They end with the clause, or at a neighboring mention that is not joined as in "Lasix (furosemide)".
    """
    groups: list[list[range]] = []
    for words in spans:
        gap_start = tokens.word_ends[groups[-1][-1][-1]] if groups else 0
        if groups and _JOINING_TEXT.fullmatch(text, gap_start, tokens.word_starts[words[0]]):
            groups[-1].append(words)
        else:
            groups.append([words])
    ranges = []
    for index, group in enumerate(groups):
        start, end = tokens.word_starts[group[0][0]], tokens.word_ends[group[-1][-1]]
        lower = tokens.word_ends[groups[index - 1][-1][-1]] if index else 0
        upper = tokens.word_starts[groups[index + 1][0][0]] if index + 1 < len(groups) else len(text)
        for match in _CLAUSE_END.finditer(text, lower, start + 2):
            lower = min(start, match.end())
        if next_match := _CLAUSE_END.search(text, end, upper + 2):
            upper = min(upper, next_match.start())
        ranges += [tokens.find_words(lower, upper)] * len(group)
    return ranges
