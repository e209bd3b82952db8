"""Extraction of header fields, and requests that detect document boundaries."""

import datetime
import re
from collections.abc import Sequence
from typing import Any

from intellicare.io.date_parser import AmbiguousDateError
from intellicare.records import dates, text
from intellicare.records.readers.heading_detection import list_headings
from intellicare.records.readers.section_types import get_section_type
from intellicare.records.row_types import HeaderRow
from intellicare.records.tasks import TaskRequest

HEAD_LENGTH, TAIL_LENGTH = 450, 120  # characters of a document that the model sees
PAGE_TAIL_LENGTH, PAGE_HEAD_LENGTH = 100, 200
NAME_FIELDS = ("provider", "specialty", "facility")
DATE_FIELDS = ("date", "admitted", "discharged", "born")
SEARCH_LENGTH = 1500  # leading characters that are searched for a labelled date

_VISIT = "service|visit|encounter|note|consult|consultation"
# Where a field can begin: not after a word, which would make it "Print date" or "Last visit date".
_FIELD = r"(?:^|(?<=[\d|;\]])|(?<=\s\s)|(?<=\t))[ \t*#_-]{0,6}"
_LABELS = [
    (name, re.compile(rf"{start}(?:{label})(?![a-z])[\s:|*_-]{{1,12}}", re.IGNORECASE | re.MULTILINE))
    # A column's earlier labels take precedence.
    for name, start, label in (
        ("date", _FIELD, rf"date of (?:{_VISIT})|(?:{_VISIT}) date|dos"),
        ("date", _FIELD, r"dated?(?= ?[:|*_-])|(?:date|(?-i:Dated|DATED))(?= \w)"),
        ("born", r"\b", r"dob|d\.o\.b\.?|date of birth|birth ?date"),
        ("admitted", _FIELD, "date of admission|admi(?:ssion|t) date|admitted"),
        ("discharged", _FIELD, "date of discharge|discharge date|discharged"),
    )
]

_BIRTH = re.compile(r"\b(?:d\.?o\.?b|born\b|birth)", re.IGNORECASE)
_SEXES = {"female": "female|woman|girl|lady|f", "male": "male|man|boy|gentleman|m"}
# "Sex: F", or "a 54-year-old obese woman". An initial after an age counts only directly after it.
_SEX = re.compile(
    r"(?:\b(?:sex|gender)[\s:|*_-]{1,12}|\b\d{1,3}[ -]?(?:y/?o|y\.o\.|(?:year|yr|month)s?[ -]old),? ?"
    r"(?:(?:[\w-]+,? ){1,2}?(?=\w\w))??)"
    + "(?:{})".format("|".join(f"(?P<{sex}>{words})" for sex, words in _SEXES.items()))
    + r"(?![\w/])",
    re.IGNORECASE,
)


def _remove_padding(source: str) -> str:
    # Padding and horizontal rules would waste the model's character budget.
    source = re.sub(r"([-=_*.])\1{3,}", r"\1\1\1", source)
    return "\n".join(" ".join(line.split()) for line in source.splitlines() if line.strip())


def _get_head(source: str, size: int) -> str:
    return source if len(source) <= size else source[: size + 1].rsplit(None, 1)[0]


def _get_tail(source: str, size: int) -> str:
    return source if len(source) <= size else source[-size - 1 :].split(None, 1)[-1]


def build_header_request(document: str) -> TaskRequest:
    excerpt = _remove_padding(document)
    if len(excerpt) > HEAD_LENGTH + TAIL_LENGTH:
        excerpt = f"{_get_head(excerpt, HEAD_LENGTH)}\n...\n{_get_tail(excerpt, TAIL_LENGTH)}"
    return TaskRequest("header", {"text": excerpt})


def build_boundary_request(before: str, page: str) -> TaskRequest:
    fields = {
        "before": _get_tail(_remove_padding(before), PAGE_TAIL_LENGTH),
        "text": _get_head(_remove_padding(page), PAGE_HEAD_LENGTH),
    }
    return TaskRequest("boundary", fields)


