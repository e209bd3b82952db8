"""Parsing of durations in date phrases, and date arithmetic."""

import contextlib
import re
from typing import NamedTuple

from dateutil.relativedelta import relativedelta

from intellicare.io.date_parser import (
    CALENDAR_NAMES,
    SEASON_MONTHS,
    YEARS,
)
from intellicare.io.partial_date import PRECISIONS, PartialDate, truncate_date
from intellicare.records.dates.normalization import normalize_numbers, normalize_phrase

# A unit's length in days or in months. Two weeks is 2/52 in British notes.
_UNITS = {
    "d|days?|nights?|/7": (1, 0),
    "w|wks?|weeks?|/52": (7, 0),
    "fortnights?": (14, 0),
    "m|mos?|mths?|months?|/12": (0, 1),
    "y|yrs?|years?": (0, 12),
    "decades?": (0, 120),
}
_COUNT = r"(?<![\d./])\d{1,4}(?:\.\d+)?|\b(?:half an?|an?|few|several|past|last|next|following)(?= )"
_DURATION = re.compile(
    rf"({_COUNT})( and a half)?(?: of| more)?[ -]?({'|'.join(_UNITS)})\b(?!/\d)( and a half)?"
)
MONTH_PATTERN = "|".join(name.lower() for names in CALENDAR_NAMES.MONTHS for name in names)
WEEKDAY_PATTERN = "|".join(names[-1].lower() for names in CALENDAR_NAMES.WEEKDAYS)
_NO_UNIT = rf"(?![\d/]|[ -]?(?:{'|'.join(_UNITS)}|mc?g|g|ml|iu|units?)\b)"
# "Fall" is also an accident. It is a season only after a temporal word or before a year.
_SEASON_PREFIXES = "in during over last next this past early late mid until through"
_SEASON = "|".join(
    [
        *(name for name in SEASON_MONTHS if name != "fall"),
        *(rf"(?<=\b{word}[ -])fall" for word in _SEASON_PREFIXES.split()),
        r"fall(?= (?:of )?(?:'?\d|last year))",
    ]
)
# Words that anchor a duration, written as "§", to a time that `_STATED_DATE` does not match.
_UNPARSED_ANCHOR = re.compile(
    r"§.*\b(?:in|at|over|during|as|when|while|throughout) "
    r"(?!§|(?:total|all|a row|duration|length|least|most|night|bedtime|home|rest|present|needed|directed"
    r"|prescribed|of (?:today|now)|this (?:point|time)|[\d.]+ ?(?:mc?g|g|ml|units?))\b)"
    r"|\b(?:in|at|over|during|as|when|while) (?!least|home)[^§]+(?:\bfor|\bx|,) §"
    r"|\b\d{8}\b|\b[a-z]{1,2}(?:19|2[0-2])\d\d\b|\b\d*0'?s\b"
    r"|\b\d\d?/\d\d?\b(?! ?(?:tab|pill|pack|ppd|dose|mg))"
)
# A date component within a longer phrase.
_STATED_DATE = re.compile(
    rf"\b(?:(?:last|next|this) )?(?:\d\d?(?:st|nd|rd|th)?(?: of)?[ -]?)?(?:{MONTH_PATTERN})(?![a-z])"
    r"(?!(?<=may) (?:be|have|take|use|need|continue|stop|start|resume|repeat)\b)"
    rf"(?:\.?[ -]?\d\d?(?:st|nd|rd|th)?{_NO_UNIT})?"
    rf"|\b(?:(?:last|next|this) )?(?:{WEEKDAY_PATTERN}|{_SEASON})\b"
    r"|\b\d{1,4}([/.-])\d\d?\1\d{1,4}\b|\b\d\d?[/.-]\d{4}\b|'\d\d\b|\[redacted\]"
    rf"|\b(?:19|2[0-2])\d\d(?:[/-]\d\d?)?{_NO_UNIT}"
    r"|(?:(?<=\bon )|(?<=\bin )|(?<=from )|(?<=since )|(?<=until )|(?<=starting ))\d\d?/\d\d?\b"
    r"|\b(?:yesterday|tomorrow)\b|(?:(?<=starting )|(?<=beginning ))today\b"
    r"|\b(?:last|this|next) (?:week|month|year)\b(?! of| in| and)"
)


class Duration(NamedTuple):
    days: int
    months: int
    precision: str  # of a date that is computed from this duration


def shift_date(date: PartialDate, length: Duration, sign: int = 1) -> PartialDate | None:
    """Return `date + sign * length` at the coarser of their precisions; None if it is outside YEARS."""
    with contextlib.suppress(ValueError, OverflowError):
        shifted = date.date + relativedelta(days=sign * length.days, months=sign * length.months)
        if shifted.year in YEARS:
            return truncate_date(shifted, max(date.precision, length.precision, key=PRECISIONS.index))
    return None


def sum_durations(words: str) -> Duration | None:
    days = months = 0.0
    previous_size = None
    ranks: list[int] = []
    for number, half, unit, half_after in _DURATION.findall(words):
        unit_days, unit_months = next(size for names, size in _UNITS.items() if re.fullmatch(names, unit))
        if previous_size and (unit_months, unit_days) >= previous_size and "ago" in words.split():
            days, months, ranks = 0.0, 0.0, []  # in "for 2 weeks 3 years ago", only the years are an offset
        previous_size = (unit_months, unit_days)
        is_vague = number in ("few", "several")
        amount = float(number) if number[0].isdigit() else 3 if is_vague else 0.5 if "half" in number else 1
        if not number[0].isdigit() and not is_vague and not re.fullmatch(r"\w+[^s]", unit):
            return None  # "the past years" gives no length
        if half or half_after:
            amount += 0.5
        days, months = days + amount * unit_days, months + amount * unit_months
        # A vague count, as in "a few weeks ago", lowers the precision by one level.
        ranks.append(
            min(bool(unit_months) + (unit_months >= 12 and amount * unit_months >= 12) + is_vague, 2)
        )
    if not ranks:
        return None
    return Duration(round(days + months % 1 * 30), int(months), PRECISIONS[min(ranks)])


def split_at_date(words: str) -> tuple[str, str, str] | None:
    """Return the text before, of and after the date in `words`; None if they state no date."""
    matches = list(_STATED_DATE.finditer(words))
    if not matches:
        return None
    start, end = matches[0].start(), matches[-1].end()
    return words[:start], words[start:end], words[end:]


def parse_duration(phrase: str) -> Duration | None:
    """Return the length of time that `phrase` names, in either direction; None if it also states a date."""
    words = normalize_numbers(phrase)
    parts = split_at_date(words)
    # "Last year" alone is both a date and a duration.
    if parts and (_DURATION.search(f"{parts[0]} ; {parts[2]}") or not _DURATION.fullmatch(parts[1])):
        return None
    is_offset = re.search(r"\b(?:ago|past|last|next)\b", words)
    if not is_offset and _UNPARSED_ANCHOR.search(_DURATION.sub("§", words)):
        return None
    return sum_durations(words)


def is_relative_to_previous(phrase: str, ending: bool) -> bool:
    """Return whether `phrase` is relative to the previous event instead of the note's date."""
    words = normalize_phrase(phrase)
    if not parse_duration(phrase) or re.search(
        r"\b(?:ago|back|prior|past|last|now|more|another|further)\b", words
    ):
        return False
    if re.search(r"\b(?:later|after\w*|thereafter|following|into|next day)\b", words):
        return True
    return ending and not re.search(r"^in |\b(?:next|before|earlier|previously)\b", words)
