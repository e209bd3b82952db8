"""Escaping of CSV cells that a spreadsheet would evaluate or convert."""

import re
import unicodedata

_FORMULA = re.compile(r"(?!-\d+\Z)(?:\s*[=+\-@]|[\t\r])")  # OMOP ids are signed, so -12 stays a number
_NUMBER_OR_DATE = re.compile(r"(?![1-9]\d{0,9}\Z)(?:[\d\W]*\d[\d\W]*|\d+[eE]\d+)")


def escape_cell(text: str, *, is_reimported: bool = False, is_date: bool = False) -> str:
    """Return `text`, prefixed with an apostrophe if a spreadsheet would evaluate it as a formula.

    A cell that `is_reimported` must also be unchanged after the spreadsheet saves it. So an existing leading
    apostrophe is escaped too, and unless it `is_date`, so is text such as 1/2 or 007.
    """
    needs_escape = _FORMULA.match(text) or (
        is_reimported
        and (
            unicodedata.normalize("NFKC", text[:1]) in ("=", "+", "-", "@", "'")
            or (not is_date and _NUMBER_OR_DATE.fullmatch(text))
        )
    )
    return f"'{text}" if needs_escape else text
