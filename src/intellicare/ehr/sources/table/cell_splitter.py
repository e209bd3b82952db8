"""Split one cell of a code column into its items."""

import datetime
import json
import numbers
import re
from collections.abc import Mapping
from typing import Any

from pandas.api.types import is_list_like

from intellicare.ehr.sources.table.sheet import CellError, format_cell, normalize_unicode
from intellicare.io.sheet_reader import CELL_TOO_LONG, MAX_CELL_LENGTH

EXPORT_AS_TEXT = "export the table again with this column as text (in pandas, read it with dtype=str)"

_SEPARATOR = re.compile(r"[;|\t\r\n\u2022]|<br ?/?>|<BR ?/?>|\\r\\n|\\n(?=.)")
_ITEM_NUMBER = re.compile(r"(?:^|,?\s)\d\d?[.)]\s")
# Spark's and Scala's collections, and a tuple without quotes.
_COLLECTION = re.compile(
    r"(?:WrappedArray|ArraySeq|ArrayBuffer|Array|List|Vector|Seq|Set)\((.*)\)|\(([^()'\"]*)\)"
)
# Characters between words that may separate items or be part of a name.
_AMBIGUOUS_SEPARATOR = re.compile(
    r"(?<=[^\W\d]{2}) ?([~^#]) ?(?=[^\W\d]{2})|(?<=[^\W\d]{3})(:)(?=[^\W\d]{3})|(?<=\S) ([/+]) (?=[^\W\d]{3})"
)
# RxNorm names a combination product "a 5 MG / b 10 MG Oral Tablet".
_DOSE_FORM = re.compile(
    r"(?i)\b(tablet|capsule|solution|suspension|inject\w+|inhal\w+|cream|ointment|syringe)"
)
# A comma (group 1), unless it is in parentheses or between digits, as in "1,000 mL".
_COMMA = re.compile(r"\([^()]*\)|(?<=\d),(?=\d)|([,\u3001])")

_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_UNQUOTED = r"""[^\s,;|'"\[\]{}][^,;|"\[\]{}\r\n]*+"""
_ELEMENT = re.compile(rf"({_QUOTED})|({_UNQUOTED})")
_ELEMENTS = rf"(?:[\s,;|]++|{_QUOTED}|{_UNQUOTED})*+"
_QUOTED_ELEMENTS = rf"\s*+(?:(?:{_QUOTED})[\s,;|]*+)++"
# Python, JSON, NumPy and Spark lists; sets and PostgreSQL arrays; tuples and R vectors; quoted items.
_LIST_LITERAL = re.compile(
    rf"\[({_ELEMENTS})\]|\{{({_ELEMENTS})\}}|c?\(({_QUOTED_ELEMENTS}|)\)|({_QUOTED_ELEMENTS})"
    r"|(?:set|character)\(0?\)()"
)
_LITERAL_PREFIXES = ("[", "{", "(", "'", '"', "c(", "set(", "character(", "array(")
_LITERAL_START = re.compile(r"""(\[|\{|c?\()\s*['"\[{]|\[np\.|array\(""")


def _unescape(match: re.Match[str]) -> str:
    return str(json.loads(f'"{match[0]}"')) if match[1] else match[2]


def _parse_list_literal(value: str) -> list[str] | None:
    """Return the elements if `value` is a serialized list, else None."""
    match = _LIST_LITERAL.fullmatch(re.sub(rf"np\.str_\(({_QUOTED})\)", r"\1", value))
    if match:
        elements = _ELEMENT.findall(next(group for group in match.groups() if group is not None))
        # NumPy abbreviates a long array with "...", and a colon after a quoted key starts a mapping.
        if not any(unquoted.startswith(("...", ":")) for _, unquoted in elements):
            return [
                re.sub(r"((?:\\u[0-9a-fA-F]{4})+|\\[ntr])|\\(.)", _unescape, quoted[1:-1])
                if quoted
                else unquoted
                for quoted, unquoted in elements
            ]
    if match or _LITERAL_START.match(value):
        raise CellError("the cell contains a truncated or nested list; write its items separated by | or ;")
    return None


def _convert_typed_item(kind: str, item: Any) -> str:
    value = format_cell(item)
    if value and not isinstance(item, str):
        if isinstance(item, datetime.date | datetime.time | datetime.timedelta | bool):
            raise CellError(f"a code was converted to a date, time or boolean; {EXPORT_AS_TEXT}")
        if isinstance(item, numbers.Number) and kind != "medications":
            raise CellError(
                f"a code is stored as a number, so 038.90 is indistinguishable from 38.9; {EXPORT_AS_TEXT}"
            )
    return value


def has_comma(item: str) -> bool:
    return "," in item or "\u3001" in item


def split_commas(item: str) -> list[str]:
    return _COMMA.sub(lambda match: "\n" if match[1] else match[0], item).split("\n")


def has_separator(cell: Any) -> bool:
    """Return whether `cell` is text with a separator other than the comma."""
    return isinstance(cell, str) and bool(_SEPARATOR.search(cell.strip()))


def find_ambiguous_separator(item: str) -> str | None:
    """Return a character of `item` that may separate names, or None."""
    match = _AMBIGUOUS_SEPARATOR.search(item)
    if not match or (match[3] and _DOSE_FORM.search(item)):
        return None
    return match[1] or match[2] or match[3]


def _split_text(value: str) -> list[str]:
    items = _SEPARATOR.split(value)
    if value.startswith(("1. ", "1) ")):
        return [part for item in items for part in _ITEM_NUMBER.split(item)]
    return items


def split_cell(kind: str, cell: Any) -> tuple[list[str], bool]:
    """Return the items of `cell`, and whether it is an explicit list, whose items keep their commas."""
    if isinstance(cell, str):
        value = normalize_unicode(format_cell(cell))
        if (match := _COLLECTION.fullmatch(value)) and (match[1] is not None or "," in match[2]):
            value = f"[{match[1] or match[2] or ''}]"
        elements = _parse_list_literal(value) if value.startswith(_LITERAL_PREFIXES) else None
        return (_split_text(value), False) if elements is None else (elements, True)
    if is_list_like(cell) and not isinstance(cell, Mapping):
        items = [_convert_typed_item(kind, item) for item in cell]
        if sum(map(len, items)) + len(items) > MAX_CELL_LENGTH:
            raise CellError(CELL_TOO_LONG)
        # A set has no order, and the result must be deterministic.
        return (sorted(items) if isinstance(cell, set | frozenset) else items), True
    return [_convert_typed_item(kind, cell)], True
