"""Normalization of date phrases: letter case, hedges, prepositions and number words."""

import re

from intellicare.io.date_parser import (
    CALENDAR_NAMES,
)

_COUNTS = "one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen"
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_NUMBERS = {
    **{word: n for n, word in enumerate(f"{_COUNTS} seventeen eighteen nineteen".split(), 1)},
    **{word: 10 * n for n, word in enumerate(_TENS.split(), 2)},
    "couple": 2,
}
_HEDGE = (
    r"~|\b(?:about|around|approximately|approx\b\.?|roughly|circa|almost|nearly|some ?time|just|the)(?!\w)"
)
_PREPOSITION = r"^(?:(?:on|in|at|since|from|until|till|to|through|by|as of|during|back|starting|effective) )+"
_PERIOD_PART = r"^(?:early|earlier|mid|middle|late|beginning|start|end)(?: of| in)?[ -]"
_TIME = (
    r"(?:t|,? (?:at |@ ?)?)\d\d?(?::\d\d[\d:.]* ?(?:[ap]\.?m\.?)?| ?[ap]\.?m\.?) ?(?:[a-z]{1,4}|[-+][\d:]+)?$"
)


def unwrap_deidentified(text: str) -> str:
    """Replace MIMIC-III's bracketed dates with ordinary ones: [**2143-3-9**], [**3-9**] and [**3-/2143**]."""

    def format_date(match: re.Match[str]) -> str:
        if (parts := re.fullmatch(r"(0?[1-9]|1[0-2])-(\d\d?)", match[1])) is not None:
            return f"{CALENDAR_NAMES.MONTHS[int(parts[1]) - 1][0]} {parts[2]}"
        return match[1].replace("-/", "/")

    # A quotation can omit part of the brackets.
    return re.sub(r"(?:\[\*\*|^\*\*|^(?=[\d/-]+\*\*\])) ?(\d[\d/-]*) ?(?:\*\*\]|\*{0,2}$)", format_date, text)


def normalize_phrase(phrase: str) -> str:
    # The number in any other placeholder is an identifier: [**Month (only) 2019**].
    phrase = re.sub(r"\[\*\*[^\]]*\]?", " [redacted] ", unwrap_deidentified(phrase))
    words = re.sub(_HEDGE, " ", phrase.lower().replace("\u2019", "'").replace("\u2013", "-"))
    return " ".join(words.split()).strip(" .,;:()")


def strip_qualifiers(phrase: str) -> str:
    return re.sub(_PERIOD_PART, "", re.sub(_PREPOSITION, "", re.sub(_TIME, "", normalize_phrase(phrase))))


def normalize_numbers(phrase: str) -> str:
    """Return `phrase` in lower case, with number words and fractions as decimal numbers."""
    words = normalize_phrase(re.sub(r"(?<![\w.])\.(?=\d)", "0.", phrase))
    words = re.sub(r"\bx(?=\d)", "", words)
    words = re.sub(r"(?<=\d),(?=\d ?[a-z])", ".", words)
    words = re.sub(
        r"(?<![\d/])(?:(\d+)(?:[ -]1/2| ?\u00bd)|1/2|\u00bd)(?= (?:an? )?(?:day|w|mo|y))(?: an?\b)?",
        lambda fraction: f"{fraction[1] or 0}.5",
        words,
    )
    words = re.sub(
        r"\b(?:twen|thir|for|fif|six|seven|eigh|nine)ty[ -](?=\w)", lambda tens: tens[0][:-1] + "+", words
    )
    words = re.sub(r"[a-z]+", lambda word: str(_NUMBERS.get(word[0], word[0])), words)
    return re.sub(r"(\d0)\+(\d)\b", lambda match: str(int(match[1]) + int(match[2])), words).replace("+", " ")
