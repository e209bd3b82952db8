"""Applies one patient's stored verdicts to the rows of the current run."""

import enum
from collections.abc import Iterable
from typing import assert_never, cast

from intellicare.records.review.item_index import ReviewItem, ReviewItemIndex
from intellicare.records.review.items import (
    ADDED_ORIGIN,
    DocumentIndex,
    ReviewCase,
    ReviewDecision,
    deserialize_dates,
)
from intellicare.records.review.specs import REVIEW_SPECS
from intellicare.records.row_types import Row, SpanRow, ValueRow, replace_columns
from intellicare.terminology.vocabulary import Vocabulary

NEW_EVIDENCE_REASON = "there is evidence or a code that the reviewer of this value did not see"
REJECTED_EVIDENCE_REASON = "a document that its reviewer relied on has been rejected"
PREVIOUSLY_REJECTED_REASON = "a reviewer rejected an earlier version of this value"


class _Change(enum.Enum):
    """How a reviewed value changed, if the model no longer proposes it unchanged."""

    SUPERSEDED = enum.auto()  # its new version has a later verdict
    REPROPOSED = enum.auto()  # it was rejected, and the model proposes a new version
    SPLIT = enum.auto()  # new evidence divides it, as when a later note reports a restart
    REVISED = enum.auto()  # new evidence may change it, as when a later note reports a stop
    EVIDENCE_REJECTED = enum.auto()  # some of its documents are suppressed, and it has no new version
    IMMATERIAL = enum.auto()  # the verdict still applies


def locate_row(case: ReviewCase, document_index: DocumentIndex) -> ValueRow | None:
    """Return the row of `case` with its current evidence offsets, or None if no evidence remains."""
    spans = [span for locator in case.anchors if (span := document_index.locate_span(locator))]
    if case.anchors and not spans:
        return None
    evidence: Row = {"spans": spans} if REVIEW_SPECS[case.table].table.is_abstracted else spans[0]
    return cast(ValueRow, {**case.row, **evidence})


def correct_row(table: str, row: ValueRow, changes: Row, vocabulary: Vocabulary) -> ValueRow:
    """Return a copy of `row` with a reviewer's `changes` and the columns that are derived from them."""
    corrected = replace_columns(row, deserialize_dates(table, changes))
    if changes and row["origin"] != ADDED_ORIGIN:
        corrected["origin"], corrected["confidence"] = "reviewer", None
    return REVIEW_SPECS[table].derive_columns(corrected, row, changes, vocabulary)


def _add_warning(items: Iterable[ReviewItem], warning: str) -> None:
    for item in items:
        item.warnings.append(warning)


