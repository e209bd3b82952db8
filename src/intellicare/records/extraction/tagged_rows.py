"""The rows of the mentions table, from coded C-CDA entries and from the tagger."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from typing import cast

from intellicare.records.extraction import linking, retrieval, row_builder
from intellicare.records.extraction.documents import Document
from intellicare.records.extraction.parallel import ParallelTagger
from intellicare.records.extraction.tagger.decoding import TaggedMention
from intellicare.records.extraction.tagger.outputs import ATTRIBUTES_BY_KIND
from intellicare.records.inference.batching import batch_by_weight
from intellicare.records.row_types import MentionRow
from intellicare.terminology.vocabulary import Vocabulary

TAGGING_BATCH_CHARACTERS = 5_000_000  # the workers are idle between two batches
LINKING_BATCH_SIZE = 1000  # rows
POSSIBLE = "the text states it as a possibility"


def _build_row(document_index: row_builder.DocumentOffsetIndex, mention: TaggedMention) -> MentionRow:
    kind, start, end = mention[:3]
    is_allergy = kind == "medications" and row_builder.is_allergy(document_index.text, start, end)
    values: MentionRow = {
        **cast(MentionRow, {name: mention.attributes.get(name) for name in ATTRIBUTES_BY_KIND.get(kind, ())}),
        **linking.get_code_columns(None),
        # `negated` marks everything that the patient does not have or take.
        "negated": is_allergy or mention.assertion in ("negated", "hypothetical"),
        "subject": mention.attributes.get("subject", "patient"),
        "origin": "model",
        "log_probability": mention.log_probability,
        "answer_log_probability": mention.answer_log_probability,
        "agreement": mention.agreement,
        "reasons": [POSSIBLE] if mention.assertion == "possible" else [],
    }
    row = document_index.build_row(kind, start, end, values)
    is_overridden = row["negated"] and mention.assertion != "hypothetical"
    row["assertion"] = "negated" if is_overridden else mention.assertion
    return row


def _build_document_rows(
    document: Document, tagged_mentions: list[TaggedMention], codes: Vocabulary, kinds: Sequence[str]
) -> list[tuple[MentionRow, str]]:
    """Return each row with the term by which it is linked, sorted by offset."""
    document_index = row_builder.DocumentOffsetIndex(document)
    mentions = [mention for mention in tagged_mentions if document_index.is_new(*mention[:3])]
    terms = retrieval.expand_terms(document_index.text, (mention[1:3] for mention in mentions))
    rows = [
        (row_builder.build_coded_row(document_index, entry, codes), entry.name)
        for entry in row_builder.list_distinct_entries(document, kinds)
    ]
    rows += [
        (_build_row(document_index, mention), term) for mention, term in zip(mentions, terms, strict=True)
    ]
    return sorted(rows, key=lambda pair: pair[0]["start"])


def _iterate_unlinked_rows(
    tagger: ParallelTagger, codes: Vocabulary, documents: Iterable[Document], kinds: Sequence[str]
) -> Iterator[tuple[MentionRow, str]]:
    for batch in batch_by_weight(
        documents, lambda document: len(document.row["text"]), TAGGING_BATCH_CHARACTERS
    ):
        texts = [document.row["text"][: document.source.narrative_end] for document in batch]
        for document, mentions in zip(batch, tagger.find_mentions(texts, kinds), strict=True):
            yield from _build_document_rows(document, mentions, codes, kinds)


def extract_rows(
    tagger: ParallelTagger, codes: Vocabulary, documents: Iterable[Document], kinds: Sequence[str]
) -> Iterator[MentionRow]:
    """Yield the mention rows in the order of `documents`."""
    linker = retrieval.Linker(codes, tagger.synonyms)
    unlinked_rows = _iterate_unlinked_rows(tagger, codes, documents, kinds)
    for rows in itertools.batched(unlinked_rows, LINKING_BATCH_SIZE, strict=False):
        links = iter(linker.link_terms([(row["kind"], term) for row, term in rows if not row["code"]]))
        for row, term in rows:
            if row["kind"] == "medications":
                row["drug"] = codes.get_generic_name(row["concept_name"] or term)
            if not row["code"]:
                concept, similarity, margin = next(links)
                row.update(linking.get_code_columns(concept))
                if concept:
                    row["code_similarity"], row["code_margin"] = similarity, margin
                if row["origin"] == "coded" and not concept:
                    row["concept_name"] = term  # `text` is only the narrative evidence
                elif row["origin"] == "coded" and similarity < 1:  # no confidence model scores a coded row
                    row["reasons"].append(row_builder.UNCERTAIN_CODE)
            yield row
