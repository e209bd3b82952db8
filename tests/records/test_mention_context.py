"""Tests of the reconciliation of the language model's events with the tagger's assertions."""

import datetime as dt

import pytest

from intellicare.records.abstraction import eras, mention_context
from intellicare.records.abstraction.search import Snippet
from intellicare.records.inference.responses import TaskResponse
from intellicare.records.text import Span


def parse_note(source, event, context, month=1, section="plan"):
    document = {"document_id": str(month), "text": source, "date": dt.date(2020, month, 5)}
    document |= {"date_order": None, "ocr_confidence": None}
    hit = Span(source.index("foo"), source.index("foo") + 3)
    value = [{"event": event}] if event else []
    response = TaskResponse(value, -0.1, [-0.1] * len(value), [], False)
    snippet = Snippet(document, section, Span(0, len(source)), hit)
    return mention_context.parse_with_context(snippet, response, context)


@pytest.mark.parametrize(
    ("source", "event", "context", "warnings"),
    [
        ("Takes foo.", "taking", "affirmed", []),
        ("Has never been on foo.", "taking", "negated", [mention_context.NOT_IN_USE]),
        ("No longer on foo.", "off", "negated", []),
        ("If it recurs, start foo.", "start", "hypothetical", [mention_context.NOT_IN_USE]),
        ("Her son quit foo.", "stop", "other_person", [mention_context.OTHER_PERSON]),
    ],
)
def test_contradicted_event_needs_review(source, event, context, warnings):
    (row,) = eras.assemble_eras(parse_note(source, event, context))
    assert row["reasons"] == warnings


@pytest.mark.parametrize(("context", "era_count"), [("historical", 1), ("affirmed", 2)])
def test_historical_mention_does_not_reopen_a_stopped_drug(context, era_count):
    stop = parse_note("Stop foo.", "stop", "affirmed")
    assert len(eras.assemble_eras(stop + parse_note("Prior foo.", "taking", context, 6))) == era_count


@pytest.mark.parametrize(("section", "events"), [("medications", ["taking"]), ("plan", [])])
def test_affirmed_list_entry_is_a_use_without_an_event(section, events):
    assert [item.event for item in parse_note("foo ER", None, "affirmed", section=section)] == events


def test_context_must_be_shared_by_all_mentions():
    negated, family = (
        {"assertion": "negated", "subject": "patient"},
        {"assertion": "affirmed", "subject": "family"},
    )
    contexts = [
        mention_context.get_shared_context(rows) for rows in ([negated], [family], [negated, family], [])
    ]
    assert contexts == ["negated", "other_person", None, None]