class _DecisionReplay:
    """Applies `decision`, whose reviewed row is `row`, to the items in `index`."""

    def __init__(
        self, decision: ReviewDecision, row: ValueRow, index: ReviewItemIndex, document_index: DocumentIndex
    ) -> None:
        self.decision, self.row, self.index, self.document_index = decision, row, index, document_index
        self.case, self.verdict, self.table = decision.case, decision.final, decision.case.table
        self.spec = REVIEW_SPECS[self.table]
        self.changes: Row = self.verdict.changes if self.verdict else {}

    def apply(self, matched_items: set[ReviewItem], later_items: set[ReviewItem]) -> None:
        """Apply the decision to its identical items or, if there are none, to its changed versions.

        `matched_items` match this decision or an earlier one exactly, and `later_items` a later one.
        """
        if identical := self.index.find_identical(self.table, self.row):
            for item in identical:
                item.row, item.decision = self._correct(item.displayed_row, self.changes), self.decision
                self.index.update_keys(item)
            return
        corrected = self._correct(self.row, self.changes)
        versions = self._find_versions(corrected, matched_items)
        match change := self._classify_change(versions, later_items):
            case _Change.SUPERSEDED:
                _add_warning((item for item in versions if item not in later_items), NEW_EVIDENCE_REASON)
            case _Change.REPROPOSED:
                _add_warning(versions, PREVIOUSLY_REJECTED_REASON)
            case _Change.SPLIT:
                _add_warning(versions, NEW_EVIDENCE_REASON)
            case _Change.REVISED:
                self._merge_revision(corrected, versions)
            case _Change.EVIDENCE_REJECTED:
                row = replace_columns(corrected, {"spans": self._get_retained_spans()})
                self.index.add(
                    ReviewItem(self.table, row, row, False, None, False, [REJECTED_EVIDENCE_REASON])
                )
            case _Change.IMMATERIAL:
                self._replace_versions(corrected, versions)
            case _:
                assert_never(change)

    def _correct(self, row: ValueRow, changes: Row) -> ValueRow:
        return correct_row(self.table, row, changes, self.index.vocabulary)

    def _find_versions(self, corrected: ValueRow, matched_items: set[ReviewItem]) -> list[ReviewItem]:
        """Return the current proposals that are changed versions of the reviewed value."""
        matches = [self.index.find_similar(self.table, row) for row in (self.row, corrected)]
        # An added value replaces only a proposal for the same text or period that no other verdict covers.
        is_added = self.row["origin"] == ADDED_ORIGIN
        for groups in list(zip(*matches, strict=True))[: 1 if is_added else None]:
            versions = [
                item
                for item in dict.fromkeys(item for group in groups for item in group)
                if item not in matched_items
                and (item.is_proposed or not is_added)
                and self.spec.compute_fingerprint(item.displayed_row) not in self.case.neighbours
            ]
            if versions:
                return versions
        return []

    def _classify_change(self, versions: list[ReviewItem], later_items: set[ReviewItem]) -> _Change:
        if not later_items.isdisjoint(versions):
            return _Change.SUPERSEDED
        if self.verdict is None:
            return _Change.IMMATERIAL
        if self.verdict.kind == "reject":
            return _Change.REPROPOSED if versions else _Change.IMMATERIAL
        if any(self._has_unseen_evidence(item.displayed_row) for item in versions):
            return _Change.SPLIT if len(versions) > 1 else _Change.REVISED
        if not versions and 0 < len(self._get_retained_spans()) < len(self.spec.table.get_spans(self.row)):
            return _Change.EVIDENCE_REJECTED
        return _Change.IMMATERIAL

    def _get_retained_spans(self) -> list[SpanRow]:
        return [
            span
            for span in self.spec.table.get_spans(self.row)
            if not self.document_index.is_suppressed(span)
        ]

    def _has_unseen_evidence(self, proposal: Row) -> bool:
        """Return whether `proposal` has a value or a document that the verdict did not take into account."""
        case, document_index = self.case, self.document_index
        if not self.spec.table.is_abstracted:
            columns = self.spec.reopening_columns
            return any(proposal[name] and not case.row[name] and name not in self.changes for name in columns)
        has_changed_header = any(
            document_index.is_suppressed(span)
            or document_index.documents[span["document_id"]]["date"] != locator.date
            for locator in case.anchors
            if (span := document_index.locate_span(locator))
        )
        digests = (
            document_index.digests[span["document_id"]] for span in self.spec.table.get_spans(proposal)
        )
        return has_changed_header or not set(case.seen).issuperset(digests)

    def _get_cumulative_changes(self) -> Row:
        """Return the verdict's changes, and the values that it confirmed of an already corrected row."""
        row: Row = self.row
        if row["origin"] not in ("reviewer", ADDED_ORIGIN):
            return self.changes
        precisions = (f"{column}_precision" for column in self.spec.table.date_columns)
        return {
            **{name: row[name] for name in (*self.spec.judged_columns, *precisions) if row[name]},
            **self.changes,
        }

    def _merge_revision(self, corrected: ValueRow, versions: list[ReviewItem]) -> None:
        """Apply the corrections to the new version, and queue it for review if the result differs."""
        (item,) = versions
        changes, copied_columns = self.spec.split_changes(self._get_cumulative_changes(), corrected)
        merged = replace_columns(self._correct(item.displayed_row, changes), copied_columns)
        has_new_end = self.spec.has_new_end(item.displayed_row, self.row, corrected)
        if not has_new_end and self.spec.has_same_values(merged, corrected):
            self._replace_versions(corrected, versions)
            return
        item.row = item.displayed_row = merged
        item.decision, item.is_proposed = None, False
        item.warnings.append(NEW_EVIDENCE_REASON)
        self.index.update_keys(item)

    def _replace_versions(self, corrected: ValueRow, versions: list[ReviewItem]) -> None:
        for item in versions:
            del self.index.items[item]
        self.index.add(
            ReviewItem(self.table, corrected, self.row, False, self.decision, False, list(self.case.warnings))
        )


def _deduplicate_item_ids(items: list[ReviewItem]) -> None:
    """Give a reviewed item its case id if a rerun has assigned its `item_id` to another value."""
    item_ids = {item.row["item_id"] for item in items if item.is_proposed}
    for item in items:
        if item.decision and not item.is_proposed:
            if item.row["item_id"] in item_ids:
                item.row["item_id"] = item.decision.case.id
            item_ids.add(item.row["item_id"])


def _merge_evidence(items: list[ReviewItem]) -> None:
    """Add the evidence of each merged era to the era that it was merged into."""
    decided_items = {item.decision.case.id: item for item in items if item.decision}
    for item in decided_items.values():
        verdict = item.decision.final if item.decision else None
        if verdict and (target := decided_items.get(verdict.merged_into or "")):
            new_spans = [span for span in item.get_spans() if span not in target.get_spans()]
            target.row = replace_columns(target.row, {"spans": [*target.get_spans(), *new_spans]})


def replay_decisions(
    items: list[ReviewItem],
    decisions: list[ReviewDecision],
    document_index: DocumentIndex,
    vocabulary: Vocabulary,
) -> tuple[list[ReviewItem], int]:
    """Apply `decisions`, oldest first. Return the items, and the number of decisions without evidence."""
    index = ReviewItemIndex(items, vocabulary)
    located = [
        (decision, row) for decision in decisions if (row := locate_row(decision.case, document_index))
    ]
    exact_matches = [index.find_identical(decision.case.table, row) for decision, row in located]
    matched_items, later_items = set[ReviewItem](), {item for matches in exact_matches for item in matches}
    for (decision, row), matches in zip(located, exact_matches, strict=True):
        later_items.difference_update(matches)
        matched_items.update(matches)
        _DecisionReplay(decision, row, index, document_index).apply(matched_items, later_items)
    result = list(index.items)
    _deduplicate_item_ids(result)
    _merge_evidence(result)
    return result, len(decisions) - len(located)
