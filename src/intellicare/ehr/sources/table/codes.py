"""Parse the cells of the columns conditions, procedures and medications into lists of SYSTEM:CODE."""

import functools
import itertools
import re
from collections.abc import Callable, Mapping
from typing import Any

from intellicare.ehr.sources.table.cell_splitter import (
    find_ambiguous_separator,
    has_comma,
    has_separator,
    split_cell,
    split_commas,
)
from intellicare.ehr.sources.table.items import UNRESOLVED, list_versions, parse_item
from intellicare.ehr.sources.table.sheet import CellError, Column, Sheet
from intellicare.tables import CODE_KINDS
from intellicare.terminology import icd
from intellicare.terminology.code_maps import build_name_code

MAX_CODES = 2_000  # distinct codes in one stay

_TOO_MANY_CODES = (
    f"the stay exceeds the limit of {MAX_CODES:,} distinct codes; check that the row is one stay"
)
_AMBIGUOUS_COMMA = (
    "a comma may be a separator or part of a name; set data.split_on_comma to true if commas separate items "
    "or to false if they do not, or separate items with | or ;"
)
_AMBIGUOUS_VERSION = (
    "an E or V code may be ICD-9 or ICD-10; put 9 or 10 in a column named icd_version, "
    "or prefix the code with ICD9CM: or ICD10CM:"
)
_AMBIGUOUS_SEPARATOR = (
    "{} may be a separator or part of a name; separate items with | or ;, or prefix a single name with NAME:"
)
# After a comma, these words continue a name: "insulin, regular".
_QUALIFIER = re.compile(
    r"(?i)\s*(unspecified|nos|nec|other|acute|chronic|left|right|bilateral|type|stage|with|without"
    r"|regular|human|oral|topical|intravenous)\b"
)
# NumPy and Go print a list of names this way, and Spark prints one name of several words the same way.
_SPACED_LIST = re.compile(r"\[[^\s,;|'\"\[\]]+( +[^\s,;|'\"\[\]]+)+\]")
_VERSIONS = {"ICD9": 9, "ICD1": 10}  # keyed by the first four characters of a code


def _get_versions(codes: list[str]) -> set[int]:
    return {_VERSIONS[prefix] for prefix in {code[:4] for code in codes} if prefix in _VERSIONS}


def _get_title(code: str) -> str:
    system, _, value = code.partition(":")
    return icd.load_titles(system).get(value, "").lower()


def _drop_title_fragments(items: list[str], parse: Callable[[str], tuple[str, ...]]) -> list[str]:
    """Drop each item that continues the previous code's title: `A41.9 Sepsis; unspecified organism`."""
    kept_items = items[:1]
    for item in items[1:]:
        fragment = item.strip().lower()
        is_fragment = " " in kept_items[-1].strip() and any(
            re.search(rf"[,;] {re.escape(fragment)}\b", _get_title(code)) for code in parse(kept_items[-1])
        )
        if not is_fragment:
            kept_items.append(item)
    return kept_items


def _reject_ambiguous_commas(
    sheet: Sheet, kind: str, column: Column, rows: list[list[str]], comma_items: Mapping[str, int]
) -> None:
    """Raise InputError unless the commas in `comma_items` (item -> first row index) are part of names.

    They are if no two parts of the item are items elsewhere in the column, and either its cell has another
    separator, or the column has one and the parts after the first are qualifiers.
    """
    if not comma_items:
        return
    is_separated = any(map(has_separator, column.cells))
    known_codes = set(itertools.chain.from_iterable(rows))
    for item, index in comma_items.items():
        parts = split_commas(item)
        if item.strip().upper().startswith("NAME:") or sum(bool(part.strip()) for part in parts) < 2:
            continue
        codes = parse_item(kind, item)
        is_name = any(code.startswith("NAME:") for code in codes)
        # In "I10, heart failure" the text may be a title or a second item.
        is_code_then_comma = (
            len(codes) == 1
            and len(parts[0].split()) == 1
            and parts[0].strip().lower() not in _get_title(codes[0])
        )
        is_single_item = has_separator(column.cells[index]) or (
            is_separated and all(map(_QUALIFIER.match, parts[1:]))
        )
        known_count = sum(build_name_code(part) in known_codes for part in parts)
        if (is_name or is_code_then_comma) and (not is_single_item or known_count > 1):
            raise sheet.build_cell_error(index, column, _AMBIGUOUS_COMMA)


