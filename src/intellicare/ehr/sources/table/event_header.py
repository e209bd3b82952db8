"""Map the headers of an event table to its column names, and check that it is in long format."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from intellicare.ehr.sources.table.header import COLUMN_ALIASES, IGNORE, HeaderMapper, normalize_header
from intellicare.errors import InputError
from intellicare.io.sheet_reader import MAX_HEADER_ROW

# As in the visit table, an alias is not mapped automatically: it raises InputError if the column is absent.
_EVENT_ALIASES = {
    "patient_id": COLUMN_ALIASES["patient_id"],
    "visit_id": COLUMN_ALIASES["visit_id"],
    "time": "timestamp datetime date charttime storetime result_time event_time",
    "hours": "hour hrs hours_since_admission",
    "code": "itemid item parameter variable test test_name lab_name loinc concept_id",
    "value": "values valuenum numeric_value text_value value_as_number result result_value",
    "unit": "units valueuom uom",
    "description": "",
}
_NAMES = {normalize_header(name): name for name in _EVENT_ALIASES}
_ALIASES = {
    normalize_header(alias): name for name, aliases in _EVENT_ALIASES.items() for alias in aliases.split()
}
_TIME_NAMES, _ID_NAMES = ("time", "hours"), ("visit_id", "patient_id")


class EventHeaderMapper:
    def __init__(self, renames: Mapping[str, str]) -> None:
        self._mapper = HeaderMapper(renames)

    def _get_key(self, header: Any) -> str:
        return normalize_header(self._mapper.map_header(header))

    def is_used(self, header: Any) -> bool:
        return self._get_key(header) in _NAMES

    def score_header_row(self, cells: Iterable[Any]) -> int:
        """Return the number of event columns in `cells`, capped at the 3 that every event table has."""
        keys = {self._get_key(cell[:200]) for cell in cells if isinstance(cell, str)}
        return min(3, len(keys & (_NAMES.keys() | _ALIASES.keys())))

    def build_missing_header_error(self, source_name: object) -> InputError:
        return InputError(
            f"{source_name}: none of the first {MAX_HEADER_ROW} rows is a header with names such as "
            "visit_id, time, code and value; add one, map your columns in data.columns, "
            "or check data.encoding"
        )

    def match_headers(self, source_name: str, headers: Sequence[str]) -> dict[str, int]:
        """Return the index in `headers` of each event column. Raise InputError if one is missing."""
        indices: dict[str, int] = {}
        for index, header in enumerate(headers):
            name = _NAMES.get(self._get_key(header))
            if name and indices.setdefault(name, index) != index:
                raise InputError(
                    f"{source_name}: the columns {headers[indices[name]]!r} and {header!r} both map to "
                    f"{name}; remove or rename one"
                )
        other_headers = [header for header in headers if not self.is_used(header)]
        for header in other_headers:
            name = _ALIASES.get(self._get_key(header), "")
            alternatives = next((names for names in (_TIME_NAMES, _ID_NAMES) if name in names), (name,))
            if name and indices.keys().isdisjoint(alternatives):
                raise InputError(
                    f"{source_name}: there is no column {name}, but there is {header!r}; to use it, add "
                    f"`{header}: {name}` to data.columns, or else `{header}: {IGNORE}`"
                )
        for names in (_ID_NAMES, _TIME_NAMES):
            if indices.keys().isdisjoint(names):
                raise InputError(
                    f"{source_name}: there is no column {' or '.join(names)}; "
                    "add one, or map it in data.columns"
                )
        if "code" not in indices:
            key_headers = [headers[indices[name]] for name in (*_ID_NAMES, *_TIME_NAMES) if name in indices]
            advice = (
                "an event table has one row for each measurement. If each measurement has its own column, "
                "reshape it in pandas: "
                f"frame.melt(id_vars={key_headers}, var_name='code').dropna(subset='value')"
            )
            raise InputError(
                f"{source_name}: there is no column code; "
                f"{'add one, or map it in data.columns' if 'value' in indices else advice}"
            )
        return indices
