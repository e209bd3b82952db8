"""Formats a row as sheet cells, and parses edited cells into changes to that row."""

import datetime as dt
import re
import unicodedata
from typing import Any

from intellicare.io.date_parser import convert_serial_date
from intellicare.io.partial_date import PartialDate, format_date, truncate_date
from intellicare.records import dates, text
from intellicare.records.review.items import LOCATOR_CONTEXT_LENGTH, ReviewCase
from intellicare.records.review.sheet import DATE_COLUMNS, sanitize_text
from intellicare.records.review.sheet_specs import SHEET_SPECS
from intellicare.records.row_types import Row
from intellicare.records.tasks import KINDS, TASKS
from intellicare.terminology.vocabulary import Vocabulary
from intellicare.terminology.vocabulary.concepts import format_code

TRUE_WORDS = {"yes", "y", "true", "1", "ja", "oui", "sí", "si", "wahr", "vrai", "✓", "✔", "✅", "👍"}
FALSE_WORDS = {"no", "n", "false", "0", "nein", "non", "falsch", "faux", "✗", "✘", "❌", "👎"}
DATE_ORDERS = ["day_first", "month_first"]
AMBIGUOUS_DATE_MESSAGE = "the date is ambiguous; write it as 2021-03-04, or pass --date-order"

EDITABLE_COLUMNS = tuple(
    dict.fromkeys(column for spec in SHEET_SPECS.values() for column in spec.editable_columns)
)
_HEADER_PROPERTIES = TASKS["header"].schema["properties"]
# Table column -> allowed values. "" is an empty cell.
CHOICES = {
    "kind": KINDS,
    "subject": ("patient", "family", "other"),
    "type": _HEADER_PROPERTIES["type"]["enum"],
    "visit_type": (*_HEADER_PROPERTIES["visit"]["enum"], ""),
    "sex": ("female", "male", ""),
}
_CHOICE_ALIASES = {"f": "female", "m": "male", "unknown": ""}
VOCABULARIES = {name.lower(): name for name in ("ICD10CM", "ICD9CM", "RxNorm", "SNOMED", "LOINC", "CPT4")}


class CellParseError(ValueError):
    """An invalid cell. The message states the expected content, and never quotes the cell."""


def format_cells(table: str, row: Row) -> dict[str, str]:
    spec = SHEET_SPECS[table]
    cells = {"type": spec.label, "code_name": row.get("concept_name") or ""}
    for column, name in spec.editable_columns.items():
        value = row[name]
        if column in ("negated", "stopped"):
            value = "yes" if value else "no"
        elif column in DATE_COLUMNS and value:
            value = format_date(value, row.get(f"{name}_precision"))
            value += "" if row.get(f"{name}_is_true", True) else f" {spec.bound_suffixes[column]}"
        cells[column] = value or ""
    cells["code"] = f"{row['vocabulary']}:{row['code']}" if row.get("code") else ""
    return {column: sanitize_text(value) for column, value in cells.items()}


def normalize_cell(cell: Any) -> str:
    """Return `cell` as single-line text, whichever type the spreadsheet assigned to it."""
    if isinstance(cell, float) and cell.is_integer():
        cell = int(cell)
    return sanitize_text(str(cell)).removeprefix("'").strip()


def _is_equivalent(old: str, new: str) -> bool:
    """Return whether `old` and `new` differ only by a spreadsheet's reformatting on save."""
    old, new = (unicodedata.normalize("NFKC", value).casefold().lstrip("'") for value in (old, new))
    if old == new:
        return True
    if all(re.fullmatch(r"-?\d+([.,]\d\d?)?", value) for value in (old, new)):
        return float(old.replace(",", ".")) == float(new.replace(",", "."))
    # A character that the encoding cannot represent is saved as a question mark.
    return len(old) == len(new) and all(
        old_char == new_char or (new_char == "?" and not old_char.isascii())
        for old_char, new_char in zip(old, new, strict=True)
    )


