"""Dated assertions from one snippet. The model quotes date phrases, and this module resolves them."""

import datetime
import re
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from intellicare.io.date_parser import AmbiguousDateError
from intellicare.io.partial_date import PartialDate, truncate_date
from intellicare.records import dates, text
from intellicare.records.abstraction.reasons import extract_stop_reason
from intellicare.records.abstraction.search import Snippet
from intellicare.records.inference.model import TaskResponse
from intellicare.records.row_types import AbstractedRow

UNDATED = "it rests on a document that has no date"
UNRESOLVED_DATE = "a date in its evidence could not be worked out"
AMBIGUOUS_DATE = "a date in its evidence can be read in two ways"
TRUNCATED_RESPONSE = "an answer was cut short"

_TOLERANCE_DAYS = {"day": 4, "month": 31, "year": 366}  # tolerance of a relative date, in days
# After these words, "Friday" or "March" is the next one.
_PLANNING_PHRASE = re.compile(
    r"(?:^|[.:] |\b(?:will|is to|plans? to) )(?:be )?(?:re)?(?:start|begin|stop|resume)\b", re.I
)
_HEDGE = re.compile(r"~|\b(?:about|around|approx|roughly|almost|nearly|few|several|couple)", re.I)
# Java's default format, as in "Mon Mar 27 00:00:00 EDT 2017".
_TIMESTAMP = re.compile(r"[A-Za-z]{3} ([A-Za-z]{3} \d\d?) [\d:]{8} (?:[A-Z]{2,5} )?(\d{4})")


class Assertion(NamedTuple):
    event: str  # start, stop, taking or off; now or past; or a distinct attribute's value
    date: PartialDate | None
    snippet: Snippet
    answer: TaskResponse | None = None  # None for a coded entry
    score: float = 0.0
    agreement: float = 1.0
    is_date_stated: bool = False  # true: the date is from the text; false: it is the document's
    tolerance_days: int = 0
    stop_reason: str | None = None
    warning: str | None = None
    is_contradicted: bool = False  # the tagger finds the mention negated, hypothetical or historical

    @property
    def document_date(self) -> datetime.date | None:
        return self.snippet.document["date"]

    def is_near(self, other: Assertion) -> bool:
        """Return whether this assertion and `other` may refer to the same day."""
        if not (self.date and other.date):
            return False
        if self.answer and self.answer is other.answer and self.event != other.event == "now":
            return False  # "a relapse this year, and another now"
        return count_gap_days(self.date, other.date) <= max(self.tolerance_days, other.tolerance_days)

    @property
    def imprecision(self) -> tuple[int, int]:
        """The sort key that puts an exact date before a relative one, and a day before a month."""
        return (self.date.last_day - self.date.date).days if self.date else 0, self.tolerance_days


def count_gap_days(left: PartialDate, right: PartialDate) -> int:
    """Return the days between the periods `left` and `right`; at most 0 if they overlap."""
    return max(left.date - right.last_day, right.date - left.last_day).days


def _resolve_phrase(
    phrase: str, snippet: Snippet, before: PartialDate | None, event: str
) -> tuple[PartialDate | None, str | None]:
    today, order = snippet.document["date"], snippet.document["date_order"]
    sentences = (snippet.text[slice(*span)] for span in text.split_sentences(snippet.text))
    phrase_sentence = next(
        (sentence for sentence in sentences if text.find_occurrences(sentence, phrase)), ""
    )
    is_planned = (
        event != "past" and not snippet.table_events and bool(_PLANNING_PHRASE.search(phrase_sentence))
    )
    phrase = _TIMESTAMP.sub(r"\1, \2", phrase)
    try:
        date = dates.resolve_date(
            phrase, today, order, before=before, ending=event == "stop", planned=is_planned
        )
    except AmbiguousDateError:
        return None, AMBIGUOUS_DATE
    return date, None if date else UNRESOLVED_DATE if today else UNDATED


