"""Parsing of a result that is not a plain number. Each value is parsed without regard to other rows."""

import functools
import math
import re
from typing import NamedTuple

from intellicare.ehr.events.units import is_known_unit

MAX_TEXT_LENGTH = 40  # longer text is a comment, not a category
_MISSING_MARKERS = {"na", "n/a", "nan", "null", "#n/a", "inf", "-inf", "#value!", "#div/0!"}
_NUMBER = re.compile(
    r"(?:[<>]=?|[≤≥=~]|(?:less|greater) than)? ?(?P<number>[-+]?[.,]?\d(?:[\d.,]|[ '](?=\d{3}\b))*)"
    r"(?P<exponent>e[-+]?\d+)? ?(?P<unit>.*)"
)
# The pattern of a number's digits and separators, and its decimal separator.
_NUMBER_FORMATS = (
    (re.compile(r"\d*\.?\d*|[1-9]\d{0,2}([, ']\d{3})+(\.\d*)?"), "."),
    (re.compile(r"\d*,\d+|[1-9]\d{0,2}([. ']\d{3})+(,\d*)?"), ","),
)
_AMBIGUOUS_NUMBER = re.compile(r"[1-9]\d{0,2},\d{3}")
_NUMBER_PAIR = re.compile(r"(\d{2,3}(?:\.\d+)?) ?/ ?(\d{2,3}(?:\.\d+)?) ?(mm ?hg)?")
_ABNORMAL_FLAG = re.compile(r"(?<=[a-z\d%])(?: ?\*+| \(?(?:hh?|ll?|high|low)\)?)$")
_COMPOUND_UNIT = re.compile(r"[^\W\d]+(/[\w.]+)+")


class ParsedValue(NamedTuple):
    number: float = math.nan
    unit: str = ""  # written after the number
    category: str = ""
    second_number: float = math.nan  # 80 in 120/80
    error: str = ""  # why a numeric result cannot be read


@functools.lru_cache(2**18)
def parse_value(text: str) -> ParsedValue:
    """Parse `text`. A censored result such as <0.01 is its limit."""
    if len(text) > 10 * MAX_TEXT_LENGTH:
        return ParsedValue()
    text = " ".join(text.lower().replace("\u2212", "-").split())
    if text in _MISSING_MARKERS or not re.search(r"[^\W_]|\+", text) or len(text) > MAX_TEXT_LENGTH:
        return ParsedValue()
    if pair := _NUMBER_PAIR.fullmatch(text):
        return ParsedValue(float(pair[1]), pair[3] or "", second_number=float(pair[2]))
    match = _NUMBER.fullmatch(_ABNORMAL_FLAG.sub("", text))
    if match and (
        not match["unit"] or is_known_unit(match["unit"]) or _COMPOUND_UNIT.fullmatch(match["unit"])
    ):
        digits = match["number"].lstrip("+-")
        if _AMBIGUOUS_NUMBER.fullmatch(digits):
            return ParsedValue(
                error="has a value whose comma may separate thousands or decimals; write numbers with a "
                "decimal point and no thousands separator"
            )
        for pattern, separator in _NUMBER_FORMATS:
            if pattern.fullmatch(digits):
                number = re.sub(rf"[^-\d{separator}]", "", match["number"]).replace(",", ".")
                return ParsedValue(float(number + (match["exponent"] or "")), match["unit"])
    return ParsedValue(category=text)
