"""Abbreviations that a document defines, as in "cystic fibrosis (CF)", by Schwartz and Hearst's method."""

import re

from intellicare.records.text import Span

_SHORT_FORM = re.compile(r"(?<=\S) ?\( ?([^\W_][\w-]{1,9}) ?[);,]")
# Routes, frequencies, release forms and result flags follow a name in parentheses without abbreviating it.
_DIRECTIONS = re.compile(r"P[OR]N?|I[MV]|S[CLQR]|[BQT]I?D|Q?HS|[CDEIX]R|XL|EC|OTC", re.IGNORECASE)
_MAX_LONG_FORM_LENGTH = 120


def _find_long_form_start(short_form: str, preceding_text: str) -> int | None:
    """Match the characters of `short_form` from right to left. The first must begin a word."""
    offset = len(preceding_text)
    for index, character in reversed(list(enumerate(filter(str.isalnum, short_form.lower())))):
        offset -= 1
        while offset >= 0 and (
            preceding_text[offset].lower() != character
            or (not index and preceding_text[offset - 1 : offset].isalnum())
        ):
            offset -= 1
        if offset < 0:
            return None
    return offset


def find_definitions(text: str) -> dict[str, Span]:
    """Return the span of the long form of each abbreviation, from its first definition in `text`."""
    definitions: dict[str, Span] = {}
    for match in _SHORT_FORM.finditer(text):
        short_form, end = match[1], match.start()
        if short_form == short_form.lower() or short_form in definitions:
            continue
        preceding_text = re.split(r"[.;:] |[()]|\n\n", text[max(0, end - _MAX_LONG_FORM_LENGTH) : end])[-1]
        if (offset := _find_long_form_start(short_form, preceding_text)) is None:
            continue
        long_form = preceding_text[offset:]
        word_count = len(long_form.split())
        is_direction = _DIRECTIONS.fullmatch(short_form) and word_count < len(short_form)
        if len(long_form) > len(short_form) and word_count <= 2 * len(short_form) and not is_direction:
            definitions[short_form] = Span(end - len(long_form), end)
    return definitions


def expand_term(term: str, text: str, definitions: dict[str, Span]) -> str:
    """Return `term` with the abbreviations that `text` defines replaced by their long forms."""

    def expand_word(match: re.Match[str]) -> str:
        span = definitions.get(match[0]) or definitions.get(match[0].removesuffix("s"))
        long_form = text[slice(*span)] if span else match[0]
        return "" if span and long_form.lower() in term.lower() else long_form

    return " ".join(re.sub(r"\w+", expand_word, re.sub(r"\w[\w-]*-\w+", expand_word, term)).split())
