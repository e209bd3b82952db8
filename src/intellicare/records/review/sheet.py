"""Writes the review sheet as .xlsx or .csv, and reads it in any format that a spreadsheet saves."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from openpyxl import Workbook
from openpyxl.cell import WriteOnlyCell
from openpyxl.styles import Alignment, Font
from openpyxl.utils import get_column_letter
from openpyxl.worksheet.datavalidation import DataValidation
from python_calamine import CalamineError

from intellicare.errors import InputError
from intellicare.io import sheet_reader
from intellicare.io.csv_escape import escape_cell
from intellicare.io.files import write_atomically
from intellicare.io.temporary import redirect_temporary_files
from intellicare.records.row_types import Row

MAX_BYTES = 200 * 2**20

# column -> its width
COLUMNS = {"id": 6, "verdict": 10, "type": 12, "name": 24, "evidence": 80} | {
    name: 22 if name in ("start", "end", "stop_reason", "code_name", "warnings", "note") else 12
    for name in (
        *("start", "end", "stopped", "stop_reason", "value", "unit", "range", "dose", "route", "frequency"),
        *("negated", "subject", "code", "code_name", "visit", "admitted", "discharged", "born", "sex"),
        *("warnings", "patient", "reviewer", "note"),
    )
}
DATE_COLUMNS = ("start", "end", "admitted", "discharged", "born")
HELP = """\
Read each row's evidence, where [[ ]] marks the source of the value, and write a verdict.
accept: everything in the row is right.
fix: type the right values over the wrong ones in the row's own cells.
reject: the value should not exist at all.
A row with no verdict stays in the queue. You may sort, and delete rows or columns, but keep id and verdict.
Write a date as 2021-03-04, 2021-03 or 2021.
An era's start with "or earlier" is only its first known use; an end with "or later", its last known use.
A document's name is its type, and its start is its own date. Rejecting it leaves out all that it says.
negated and stopped are yes or no. subject is patient, family or other. A code is written like ICD10CM:I10."""


def sanitize_text(text: str) -> str:
    """Return `text` on one line, without the characters that are invalid in a workbook."""
    return " ".join(re.sub("[\x00-\x1f\x7f\ufffe\uffff]", " ", text).split())


def _write_workbook(rows: list[dict[str, str]], path: Path) -> None:
    workbook = Workbook(write_only=True)
    sheet, top_alignment, bold_font = (
        workbook.create_sheet("Review"),
        Alignment(wrap_text=True, vertical="top"),
        Font(bold=True),
    )

    def make_cell(column: str, text: str, is_header: bool = False) -> Any:
        cell = WriteOnlyCell(sheet, text or None)
        if text:
            cell.data_type = "s"
        if column != "evidence":  # Excel displays long cells of this format as ####
            cell.number_format = "@"  # text format, so that input is not converted
        if column != "id":
            cell.alignment = top_alignment
        if is_header:
            cell.font = bold_font
        return cell

    for column_number, width in enumerate(COLUMNS.values(), 1):
        sheet.column_dimensions[get_column_letter(column_number)].width = width
    sheet.freeze_panes = "E2"
    sheet.auto_filter.ref = f"A1:{get_column_letter(len(COLUMNS))}{len(rows) + 1}"
    sheet.data_validations.append(
        DataValidation("list", formula1='"accept,fix,reject"', sqref=f"B2:B{len(rows) + 2}")
    )
    sheet.append([make_cell(column, column, is_header=True) for column in COLUMNS])
    for row in rows:
        sheet.append([make_cell(column, row.get(column, "")) for column in COLUMNS])
    help_sheet = workbook.create_sheet("How to review")
    for line in HELP.splitlines():
        help_sheet.append([line])
    workbook.save(path)


def write_sheet(rows: list[dict[str, str]], path: Path) -> None:
    with write_atomically(path) as temporary_path:
        if path.suffix.lower() == ".xlsx":
            with redirect_temporary_files(temporary_path.parent):  # openpyxl spools each sheet to a file
                _write_workbook(rows, temporary_path)
            return
        # Excel reads UTF-8 only after a byte-order mark.
        with temporary_path.open("w", encoding="utf-8-sig", newline="") as file:
            writer = csv.writer(file, quoting=csv.QUOTE_ALL)
            writer.writerow(COLUMNS)
            writer.writerows(
                [
                    escape_cell(row.get(column, ""), is_reimported=True, is_date=column in DATE_COLUMNS)
                    for column in COLUMNS
                ]
                for row in rows
            )


def _normalize_column_name(cell: Any) -> str:
    return "_".join(re.findall(r"[^\W_]+", str(cell).casefold()))


def _is_header(cells: Sequence[Any]) -> bool:
    return {"id", "verdict"} <= set(map(_normalize_column_name, cells))


def _map_columns(rows: Iterable[sheet_reader.NumberedRow], source: str) -> Iterator[tuple[str, Row]]:
    """Yield the location and the cells by column of each of `rows`, starting with the header."""
    header: list[str] = []
    for row_number, cells in rows:
        location = f"{source}, row {row_number}"
        if not header:
            header = list(map(_normalize_column_name, cells))
            if duplicates := [column for column in COLUMNS if header.count(column) > 1]:
                raise InputError(f"{location}: two columns are named {duplicates[0]}; remove one")
        if any(str(cell).strip() for cell in cells[len(header) :]):
            raise InputError(
                f"{location}: it has more cells than the header; name every column, and put quotes "
                "around a cell that holds the separator"
            )
        yield location, dict(zip(header, cells, strict=False))


def _read_delimited(path: Path, encoding: str) -> list[tuple[str, Row]]:
    remedy = "save it as .xlsx, or give its --encoding, such as cp1252 or utf-16"
    try:
        rows = list(sheet_reader.iterate_delimited(path, _is_header, sheet_reader.Decoding(encoding, remedy)))
    except LookupError:
        raise InputError(f"--encoding {encoding!r} is unknown; try utf-8, cp1252 or utf-16") from None
    # A spreadsheet displays a cell with line breaks as one row, so rows are counted instead of lines.
    first_row_number = rows[0][0] if rows else 1
    return list(_map_columns(enumerate((cells for _, cells in rows), first_row_number), str(path)))


def read_sheet(path: Path, encoding: str | None = None) -> list[tuple[str, Row]]:
    """Return (location, cells by column) for each data row. Deleted columns are absent."""
    if path.stat().st_size > MAX_BYTES:
        raise InputError(
            f"{path} is over the limit of {MAX_BYTES // 2**20} MB; divide it into several sheets"
        )
    with path.open("rb") as file:
        is_workbook = file.read(4) in (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")  # .xlsx and .ods, or .xls
        file.seek(0)
        if is_workbook:
            try:
                worksheets = sheet_reader.read_worksheets(file)
            except CalamineError:
                raise InputError(
                    f"{path} is damaged, password-protected or not a workbook; save it again as .xlsx or .csv"
                ) from None
            rows = [
                row
                for title, cells in worksheets.items()
                for row in _map_columns(
                    sheet_reader.iterate_worksheet(cells, _is_header), f"{path} ({title})"
                )
            ]
        else:
            rows = _read_delimited(path, encoding or "UTF-8")
    if not rows:
        raise InputError(
            f"{path}: none of the first {sheet_reader.MAX_HEADER_ROW} rows is a header with the columns id "
            "and verdict; fill in a sheet from `intellicare records review export`"
        )
    return [(location, row) for location, row in rows if _normalize_column_name(row.get("id", "")) != "id"]
