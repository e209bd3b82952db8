"""The items of one patient, and the index that finds other versions of a value among them."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import cast

from intellicare.records.review.items import ReviewDecision
from intellicare.records.review.specs import REVIEW_SPECS
from intellicare.records.row_types import SpanRow, ValueRow
from intellicare.records.schema import VALUE_SPECS, ValueSpec
from intellicare.terminology.vocabulary import Vocabulary


@dataclass(slots=True, eq=False)
class ReviewItem[R: ValueRow = ValueRow]:
    table: str
    row: R  # as written to the final table
    displayed_row: R  # as exported to a sheet, without corrections
    meets_threshold: bool  # the confidence is high enough for acceptance without review
    decision: ReviewDecision | None = None
    is_proposed: bool = True  # the current run proposes exactly this row
    warnings: list[str] = field(default_factory=list)  # excludes low confidence
    initial_warnings: list[str] | None = None  # `warnings` before the rules were checked

    def get_verdict_kind(self) -> str | None:
        """Return the kind of the final verdict, or None if there is none."""
        verdict = self.decision.final if self.decision else None
        return verdict.kind if verdict else None

    def get_spans(self) -> Sequence[SpanRow]:
        """Return the evidence of `row`."""
        return VALUE_SPECS[self.table].get_spans(self.row)


def select_items[R: ValueRow](spec: ValueSpec[R], items: Iterable[ReviewItem]) -> list[ReviewItem[R]]:
    """Return the `items` of the table `spec`, with that table's row type."""
    return cast(list[ReviewItem[R]], [item for item in items if item.table == spec.name])


def _has_overlap(left: Sequence[SpanRow], right: Sequence[SpanRow]) -> bool:
    offsets = defaultdict(list)
    for span in left:
        offsets[span["document_id"]].append((span["start"] or 0, span["end"] or 0))
    return any(
        start == span["start"] or (start < (span["end"] or 0) and (span["start"] or 0) < end)
        for span in right
        for start, end in offsets[span["document_id"]]
    )


class ReviewItemIndex:
    """Finds the items that may be another version of a given row."""

    def __init__(self, items: Iterable[ReviewItem], vocabulary: Vocabulary) -> None:
        self.vocabulary = vocabulary
        self.items: dict[ReviewItem, None] = {}
        self._by_key: dict[Hashable, list[ReviewItem]] = defaultdict(list)
        for item in items:
            self.add(item)

    def add(self, item: ReviewItem) -> None:
        self.items[item] = None
        self.update_keys(item)

    def update_keys(self, item: ReviewItem) -> None:
        """Index `item` under the keys of its current `row` too."""
        for key in REVIEW_SPECS[item.table].get_index_keys(item.row, self.vocabulary):
            self._by_key[key].append(item)

    def find_candidates(self, table: str, row: ValueRow) -> list[ReviewItem]:
        """Return the items that share an index key with `row`."""
        keys = REVIEW_SPECS[table].get_index_keys(row, self.vocabulary)
        matches = (item for key in keys for item in self._by_key.get(key, ()))
        return [item for item in dict.fromkeys(matches) if item in self.items]

    def find_identical(self, table: str, row: ValueRow) -> list[ReviewItem]:
        """Return the items with the fingerprint of `row`. Only duplicate C-CDA entries give several."""
        spec = REVIEW_SPECS[table]
        matches = [
            item
            for item in self.find_candidates(table, row)
            if spec.has_same_values(item.displayed_row, row)
            and spec.compute_fingerprint(item.displayed_row) == spec.compute_fingerprint(row)
        ]
        if not matches and (upgraded := spec.upgrade_stored_row(row)):
            return self.find_identical(table, upgraded)
        return matches

    def find_similar(self, table: str, row: ValueRow) -> tuple[list[ReviewItem], list[ReviewItem]]:
        """Return the preferred matches of `row`, then the fallback matches."""
        spec, candidates = REVIEW_SPECS[table], self.find_candidates(table, row)
        spans = spec.table.get_spans(row)
        overlapping = [
            item for item in candidates if _has_overlap(spans, spec.table.get_spans(item.displayed_row))
        ]
        if not spec.is_matched_by_date:
            return overlapping, []
        return [item for item in candidates if spec.is_concurrent(row, item.row)], overlapping
