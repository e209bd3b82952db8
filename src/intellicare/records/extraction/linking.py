"""Linking of mentions to codes. The model selects among retrieved concepts, so it cannot invent a code."""

from collections.abc import Iterable, Sequence
from typing import cast

from intellicare.records import schema
from intellicare.records.extraction.labels import AnnotatedDocument, Example
from intellicare.records.inference.model import CONFIDENT_LOG_PROBABILITY, Model
from intellicare.records.row_types import CodeColumns
from intellicare.records.tasks import TaskRequest, format_numbered_list
from intellicare.terminology.vocabulary import Concept, Vocabulary, synonyms
from intellicare.terminology.vocabulary.concepts import format_code
from intellicare.terminology.vocabulary.search import SearchResult

_MAX_NAME_WORDS = 12  # maximum words of a concept name in a prompt


def _truncate_name(name: str) -> str:
    """Shorten `name` by removing its middle words, because related concept names differ at the end."""
    words = name.removesuffix(", initial encounter").split()
    return " ".join(
        words
        if len(words) <= _MAX_NAME_WORDS
        else [*words[: _MAX_NAME_WORDS // 2], "...", *words[-_MAX_NAME_WORDS // 2 :]]
    )


def _build_request(kind: str, term: str, match: SearchResult) -> TaskRequest | None:
    """Build the `link` request; None if `match` is exact or has no concepts."""
    if match.is_exact or not match.concepts:
        return None
    # Lowercasing tokenizes a word identically in the term and the names, and reduces the token count.
    names = format_numbered_list(_truncate_name(concept.name).lower() for concept in match.concepts)
    return TaskRequest(
        "link", {"term": synonyms.expand_abbreviations(kind, term).lower(), "candidates": names}
    )


def _retrieve_matches(
    vocabulary: Vocabulary, mentions: Iterable[tuple[str, str]]
) -> dict[tuple[str, str], SearchResult]:
    terms: dict[str, list[str]] = {}
    for kind, term in dict.fromkeys(mentions):
        terms.setdefault(kind, []).append(term)
    return {
        (kind, term): match
        for kind, kind_terms in terms.items()
        for term, match in zip(kind_terms, vocabulary.find_matches(kind, kind_terms), strict=True)
    }


def link_mentions(
    model: Model | None, vocabulary: Vocabulary, mentions: Sequence[tuple[str, str]]
) -> list[tuple[Concept | None, bool]]:
    """Return (concept, is_confident) for each (kind, term). Without `model`, use the top candidate."""
    matches = _retrieve_matches(vocabulary, mentions)
    choices = {key: (1, match.is_exact) for key, match in matches.items()}
    if model is not None:
        requests = {
            key: request for key, match in matches.items() if (request := _build_request(*key, match))
        }
        distinct_requests = {tuple(request.fields.values()): request for request in requests.values()}
        responses = dict(
            zip(distinct_requests, model.run_tasks(list(distinct_requests.values())), strict=True)
        )
        for key, request in requests.items():
            response = responses[tuple(request.fields.values())]
            choices[key] = response.value, response.log_probability >= CONFIDENT_LOG_PROBABILITY
    concepts = {key: dict(enumerate(matches[key].concepts, 1)).get(choices[key][0]) for key in matches}
    return [(concepts[mention], choices[mention][1]) for mention in mentions]


def build_examples(documents: Iterable[AnnotatedDocument], vocabulary: Vocabulary) -> list[Example]:
    """Build an example for each distinct term and code that `link_mentions` would send to the model.

    Codes of other vocabularies, and mentions with several codes or none, are skipped.
    """
    labelled = []
    for document in documents:
        for mention in document.mentions:
            system, _, code = (mention.code or "").partition(":")
            if code.replace(".", "").isalnum() and vocabulary.has_vocabulary(system):
                term = document.text[mention.start : mention.end]
                labelled.append(
                    ((mention.kind, term), (system, format_code(system, code)), str(mention.code))
                )
    matches = _retrieve_matches(vocabulary, (mention for mention, _, _ in labelled))
    examples_by_key: dict[tuple[object, ...], Example] = {}
    for key, expected_code, label in labelled:
        codes = [(concept.vocabulary, concept.code) for concept in matches[key].concepts]
        if request := _build_request(*key, matches[key]):
            answer = codes.index(expected_code) + 1 if expected_code in codes else 0
            examples_by_key.setdefault(
                (request.fields["term"], expected_code), Example(request, answer, (label,))
            )
    return list(examples_by_key.values())


def get_code_columns(concept: Concept | None) -> CodeColumns:
    """Return the columns of `concept`, which are all null if it is None."""
    return cast(CodeColumns, dict(zip(schema.CODE, concept or [None] * len(schema.CODE), strict=True)))
