"""Comparison of predictions with held-out labels, as observations for the confidence model."""

import itertools
from collections.abc import Iterator, Sequence
from typing import Any, cast

from intellicare.records.confidence import features
from intellicare.records.confidence.lexicon import Lexicon
from intellicare.records.extraction import headers, retrieval
from intellicare.records.extraction.labels import AnnotatedDocument, Example, Mention
from intellicare.records.extraction.propagation import PredictedMention
from intellicare.records.extraction.tagger.decoding import TaggedMention
from intellicare.records.extraction.tagger.outputs import ATTRIBUTES_BY_KIND
from intellicare.records.extraction.tagger.predictor import Tagger
from intellicare.records.row_types import DocumentRow, MentionRow
from intellicare.records.training.confidence import Observation
from intellicare.records.training.corpora.items import normalize_text
from intellicare.records.training.proposals import ExtractionSystem, find_mentions
from intellicare.terminology.vocabulary import Concept, load_mesh, load_vocabulary
from intellicare.terminology.vocabulary.concepts import format_code

# MACCROBAT's spans include or omit qualifiers that do not change a mention's meaning, so any overlap matches.
OVERLAP_MATCHED_CORPORA = ("maccrobat",)
MESH_CORPORA = ("ncbi_disease", "bc5cdr")
_REVIEWED_HEADER_FIELDS = ("type", *headers.DATE_FIELDS)


def _is_negated(attributes: dict[str, Any], assertion: str | None) -> bool:
    """Return the `negated` column of a row, which is also true for a hypothetical mention."""
    return bool(attributes.get("negated")) or assertion == "hypothetical"


def _matches_label(corpus: str, mention: PredictedMention | TaggedMention, label: Mention) -> bool:
    """Compare the spans and, for the tagger, the negation, subject and attributes that `label` states."""
    if mention[:3] != label[:3] and not (
        corpus in OVERLAP_MATCHED_CORPORA
        and mention.kind == label.kind
        and mention.start < label.end
        and label.start < mention.end
    ):
        return False
    if not isinstance(mention, TaggedMention) or label.attributes is None:
        return True
    is_negated = _is_negated(label.attributes, label.attributes.get("assertion"))
    return is_negated == _is_negated(mention.attributes, mention.assertion) and all(
        normalize_text(str(mention.attributes.get(name) or ""))
        == normalize_text(str(label.attributes.get(name) or ""))
        for name in ("subject", *ATTRIBUTES_BY_KIND.get(mention.kind, ()))
    )


def _compare_code(concept: Concept | None, label: Mention | None) -> bool | None:
    """Return whether `concept` is the code of `label`, or None if they share no vocabulary."""
    system, _, code = (label.code or "" if label else "").partition(":")
    return concept.code == format_code(system, code) if concept and concept.vocabulary == system else None


def _extract_link_features(kind: str, text: str, link: retrieval.Link) -> features.ConfidenceFeatures | None:
    if link.concept is None:
        return None
    row = {"kind": kind, "text": text, "vocabulary": link.concept.vocabulary}
    return features.extract_code_features(
        row | {"code_similarity": link.similarity, "code_margin": link.margin}
    )


def _link_spans(
    linker: retrieval.Linker,
    documents: Sequence[AnnotatedDocument],
    mentions: Sequence[Sequence[PredictedMention | TaggedMention | Mention]],
) -> Iterator[retrieval.Link]:
    """Yield the link of each of the `mentions` of each document."""
    queries = [
        (mention.kind, term)
        for document, members in zip(documents, mentions, strict=True)
        for mention, term in zip(
            members, retrieval.expand_terms(document.text, (member[1:3] for member in members)), strict=True
        )
    ]
    return iter(linker.link_terms(queries))


