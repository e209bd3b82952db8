"""Rows of medication tables. Their column labels determine the events, so the model does not read them."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from intellicare.records.abstraction.date_phrases import find_date_candidates
from intellicare.records.text import Span

_START = r"(?:start(?:ed|ing)?|beg[iau]n|initiat(?:ed|ion)|commenced|from|since|first dose)"
_END = r"(?:end(?:ed|ing)?|stop(?:ped)?|discontinu(?:ed?|ation)|d/?c(?:'?d)?|ceased|until|to|through)"
_DATE_LABEL = r"(?:date(?: of)? ?)?{}(?: ?(?:date|time|on|at)|[/ ]time)*"
_LABELS_BY_ROLE = {
    "start": _DATE_LABEL.format(_START),
    "end": _DATE_LABEL.format(_END),
    "range": rf"(?:effective )?(?:dates|date\(s\)|date range|period|timing)(?: \(.*\)| of use| taken)?"
    rf"|{_START}(?: date)? ?[-/] ?{_END}(?: dates?)?",
    "date": r"date(?: given| administered)?|administered|given",
    "status": r"(?:medication |order )?status",
    "reason": rf"(?:reason|why)(?: for)? (?:{_END}|stopping|change)|{_END} reason",
    "drug": r"(?:medication|medicine|med|drug|product|material|agent|therapy)s?(?: ?name)?"
    r"|(?:generic|brand)? ?name",
    "directions": r"directions|instructions|sig|duration",
    "attribute": r"dose|dosage|strength|route|frequency|quantity|refills|prescriber",
    "comment": r"comments?|notes?|reason|indications?|outcome",
}
_ROLE = re.compile("|".join(f"(?P<{role}>{label})" for role, label in _LABELS_BY_ROLE.items()), re.I)
_DATE_ROLES = frozenset(("start", "end", "range", "date"))
# A label begins a cell or, as in "Start: 1-Jul-2015 End: 9-Jul-2015", follows a value within one.
_INLINE_LABEL = re.compile(r"(?:^|(?<=[|;:\t\d]))[ \t]*(?P<label>[A-Za-z][A-Za-z '()/-]{0,40}):", re.M)
_ALIGNED_CELL = re.compile(r"\S+(?: \S+)*")
_RANGE_SEPARATOR = re.compile(
    r" ?[\u2013\u2014] ?| -(?: |$)|^- | (?:to|through|until) |(?<=\d{4})-(?=\d+/|\d{4})"
)
_INACTIVE = re.compile(
    r"inactive|no longer|discontinu|stopped|complete|ended|expired|suspend|hold|held|not taking", re.I
)
_NEVER_TAKEN = re.compile(r"cancel|error|declined|refused|not (?:given|started)|never", re.I)


class _Cell(NamedTuple):
    role: str | None
    span: Span


class TableRow(NamedTuple):
    span: Span
    name_spans: list[Span]  # the text that can name the row's drug
    events: list[dict[str, str]]  # in the format of the `era` task


def _get_role(label: str) -> str | None:
    match = _ROLE.fullmatch(" ".join(label.split()).strip("*: "))
    return match.lastgroup if match else None


def _has_date(value: str) -> bool:
    return bool(re.search(r"\d{4}|\d[/-]\d", value) or find_date_candidates(value))


def _split_cells(source: str, line: Span, separator: str | None) -> list[Span]:
    """Split `line` at `separator`, or at runs of spaces if that is None."""
    if separator is None:
        return [Span(*match.span()) for match in _ALIGNED_CELL.finditer(source, *line)]
    offsets = [offset for offset in range(*line) if source[offset] == separator]
    return [
        Span(start + 1, end)
        for start, end in zip([line.start - 1, *offsets], [*offsets, line.end], strict=True)
    ]


class _Header(NamedTuple):
    separator: str | None
    roles: list[str | None]
    offsets: list[int]  # of each label within its line

    def label_cells(self, source: str, line: Span) -> list[_Cell]:
        """Return the cells of `line`, or [] if they cannot be assigned to the columns."""
        spans = _split_cells(source, line, self.separator)
        if len(spans) < 2:
            return []
        if self.separator is None and len(spans) != len(self.roles):
            distances = ([abs(span.start - line.start - offset) for offset in self.offsets] for span in spans)
            columns = [row.index(min(row)) for row in distances]
            cells = [_Cell(self.roles[column], span) for column, span in zip(columns, spans, strict=True)]
            return cells if len(set(columns)) == len(columns) else []
        cells = [_Cell(*pair) for pair in zip(self.roles, spans, strict=False)]
        # A missing or additional cell shifts the later ones, which shows as a date in another column.
        is_shifted = len(spans) != len(self.roles) and any(
            role not in _DATE_ROLES and find_date_candidates(source[slice(*span)].strip())
            for role, span in cells
        )
        return [] if is_shifted else cells


def _parse_header(source: str, line: Span) -> _Header | None:
    separator = next((mark for mark in "|\t" if mark in source[slice(*line)]), None)
    spans = _split_cells(source, line, separator)
    if len(spans) < 2 or re.search(r"\d", source[slice(*line)]):
        return None
    roles = [_get_role(source[slice(*span)]) for span in spans]
    if _DATE_ROLES.isdisjoint(roles):
        return None
    return _Header(separator, roles, [span.start - line.start for span in spans])


def _find_labelled_cells(source: str, block: Span) -> list[_Cell]:
    """Return the cells of `block`, whose values follow their labels."""
    content = source[slice(*block)]
    matches = list(_INLINE_LABEL.finditer(content))
    starts = [match.start() for match in matches] + [len(content)]
    cells = [_Cell(None, Span(block.start, block.start + starts[0]))]
    for match, end in zip(matches, starts[1:], strict=True):
        value = re.split(r"[|\t\n]", content[match.end() : end])[0]
        span = Span(block.start + match.end(), block.start + match.end() + len(value))
        cells.append(_Cell(_get_role(match["label"]), span))
    return cells


def _build_events(values: dict[str | None, str]) -> list[dict[str, str]]:
    """Return the events of a row that has `values` by role, or [] if it has no usable date."""
    start, end = values.get("start", ""), values.get("end", "")
    if "range" in values and not (start or end):
        start, end, *_ = *_RANGE_SEPARATOR.split(values["range"]), ""
    start, end, status = (
        start if _has_date(start) else "",
        end if _has_date(end) else "",
        values.get("status", ""),
    )
    if _NEVER_TAKEN.search(status):
        return []
    events = [{"event": "start", "when": start}] if start else []
    if not start and "drug" in values and _has_date(values.get("date", "")):
        events.append({"event": "taking", "when": values["date"]})
    if start and not end and status.lower() != "active":
        candidates = find_date_candidates(values.get("directions", ""))
        courses = [candidate.phrase for candidate in candidates if candidate.template == "for {duration}"]
        end = courses[0] if len(courses) == 1 else ""  # several are the steps of a taper
    reason = {"why": values["reason"]} if values.get("reason") else {}
    if end:
        return [*events, {"event": "stop", "when": end} | reason]
    if events and (reason or _INACTIVE.search(status)):
        return [*events, {"event": "off"} | reason]
    return [*events, {"event": "taking"}] if start else events


def _build_row(source: str, span: Span, cells: list[_Cell]) -> TableRow | None:
    date_roles = [cell.role for cell in cells if cell.role in _DATE_ROLES]
    if not date_roles or len(set(date_roles)) < len(date_roles):
        return None
    values = {cell.role: " ".join(source[slice(*cell.span)].split()).strip(";,.") for cell in cells}
    name_spans = [cell.span for cell in cells if cell.role in ("drug", "attribute", None)]
    return TableRow(span, name_spans, events) if (events := _build_events(values)) else None


def _is_field_line(line: str) -> bool:
    """Return whether `line`, such as "End date: 2020-01-05", describes the drug on a previous line."""
    match = _INLINE_LABEL.match(line)
    return bool(match and "|" not in line and _get_role(match["label"]) not in (None, "drug", "date"))


def find_table_rows(source: str) -> Iterator[TableRow]:
    """Yield the rows of `source` that have a date, in order.

    A row is under a header row, has labelled cells, or is a line followed by lines of labelled fields.
    """
    lines = [Span(*match.span()) for match in re.finditer(r"[^\r\n\f]+", source)]
    header, index = None, 0
    while index < len(lines):
        line, index = lines[index], index + 1
        content = source[slice(*line)]
        if not re.search(r"[^\W_]", content):  # a blank line or a horizontal rule
            continue
        if new_header := _parse_header(source, line):
            header = new_header
            continue
        if header and len(_split_cells(source, line, header.separator)) < 2:
            header = None
        cells = header.label_cells(source, line) if header else []
        if not (row := _build_row(source, line, cells)):
            block = line
            while index < len(lines) and _is_field_line(source[slice(*lines[index])]):
                block, index = Span(line.start, lines[index].end), index + 1
            if block != line or "|" in content or "\t" in content:
                row = _build_row(source, block, _find_labelled_cells(source, block))
        if row:
            yield row