def get_score_columns(scores: Sequence[float]) -> HeaderRow:
    """Return a header's inputs to the confidence model, from the log-probability of each of its columns."""
    return {"log_probability": min(scores), "answer_log_probability": sum(scores)} if scores else {}


def verify_quotations(request: TaskRequest, answer: dict[str, Any] | None) -> dict[str, str]:
    """Return the fields of `answer` that the text of `request` supports."""
    verified = {
        name: text.align_quote(request.fields["text"], value) if name in NAME_FIELDS + DATE_FIELDS else value
        for name, value in (answer or {}).items()
    }
    # Sex is an enum, not a quotation, so the model can guess it. Use only a value that the text states.
    stated_sexes = {match.lastgroup for match in _SEX.finditer(request.fields["text"])}
    verified["sex"] = stated_sexes.pop() if len(stated_sexes) == 1 else None
    if not _BIRTH.search(request.fields["text"]):
        verified["born"] = None
    return {name: value for name, value in verified.items() if value}


def _extract_leading_date(source: str, entire_line: bool = False) -> str | None:
    """Return the leading words of `source` that form a full date. `entire_line` allows no other words."""
    words = re.split(r"[\n\f;|]", dates.unwrap_deidentified(source[:80]))[0].strip("#*_[] \t").split()
    for word_count in [len(words)] if entire_line else range(1, 6):
        phrase = " ".join(words[:word_count])
        if (parsed := dates.parse_absolute_date(phrase, "month_first")) and parsed.precision == "day":
            return phrase
    return None


def find_labelled_dates(document: str) -> dict[str, str]:
    """Return the unambiguous labelled dates near the start of `document`. They override the model's."""
    prefix = document.lstrip()[:SEARCH_LENGTH]
    headings = list_headings(prefix, inline=False)
    prefix = prefix[: next((start for start, _, name in headings if get_section_type(name)), None)]
    candidates: dict[str, list[str]] = {}
    for name, label in _LABELS:
        if days := [
            day for match in label.finditer(prefix) if (day := _extract_leading_date(prefix[match.end() :]))
        ]:
            candidates.setdefault(name, days)
    labelled_dates = {name: days[0] for name, days in candidates.items() if len(set(days)) == 1}
    if "date" not in candidates and (first_line_date := _extract_leading_date(prefix, entire_line=True)):
        labelled_dates["date"] = first_line_date
    return labelled_dates


def _parse_partial_birth(
    phrase: str, order: str | None, today: datetime.date | None
) -> dict[str, int | None]:
    """Return the columns of a birth date that is partial, or whose day and month are ambiguous."""
    parsed = dates.parse_absolute_date(phrase, order or "month_first", today)
    return {
        "birth_year": parsed.date.year if parsed else None,
        "birth_month": parsed.date.month if parsed and parsed.precision == "month" else None,
    }


def parse_columns(answer: dict[str, str], order: str | None) -> tuple[dict[str, Any], bool]:
    """Return the DOCUMENTS columns for `answer`, and whether `date` is null because `order` is unknown."""
    row: dict[str, Any] = {name: answer.get(name) for name in ("type", *NAME_FIELDS, "sex")}
    row["visit_type"], is_ambiguous = answer.get("visit"), False
    if answer.get("date") in (None, answer.get("born")):
        answer = answer | {"date": answer.get("discharged", "")}
    for name in DATE_FIELDS:
        try:
            # A two-digit birth year must precede the document's date.
            parsed = dates.parse_absolute_date(
                answer.get(name, ""), order, row["date"] if name == "born" else None
            )
        except AmbiguousDateError:
            parsed, is_ambiguous = None, is_ambiguous or name == "date"
        row[name] = parsed.date if parsed and parsed.precision == "day" else None
    row |= _parse_partial_birth("" if row["born"] else answer.get("born", ""), order, row["date"])
    return row, is_ambiguous
