"""A visit table stored as a directory of parts, concatenated into one Sheet."""

from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

from intellicare.ehr.sources.table.sheet import Column, Sheet
from intellicare.errors import InputError
from intellicare.io.parts import list_parts, parse_partitions


def _get_partition_columns(relative_path: Path, sheet: Sheet) -> list[Column]:
    headers = {column.header for column in sheet.columns}
    return [
        Column(key, [value] * len(sheet.row_numbers))
        for key, value in parse_partitions(relative_path).items()
        if key not in headers
    ]


def load_parts(directory: Path, load_file: Callable[[Path], Sheet]) -> Sheet:
    """Concatenate the parts in path order. They must have the same headers, in any order."""
    paths = list_parts(directory)
    cells: dict[tuple[str, int], list[Any]] = {}  # by header and occurrence, since a header can repeat
    row_numbers: list[int] = []
    part_names: list[str] = []
    for path in paths:
        sheet = load_file(path)
        occurrences = Counter[str]()
        part_cells = {}
        for column in (*sheet.columns, *_get_partition_columns(path.relative_to(directory), sheet)):
            part_cells[column.header, occurrences[column.header]] = column.cells
            occurrences[column.header] += 1
        if cells and cells.keys() != part_cells.keys():
            headers = sorted({header for header, _ in cells.keys() ^ part_cells.keys()})
            raise InputError(
                f"{path} and {paths[0]} differ in the columns {', '.join(map(repr, headers))}; "
                "a directory must contain only the parts of one visit table"
            )
        for key, values in part_cells.items():
            cells.setdefault(key, []).extend(values)
        row_numbers += sheet.row_numbers
        part_names += [sheet.name] * len(sheet.row_numbers)
    columns = [Column(header, values) for (header, _), values in cells.items()]
    return Sheet(str(directory), row_numbers, columns, part_names)
