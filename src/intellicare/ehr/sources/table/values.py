"""Parse the id, number, sex and boolean cells of a visit table."""

import re
from typing import Any

from intellicare.ehr.sources.table.sheet import MISSING_MARKERS, CellError, Column, Sheet, format_cell
from intellicare.errors import InputError

MAX_AGE = 130
MAX_DAYS = 36_500
SCIENTIFIC_ID = r"\d[.,]\d+[eE]\+\d+"
ROUNDED_ID = "the id was rounded as a number; export the table again with this column as text"

BOOLEAN_VALUES = {
    **dict.fromkeys(("1", "1.0", "1.00", "1,0", "1,00", "yes", "y", "true", "t"), True),
    **dict.fromkeys(("0", "0.0", "0.00", "0,0", "0,00", "no", "n", "false", "f"), False),
}
_SEXES = {
    **dict.fromkeys(("m", "male", "man"), "male"),
    **dict.fromkeys(("f", "female", "w", "woman"), "female"),
    **dict.fromkeys(("u", "unk", "unknown/invalid", "unspecified", "not stated", "declined")),
    **dict.fromkeys(("o", "x", "other", "diverse", "intersex", "indeterminate", "non-binary", "nonbinary")),
}


def parse_boolean(value: str) -> bool:
    if value not in BOOLEAN_VALUES:
        raise CellError("invalid label; write 1, 0, yes, no, true or false, or leave it empty")
    return BOOLEAN_VALUES[value]


def parse_sex(value: str) -> str | None:
    if value not in _SEXES:
        raise CellError("write male, female, M, F or other, or leave it empty (sites differ on 0, 1 and 2)")
    return _SEXES[value]


def parse_icd_version(value: str) -> int:
    match = re.fullmatch(r"(?:icd[- ]?)?0?(9|10)(?:[.,]0+|[- ]?cm|[- ]?pcs)?", value)
    if not match:
        raise CellError("write 9 or 10, or leave it empty")
    return int(match[1])


def _parse_number(value: str, unit: str, max_value: int) -> float:
    if re.fullmatch(r"[1-9]\d{0,2},\d{3}", value):
        raise CellError("the comma may be a decimal or thousands separator; use only a decimal point")
    unit_pattern = rf"{unit}s?|{unit[0]}(?:rs?)?"  # such as "years", "y" or "yrs"
    match = re.fullmatch(rf"\+?((?:\d+(?:[.,]\d*)?|[.,]\d+)(?:e[-+]?\d+)?) ?(?:{unit_pattern})?", value)
    number = float(match[1].replace(",", ".")) if match else -1
    if not 0 <= number <= max_value:
        raise CellError(f"write a number of {unit}s from 0 to {max_value}, or leave it empty")
    return number


def parse_age(value: str) -> float:
    if re.fullmatch(r"(>=?|≥|over|above) ?(89|90)|(89|90) ?(\+|(or|and) (over|older))", value):
        return 90.0
    if re.fullmatch(r"(299|30\d|31[01])([.,]\d+)?", value):  # MIMIC-III shifts ages over 89 to about 300
        return 90.0
    return _parse_number(value, "year", MAX_AGE)


def parse_days(value: str) -> float:
    return _parse_number(value, "day", MAX_DAYS)


def _parse_id(cell: Any) -> str:
    value = format_cell(cell)
    if not value:
        raise CellError("the id is empty; give every row an id, or remove the row")
    # A spreadsheet keeps 15 digits, so longer ids of different patients may collide.
    is_rounded = isinstance(cell, float) and abs(cell) >= 1e15
    if is_rounded or re.fullmatch(SCIENTIFIC_ID, value):
        raise CellError(ROUNDED_ID)
    return value


def parse_ids(sheet: Sheet, column: Column, *, must_be_unique: bool) -> list[str]:
    """Return the ids in `column` as unmodified text, so that 007 differs from 7."""
    ids = sheet.map_cells(column, _parse_id)
    first_indices: dict[str, int] = {}
    for index, value in enumerate(ids):
        if first_indices.setdefault(value, index) == index:
            continue
        if value.lower() in MISSING_MARKERS:
            raise sheet.build_cell_error(
                index, column, "the id is a missing-value marker; give every row an id"
            )
        if must_be_unique:
            first_index = first_indices[value]
            location = (
                sheet.format_location(first_index)
                if sheet.part_names
                else f"row {sheet.row_numbers[first_index]}"
            )
            raise sheet.build_cell_error(
                index,
                column,
                f"the id repeats that of {location}; keep one row per stay, "
                "with all its codes in one cell, and give each stay a unique id",
            )
    return ids


def parse_custom_label(sheet: Sheet, column: Column) -> list[bool | None] | None:
    """Return `column` parsed as boolean labels, or None if any cell is not a label."""
    try:
        return sheet.parse_column(column, parse_boolean)
    except InputError:
        return None
