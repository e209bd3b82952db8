"""Heading-like labels in running text, and the patterns that distinguish headings from list items."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from intellicare.records.lexicon import is_known_drug

MAX_LABEL_LENGTH = 60

RELATIVE = re.compile(
    r"\b(?:(?:grand|step)?(?:mother|father|parent|son|daughter)|sister|brother|sibling|aunt|uncle|cousin|niece"
    r"|nephew|mom|mum|dad|child|children|relative|relation|maternal|paternal|family|familial|twin)s?\b",
    re.IGNORECASE,
)
# The body of a section that lists nothing.
NO_ITEMS = re.compile(
    r"\W*(?:none(?: \w+){0,2}|nil(?: \w+)?|nk[df]?a|n/?a|negative|denies|denied|unknown|unremarkable"
    r"|non-? ?contributory|not \w+(?: \w+)?|no (?:known|significant|relevant|pertinent)(?: \w+){0,3})\W*",
    re.IGNORECASE,
)
SECTION_WORD = re.compile(
    r"\b(?:history|plans?|steps|therap(?:y|ies)|treatments?|regimen|course|summary|assessment|impressions?"
    r"|issues|concerns|complaints?|problems|diagnos[ei]s|management|recommendations?|discussion|care|exam\w*"
    r"|evaluation|results|visit|progress|orders|today'?s?|current|active|ongoing|conditions)\b",
    re.IGNORECASE,
)
# Attributes and categories of the items of an allergy list or a family history.
_ITEM_LABEL = re.compile(
    r"(?:\w+ )?(?:reactions?|severity|criticality|onset|substance|allergens?|foods?|environment\w*|latex"
    r"|contrast|dyes?|tape|adhesives?|iodine|shellfish|peanuts?|nuts?|eggs?|sulfa|nsaids?|\w+cillins?)"
    r"|status|type|noted|comments?|notes?|source|agents?|drugs?|seasonal|others?|conditions?|relationship"
    r"|deceased|alive|(?:posi|nega)tive(?: for)?|cause(?: of death)?|age .*|.*allerg.*|.*intoleran.*",
    re.IGNORECASE,
)
_REACTION = re.compile(
    r"\b(?:rash|hives|urticaria|itch|prurit|anaphyla|angioedema|swelling|nausea|vomit|upset|reaction|allerg"
    r"|intoleran|cause[sd])",
    re.IGNORECASE,
)
_LABEL_END = re.compile(r"(?:\*\*|__)?(?: ?:(?:\*\*|__)?|(?<=[A-Z]{3}) [-\u2013\u2014](?= ))[^\S\n\f]*")
# Upper-case words without a colon, between a sentence or "none" and text that is not in upper case.
UNMARKED_LABEL = re.compile(
    r"(?:(?<=[.;] )|(?<=NKDA )|(?<=[Nn]one ))([A-Z][A-Z /&]{2,58}[A-Z]) (?=[A-Za-z][a-z])"
)
# A label with a count or a date before its colon, as in "Medications (3):", or with a dash for a colon.
QUALIFIED_LABEL = re.compile(
    r"(?:^|(?<=[.;] )|(?<=  ))([A-Z][A-Za-z /&]{2,40}?)"
    r"(?:(?: \([^()\n]{0,20}\d[^()\n]{0,20}\)| (?:as of|on) (?:[A-Z][a-z]+ )?\d[\w/ ,.-]{3,16}):| -(?= ))"
    r"[^\S\n\f]*\n?",
    re.MULTILINE,
)
_LABEL_WORDS = re.compile(r"(?:[^\W\d_]|[/&'()-]| (?! ))*")
_SEPARATOR = re.compile(r"(?:[.;!?|\n\f\t]|  |\A)[ *_]*\Z")


class HeadingLabel(NamedTuple):
    """The words before a colon. Any trailing subsequence of them can be a heading."""

    start: int  # of the first word
    text: str
    body_start: int  # the offset after the colon
    follows_separator: bool  # it starts a line, a sentence or a cell


def find_labels(text: str) -> Iterator[HeadingLabel]:
    for match in _LABEL_END.finditer(text):
        reversed_prefix = text[max(match.start() - MAX_LABEL_LENGTH, 0) : match.start()][::-1]
        words = _LABEL_WORDS.match(reversed_prefix)
        if words and (name := words[0][::-1].lstrip(" /&')-")):
            start = match.start() - len(name)
            yield HeadingLabel(
                start, name, match.end(), bool(_SEPARATOR.search(text[max(start - 8, 0) : start]))
            )


def is_item_name(name: str) -> bool:
    """Return whether `name` is a drug, a relative, or an attribute of an allergy or a relative."""
    return bool(_ITEM_LABEL.fullmatch(name) or RELATIVE.search(name)) or is_known_drug(name.lower())


def is_item_description(clause: str, *, is_allergy: bool) -> bool:
    """Return whether the `clause` after a label describes an allergy or, without `is_allergy`, a relative."""
    return bool((_REACTION if is_allergy else RELATIVE).search(clause))
