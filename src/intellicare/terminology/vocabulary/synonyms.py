"""Model-written synonym lists that map clinical-note terms to vocabulary terms."""

import functools
import re
from pathlib import Path

# Synonyms of words in MeSH headings: "Kidney Neoplasms" also matches "renal cancer".
_WORD_SYNONYMS = {
    "neoplasms": ("cancer", "tumor"),
    "kidney": ("renal",),
    "renal": ("kidney",),
    "liver": ("hepatic",),
    "heart": ("cardiac",),
    "lung": ("pulmonary",),
    "stomach": ("gastric",),
    "brain": ("cerebral",),
    "colonic": ("colon",),
    "prostatic": ("prostate",),
    "hemorrhage": ("bleeding",),
    "diseases": ("disorder", "dysfunction"),
    "disorders": ("disease",),
    "insufficiency": ("failure",),
}


@functools.cache
def load_synonyms(list_name: str) -> dict[str, str]:
    """Return the lower-case canonical term of each synonym in the file `list_name`.txt.

    Each line has the format `canonical term: synonym, synonym`.
    """
    lines = Path(__file__).with_name(f"{list_name}.txt").read_text(encoding="utf-8").lower().splitlines()
    pairs = (line.split(": ") for line in lines if line and not line.startswith("#"))
    return {synonym: canonical_term for canonical_term, synonyms in pairs for synonym in synonyms.split(", ")}


def expand_abbreviations(kind: str, term: str) -> str:
    """Return `term` with abbreviations and lay names replaced by clinical terms, if `kind` is conditions."""
    term = " ".join(term.split())
    if kind != "conditions":
        return term
    expansions = load_synonyms("abbreviations")
    # Within a longer term, expand only upper-case abbreviations: "all" and "gad" are also words.
    return expansions.get(term.lower()) or re.sub(
        r"\b[A-Z]\w*[A-Z]\w*", lambda word: expansions.get(word[0].lower(), word[0]), term
    )


def list_heading_variants(heading: str) -> list[str]:
    """Return the variants of the MeSH `heading` with words replaced by their synonyms."""
    names: list[list[str]] = [[]]
    for word in re.findall(r"[\w']+", heading.lower()):
        names = [[*name, synonym] for name in names for synonym in (word, *_WORD_SYNONYMS.get(word, ()))]
    return [" ".join(name) for name in names[1:]]
