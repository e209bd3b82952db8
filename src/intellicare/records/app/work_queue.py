"""The reviewer's pending items under one filter, in review order."""

import bisect
from collections import defaultdict
from collections.abc import Hashable, Iterable

from pydantic import BaseModel, ConfigDict

from intellicare.records.app.patient_state import MENTIONS, PatientState
from intellicare.records.review.item_index import ReviewItem
from intellicare.records.review.published_verdicts import DISPUTED_REASON
from intellicare.records.row_types import Row

# Low confidence is not a reason of its own, because its absence would identify audits and second reads.
NO_WARNING_REASON = "no warning"


class QueueFilter(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    patient: str | None = None
    table: str | None = None
    reason: str | None = None
    max_confidence: float | None = None


def get_visible_warnings(state: PatientState, item: ReviewItem) -> list[str]:
    """Return the warnings of `item`. A second reader gets those that the first one saw."""
    action = state.pending.get(state.keys[item])
    return item.decision.case.warnings if item.decision and action == "second read" else item.warnings


def list_reasons(state: PatientState, key: str) -> list[str]:
    if state.pending[key] == "adjudication":
        return [DISPUTED_REASON]
    return get_visible_warnings(state, state.items[key]) or [NO_WARNING_REASON]


def _get_term(state: PatientState, item: ReviewItem) -> Hashable:
    """Return what mentions must share for one verdict to cover them all."""
    row: Row = item.displayed_row
    columns = (row[name] for name in ("kind", "vocabulary", "code", "negated", "subject"))
    return " ".join(row["text"].casefold().split()), *columns, *get_visible_warnings(state, item)


class WorkQueue:
    def __init__(self, queue_filter: QueueFilter, states: Iterable[PatientState]) -> None:
        self.filter = queue_filter
        self._keys: list[str] = []
        self._terms: dict[str, Hashable] = {}  # by key
        self._keys_by_term = defaultdict[Hashable, set[str]](set)
        for state in states:
            self.update(state, sorted(state.pending))

    def __len__(self) -> int:
        return len(self._keys)

    def _matches(self, state: PatientState, key: str) -> bool:
        if key not in state.pending or self.filter.patient not in (None, state.id):
            return False
        item, limit = state.items[key], self.filter.max_confidence
        is_audit = item.decision.case.audit if item.decision else state.pending[key] == "audit"
        return (
            self.filter.table in (None, item.table)
            and (self.filter.reason is None or self.filter.reason in list_reasons(state, key))
            # An audit passes every limit, since varying the limit would otherwise identify it.
            and (limit is None or is_audit or (item.displayed_row["confidence"] or 0) <= limit)
        )

    def update(self, state: PatientState, keys: Iterable[str]) -> None:
        for key in keys:
            index, is_match = bisect.bisect_left(self._keys, key), self._matches(state, key)
            is_present = index < len(self._keys) and self._keys[index] == key
            if is_match and not is_present:
                self._keys.insert(index, key)
            elif is_present and not is_match:
                del self._keys[index]
            if key in self._terms:
                self._keys_by_term[self._terms.pop(key)].discard(key)
            # Audits and second reads must be read one by one, or they would measure nothing.
            item = state.items[key] if is_match and state.pending[key] == "review" else None
            if item and item.table == MENTIONS and not item.decision:
                self._terms[key] = _get_term(state, item)
                self._keys_by_term[self._terms[key]].add(key)

    def find_next(self, key: str, *, is_backward: bool = False) -> str | None:
        """Return the key after or before `key`, wrapping around."""
        if not self._keys:
            return None
        index = (
            bisect.bisect_left(self._keys, key) - 1 if is_backward else bisect.bisect_right(self._keys, key)
        )
        return self._keys[index % len(self._keys)]

    def find_occurrences(self, state: PatientState, item: ReviewItem) -> set[str]:
        """Return the keys of the other unreviewed mentions with the term of `item`."""
        if item.table != MENTIONS:
            return set()
        return self._keys_by_term.get(_get_term(state, item), set()) - {state.keys[item]}
