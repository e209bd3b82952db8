"""How each table's rows appear in the review sheet."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from intellicare.records.review.specs import ATTRIBUTES


@dataclass(frozen=True)
class SheetSpec:
    label: str  # the cell `type`, unless that is editable
    editable_columns: Mapping[str, str]  # sheet column -> table column
    # Sheet column -> the suffix of a date that is only a bound, such as an era's first known use.
    bound_suffixes: Mapping[str, str] = field(default_factory=dict)
    # (earlier column, later column) -> the error message for an edit that reverses them.
    ordered_dates: Mapping[tuple[str, str], str] = field(default_factory=dict)
    # The row is a document header: it precedes the document's mentions and quotes its start and end.
    is_document: bool = False


def _map_to_self(*columns: str) -> dict[str, str]:
    return {column: column for column in columns}


SHEET_SPECS = {
    "headers": SheetSpec(
        "document",
        {"name": "type", "start": "date", "visit": "visit_type"}
        | _map_to_self("admitted", "discharged", "born", "sex"),
        ordered_dates={
            ("admitted", "discharged"): "the discharge is before the admission",
            ("born", "date"): "the birth is after the document's date",
        },
        is_document=True,
    ),
    "mentions": SheetSpec(
        "",
        {"type": "kind", "name": "text", "start": "date", "end": "end_date"}
        | _map_to_self("negated", "subject", "code", *ATTRIBUTES),
    ),
    "drug_eras": SheetSpec(
        "drug era",
        {"name": "drug"} | _map_to_self("start", "end", "stopped", "stop_reason"),
        bound_suffixes={"start": "or earlier", "end": "or later"},
    ),
    "events": SheetSpec("event", {"name": "concept", "start": "date"}),
    "attributes": SheetSpec("attribute", {"name": "concept", "value": "value", "start": "date"}),
}
