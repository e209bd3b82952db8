"""The excerpts of a patient's documents that a page embeds.

Python indexes code points and JavaScript indexes UTF-16 units, so a page contains no character offsets. Each
text is split at every quotation boundary, and a quotation refers to segment indices. No character is stored
twice.
"""

import bisect
import itertools
import re
from collections import Counter, defaultdict
from collections.abc import Sequence

from intellicare.records.row_types import DocumentRow, SpanRow

EXCERPT_CONTEXT_LENGTH = 300  # characters on each side of a span
PREFIX_LENGTH = 4000  # characters embedded from the start of every document; most notes are shorter


class ExcerptBuilder:
    """Collects quotations: [document index, page, context start, span start, span end, context end]."""

    def __init__(self, documents: Sequence[DocumentRow]) -> None:
        self.documents = documents
        self.indices_by_id = {
            row["document_id"]: document_index for document_index, row in enumerate(documents)
        }
        self.page_breaks = [[match.start() for match in re.finditer("\f", row["text"])] for row in documents]
        self.quotations: defaultdict[int, list[list[int]]] = defaultdict(list)

    def _add_quotation(self, document_index: int, *offsets: int) -> list[int]:
        page = (self.documents[document_index]["first_page"] or 1) + bisect.bisect_left(
            self.page_breaks[document_index], offsets[1]
        )
        self.quotations[document_index].append(quotation := [document_index, page, *offsets])
        return quotation

    def add_prefix(self, document_index: int) -> list[int]:
        return self._add_quotation(
            document_index, 0, 0, 0, min(PREFIX_LENGTH, len(self.documents[document_index]["text"]))
        )

    def add_spans(self, spans: Sequence[SpanRow]) -> list[list[int]]:
        """Add and return quotations of `spans` in document order. A reviewer's value may have no span."""
        locations = {
            (self.indices_by_id[span["document_id"]], span["start"], span["end"])
            for span in spans
            if span["document_id"] in self.indices_by_id and span["start"] is not None
        }
        quotations = []
        for document_index, start, end in sorted(locations):
            length = len(self.documents[document_index]["text"])
            offsets = (start - EXCERPT_CONTEXT_LENGTH, start, end, end + EXCERPT_CONTEXT_LENGTH)
            quotations.append(
                self._add_quotation(document_index, *(min(max(offset, 0), length) for offset in offsets))
            )
        return quotations

    def split_segments(self) -> list[list[str | None]]:
        """Return each document's segments, with None for one that is not quoted.

        Convert the offsets of all quotations to segment indices, in place.
        """
        segments = []
        for document_index, row in enumerate(self.documents):
            quotations, text = self.quotations[document_index], row["text"]
            offsets = sorted(
                {0, len(text), *(offset for quotation in quotations for offset in quotation[2:])}
            )
            start_counts, end_counts = (
                Counter(quotation[2] for quotation in quotations),
                Counter(quotation[5] for quotation in quotations),
            )
            depths = itertools.accumulate(start_counts[offset] - end_counts[offset] for offset in offsets)
            bounds = zip(itertools.pairwise(offsets), depths, strict=False)
            segments.append([text[start:end] if depth else None for (start, end), depth in bounds])
            for quotation in quotations:
                quotation[2:] = [bisect.bisect_left(offsets, offset) for offset in quotation[2:]]
        return segments
