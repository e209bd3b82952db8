"""The rows of the mentions table, from coded C-CDA entries and from a generative model."""

import heapq
import itertools
import math
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple, cast

from intellicare.records.extraction import linking, mentions
from intellicare.records.extraction.documents import Document
from intellicare.records.extraction.propagation import CHUNK_SIZE
from intellicare.records.extraction.row_builder import (
    UNCERTAIN_CODE,
    DocumentOffsetIndex,
    build_coded_row,
    is_allergy,
    list_distinct_entries,
)
from intellicare.records.extraction.tagger.outputs import ATTRIBUTES_BY_KIND
from intellicare.records.inference.batching import batch_by_weight
from intellicare.records.inference.model import Model
from intellicare.records.readers.source import CodedEntry
from intellicare.records.row_types import MentionRow
from intellicare.records.text import Span
from intellicare.terminology.vocabulary import Vocabulary

BATCH_WINDOWS = 2000  # windows per batch of requests

UNCERTAIN_ATTRIBUTES = "the model is unsure of its attributes"


class _Segment(NamedTuple):
    document_index: DocumentOffsetIndex
    start: int
    end: int
    entry: CodedEntry | None  # None for a window that the model reads

    @property
    def text(self) -> str:
        return self.document_index.text[self.start : self.end]


def _iterate_segments(document: Document, kinds: Sequence[str]) -> Iterator[_Segment]:
    document_index = DocumentOffsetIndex(document)
    entries = (
        _Segment(document_index, entry.start, entry.end, entry)
        for entry in list_distinct_entries(document, kinds)
    )
    windows = (_Segment(document_index, *window, None) for window in document_index.iterate_windows())
    return heapq.merge(entries, windows, key=lambda segment: segment.start)


def _build_predicted_row(
    segment: _Segment, mention: mentions.PredictedMention, attributes: dict[str, Any], score: float
) -> MentionRow:
    allergy_match = mention.kind == "medications" and is_allergy(segment.text, mention.start, mention.end)
    values: MentionRow = {
        **cast(MentionRow, {name: attributes.get(name) for name in ATTRIBUTES_BY_KIND.get(mention.kind, ())}),
        **linking.get_code_columns(None),
        "negated": bool(attributes.get("negated") or allergy_match),
        "subject": attributes.get("subject", "patient"),
        "origin": "model",
        "log_probability": mention.log_probability,
        "answer_log_probability": mention.answer_log_probability,
        "agreement": mention.agreement,
        # The uncertainty model scores only the span, not the attributes.
        "reasons": [UNCERTAIN_ATTRIBUTES] if score < math.log(0.5) else [],
    }
    return segment.document_index.build_row(
        mention.kind, segment.start + mention.start, segment.start + mention.end, values
    )


def _process_batch(
    model: Model, codes: Vocabulary, chunks: list[tuple[_Segment, ...]], kinds: Sequence[str]
) -> list[MentionRow]:
    segments = list(itertools.chain(*chunks))
    texts = [[segment.text for segment in chunk if not segment.entry] for chunk in chunks]
    predictions = iter(mentions.predict_windows(model, texts, kinds))
    new_mentions = [
        [
            mention
            for mention in ([] if segment.entry else next(predictions))
            if segment.document_index.is_new(
                mention.kind, segment.start + mention.start, segment.start + mention.end
            )
        ]
        for segment in segments
    ]
    spans: dict[str, dict[Span, None]] = {}
    for segment, segment_mentions in zip(segments, new_mentions, strict=True):
        for mention in segment_mentions:
            spans.setdefault(segment.text, {})[Span(mention.start, mention.end)] = None
    attribute_results = mentions.predict_attributes(
        model, list(spans), [list(window_spans) for window_spans in spans.values()]
    )
    span_keys = ((window, *span) for window, window_spans in spans.items() for span in window_spans)
    attributes_by_span = dict(zip(span_keys, itertools.chain.from_iterable(attribute_results), strict=True))

    rows_with_names: list[tuple[MentionRow, str]] = []
    for segment, segment_mentions in zip(segments, new_mentions, strict=True):
        if segment.entry:
            rows_with_names.append(
                (build_coded_row(segment.document_index, segment.entry, codes), segment.entry.name)
            )
        for mention in segment_mentions:
            row = _build_predicted_row(
                segment, mention, *attributes_by_span[segment.text, mention.start, mention.end]
            )
            rows_with_names.append((row, " ".join(row["text"].split())))
    uncoded_rows = [(row, name) for row, name in rows_with_names if not row["code"]]
    concepts = linking.link_mentions(model, codes, [(row["kind"], name) for row, name in uncoded_rows])
    for row, name in rows_with_names:
        if row["kind"] == "medications":
            row["drug"] = codes.get_generic_name(row["concept_name"] or name)
    for (row, name), (concept, is_confident) in zip(uncoded_rows, concepts, strict=True):
        row.update(linking.get_code_columns(concept))
        if not concept and row["origin"] == "coded":
            row["concept_name"] = name  # `text` is only the narrative evidence
        if concept and not is_confident:
            row["reasons"].append(UNCERTAIN_CODE)
    return [row for row, _ in rows_with_names]


def extract_rows(
    model: Model, codes: Vocabulary, documents: Iterable[Document], kinds: Sequence[str]
) -> Iterator[MentionRow]:
    """Yield the mention rows in the order of `documents`."""
    chunks = (
        chunk
        for document in documents
        for chunk in itertools.batched(_iterate_segments(document, kinds), CHUNK_SIZE, strict=False)
    )
    for batch in batch_by_weight(chunks, len, BATCH_WINDOWS):
        yield from _process_batch(model, codes, batch, kinds)
