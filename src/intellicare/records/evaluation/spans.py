"""Benchmarks of mention spans, and of the attributes of labelled spans."""

import bisect
import itertools
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any

from intellicare.records import text
from intellicare.records.evaluation import scorers
from intellicare.records.evaluation.dictionary import DictionaryBaseline, TypedSpan
from intellicare.records.evaluation.run import EvaluationRun
from intellicare.records.evaluation.scorers import Scores
from intellicare.records.extraction import mentions
from intellicare.records.extraction.labels import AnnotatedDocument, Mention, get_concept_key
from intellicare.records.training.corpora.items import MENTION_TASKS, normalize_text
from intellicare.records.training.corpus_sampler import CORPUS_WEIGHTS
from intellicare.records.training.proposals import ExtractionSystem, find_mentions

MIN_COMMON_DOCUMENT_COUNT = 5  # a concept in at least this many training documents is common

_MentionCase = tuple[AnnotatedDocument, Mention]


def _count_overlapping(spans: list[TypedSpan], reference_spans: list[TypedSpan]) -> int:
    """Count the `spans` that overlap one of `reference_spans` of the same kind."""
    reference_spans = sorted(reference_spans)
    # Tuples compare by kind first, so the running maximum resets for each kind.
    max_ends = list(itertools.accumulate(((kind, end) for kind, _, end in reference_spans), max))
    insertion_indices = (bisect.bisect_left(reference_spans, (kind, end, 0)) for kind, _, end in spans)
    return sum(
        index > 0 and max_ends[index - 1] > span[:2]
        for index, span in zip(insertion_indices, spans, strict=True)
    )


def _score_overlap(expected: list[list[TypedSpan]], predicted: list[list[TypedSpan]]) -> Scores:
    recalled_count, correct_count = (
        sum(map(_count_overlapping, expected, predicted, strict=True)),
        sum(map(_count_overlapping, predicted, expected, strict=True)),
    )
    return scorers.compute_f1(
        recalled_count, sum(map(len, expected)), correct_count, sum(map(len, predicted))
    )


def _score_mentions(
    documents: list[AnnotatedDocument], predicted: list[list[TypedSpan]], document_frequencies: Counter[str]
) -> Scores:
    labelled = [
        [mention for mention in document.mentions if mention.kind in document.kinds] for document in documents
    ]
    expected = [[mention[:3] for mention in document_mentions] for document_mentions in labelled]
    kind_scores = {}
    for kind in MENTION_TASKS:
        if any(kind in document.kinds for document in documents):
            sides = [
                [
                    [mention for mention in document_mentions if mention[0] == kind]
                    for document_mentions in side
                ]
                for side in (expected, predicted)
            ]
            kind_scores[kind] = scorers.score_task(kind, *sides) | {"overlap": _score_overlap(*sides)}
    recalled: dict[str, list[bool]] = {"common": [], "rare": [], "unseen": []}
    for document, document_mentions, predicted_spans in zip(
        documents, labelled, map(set, predicted), strict=True
    ):
        for mention in document_mentions:
            count = document_frequencies[get_concept_key(document, mention)]
            recalled[
                "common" if count >= MIN_COMMON_DOCUMENT_COUNT else "rare" if count else "unseen"
            ].append(mention[:3] in predicted_spans)
    return (
        scorers.score_spans(expected, predicted)
        | {"overlap": _score_overlap(expected, predicted)}
        | ({"kinds": kind_scores} if len(kind_scores) > 1 else {})
        | {
            "concepts": {
                name: scorers.score_outcomes(outcomes, "recall") for name, outcomes in recalled.items()
            }
        }
    )


def evaluate_mentions(run: EvaluationRun, corpus: str) -> Scores:
    if not (documents := run.get_labelled_documents(corpus)):
        return {}
    training_documents = run.load_training_split(corpus).documents
    document_frequencies = Counter(
        name
        for document in training_documents
        for name in {get_concept_key(document, mention) for mention in document.mentions}
    )
    dictionary = DictionaryBaseline(training_documents)
    return run.compare_systems(
        documents,
        lambda system, sample: [
            [mention[:3] for mention in predictions]
            for predictions in find_mentions(system, sample, sampled=False)
        ],
        {"dictionary": lambda sample: [dictionary.find_spans(document) for document in sample]},
        lambda sample, predicted: _score_mentions(sample, predicted, document_frequencies),
        weight=CORPUS_WEIGHTS[corpus],
        include_untuned=not run.tuned.tagger,
    )


def get_term(case: _MentionCase) -> str:
    return case[0].text[case[1].start : case[1].end]


def _collect_attribute_cases(documents: Sequence[AnnotatedDocument]) -> list[_MentionCase]:
    return [
        (document, mention)
        for document in documents
        for mention in document.mentions
        if mention.attributes is not None
    ]


def _predict_attributes(system: ExtractionSystem, cases: list[_MentionCase]) -> list[dict[str, Any]]:
    if system.tagger:
        texts = list(dict.fromkeys(document.text for document, _ in cases))
        tagged_texts = dict(zip(texts, system.tagger.tag_texts(texts), strict=True))
        return [tagged_texts[document.text].predict_attributes(*mention[:3]) for document, mention in cases]
    spans: dict[str, list[text.Span]] = defaultdict(list)
    for document, mention in cases:
        spans[document.text].append(text.Span(mention.start, mention.end))
    answers = dict(
        zip(
            spans,
            map(iter, mentions.predict_attributes(system.model, [*spans], [*spans.values()])),
            strict=True,
        )
    )
    return [next(answers[document.text])[0] for document, _ in cases]


def evaluate_attributes(run: EvaluationRun, corpus: str, max_cases: int) -> Scores:
    """Score span attributes. The baseline predicts a term's most frequent training attributes."""
    cases = _collect_attribute_cases(run.load_held_out_split(corpus).documents)
    if not cases:
        return {}
    attribute_counts: dict[str, Counter[tuple]] = defaultdict(Counter)
    for case in _collect_attribute_cases(run.load_training_split(corpus).documents):
        attribute_counts[normalize_text(get_term(case))][
            tuple(sorted((case[1].attributes or {}).items()))
        ] += 1
    answers = {term_text: dict(counts.most_common(1)[0][0]) for term_text, counts in attribute_counts.items()}
    return run.compare_systems(
        cases,
        _predict_attributes,
        {"dictionary": lambda sample: [answers.get(normalize_text(get_term(case))) for case in sample]},
        lambda sample, predicted: scorers.score_task(
            "attributes", [mention.attributes for _, mention in sample], predicted
        ),
        max_cases=max_cases,
        include_untuned=not run.tuned.tagger,
    )
