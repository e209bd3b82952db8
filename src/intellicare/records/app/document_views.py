"""A document as a sequence of blocks, so that the page renders only those near the viewport."""

import bisect
import functools
import itertools
import re
from typing import Any, NamedTuple

from intellicare.records.app import edits
from intellicare.records.app.item_views import get_visible_row, get_visible_state
from intellicare.records.app.patient_state import HEADERS, PatientState
from intellicare.records.app.requests import BlockRequest, DocumentListRequest, FindRequest
from intellicare.records.app.session import ReviewSession
from intellicare.records.review.item_index import ReviewItem
from intellicare.records.row_types import Row

MAX_BLOCK_LENGTH = 4000  # characters
BLOCK_RADIUS = 2  # blocks that are sent on each side of the requested one
DOCUMENT_LIST_LENGTH = 100


class Block(NamedTuple):
    start: int
    end: int
    page_index: int


@functools.lru_cache(16)
def split_blocks(source: str) -> list[Block]:
    """Partition `source` at every page break, and within a long page at a line break or else a space."""
    blocks, start = [], 0
    page_ends = [*(match.end() for match in re.finditer("\f", source)), len(source)]
    for page_index, page_end in enumerate(page_ends):
        while page_end - start > MAX_BLOCK_LENGTH:
            limit = start + MAX_BLOCK_LENGTH
            end = source.rfind("\n", start, limit) + 1 or source.rfind(" ", start, limit) + 1 or limit
            blocks.append(Block(start, end, page_index))
            start = end
        blocks.append(Block(start, page_end, page_index))
        start = page_end
    return blocks


def _describe_header(state: PatientState, header: ReviewItem, labelled_ids: set[str]) -> dict[str, Any]:
    row = get_visible_row(state, header)
    return {name: row[name] for name in ("document_id", "file", "first_page", "last_page", "type")} | {
        "patient": state.id,
        "date": str(row["date"] or ""),
        "key": state.keys[header],
        "state": get_visible_state(state, header),
        "is_labelled": row["document_id"] in labelled_ids,
    }


def describe_blocks(session: ReviewSession, request: BlockRequest) -> dict[str, Any]:
    """Return the blocks around `request.offset`, the mentions in them, and the document's header."""
    state = session.get_patient(request.patient)
    document = edits.get_document(state, request.document_id)
    source, blocks = document["text"], split_blocks(document["text"])
    index = bisect.bisect_right(blocks, request.offset, key=lambda block: block.start) - 1
    if request.page is not None:
        page_index = min(request.page - (document["first_page"] or 1), blocks[-1].page_index)
        index = bisect.bisect_left(blocks, page_index, key=lambda block: block.page_index)
    blocks = blocks[max(index - BLOCK_RADIUS, 0) : index + BLOCK_RADIUS + 1]
    start, end, marks = blocks[0].start, blocks[-1].end, []
    for item in state.find_mentions(request.document_id, start, end):
        row = get_visible_row(state, item)
        if row["start"] is not None and row["start"] < end and start < row["end"]:
            columns = {name: row[name] for name in ("start", "end", "kind", "negated")}
            marks.append(columns | {"key": state.keys[item], "state": get_visible_state(state, item)})
    headers = (item for item in state.other_items if item.table == HEADERS)
    header = next(item for item in headers if item.get_spans()[0]["document_id"] == request.document_id)
    return _describe_header(state, header, state.get_labelled_ids()) | {
        "has_images": document["format"] in ("pdf", "scan"),
        "length": len(source),
        "blocks": [
            {
                "start": start,
                "end": end,
                "page": (document["first_page"] or 1) + page_index,
                "text": source[start:end],
            }
            for start, end, page_index in blocks
        ],
        "marks": sorted(marks, key=lambda mark: (mark["start"], mark["end"], mark["key"])),
    }


def find_text(session: ReviewSession, request: FindRequest) -> dict[str, Any]:
    """Return the next match of `request.query` from `request.offset`, in any case and wrapping around."""
    document: Row = edits.get_document(session.get_patient(request.patient), request.document_id)
    pattern = re.compile(r"\s+".join(map(re.escape, request.query.split())), re.IGNORECASE)
    match = pattern.search(document["text"], request.offset) or pattern.search(document["text"])
    return {"span": {"start": match.start(), "end": match.end()} if match and match[0] else None}


def list_documents(session: ReviewSession, request: DocumentListRequest) -> dict[str, Any]:
    states = [state for state in session.patients if request.filter.patient in (None, state.id)]
    pairs = ((state, item) for state in states for item in state.other_items if item.table == HEADERS)
    page = itertools.islice(pairs, request.offset, request.offset + DOCUMENT_LIST_LENGTH)
    return {
        "count": sum(len(state.document_ids) for state in states),
        "page_size": DOCUMENT_LIST_LENGTH,
        "documents": [_describe_header(state, item, state.get_labelled_ids()) for state, item in page],
    }