def _read_column(
    sheet: Sheet, kind: str, column: Column, declared_versions: list[int | None], split_on_comma: bool | None
) -> list[list[str]]:
    parse_cached = functools.cache(functools.partial(parse_item, kind))
    comma_items: dict[str, int] = {}

    def is_name(item: str) -> bool:
        is_prefixed = item.strip().upper().startswith("NAME:")
        return not is_prefixed and any(code.startswith("NAME:") for code in parse_cached(item))

    @functools.cache
    def has_comma_lists() -> bool:
        return any(isinstance(cell, str) and cell.startswith("[") and "," in cell for cell in column.cells)

    def convert_cell(row: tuple[int, Any]) -> list[str]:
        index, cell = row
        items, is_list = split_cell(kind, cell)
        if len(items) == 1 and isinstance(cell, str):
            if not is_list and (separator := find_ambiguous_separator(items[0])) and is_name(items[0]):
                raise CellError(_AMBIGUOUS_SEPARATOR.format(f"the character {separator}"))
            if _SPACED_LIST.fullmatch(cell.strip()) and is_name(items[0]) and not has_comma_lists():
                raise CellError(_AMBIGUOUS_SEPARATOR.format("a space in a bracketed list"))
        elif not is_list and kind != "medications" and ";" in cell and " " in items[0].strip():
            items = _drop_title_fragments(items, parse_cached)
        if not is_list and split_on_comma:
            items = [part for item in items for part in split_commas(item)]
        elif not is_list and split_on_comma is None:
            for item in items:
                if has_comma(item):
                    comma_items.setdefault(item, index)
        codes = list(dict.fromkeys(itertools.chain.from_iterable(map(parse_cached, items))))
        if len(codes) > MAX_CODES:
            raise CellError(_TOO_MANY_CODES)
        if (version := declared_versions[index]) and _get_versions(codes) - {version}:
            raise CellError(
                "a code's ICD version contradicts icd_version; correct one of them, "
                "or leave icd_version empty for a stay that has both"
            )
        return codes

    rows = sheet.map_cells(column, convert_cell, list(enumerate(column.cells)))
    _reject_ambiguous_commas(sheet, kind, column, rows, comma_items)
    return rows


def read_codes(
    sheet: Sheet,
    columns_by_name: Mapping[str, list[Column]],
    declared_versions: list[int | None],
    split_on_comma: bool | None,
) -> dict[str, list[list[str]]]:
    """Return the distinct codes of each row, by kind. `declared_versions` holds the icd_version values."""
    codes_by_kind: dict[str, list[list[str]]] = {}
    for kind in CODE_KINDS:
        rows_by_column = [
            _read_column(sheet, kind, column, declared_versions, split_on_comma)
            for column in columns_by_name.get(kind, [])
        ]
        if len(rows_by_column) == 1:
            codes_by_kind[kind] = rows_by_column[0]
        else:
            codes_by_kind[kind] = [
                list(dict.fromkeys(code for rows in rows_by_column for code in rows[index]))
                for index in range(len(declared_versions))
            ]
    for index, code_lists in enumerate(zip(*codes_by_kind.values(), strict=True)):
        if sum(map(len, code_lists)) > MAX_CODES:
            largest_kind = CODE_KINDS[code_lists.index(max(code_lists, key=len))]
            raise sheet.build_cell_error(index, columns_by_name[largest_kind][0], _TOO_MANY_CODES)
    if "conditions" in columns_by_name:
        _resolve_versions(sheet, columns_by_name["conditions"][0], codes_by_kind, declared_versions)
    return codes_by_kind


def _resolve_versions(
    sheet: Sheet,
    column: Column,
    codes_by_kind: dict[str, list[list[str]]],
    declared_versions: list[int | None],
) -> None:
    """Resolve UNRESOLVED codes in place by row, then by ICD dictionary, then by the table's version."""
    conditions, procedures = codes_by_kind["conditions"], codes_by_kind["procedures"]

    def get_row_versions(index: int) -> set[int]:
        version = declared_versions[index]
        return {version} if version else _get_versions(conditions[index]) or _get_versions(procedures[index])

    get_table_versions = functools.cache(lambda: set().union(*map(get_row_versions, range(len(conditions)))))
    systems = {}
    for index, codes in enumerate(conditions):
        unresolved = [code.removeprefix(UNRESOLVED) for code in codes if code.startswith(UNRESOLVED)]
        if not unresolved:
            continue
        versions = get_row_versions(index)
        if len(versions) != 1:
            versions = set.intersection(*map(list_versions, unresolved))
        if len(versions) != 1:
            versions = get_table_versions()
        if len(versions) != 1:
            raise sheet.build_cell_error(index, column, _AMBIGUOUS_VERSION)
        # V42.0 is complete in ICD-9-CM (kidney transplant) but a parent in ICD-10-CM (car accident).
        # Problem lists carry such codes into ICD-10 stays, so the other codes are no evidence.
        is_inferred_icd10 = versions == {10} and declared_versions[index] is None
        if is_inferred_icd10 and any(
            code[0] == "V" and code in icd.load_titles("ICD9CM") for code in unresolved
        ):
            raise sheet.build_cell_error(index, column, _AMBIGUOUS_VERSION)
        systems[index] = f"ICD{min(versions)}CM:"
    for index, system in systems.items():
        codes = [
            system + code.removeprefix(UNRESOLVED) if code.startswith(UNRESOLVED) else code
            for code in conditions[index]
        ]
        conditions[index] = list(dict.fromkeys(codes))
