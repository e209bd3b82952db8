"""Linking by retrieval among a vocabulary's names and the terms of the training labels."""

import collections
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from intellicare.records.extraction import abbreviations
from intellicare.records.extraction.labels import AnnotatedDocument
from intellicare.terminology.vocabulary import Concept, Vocabulary
from intellicare.terminology.vocabulary.search import ConceptIndex, SearchResult

type Synonyms = dict[str, dict[str, str]]  # kind -> "VOCABULARY:term" -> code

MIN_SIMILARITY = 0.5
HEAD_SIMILARITY = 0.8  # assigned to an exact match of a condition's last words, as "cough" in "dry cough"
MAX_INEXACT_SIMILARITY = 0.99


class Link(NamedTuple):
    concept: Concept | None
    similarity: float  # 1 only for an unambiguous exact match
    margin: float  # over the best other concept; for an exact match, see `_select_link`


def expand_terms(text: str, spans: Iterable[tuple[int, int]]) -> list[str]:
    """Return the term at each of `spans`, with the abbreviations that `text` defines expanded."""
    definitions = abbreviations.find_definitions(text)
    return [abbreviations.expand_term(text[start:end], text, definitions) for start, end in spans]


def collect_synonyms(documents: Iterable[AnnotatedDocument]) -> Synonyms:
    """Return the most frequent code of each labelled term, in each vocabulary."""
    counts = collections.Counter[tuple[str, str, str]]()
    for document in documents:
        mentions = [mention for mention in document.mentions if mention.code]
        terms = expand_terms(document.text, (mention[1:3] for mention in mentions))
        for mention, expanded_term in zip(mentions, terms, strict=True):
            system, _, code = str(mention.code).partition(":")
            counts[mention.kind, f"{system}:{expanded_term.lower()}", code] += 1
    synonyms: Synonyms = {}
    for (kind, term, code), _ in counts.most_common():
        synonyms.setdefault(kind, {}).setdefault(term, code)
    return synonyms


def _select_link(results: Sequence[SearchResult]) -> Link:
    """Return the first exact match among the `results` of labels and vocabulary, or else the best concept.

    An exact match has margin 1 if the vocabulary has it, 0.5 if only the labels do, and 0 if they conflict.
    """
    if exact_concepts := [result.concepts[0] for result in results if result.is_exact]:
        is_conflict = exact_concepts[0].code != exact_concepts[-1].code
        return Link(exact_concepts[0], 1.0, 0.0 if is_conflict else 1.0 if results[-1].is_exact else 0.5)
    pairs = (pair for result in results for pair in zip(result.concepts, result.similarities, strict=True))
    ranked = sorted(pairs, key=lambda pair: -pair[1])
    if not ranked or ranked[0][1] < MIN_SIMILARITY:
        return Link(None, 0.0, 0.0)
    concept, similarity = ranked[0]
    runner_up = next((score for other, score in ranked if other.code != concept.code), 0.0)
    return Link(concept, min(similarity, MAX_INEXACT_SIMILARITY), similarity - runner_up)


class Linker:
    """Labelled terms are used only for the vocabulary in which `vocabulary` codes their kind."""

    def __init__(self, vocabulary: Vocabulary, synonyms: Synonyms) -> None:
        self._vocabulary, self._synonyms = vocabulary, synonyms
        self._label_indexes: dict[str, ConceptIndex] = {}
        self._links: dict[tuple[str, str], Link] = {}

    def _get_label_index(self, kind: str) -> ConceptIndex:
        if kind not in self._label_indexes:
            systems, names, concepts = self._vocabulary.list_searched_vocabularies(kind), [], {}
            for key, code in self._synonyms.get(kind, {}).items():
                system, _, term = key.partition(":")
                if system in systems:
                    if (system, code) not in concepts:
                        concept = self._vocabulary.get(system, code)
                        # The installed MeSH lacks the supplementary concepts, which labels use.
                        concepts[system, code] = concept or (
                            Concept(system, code, term) if system == "MeSH" else None
                        )
                    if concept := concepts[system, code]:
                        names.append((term, concept))
            self._label_indexes[kind] = ConceptIndex(names)
        return self._label_indexes[kind]

    def _search_terms(self, kind: str, terms: list[str]) -> list[Link]:
        label_results = self._get_label_index(kind).search(terms)
        results = zip(label_results, self._vocabulary.find_matches(kind, terms), strict=True)
        return list(map(_select_link, results))

    def _link_head(self, term: str, link: Link) -> Link:
        """Return the concept that a condition's last words name exactly, unless `link` is better."""
        words = term.split() if link.similarity < HEAD_SIMILARITY else []
        for head in (" ".join(words[start:]) for start in range(1, len(words))):
            concepts = self._get_label_index("conditions").find_exact(head)
            concepts = concepts or self._vocabulary.find_exact("conditions", head)
            if concepts and len(head) >= len(term) / 2:
                return Link(concepts[0], HEAD_SIMILARITY, 0.0)
        return link

    def link_terms(self, mentions: Sequence[tuple[str, str]]) -> list[Link]:
        """Return the link of each (kind, term)."""
        terms_by_kind = collections.defaultdict(list)
        for kind, term in dict.fromkeys(mentions):
            if (kind, term) not in self._links:
                terms_by_kind[kind].append(term)
        for kind, terms in terms_by_kind.items():
            for term, link in zip(terms, self._search_terms(kind, terms), strict=True):
                self._links[kind, term] = self._link_head(term, link) if kind == "conditions" else link
        return [self._links[mention] for mention in mentions]
