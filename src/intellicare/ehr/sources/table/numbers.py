"""Parse the numbers of one column, which has either decimal points or decimal commas."""

import math
import re
from collections.abc import Iterable

from intellicare.ehr.sources.table.sheet import CellError

_SIGN = r"[-+]?"
_EXPONENT = r"(?:e[-+]?\d+)?"
_POINT_NUMBER = re.compile(rf"{_SIGN}(?:(?:\d+|[1-9]\d{{0,2}}(?:,\d{{3}})+)(?:\.\d*)?|\.\d+){_EXPONENT}")
_COMMA_NUMBER = re.compile(rf"{_SIGN}(?:(?:\d+|[1-9]\d{{0,2}}(?:\.\d{{3}})+)(?:,\d*)?|,\d+){_EXPONENT}")
_SPACED_NUMBER = re.compile(rf"{_SIGN}[1-9]\d{{0,2}}(?:[ '\u2019]\d{{3}})+(?:[.,]\d*)?")
_BOUND_PREFIX = re.compile(r"(?:[<>]=?|[≤≥]) ?")
_AMBIGUOUS = (
    "the {} may be a decimal or thousands separator; write numbers with a decimal point "
    "and no thousands separator"
)


def split_bound(text: str) -> tuple[str, str]:
    """Return the comparison operator that starts `text` (`<` in `<0.01`), or "", and the remaining text."""
    match = _BOUND_PREFIX.match(text)
    return (match[0].strip(), text[match.end() :]) if match else ("", text)


def _normalize_number(text: str) -> str:
    text = text.replace("\u2212", "-")
    return re.sub("[ '\u2019]", "", text) if _SPACED_NUMBER.fullmatch(text) else text


def is_number(text: str) -> bool:
    text = _normalize_number(text)
    return bool(_POINT_NUMBER.fullmatch(text) or _COMMA_NUMBER.fullmatch(text))


class NumberParser:
    """Reads `1,234` and `1.234` by the decimal separator of the column's unambiguous numbers."""

    def __init__(self) -> None:
        self.has_decimal_point = self.has_decimal_comma = False

    def observe_texts(self, texts: Iterable[str]) -> None:
        for text in texts:
            number = _normalize_number(split_bound(text)[1])
            is_point, is_comma = bool(_POINT_NUMBER.fullmatch(number)), bool(_COMMA_NUMBER.fullmatch(number))
            self.has_decimal_point |= is_point and not is_comma
            self.has_decimal_comma |= is_comma and not is_point

    def parse_number(self, text: str) -> float | None:
        """Return the value of lower-case `text`, or None if it is not a plain number."""
        text = _normalize_number(text)
        is_point, is_comma = bool(_POINT_NUMBER.fullmatch(text)), bool(_COMMA_NUMBER.fullmatch(text))
        if is_point and is_comma and "," in text:
            if self.has_decimal_point == self.has_decimal_comma:
                raise CellError(_AMBIGUOUS.format("comma"))
            is_point = self.has_decimal_point
        elif is_point and is_comma and "." in text and self.has_decimal_comma and not self.has_decimal_point:
            raise CellError(_AMBIGUOUS.format("point"))
        if not (is_point or is_comma):
            return None
        value = float(text.replace(",", "") if is_point else text.replace(".", "").replace(",", "."))
        if not math.isfinite(value):
            raise CellError("the number is too large; correct it, or leave the cell empty")
        return value
