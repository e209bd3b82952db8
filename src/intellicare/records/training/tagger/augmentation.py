"""Augmentation that makes training text resemble clinic notes and scans."""

import itertools
import random
import re
from collections.abc import Mapping, Sequence

from intellicare.records.extraction.labels import AnnotatedDocument
from intellicare.records.text import split_sentences

TERM_REPLACEMENT_RATE = 0.35
QUALIFIER_RATE = 0.1
LOWER_CASE_RATE = 0.12  # of abbreviations, which clinicians also type as "uti" or "copd"
SENTENCE_DROP_RATE = 0.6
_SPAN_QUALIFIERS = ("dry", "productive", "chronic", "acute")  # part of a condition's name, unlike the others
_QUALIFIERS = (
    *_SPAN_QUALIFIERS,
    "recurrent",
    "intermittent",
    "persistent",
    "worsening",
    "mild",
    "severe",
    "bilateral",
)
_OCR_CONFUSIONS = dict(zip("lIiOoSsBecnhgua", "1ll00558ceubqno", strict=True))


def collect_terms(documents: Sequence[AnnotatedDocument]) -> dict[str, list[str]]:
    """Return the distinct labelled terms of each kind."""
    terms: dict[str, dict[str, None]] = {}
    for document in documents:
        for mention in document.mentions:
            if 3 < mention.end - mention.start < 40:
                terms.setdefault(mention.kind, {})[document.text[mention.start : mention.end]] = None
    return {kind: list(kind_terms) for kind, kind_terms in terms.items()}


def replace_terms(
    document: AnnotatedDocument, terms: Mapping[str, Sequence[str]], rng: random.Random
) -> AnnotatedDocument:
    """Replace some mentions of a synthetic `document` by other `terms`, which only context identifies."""
    text, mentions, offset = "", [], 0
    for mention in document.mentions:
        text += document.text[offset : mention.start]
        term, offset = document.text[mention.start : mention.end], mention.end
        if terms.get(mention.kind) and rng.random() < TERM_REPLACEMENT_RATE:
            replacement = rng.choice(terms[mention.kind])
            term = replacement[0].upper() + replacement[1:] if term.istitle() else replacement
        elif mention.kind == "conditions" and term.islower() and rng.random() < QUALIFIER_RATE:
            if (qualifier := rng.choice(_QUALIFIERS)) in _SPAN_QUALIFIERS:
                term = f"{qualifier} {term}"
            else:
                text += f"{qualifier} "
        elif term.isupper() and len(term) > 2 and rng.random() < LOWER_CASE_RATE:
            term = term.lower()
        mentions.append(mention._replace(start=len(text), end=len(text) + len(term)))
        text += term
    return document._replace(text=text + document.text[offset:], mentions=mentions)


def drop_unlabelled_sentences(document: AnnotatedDocument, rng: random.Random) -> AnnotatedDocument:
    """Remove each sentence without a mention with probability `SENTENCE_DROP_RATE`, to shorten an epoch.

    A document with labelled attributes is returned unchanged, because they can depend on any sentence.
    """
    if not document.mentions or any(mention.attributes is not None for mention in document.mentions):
        return document
    text, mentions = document.text, document.mentions
    edges = [*(sentence.start for sentence in split_sentences(text)), len(text)]
    for start, end in reversed(list(itertools.pairwise(edges))):
        has_mention = any(mention.start < end and start < mention.end for mention in mentions)
        if not has_mention and rng.random() < SENTENCE_DROP_RATE:
            text, length = text[:start] + text[end:], end - start
            mentions = [
                mention._replace(start=mention.start - length, end=mention.end - length)
                if mention.start >= end
                else mention
                for mention in mentions
            ]
    return document._replace(text=text, mentions=mentions)


def add_noise(text: str, rate: float, rng: random.Random) -> str:
    """Change letter case, wrap lines or add OCR errors, each with probability `rate`. Offsets are kept."""
    if rng.random() < rate:
        change_case = rng.choice([str.upper, str.upper, str.lower])
        text = re.sub("[A-Za-z]+", lambda match: change_case(match[0]), text)
    if rng.random() < rate:
        text = re.sub(r"([^\n]{50,80}) ", "\\1\n", text)
    if rng.random() < rate:
        text = "".join(
            _OCR_CONFUSIONS.get(character, character) if rng.random() < 0.025 else character
            for character in text
        )
    return text
