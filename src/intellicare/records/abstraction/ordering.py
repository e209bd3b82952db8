"""Grouping of the assertions about one drug by event, and the chronological order of the events."""

import datetime

from intellicare.io.partial_date import PartialDate
from intellicare.records.abstraction import assertions
from intellicare.records.abstraction.assertions import Assertion

BOTH_LISTS = "a note has it both as taken and as discontinued"

_RANKS = {"off": 0, "start": 1, "taking": 2, "stop": 3, "listed": 4}  # within one day
_MIN_RECALL_ERROR_DAYS = 31

type AssertionGroup = list[Assertion]  # about one event; the first determines its date


def _get_sort_key(group: AssertionGroup) -> tuple[datetime.date, int]:
    """Return the sort key: a partial start at its first day, a partial stop at its last day.

    A stop is capped at the earliest document date of `group`.
    """
    assertion = group[0]
    assert assertion.date
    day = assertion.date.date
    if assertion.event == "stop":
        day = max(
            day,
            min(
                assertion.date.last_day,
                *(member.document_date or assertion.date.last_day for member in group),
            ),
        )
    is_listed = assertion.event == "taking" and assertion.snippet.section == "medications"
    if assertion.event == "off" and not assertion.answer and not assertion.is_date_stated:
        return day, _RANKS["stop"]  # a coded entry may start on the date of its document
    return day, _RANKS["listed" if is_listed else assertion.event]


def _is_recollection(vague: Assertion, exact: Assertion, boundaries: list[PartialDate]) -> bool:
    """Return whether `vague` is a later, inexact report of the event that `exact` dates.

    `boundaries` are the dates of the opposite event. One of them in between separates two eras.
    """
    if not (vague.date and exact.date and vague.document_date and exact.document_date):
        return False
    if vague.imprecision <= exact.imprecision or vague.document_date < exact.document_date:
        return False
    # The error of a relative date grows with the time since the event.
    elapsed_days = (vague.document_date - exact.date.date).days if vague.tolerance_days else 0
    if assertions.count_gap_days(vague.date, exact.date) > max(_MIN_RECALL_ERROR_DAYS, elapsed_days // 2):
        return False
    earlier, later = sorted((vague.date, exact.date))
    return not any(earlier.date <= date.last_day and date.date <= later.last_day for date in boundaries)


def _merge_recollections(groups: list[AssertionGroup], boundaries: list[PartialDate]) -> list[AssertionGroup]:
    merged: list[AssertionGroup] = []
    for group in sorted(groups, key=lambda group: group[0].imprecision):
        matches = (other for other in merged if _is_recollection(group[0], other[0], boundaries))
        if any(group[0].imprecision) and (exact_group := next(matches, None)):
            exact_group += group
        else:
            merged.append(group)
    return merged


def group_assertions(drug_assertions: list[Assertion]) -> list[AssertionGroup]:
    """Return a group for each event that `drug_assertions` state, in chronological order."""
    # If an event's date is unresolved, the document's date is an upper bound.
    fallback_events = {"start": "taking", "stop": "off"}
    dated_assertions = [
        assertion
        if assertion.date or not assertion.document_date
        else assertion._replace(
            event=fallback_events.get(assertion.event, assertion.event),
            date=PartialDate(assertion.document_date, "day"),
        )
        for assertion in drug_assertions
    ]
    # A list of discontinued drugs often contains only the old dose of an ongoing drug.
    use_dates = {
        assertion.document_date for assertion in dated_assertions if assertion.event in ("taking", "start")
    }
    dated_assertions = [
        assertion._replace(event="taking", stop_reason=None, warning=BOTH_LISTS)
        if assertion.snippet.is_former and assertion.event == "off" and assertion.document_date in use_dates
        else assertion
        for assertion in dated_assertions
    ]
    groups = [
        [assertion]
        for assertion in dated_assertions
        if assertion.date and assertion.event not in fallback_events
    ]
    for event, opposite_event in (("start", "stop"), ("stop", "start")):
        event_groups = assertions.group_by_date(
            assertion for assertion in dated_assertions if assertion.date and assertion.event == event
        )
        boundaries = [
            assertion.date
            for assertion in dated_assertions
            if assertion.date and assertion.event == opposite_event
        ]
        groups += _merge_recollections(event_groups, boundaries)
    return sorted(groups, key=_get_sort_key)