def _parse_date(
    cell: Any, old: PartialDate | None, date_order: str | None, max_date: dt.date
) -> PartialDate | None:
    """Parse `cell` as a date, or return `old` if `cell` is only a reformatting of it.

    Otherwise a two-digit year is resolved to the century that ends at `max_date`.
    """
    if isinstance(cell, str) and re.fullmatch(r"[2-7]\d{4}", cell):  # a date pasted into a cell of text
        cell = convert_serial_date(int(cell))
    if isinstance(cell, dt.date):
        day = dt.date(cell.year, cell.month, cell.day)
        return old if old and old.date == day else truncate_date(day)  # Excel reads 2021-03 as its first day
    if not cell:
        return None
    phrase = re.sub(r"^([a-z]{3})-(\d\d)$", r"\1 '\2", cell)  # Mar-21 is how Excel writes a month
    orders = [date_order] if date_order else DATE_ORDERS
    candidates = {dates.parse_absolute_date(phrase, candidate_order, max_date) for candidate_order in orders}
    if old and any(
        parsed and parsed.date == old.date and parsed.precision in ("day", old.precision)
        for parsed in (
            dates.parse_absolute_date(phrase, candidate_order, old.date) for candidate_order in orders
        )
    ):
        # Excel reformats every date. Only an ISO date (2021-03-01 for 2021-03) changes the precision.
        return truncate_date(old.date) if phrase == old.date.isoformat() else old
    if len(candidates) > 1:
        raise CellParseError(AMBIGUOUS_DATE_MESSAGE)
    if (parsed_date := candidates.pop()) is None:
        raise CellParseError("invalid date; write it as 2021-03-04, 2021-03 or 2021")
    return parsed_date


def _parse_date_edit(case: ReviewCase, column: str, cell: Any, date_order: str | None) -> Row:
    name, suffix_count = SHEET_SPECS[case.table].editable_columns[column], 0
    old = case.row[name] and PartialDate(case.row[name], case.row.get(f"{name}_precision") or "day")
    if not isinstance(cell, dt.date):
        cell = normalize_cell(cell).casefold()
        if suffix := SHEET_SPECS[case.table].bound_suffixes.get(column):
            cell, suffix_count = re.subn(rf"\W*{suffix}\W*$", "", cell)
    max_date = (name == "born" and case.row["date"]) or dt.date.today() + dt.timedelta(800)
    parsed_date = _parse_date(cell, old, date_order, max_date)
    if f"{name}_precision" not in case.row and parsed_date and parsed_date.precision != "day":
        raise CellParseError("this date must have day precision, such as 2021-03-04")
    values: dict[str, Any] = {
        name: parsed_date and parsed_date.date,
        f"{name}_precision": parsed_date and parsed_date.precision,
    }
    values[f"{name}_is_true"] = bool(parsed_date) and not suffix_count
    is_unchanged = parsed_date == old and values[f"{name}_is_true"] == bool(
        parsed_date and case.row.get(f"{name}_is_true", True)
    )
    # Return every column of the date, so that a rerun cannot change the corrected date's precision.
    return {} if is_unchanged else {key: value for key, value in values.items() if key in case.row}


def _parse_text_edit(case: ReviewCase, new: str) -> Row:
    """Return the text and relative offsets of the occurrence of `new` nearest to the original span."""
    locator = case.anchors[0]
    old_start = min(locator.start, LOCATOR_CONTEXT_LENGTH)
    spans = text.find_occurrences(locator.context, new)
    if not spans:
        raise CellParseError(
            f"a mention must quote its document, within {LOCATOR_CONTEXT_LENGTH} characters "
            "of the marked words"
        )
    start, end = min(spans, key=lambda span: abs(span.start - old_start))
    return {"text": locator.context[start:end], "start": start - old_start, "end": end - old_start}


