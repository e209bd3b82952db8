"""Hyphens at the end of a printed line: removed within a word, and kept within a compound."""

import functools
import re

from intellicare.records.lexicon import is_english_word, is_known_drug
from intellicare.terminology import icd

_LINE_END_HYPHEN = re.compile(r"(?<![^\W_])([^\W_]++)-\n(?=([^\W_]++)([^\n]{0,40}))")
_WORD = re.compile(r"[^\W\d_]+(?:-[^\W\d_]+)*")
# Prefixes that take a hyphen before a whole word, unless a word list has the closed form.
_PREFIXES = re.compile(r"non|anti|post|pre|peri|mid|semi|multi|co|ex|re|alpha|beta|gamma")
# Compounds whose closed form is also a word, but a rarer spelling or one with another meaning.
_HYPHENATED_SPELLINGS = re.compile(r"(?:follow|work|check|flare)-ups?|x-rays?|(?:non|self)-[a-z]{4,}")
_COMPOUND_HEADS = re.compile(
    r"like|free|rich|positive|negative|dependent|induced|related|associated|mediated|based|resistant|deficient"
)
_SUFFIXES = re.compile(r"(?:ing|ed|ly|ment|ness|less|able|ally|[ts]ion|ity|ive|ance|ence|ous|ful|ated?)s?")


def _find_words(text: str) -> set[str]:
    """Return the lower-case words of `text`: each compound, and each of its parts."""
    return {word for match in set(_WORD.findall(text.lower())) for word in (match, *match.split("-"))}


@functools.cache
def _load_lexicon() -> set[str]:
    return _find_words(" ".join(icd.load_titles("ICD10CM").values()))


def _choose_separator(head: str, tail: str, page_words: set[str]) -> str | None:
    """Return "" for one word, "-" for a known compound, and None where no word list has either."""
    joined, compound = head + tail, f"{head}-{tail}"
    if joined in page_words:
        return ""
    if _HYPHENATED_SPELLINGS.fullmatch(compound) or compound in page_words or compound in _load_lexicon():
        return "-"
    if joined in _load_lexicon() or is_known_drug(joined) or is_english_word(joined):
        return ""
    return "-" if is_known_drug(compound) else None


def _is_compound(head: str, tail: str, page_words: set[str]) -> bool:
    """Return whether two parts whose closed form is in no word list are separate words."""

    def is_word(word: str) -> bool:
        return word in page_words or word in _load_lexicon() or is_english_word(word) or is_known_drug(word)

    if _SUFFIXES.fullmatch(tail):
        return False
    if len(head) == 1 or _PREFIXES.fullmatch(head):
        return True
    if _COMPOUND_HEADS.fullmatch(tail):
        return True
    if is_word(head) and is_word(tail):
        return len(head) > 2 or not re.search("[aeiouy]", head)  # "Rh" is not a syllable
    # A long word next to an unlisted term, as in "hemosiderin-laden". A short one can be a syllable.
    return min(len(head), len(tail)) > 4 and (is_word(head) or is_word(tail))


def join_hyphenated_lines(text: str) -> str:
    """Return a printed page with each word that spans two lines on one line."""
    if "-\n" not in text:
        return text
    page_words = _find_words(re.sub(r"(?<![^\W_])[^\W_]++-\n[^\W_]+", " ", text))

    def join_match(match: re.Match[str]) -> str:
        head, tail, remainder = match.groups()
        if tail[0].isdigit():
            is_list_item = re.match(r"[.)] ", remainder)
            return match[0] if is_list_item else f"{head}-"
        if not head.isalpha():
            return f"{head}-" if tail[0].islower() else match[0]
        separator = _choose_separator(head.lower(), tail.lower(), page_words)
        if tail[0].islower():
            if separator is None:
                is_compound = head.isupper() or _is_compound(head.lower(), tail.lower(), page_words)
                separator = "-" if is_compound else ""
            return head + separator
        # Before a capital letter the hyphen can be a minus sign that ends an item, as in "HIV-".
        return match[0] if separator is None else head + separator

    return _LINE_END_HYPHEN.sub(join_match, text)
