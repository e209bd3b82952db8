"""One patient's items in memory, updated as verdicts arrive."""

import copy
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any, cast

from intellicare.records import output_directory, schema
from intellicare.records.review.cases import PendingAction, get_pending_action, is_assigned
from intellicare.records.review.item_index import ReviewItem, ReviewItemIndex
from intellicare.records.review.items import ADDED_ORIGIN, DocumentIndex, ReviewCase
from intellicare.records.review.patients import (
    UNLABELLED_REASON,
    PatientFinalizer,
    PatientProposals,
    PatientReview,
)
from intellicare.records.review.replay import correct_row, locate_row
from intellicare.records.row_types import Row
from intellicare.records.rules.patient_context import TableValue
from intellicare.records.tasks import KINDS

MENTIONS = schema.MENTION_SPEC.name
HEADERS = schema.HEADER_SPEC.name


def _list_header_values(document_index: DocumentIndex) -> list[Any]:
    """Return what the confidence and the rule checks of mentions read from the headers."""
    return [
        (schema.get_header_columns(document), document["status"] == schema.SUPPRESSED)
        for document in document_index.documents.values()
    ]


class PatientState:
    """Holds the same items as `finalize_patient` would return for the current history.

    A verdict on a mention updates only that mention and the values that rules compare it with. Any other
    verdict replays the other tables, and the mentions too if it changes a header.
    """

    def __init__(
        self, index: int, proposals: PatientProposals, finalizer: PatientFinalizer, reviewer: str
    ) -> None:
        self.index, self.id, self.finalizer, self.reviewer = index, proposals.id, finalizer, reviewer
        self.document_ids = [document["document_id"] for document in proposals.documents]
        self.document_indices = {document_id: i for i, document_id in enumerate(self.document_ids)}
        other_rows = {table: rows for table, rows in proposals.rows.items() if table != MENTIONS}
        self._proposals = proposals._replace(rows=copy.deepcopy(other_rows))
        self.items: dict[str, ReviewItem] = {}  # by key
        self.keys: dict[ReviewItem, str] = {}
        self.pending: dict[str, PendingAction] = {}  # the reviewer's queue, by key
        self.changed_keys: set[str] = set()  # since the caller last cleared it
        self._load(proposals)

    def _load(self, proposals: PatientProposals) -> None:
        self.changed_keys.update(self.items)
        self.items, self.keys, self.pending = {}, {}, {}
        self.item_index = ReviewItemIndex([], self.finalizer.vocabulary)
        self.other_items: list[ReviewItem] = []  # all but the mentions
        self.relational_items: dict[ReviewItem, None] = {}  # those that rules compare with others
        self._mentions_by_case = defaultdict[str, list[ReviewItem]](list)
        self._added_mentions: set[ReviewItem] = set()  # added since the last replay
        review = self.finalizer.finalize_patient(proposals)
        self.document_index, self._proposed_mentions = review.document_index, review.proposed_mentions
        self._lapsed_count = review.lapsed_count
        self._add_items(review.items)
        self._update_pending(review.items)

    def _create_key(self, item: ReviewItem) -> str:
        """Return an id that sorts in review order: each document's header and mentions, then the rest."""
        row: Row = item.displayed_row
        if item.table in schema.ABSTRACTED:
            return f"{self.index:08d}:z:{item.table}:{row.get('drug') or ''}:{row['item_id']}"
        offset = 0 if item.table == HEADERS else (row["start"] or 0) + 1
        return (
            f"{self.index:08d}:{self.document_indices[row['document_id']]:06d}:{offset:010d}:{row['item_id']}"
        )

    def _add_items(self, items: Iterable[ReviewItem]) -> None:
        for item in items:
            key = self._create_key(item)
            while key in self.items:  # `item_id` need not be unique
                key += "+"
            self.items[key], self.keys[item] = item, key
            self.item_index.add(item)
            if self.is_relational(item.table, item.row):
                self.relational_items[item] = None
            if item.table != MENTIONS:
                self.other_items.append(item)
            elif item.decision:
                self._mentions_by_case[item.decision.case.id].append(item)

    def _remove_item(self, item: ReviewItem) -> None:
        key = self.keys.pop(item)
        del self.items[key], self.item_index.items[item]
        self.pending.pop(key, None)
        self.relational_items.pop(item, None)
        self.changed_keys.add(key)

    def _update_pending(self, items: Iterable[ReviewItem]) -> None:
        for item in items:
            key, action = (
                self.keys[item],
                get_pending_action(item, self.document_index, self.finalizer.config),
            )
            self.changed_keys.add(key)
            if action and is_assigned(item, action, self.reviewer):
                self.pending[key] = action
            else:
                self.pending.pop(key, None)

    def _update_statuses(self, mentions: Sequence[ReviewItem], *, include_relational: bool) -> None:
        items = list(dict.fromkeys([*mentions, *(self.relational_items if include_relational else ())]))
        self.finalizer.assign_statuses(items, self.document_index)
        self._update_pending(items)

    def is_relational(self, table: str, row: Row) -> bool:
        return table != HEADERS and self.finalizer.checker.is_relational(TableValue(table, row))

    def _copy_proposals(self, **rows: Any) -> PatientProposals:
        copies: dict[str, Any] = {
            table: [dict(row) for row in table_rows] for table, table_rows in self._proposals.rows.items()
        }
        return self._proposals._replace(rows=copies | rows)

    def _replay_all(self) -> None:
        path = self.finalizer.directory / "proposed" / schema.MENTION_SPEC.file_name
        table = output_directory.read_table(path, filters=[("patient_id", "==", self.id)])
        self._load(self._copy_proposals(mentions=[] if table is None else table.to_pylist()))

    def _replay_other_tables(self) -> None:
        review = self.finalizer.finalize_patient(self._copy_proposals(), MENTIONS)
        if _list_header_values(review.document_index) != _list_header_values(self.document_index):
            self._replay_all()
            return
        for item in self.other_items:
            self._remove_item(item)
        self.other_items, self.document_index = [], review.document_index
        self._add_items(review.items)
        self._update_pending(review.items)
        self._update_statuses([], include_relational=True)

    def _apply_mention_case(self, case: ReviewCase) -> list[ReviewItem] | None:
        """Apply the decision on `case` and return the affected items, or None if that needs a replay."""
        decision = self.finalizer.history.get_decision(self.id, case.id)
        if not (items := self._mentions_by_case.pop(case.id, [])):
            if not decision or not (row := locate_row(decision.case, self.document_index)):
                return None
            if not (items := self.item_index.find_identical(MENTIONS, row)):
                if row["origin"] != ADDED_ORIGIN:
                    return None
                items = [ReviewItem(MENTIONS, row, row, False, None, False)]
                self._add_items(items)
                self._added_mentions.update(items)
        for item in items:
            if not decision and not item.is_proposed and item not in self._added_mentions:
                return None
            changes = decision.final.changes if decision and decision.final else {}
            item.decision = decision
            item.row = correct_row(MENTIONS, item.displayed_row, changes, self.finalizer.vocabulary)
            self.item_index.update_keys(item)
        if decision:
            self._mentions_by_case[case.id] = items
        return items

    def apply_cases(self, cases: Sequence[ReviewCase]) -> None:
        """Update the items after the history of `cases` has changed."""
        mentions, is_relational = list[ReviewItem](), False
        for case in {case.id: case for case in cases if case.table == MENTIONS}.values():
            if (items := self._apply_mention_case(case)) is None:
                self._replay_all()
                return
            for item in items:
                is_relational |= self.relational_items.pop(item, True) is None
                if not item.decision and not item.is_proposed:  # its addition was undone
                    self._remove_item(item)
                    continue
                mentions.append(item)
                if self.is_relational(MENTIONS, item.row):
                    self.relational_items[item], is_relational = None, True
        self._update_statuses(mentions, include_relational=is_relational)
        if any(case.table != MENTIONS for case in cases):
            self._replay_other_tables()

    def apply_completion(self, digest: str) -> None:
        """Update the unreviewed mentions of the documents with `digest`, whose completion has changed."""
        is_labelled = digest in self.finalizer.history.get_labelled_digests(self.id)
        if any(
            item.is_proposed
            and not item.decision
            and (UNLABELLED_REASON in (item.initial_warnings or ())) != is_labelled
            for document_id, document_digest in self.document_index.digests.items()
            if document_digest == digest
            for item in self.find_mentions(document_id)
        ):
            self._replay_all()

    def find_mentions(self, document_id: str, start: int = 0, end: int | None = None) -> list[ReviewItem]:
        """Return a superset of the mentions of `document_id` that overlap the given offsets."""
        end = len(self.document_index.documents[document_id]["text"]) if end is None else end
        probes = ({"document_id": document_id, "kind": kind, "start": start, "end": end} for kind in KINDS)
        matches = (self.item_index.find_candidates(MENTIONS, cast(Any, probe)) for probe in probes)
        return list(dict.fromkeys(item for items in matches for item in items))

    def get_labelled_ids(self) -> set[str]:
        return self.finalizer.find_labelled_ids(self.id, self.document_index)

    def build_review(self) -> PatientReview:
        decisions = self.finalizer.history.list_decisions(self.id)
        return PatientReview(
            self.id,
            self.document_index,
            list(self.keys),
            decisions,
            self._lapsed_count,
            self.get_labelled_ids(),
            self._proposed_mentions,
        )