def _parse_code_edit(case: ReviewCase, new: str, vocabulary: Vocabulary) -> Row:
    if not new:
        return {"vocabulary": None, "code": None}
    name, _, code = (part.strip() for part in new.rpartition(":"))
    name = name or case.row["vocabulary"] or ("ICD10CM" if case.row["kind"] == "conditions" else "")
    name = VOCABULARIES.get(re.sub(r"\W", "", name).lower(), name)
    is_known_vocabulary = name in (
        *VOCABULARIES.values(),
        case.row["vocabulary"],
    ) or vocabulary.has_vocabulary(name)
    if (
        not name
        or not is_known_vocabulary
        or not code
        or (vocabulary.has_vocabulary(name) and not vocabulary.get(name, code))
    ):
        raise CellParseError(
            "the code is unknown; write one of your vocabularies' codes, such as ICD10CM:I10"
        )
    values = {"vocabulary": name, "code": format_code(name, code)}
    return {} if all(case.row[key] == value for key, value in values.items()) else values


def _parse_edit(
    case: ReviewCase, column: str, cell: Any, date_order: str | None, vocabulary: Vocabulary
) -> Row:
    name, new = SHEET_SPECS[case.table].editable_columns.get(column), normalize_cell(cell)
    if name is None:
        raise CellParseError(f"it cannot be changed in a row of {case.table}; undo the change")
    if column in DATE_COLUMNS:
        return _parse_date_edit(case, column, cell, date_order)
    if isinstance(cell, dt.date | dt.time | dt.timedelta):
        raise CellParseError("the spreadsheet converted it to a date; type an apostrophe before the text")
    if column == "code":
        return _parse_code_edit(case, new, vocabulary)
    if column in ("negated", "stopped"):
        if new.casefold() not in {*TRUE_WORDS, *FALSE_WORDS, ""}:
            raise CellParseError("write yes or no")
        return {} if (is_true := new.casefold() in TRUE_WORDS) == bool(case.row[name]) else {name: is_true}
    if choices := CHOICES.get(name):
        word = _CHOICE_ALIASES.get(new.casefold(), new.casefold())
        choice = next((option for option in choices if word in (option, option.removesuffix("s"))), None)
        if choice is None:
            raise CellParseError(f"write one of {', '.join(filter(None, choices))}")
        return {} if choice == (case.row[name] or "") else {name: choice or None}
    if column == "name" and not new:
        raise CellParseError("it is empty; restore the name, or reject the row")
    return _parse_text_edit(case, new) if name == "text" else {name: new or None}


def parse_changes(
    case: ReviewCase, cells: Row, date_order: str | None, vocabulary: Vocabulary
) -> tuple[dict[str, Any], list[str]]:
    """Return the JSON-serializable changes that `cells` make to `case.row`, and the edited columns."""
    spec = SHEET_SPECS[case.table]
    original_cells, row_changes, edited_columns = format_cells(case.table, case.row), dict[str, Any](), []
    for column in EDITABLE_COLUMNS:
        if column in cells and not _is_equivalent(
            original_cells.get(column, ""), normalize_cell(cells[column])
        ):
            try:
                edit = _parse_edit(case, column, cells[column], date_order, vocabulary)
            except CellParseError as error:
                raise CellParseError(f"column {column}: {error}") from None
            row_changes |= edit
            if edit:
                edited_columns.append(column)
    if "kind" in row_changes and "code" not in row_changes and case.row["code"]:
        row_changes |= {"vocabulary": None, "code": None}  # a code is valid for one kind only
    for (first, last), message in spec.ordered_dates.items():
        row = case.row | row_changes
        if row_changes.keys() & {first, last} and row[first] and row[last] and row[last] < row[first]:
            raise CellParseError(message)
    if row_changes and "stopped" in spec.editable_columns:
        era = case.row | row_changes
        if not era["stopped"] and (era["end_is_true"] or era["stop_reason"]):
            if "stopped" in row_changes:
                raise CellParseError(
                    "an era that has not stopped has no stop_reason, "
                    f'and its end is empty or has "{spec.bound_suffixes["end"]}"'
                )
            if row_changes.keys() & {"end", "stop_reason"}:
                row_changes["stopped"] = True
    return {
        name: str(value) if isinstance(value, dt.date) else value for name, value in row_changes.items()
    }, edited_columns