def create_linker(system: ExtractionSystem, corpus: str) -> retrieval.Linker:
    """Return a linker to the vocabulary of the labels of `corpus`: MeSH, or else the study's."""
    codes = load_mesh() if corpus in MESH_CORPORA else load_vocabulary(system.settings.documents.vocabularies)
    return retrieval.Linker(codes, system.tagger.synonyms if system.tagger else {})


def _build_row(
    text: str, mention: PredictedMention | TaggedMention, ocr_confidence: float | None
) -> MentionRow:
    attributes = mention.attributes if isinstance(mention, TaggedMention) else {}
    assertion = mention.assertion if isinstance(mention, TaggedMention) else None
    return {
        **cast(MentionRow, attributes),
        "document_id": "",
        "kind": mention.kind,
        "text": text[mention.start : mention.end],
        "start": mention.start,
        "end": mention.end,
        "assertion": assertion,
        "log_probability": mention.log_probability,
        "answer_log_probability": mention.answer_log_probability,
        "agreement": mention.agreement,
        "ocr_confidence": ocr_confidence,
    }


def observe_mentions(
    system: ExtractionSystem,
    corpus: str,
    lexicon: Lexicon,
    documents: list[AnnotatedDocument],
    ocr_confidences: Sequence[float] = (),
) -> Iterator[Observation]:
    """Yield the features of each mention predicted in `documents`, and whether it matches a label."""
    predictions = find_mentions(system, documents, sampled=True)
    # A generative model's codes are not retrieved, and have no confidence.
    links: Iterator[retrieval.Link] = itertools.repeat(retrieval.Link(None, 0.0, 0.0))
    if system.tagger:
        links = _link_spans(create_linker(system, corpus), documents, predictions)
    for index, (document, mentions) in enumerate(zip(documents, predictions, strict=True)):
        ocr_confidence = ocr_confidences[index] if ocr_confidences else None
        rows = [_build_row(document.text, mention, ocr_confidence) for mention in mentions]
        vectors = features.extract_features(
            "mentions", rows, {"": DocumentRow(text=document.text)}, corpus, lexicon
        )
        for mention, row, vector, link in zip(mentions, rows, vectors, links, strict=False):
            label = next((item for item in document.mentions if _matches_label(corpus, mention, item)), None)
            yield Observation(
                corpus,
                document.id,
                vector,
                label is not None,
                _extract_link_features(mention.kind, row["text"], link),
                _compare_code(link.concept, label),
                row["assertion"] != "possible",
            )


def observe_codes(
    system: ExtractionSystem, corpus: str, documents: list[AnnotatedDocument]
) -> Iterator[Observation]:
    """Link the labelled spans, and compare each code with a label from the same vocabulary."""
    labels = [[mention for mention in document.mentions if mention.code] for document in documents]
    links = _link_spans(create_linker(system, corpus), documents, labels)
    for document, document_labels in zip(documents, labels, strict=True):
        for label, link in zip(document_labels, links, strict=False):
            vector = _extract_link_features(label.kind, document.text[label.start : label.end], link)
            if vector and (is_correct := _compare_code(link.concept, label)) is not None:
                yield Observation(corpus, document.id, vector, is_correct)


def observe_headers(tagger: Tagger, corpus: str, examples: list[Example]) -> Iterator[Observation]:
    """Yield the features of each predicted header, and whether its type, visit and dates are all correct."""
    examples = [example for example in examples if example.question.task == "header"]
    responses = tagger.run_tasks([example.question for example in examples])
    for index, (example, response) in enumerate(zip(examples, responses, strict=True)):
        header = headers.verify_quotations(example.question, response.value)
        (vector,) = features.extract_features(
            "headers", [headers.get_score_columns(response.items)], {}, corpus, {}
        )
        is_correct = all(header.get(name) == example.answer.get(name) for name in _REVIEWED_HEADER_FIELDS)
        is_correct &= header.get("visit") in (None, example.answer.get("visit"))  # null makes no claim
        yield Observation(corpus, str(index), vector, is_correct)
