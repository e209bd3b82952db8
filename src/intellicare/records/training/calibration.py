"""Fitting of the confidence model to a tuned model's predictions on the validation split."""

from intellicare.records.abstraction import task_config
from intellicare.records.confidence import features
from intellicare.records.confidence.classifier import ConfidenceClassifier, UncertaintyModel
from intellicare.records.confidence.lexicon import Lexicon, build_lexicon
from intellicare.records.training import scans
from intellicare.records.training.confidence import Observation, fit_classifier
from intellicare.records.training.corpus_sampler import CORPUS_WEIGHTS, CorpusSampler
from intellicare.records.training.history_labels import check_rows, propose_for_histories
from intellicare.records.training.observations import observe_codes, observe_headers, observe_mentions
from intellicare.records.training.proposals import ExtractionSystem
from intellicare.records.training.synthetic import histories

SCANNED_PASSAGE_COUNT = 30


def _observe_histories(
    system: ExtractionSystem, cases: list[histories.SyntheticHistory]
) -> dict[str, list[Observation]]:
    proposals, observations = propose_for_histories(system, cases), {}
    for _, table in task_config.TYPES.values():
        rows = getattr(proposals, table)
        vectors = features.extract_features(table, rows, proposals.documents, "histories", {})
        observations[table] = [
            Observation("histories", row["patient_id"], vector, is_correct)
            for row, vector, is_correct in zip(rows, vectors, check_rows(table, cases, rows), strict=True)
        ]
    return observations


def observe_extraction(
    system: ExtractionSystem, sampler: CorpusSampler
) -> tuple[dict[str, list[Observation]], dict[str, Lexicon]]:
    """Return the observations of mentions, codes and headers, and the lexicon of each corpus."""
    if sampler.split != "valid":
        raise ValueError("the confidence model is fitted on the validation split only")
    lexicons: dict[str, Lexicon] = {}
    mentions: list[Observation] = []
    for corpus in CORPUS_WEIGHTS:
        if documents := sampler.sample_labelled_documents(corpus):
            lexicons[corpus] = build_lexicon(
                sampler.load_training_split(corpus).documents, is_public=corpus != "own"
            )
            mentions += observe_mentions(system, corpus, lexicons[corpus], documents)
    passages = sampler.sample_labelled_documents("notes")[:SCANNED_PASSAGE_COUNT]
    if pages := list(scans.simulate_scans(passages, system.settings.documents)):
        scanned_documents, ocr_confidences = zip(*pages, strict=True)
        mentions += observe_mentions(
            system, "notes", lexicons["notes"], list(scanned_documents), ocr_confidences
        )
    observations = {"mentions": mentions}
    if tagger := system.tagger:
        observations["codes"] = [
            observation
            for corpus in ("own", "bc5cdr")
            if (documents := sampler.sample_labelled_documents(corpus))
            for observation in observe_codes(system, corpus, documents)
        ]
        observations["headers"] = [
            observation
            for corpus in ("notes", "own")
            for observation in observe_headers(tagger, corpus, sampler.load_held_out_split(corpus).examples)
        ]
    return observations, lexicons


def fit_classifiers(
    observations: dict[str, list[Observation]], code_classifier: ConfidenceClassifier | None = None
) -> dict[str, ConfidenceClassifier]:
    """Return a classifier for each table that has enough `observations`.

    `code_classifier` is used unless there are enough observations of codes to fit another.
    """
    code_classifier = fit_classifier(observations.get("codes", [])) or code_classifier
    classifiers = {
        table: fit_classifier(rows, code_classifier)
        for table, rows in observations.items()
        if table != "codes"
    } | {"codes": code_classifier}
    return {table: classifier for table, classifier in classifiers.items() if classifier}


def fit_confidence_model(
    system: ExtractionSystem, sampler: CorpusSampler, history_count: int
) -> UncertaintyModel:
    """Fit one classifier per table, on the documents of `sampler` and `history_count` synthetic patients."""
    observations, lexicons = observe_extraction(system, sampler)
    cases = histories.generate_histories(sampler.split, history_count, sampler.seed)
    classifiers = fit_classifiers(observations | _observe_histories(system, cases))
    return UncertaintyModel(classifiers=classifiers, lexicons=lexicons)
