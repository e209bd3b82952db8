"""Reconciliation of the language model's events with the tagger's assertion about the same mention."""

from collections.abc import Iterable
from typing import Literal, cast

from intellicare.records.abstraction import assertions
from intellicare.records.abstraction.assertions import Assertion
from intellicare.records.abstraction.search import Snippet
from intellicare.records.inference.responses import TaskResponse
from intellicare.records.row_types import MentionRow

OTHER_PERSON = "its evidence may be about another person"
NOT_IN_USE = "its evidence may only deny or consider the drug"

type MentionContext = Literal["affirmed", "negated", "possible", "hypothetical", "historical", "other_person"]


def get_shared_context(mentions: Iterable[MentionRow]) -> MentionContext | None:
    """Return the context that all of `mentions` have, or None if they differ or there are none."""
    contexts = {row["assertion"] if row["subject"] == "patient" else "other_person" for row in mentions}
    return cast(MentionContext, contexts.pop()) if len(contexts) == 1 else None


def parse_with_context(
    snippet: Snippet, response: TaskResponse, context: MentionContext | None
) -> list[Assertion]:
    """Return the assertions of `response` about a mention that has `context`."""
    if not response.value and context == "affirmed" and snippet.section == "medications":
        response = response._replace(value=[{"event": "taking"}], items=[response.log_probability])
    parsed = assertions.parse_assertions(snippet, response)
    if context in (None, "affirmed") or snippet.table_events:
        return parsed
    return [_apply_context(assertion, context) for assertion in parsed]


def _apply_context(assertion: Assertion, context: MentionContext | None) -> Assertion:
    if context == "other_person":
        return assertion._replace(is_contradicted=True, warning=assertion.warning or OTHER_PERSON)
    if assertion.event in ("start", "taking"):
        warning = None if context == "historical" else NOT_IN_USE
        return assertion._replace(is_contradicted=True, warning=assertion.warning or warning)
    return assertion
