"""Entity-linking benchmarks: assigning codes to labelled spans."""

import statistics
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from intellicare.records.evaluation import samples, scorers
from intellicare.records.evaluation.run import EvaluationRun
from intellicare.records.evaluation.scorers import Scores
from intellicare.records.extraction import linking, retrieval
from intellicare.records.extraction.labels import AnnotatedDocument
from intellicare.records.training.corpora.items import normalize_text
from intellicare.records.training.proposals import ExtractionSystem
from intellicare.terminology import vocabulary
from intellicare.terminology.vocabulary import Concept, Vocabulary


class _LinkCase(NamedTuple):
    kind: str
    term: str
    code: str  # VOCABULARY:CODE
    expanded_term: str | None = None  # with the abbreviations that its document defines


_Codes = Sequence[str | None]


def _format_code(concept: Concept | None) -> str | None:
    return f"{concept.vocabulary}:{concept.code}" if concept else None


def _get_concept(codes: Vocabulary, code: str | None) -> Concept | None:
    return codes.get(*code.split(":", 1)) if code else None


def _find_first_candidates(codes: Vocabulary, cases: list[_LinkCase]) -> _Codes:
    return [
        _format_code(concept)
        for concept, _ in linking.link_mentions(None, codes, [case[:2] for case in cases])
    ]


def _link_with_system(
    system: ExtractionSystem, codes: Vocabulary, cases: list[_LinkCase]
) -> list[tuple[str | None, bool]]:
    """Return each case's code, and whether the link is exact or confident."""
    if system.tagger is None:
        linked = linking.link_mentions(system.model, codes, [case[:2] for case in cases])
        return [(_format_code(concept), is_confident) for concept, is_confident in linked]
    terms = [(case.kind, case.expanded_term or case.term) for case in cases]
    links = retrieval.Linker(codes, system.tagger.synonyms).link_terms(terms)
    return [(_format_code(link.concept), link.similarity == 1) for link in links]


def _compute_accuracy(pairs: list[tuple[_LinkCase, str | None]]) -> Scores:
    return scorers.score_task("link", [case.code for case, _ in pairs], [code for _, code in pairs])


def _score_links(codes: Vocabulary, cases: list[_LinkCase], predicted: _Codes) -> Scores:
    pairs = list(zip(cases, predicted, strict=True))
    kind_scores, retrieval_hits = {}, []
    for kind in sorted({case.kind for case in cases}):
        kind_pairs = [pair for pair in pairs if pair[0].kind == kind]
        kind_scores[kind] = _compute_accuracy(kind_pairs)
        candidates = codes.find_candidates(kind, [case.term for case, _ in kind_pairs])
        retrieval_hits += [
            case.code in map(_format_code, concepts)
            for (case, _), concepts in zip(kind_pairs, candidates, strict=True)
        ]
    emitted = [(case, code) for case, code in pairs if code]
    return (
        _compute_accuracy(pairs)
        | ({"kinds": kind_scores} if len(kind_scores) > 1 else {})
        | {
            "in_vocabulary": _compute_accuracy([pair for pair in pairs if _get_concept(codes, pair[0].code)]),
            "retrieval": scorers.score_outcomes(retrieval_hits, "recall_at_5"),
            "emitted": scorers.score_outcomes((case.code == code for case, code in emitted), "precision")
            | {"exist": sum(_get_concept(codes, code) is not None for _, code in emitted)},
        }
    )


def _collect_coded_cases(documents: list[AnnotatedDocument]) -> list[_LinkCase]:
    return [
        _LinkCase(mention.kind, document.text[mention.start : mention.end], mention.code, expanded_term)
        for document in documents
        for mention, expanded_term in zip(
            document.mentions,
            retrieval.expand_terms(document.text, (mention[1:3] for mention in document.mentions)),
            strict=True,
        )
        if mention.code
    ]


def evaluate_bc5cdr(run: EvaluationRun, max_cases: int) -> Scores:
    """Score MeSH linking.

    The dictionary baseline predicts a term's most frequent training code, or else the first candidate.
    """
    cases = _collect_coded_cases(run.load_held_out_split("bc5cdr").documents)
    if not cases:
        return {}
    codes, training_codes = vocabulary.load_mesh(), defaultdict[tuple[str, str], list[str]](list)
    for case in _collect_coded_cases(run.load_training_split("bc5cdr").documents):
        training_codes[case.kind, normalize_text(case.term)].append(case.code)

    def predict_with_dictionary(sample: list[_LinkCase]) -> _Codes:
        known_codes = (training_codes.get((case.kind, normalize_text(case.term))) for case in sample)
        first_candidates = _find_first_candidates(codes, sample)
        return [
            statistics.mode(term_codes) if term_codes else first_candidate
            for term_codes, first_candidate in zip(known_codes, first_candidates, strict=True)
        ]

    def predict_accepted(sample: list[_LinkCase]) -> _Codes:
        """Return the codes that are accepted without review, and None for the others."""
        return [
            code if is_accepted else None for code, is_accepted in _link_with_system(run.tuned, codes, sample)
        ]

    return run.compare_systems(
        cases,
        lambda system, sample: [code for code, _ in _link_with_system(system, codes, sample)],
        {
            "first_candidate": lambda sample: _find_first_candidates(codes, sample),
            "dictionary": predict_with_dictionary,
            "sure": predict_accepted,
        },
        lambda sample, predicted: _score_links(codes, sample, predicted),
        max_cases=max_cases,
        include_untuned=not run.tuned.tagger,
    )


def evaluate_ccda(run: EvaluationRun, max_cases: int) -> Scores:
    """Score the linking of narrative drug names against the entries' codes that are in the vocabulary."""
    cases = [
        _LinkCase(
            entry.kind, summary.text[entry.start : entry.end], f"RxNorm:{samples.get_rxnorm_code(entry)}"
        )
        for summary in samples.load_ccda_summaries(run)
        for entry in summary.entries
    ]
    if not cases:
        return {}
    codes = vocabulary.load_vocabulary(run.drug_vocabularies)

    def get_ingredient(code: str | None) -> str | None:
        return codes.get_generic_name(concept.name) if (concept := _get_concept(codes, code)) else None

    def score_links(sample: list[_LinkCase], predicted: _Codes) -> Scores:
        # Narratives often omit the dose form or strength that the code specifies.
        ingredient_scores = scorers.score_exact_match(
            [get_ingredient(case.code) for case in sample], [*map(get_ingredient, predicted)]
        )
        return _score_links(codes, sample, predicted) | {"same_ingredient": ingredient_scores}

    in_vocabulary_cases = [case for case in cases if _get_concept(codes, case.code)]
    result = run.compare_systems(
        in_vocabulary_cases,
        lambda system, sample: [code for code, _ in _link_with_system(system, codes, sample)],
        {"first_candidate": lambda sample: _find_first_candidates(codes, sample)},
        score_links,
        max_cases=max_cases,
        include_untuned=not run.tuned.tagger,
    )
    return result and result | {"not_in_vocabulary": len(cases) - len(in_vocabulary_cases)}