def parse_assertions(snippet: Snippet, answer: TaskResponse) -> list[Assertion]:
    """Parse `answer`. A reason or value that `snippet` lacks is dropped, and such a date sets `warning`."""
    assertions: list[Assertion] = []
    today = truncate_date(document_date) if (document_date := snippet.document["date"]) else None
    for item, score in zip(answer.value or (), answer.items, strict=True):
        fields: dict[str, Any] = (
            item if isinstance(item, dict) else {"event": text.align_quote(snippet.text, item)}
        )
        if not fields.get("event"):
            continue
        start = assertions[-1].date if assertions and assertions[-1].event == "start" else None
        if (
            snippet.table_events
            and fields == {"event": "taking"}
            and start
            and today
            and start.date > today.date
        ):
            continue  # the row is a future order
        if snippet.is_former and fields["event"] == "taking":
            fields = {"event": "off"}
        date, warning, tolerance_days = today, None if today else UNDATED, 0
        if is_date_stated := "when" in fields and fields["event"] not in ("off", "now"):
            phrase = text.align_quote(snippet.text, fields["when"]) or ""
            date, warning = _resolve_phrase(
                phrase, snippet, assertions[-1].date if assertions else None, fields["event"]
            )
            if (
                date
                and (length := dates.parse_duration(phrase))
                and not dates.is_relative_to_previous(phrase, fields["event"] == "stop")
            ):
                is_approximate = length.months or length.days % 7 == 0 or _HEDGE.search(phrase)
                tolerance_days = _TOLERANCE_DAYS[date.precision] if is_approximate else 0
        has_ended = fields["event"] in ("stop", "off")
        stop_reason = (
            extract_stop_reason(snippet.text, snippet.term, fields.get("why")) if has_ended else None
        )
        warning = warning or (TRUNCATED_RESPONSE if answer.cut_short else None)
        agreement = answer.compute_agreement(item)
        assertions.append(
            Assertion(
                fields["event"],
                date,
                snippet,
                answer,
                score,
                agreement,
                is_date_stated,
                tolerance_days,
                stop_reason,
                warning,
            )
        )
    return assertions


def group_by_date(assertions: Iterable[Assertion]) -> list[list[Assertion]]:
    """Group `assertions` by the day that they refer to, with the most precise first in each group."""
    groups_by_year: dict[int, list[list[Assertion]]] = {}
    for assertion in sorted(assertions, key=lambda assertion: assertion.imprecision):
        year = assertion.date.date.year if assertion.date else 0
        nearby_groups = (group for step in (0, -1, 1) for group in groups_by_year.get(year + step, ()))
        if group := next((group for group in nearby_groups if assertion.is_near(group[0])), None):
            group.append(assertion)
        else:
            groups_by_year.setdefault(year, []).append([assertion])
    return [group for groups in groups_by_year.values() for group in groups]


def build_evidence_columns(assertions: Sequence[Assertion], warnings: Iterable[str] = ()) -> AbstractedRow:
    """Return the evidence columns for `assertions`. Each score is the minimum over them."""
    model_assertions = [assertion for assertion in assertions if assertion.answer]
    spans = dict.fromkeys(
        (assertion.snippet.document["document_id"], *assertion.snippet.span) for assertion in assertions
    )
    ocr_confidences = (assertion.snippet.document["ocr_confidence"] for assertion in assertions)
    return {
        "spans": [
            {"document_id": document_id, "start": start, "end": end} for document_id, start, end in spans
        ],
        "origin": "model" if model_assertions else "coded",
        "log_probability": min((assertion.score for assertion in model_assertions), default=None),
        "answer_log_probability": min(
            (assertion.answer.log_probability for assertion in assertions if assertion.answer), default=None
        ),
        "agreement": min((assertion.agreement for assertion in model_assertions), default=None),
        "ocr_confidence": min(
            (confidence for confidence in ocr_confidences if confidence is not None), default=None
        ),
        "reasons": list(
            dict.fromkeys([*warnings, *(assertion.warning for assertion in assertions if assertion.warning)])
        ),
    }
