"""Assembly of episodic events and distinct attributes from assertions."""

import datetime
from collections.abc import Iterable

from intellicare.io.partial_date import PartialDate
from intellicare.records.abstraction import assertions
from intellicare.records.abstraction.assertions import Assertion
from intellicare.records.row_types import AttributeRow, EventRow

NO_DATE = "no document says when it happened"
CONFLICTING_VALUES = "documents give different values; this is the latest"
_MAX_EPISODE_GAP_DAYS = 7


def _is_continuation(episode: list[Assertion], assertion: Assertion) -> bool:
    """Return whether `assertion` continues `episode`, as the daily notes of one stay do."""
    last_date = max(
        (member.date for member in episode if member.date and member.date.precision == "day"), default=None
    )
    return bool(
        assertion.event == "now"
        and last_date
        and assertion.date
        and (assertion.date.date - last_date.date).days <= _MAX_EPISODE_GAP_DAYS
    )


def _build_event_row(
    date: PartialDate | None, evidence: list[Assertion], warnings: Iterable[str] = ()
) -> EventRow:
    return {
        **assertions.build_evidence_columns(evidence, warnings),
        "date": date.date if date else None,
        "date_precision": date.precision if date else None,
    }


def assemble_events(concept_assertions: list[Assertion]) -> list[EventRow]:
    """Return a row for each episode, merging duplicates. All undated assertions form one row."""
    dated = [
        assertion
        for assertion in concept_assertions
        if assertion.date and (assertion.is_date_stated or assertion.event == "now")
    ]
    groups: list[list[Assertion]] = []
    for group in sorted(assertions.group_by_date(dated), key=lambda group: group[0].date or ()):
        if groups and _is_continuation(groups[-1], group[0]):
            groups[-1] += group
        else:
            groups.append(group)
    rows = [_build_event_row(group[0].date, group) for group in groups]
    # "A relapse in the past" is redundant beside a dated event, but an unresolved date may be a new one.
    if undated := [
        assertion
        for assertion in concept_assertions
        if not assertion.date or not (dated or assertion.is_date_stated)
    ]:
        rows.append(_build_event_row(None, undated, [NO_DATE]))
    return rows


def assemble_attribute(concept_assertions: list[Assertion]) -> list[AttributeRow]:
    """Return the latest value, dated by the first document that states it."""
    if not concept_assertions:
        return []
    ordered = sorted(concept_assertions, key=lambda assertion: assertion.document_date or datetime.date.min)
    matching = [
        assertion for assertion in ordered if assertion.event.casefold() == ordered[-1].event.casefold()
    ]
    first_date = next((assertion.date for assertion in matching if assertion.date), None)
    warnings = [CONFLICTING_VALUES] if len(matching) < len(concept_assertions) else []
    return [{**_build_event_row(first_date, ordered, warnings), "value": ordered[-1].event}]
