"""Detection of date phrases in text. They are the candidates among which the model chooses."""

import re
from typing import NamedTuple

from intellicare.records.dates.durations import MONTH_PATTERN, WEEKDAY_PATTERN
from intellicare.records.text import Span

_HEDGE = r"(?:(?:about|around|approx(?:imately|\.)?|roughly|almost|nearly|over|just|some ?time) |~ ?)"
_NUMBER = (
    r"(?:\d{1,4}(?:[.,]\d)?(?: 1/2)?\+?|(?:twen|thir|for|fif|six|nine)ty(?:[ -](?:one|two|four|five|eight))?"
    r"|one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|(?:thir|four|fif|six|eigh)teen"
    r"|(?:a )?(?:couple(?: of)?|few)|several|half an?|an?(?= ))"
)
_UNIT = r"(?:(?:day|night|week|wk|fortnight|month|mth|mo|year|yr|decade)s?|(?<=\d)[dwy]|(?<=\d )d)\b"
_AMOUNT = rf"(?:\d\d?-(?=\d\d? ))?{_NUMBER}(?: and a half)?(?: more)?[ -]?{_UNIT}"
_DURATION = rf"{_HEDGE}?(?:{_AMOUNT}(?: and a half|(?:,| and)? {_AMOUNT})?|\d\d?/(?:7|12|52)\b(?!/))"
_NO_UNIT = r"(?![\d/]|[.,]\d|[ -]?(?:mc?g|g|ml|iu|units?|k?cal|cc|tab\w*|day|week|month|year)s?\b)"
_DAY = rf"[0-3]?\d(?:st|nd|rd|th)?{_NO_UNIT}"
_YEAR = rf"(?:(?:19|2[0-2])\d\d{_NO_UNIT}|['\u2019]\d\d\b)"
_MONTH = rf"(?:{MONTH_PATTERN})(?![a-z])"
_SEASON = "(?:spring|summer|autumn|winter|fall)"
_YEAR_SUFFIX = rf"(?:\.?,?(?: of)?[ -]?{_YEAR}|,?(?: of)? (?:last|this|that|the same|the following) year)"
_PERIOD_PART = r"(?:(?:early|earlier|mid|late|the (?:beginning|start|middle|end) of)[ -])?"
_POINT = "|".join(
    [
        r"\[\*\*[^\]]*\d[^\]]*\]",
        r"\d{4}[/.-]\d\d?[/.-]\d\d?(?!\d)",
        r"(?:\d\d?/\d\d?/|\d\d?-\d\d?-|\d\d?\.\d\d?\.)(?:\d{4}|\d\d)(?!\d)",
        rf"[01]?\d[/.-]{_YEAR}|(?:19|20)\d\d[/-][01]\d(?![\d/])",
        rf"\d\d?-{_MONTH}-(?:\d{{4}}|\d\d)\b",
        rf"(?:(?:{WEEKDAY_PATTERN}),? )?(?:the )?[0-3]?\d(?:st|nd|rd|th)?(?: of)? ?{_MONTH}{_YEAR_SUFFIX}?",
        rf"(?:(?:{WEEKDAY_PATTERN}),? )?{_MONTH}(?:\.? ?{_DAY}{_YEAR_SUFFIX}?|{_YEAR_SUFFIX})",
        # "May" is also a verb, "MAR" a medication record, "dec" a decrease and "fall" an accident.
        rf"(?:last|this(?: past)?) (?:{_MONTH}(?<!this may)|{WEEKDAY_PATTERN}|{_SEASON})\b",
        rf"(?:(?<=\bin )|(?<=since )|(?<=until )|(?<=from )|(?<=early )|(?<=late )|(?<=mid-)){_MONTH}",
        rf"(?!may|mar\b|dec\b)(?-i:(?=[A-Z])){_MONTH}|(?:{WEEKDAY_PATTERN})\b",
        rf"(?:the )?{_SEASON}{_YEAR_SUFFIX}",
        rf"(?<=\bin )the {_SEASON}\b",
        r"(?:the day before )?yesterday|(?<!the )last (?:night|week|month|year)\b|this (?:month|year)\b",
        _YEAR,
    ]
)
_SHORT_NUMERIC_DATE = r"\d\d?/\d\d?(?!\d|/| ?(?:tab|pill|dose|mg))"
_ANCHOR = r"(?: (?!and\b|but\b|due\b|because\b|for\b)[\w/-]+){1,2}"
# (template, pattern), in order of precedence. The group `phrase` is what `dates.resolve_date` receives.
_PHRASE_FORMS = (
    ("since {date}", rf"(?P<phrase>(?:for|over|x) the (?:past|last) (?:{_DURATION}|week|month|year)\b)"),
    ("since {date}", rf"since (?P<phrase>{_DURATION} ago|{_SHORT_NUMERIC_DATE})"),
    ("in {date}", rf"(?P<phrase>{_DURATION} (?:before|prior to){_ANCHOR})"),
    (
        "in {date}",
        rf"(?P<phrase>{_DURATION} (?:ago|back|prior|earlier|previously)\b(?: (?:in|on) (?:{_POINT}))?)",
    ),
    ("in {date}", r"(?P<phrase>at (?:\w+ )?(?:last|previous|prior) (?:visit|appointment))"),
    ("{duration} later", rf"(?P<phrase>{_DURATION} (?:later|after(?:wards?)?|thereafter)\b)"),
    ("after {duration}", rf"(?P<phrase>after {_DURATION})"),
    (
        "next {date}",
        rf"(?P<phrase>(?:the day after )?tomorrow|next (?:week|month|year|{_MONTH}|{WEEKDAY_PATTERN})\b"
        rf"|in {_DURATION}(?![ -]old))",
    ),
    (
        "for {duration}",
        rf"(?P<phrase>(?:for (?:a total of |another |the next )?|[x\u00d7] ?){_DURATION}"
        rf"(?: now\b| (?:during|as an?|when|while){_ANCHOR})?)",
    ),
    ("{duration}", rf"(?P<phrase>(?!an? ){_AMOUNT})(?= (?:course|trial|taper|burst|of)\b)"),
    ("in {date}", rf"(?P<phrase>(?:on|in) {_SHORT_NUMERIC_DATE})"),
    ("{date}", rf"(?:(?<=from )|(?<=until )|(?<=ed )|(?<=starting ))(?P<phrase>{_SHORT_NUMERIC_DATE})"),
    ("before {date}", rf"(?P<phrase>(?:before|prior to) {_PERIOD_PART}(?:{_POINT}))"),
    ("in {date}", rf"(?:on|in) {_HEDGE}?(?P<phrase>{_PERIOD_PART}(?:{_POINT}))"),
    ("{date}", rf"{_HEDGE}?(?P<phrase>{_PERIOD_PART}(?:{_POINT}))"),
)
_COMPILED_FORMS = [
    (template, re.compile(rf"(?<![\w/])(?<!\d[.,])(?:{pattern})", re.IGNORECASE))
    for template, pattern in _PHRASE_FORMS
]


class DateCandidate(NamedTuple):
    span: Span  # the phrase and any preposition
    phrase: str
    template: str  # an equivalent wording, with a `{date}` or `{duration}` field


def find_date_candidates(passage: str) -> list[DateCandidate]:
    """Return the disjoint date phrases of `passage` in order. Its whitespace must be single spaces."""
    candidates: list[DateCandidate] = []
    for template, pattern in _COMPILED_FORMS:
        for match in pattern.finditer(passage):
            if all(
                match.end() <= other.span.start or other.span.end <= match.start() for other in candidates
            ):
                candidates.append(DateCandidate(Span(*match.span()), match["phrase"], template))
    return sorted(candidates)
