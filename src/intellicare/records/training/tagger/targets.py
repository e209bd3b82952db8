"""Conversion of labelled documents and requests to training windows."""

import itertools
import random
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from intellicare.records.extraction import assertion_rules
from intellicare.records.extraction.labels import AnnotatedDocument, Example, Mention
from intellicare.records.extraction.tagger import outputs, tokens
from intellicare.records.extraction.tagger.tokens import TokenizedText, WordTokenizer
from intellicare.records.tasks import KINDS
from intellicare.records.text import Span, find_occurrences
from intellicare.records.training.tagger.training_set import ABSENT, IGNORED, Query, TrainingWindow
from intellicare.records.training.tagger.weak_labels import WeakLabeler

REQUEST_TASKS = ("header", "section", "boundary")
_MAX_FIELD_DISTANCE = 200  # characters between a mention and its attribute
_MAX_TRAILING_DISTANCE = 70  # characters within which an attribute after its mention takes precedence


def _build_tags(text: TokenizedText, kinds: Sequence[str], mentions: Sequence[Mention]) -> np.ndarray:
    """Return the tag of each word's first token. The kinds that are not in `kinds` are masked."""
    tags = np.full((len(text.token_ids), len(outputs.TAGGED_KINDS)), IGNORED)
    for kind in kinds:
        tags[text.word_tokens, outputs.TAGGED_KINDS.index(kind)] = outputs.OUTSIDE
    for mention in sorted(mentions, key=lambda mention: mention.end - mention.start):
        if words := text.find_words(mention.start, mention.end):
            column = outputs.TAGGED_KINDS.index(mention.kind)
            tags[text.word_tokens[words], column] = outputs.INSIDE
            tags[text.word_tokens[words[0]], column] = outputs.BEGIN
    return tags


def _select_occurrence(source: str, occurrences: Sequence[Span], span: tuple[int, int]) -> Span:
    """Return the occurrence of an attribute's text that belongs to the mention at `span`.

    In a list, the nearest "daily" or "mg/dL" is often the last word of the previous item.
    """
    for occurrence in occurrences:
        is_prefix = source[occurrence.end : span[0]] in (" ", " of ")  # as in "IV heparin" or "5 mg of"
        if is_prefix or 0 <= occurrence.start - span[1] <= _MAX_TRAILING_DISTANCE:
            return occurrence
    return min(occurrences, key=lambda other: max(other.start - span[1], 4 * (span[0] - other.end)))


def _build_pointers(
    source: str, text: TokenizedText, names: Sequence[str], values: Mapping[str, Any], span: tuple[int, int]
) -> np.ndarray:
    """Return the first and last token of each quotation in `values`, for the mention at `span`."""
    pointers = np.full((len(outputs.FIELDS), 2), IGNORED)
    search_range = max(0, span[0] - _MAX_FIELD_DISTANCE), span[1] + _MAX_FIELD_DISTANCE
    for name in names:
        if not values.get(name):
            pointers[outputs.FIELDS.index(name)] = ABSENT
            continue
        # `find_occurrences` matches only words, and the unit "%" is none.
        occurrences = find_occurrences(source, values[name], *search_range) or [
            Span(*match.span())
            for match in re.compile(re.escape(values[name])).finditer(source, *search_range)
        ]
        if occurrences and (words := text.find_words(*_select_occurrence(source, occurrences, span))):
            pointers[outputs.FIELDS.index(name)] = text.word_tokens[[words[0], words[-1]]]
    return pointers.ravel()


def _iterate_mention_queries(
    source: str, text: TokenizedText, mentions: Sequence[Mention], rng: random.Random
) -> Iterator[Query]:
    for kind, start, end, _, attributes in mentions:
        if attributes is not None and (words := text.find_words(start, end)):
            classes = {
                "negated": bool(attributes.get("negated")),
                "subject": attributes.get("subject") or "patient",
                # No public corpus labels the status, so the rules supply it where a template does not.
                "status": attributes.get("assertion")
                or assertion_rules.apply_rules(source, start, end).status,
            }
            names = outputs.ATTRIBUTES_BY_KIND.get(kind, ())
            pointers = _build_pointers(source, text, names, attributes, (start, end))
            yield Query(text.word_tokens[rng.choice(words)], text.word_tokens[words[-1]], classes, pointers)


def build_document_windows(
    tokenizer: WordTokenizer, document: AnnotatedDocument, noisy_text: str, rng: random.Random
) -> Iterator[TrainingWindow]:
    """Partition `document` at random offsets. `noisy_text` replaces its text, and has the same offsets."""
    text = tokenizer.tokenize_text(noisy_text)
    tags = _build_tags(text, document.kinds, document.mentions)
    queries = list(_iterate_mention_queries(document.text, text, document.mentions, rng))
    edges = [0]
    while (remaining := len(tags) - edges[-1]) > tokens.WINDOW_TOKENS:
        longest = min(tokens.WINDOW_TOKENS, remaining - tokens.OVERLAP_TOKENS)
        edge = edges[-1] + rng.randint(longest * 3 // 4, longest)
        edges.append(int(text.word_tokens[text.word_tokens.searchsorted(edge, "right") - 1]))
    for start, end in itertools.pairwise([*edges, len(tags)] if len(tags) else []):
        yield TrainingWindow(
            text, start, end, tags, [query for query in queries if start <= query.token < end]
        )


def build_request_window(
    tokenizer: WordTokenizer, example: Example, noisy_text: str, labeler: WeakLabeler, rng: random.Random
) -> TrainingWindow:
    """Return the window of a header, section or boundary `example`, with weak labels for its mentions."""
    source, text = tokens.format_request(example.question), tokenizer.tokenize_text(noisy_text)
    end, mentions = min(len(text.token_ids), tokens.MAX_REQUEST_TOKENS), labeler.find_mentions(source)
    names: Sequence[str] = ()
    values, classes = {}, {example.question.task: example.answer}
    if example.question.task == "header":
        names, values = outputs.HEADER_FIELDS, example.answer
        classes = {"type": values["type"], "visit": values.get("visit")}
    request_query = Query(-1, -1, classes, _build_pointers(source, text, names, values, (0, len(source))))
    tags = _build_tags(text, KINDS, mentions)
    is_known = np.array(
        [
            labeler.is_outside(source[slice(*span)])
            for span in zip(text.word_starts, text.word_ends, strict=True)
        ],
        bool,
    )
    for name in names:  # names and dates in a header are not mentions
        for span in find_occurrences(source, values.get(name, "")):
            is_known[text.find_words(*span)] = True
    is_known |= (tags[text.word_tokens] > outputs.OUTSIDE).any(1)
    tags[text.word_tokens[~is_known]] = IGNORED
    mention_queries = _iterate_mention_queries(source, text, mentions, rng)
    return TrainingWindow(
        text, 0, end, tags, [request_query, *(query for query in mention_queries if query.token < end)]
    )
