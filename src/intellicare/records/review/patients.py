"""Applies confidence, verdicts and rules, in that order, to the values of one patient at a time."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple, cast

from intellicare.records import confidence, output_directory, rules, schema
from intellicare.records.manifest import read_manifest
from intellicare.records.review import header_checks, headers
from intellicare.records.review.config import ReviewConfig, ReviewSettings
from intellicare.records.review.history import ReviewHistory, load_history
from intellicare.records.review.item_index import ReviewItem, select_items
from intellicare.records.review.items import DocumentIndex, ReviewDecision
from intellicare.records.review.replay import replay_decisions
from intellicare.records.review.statuses import STALE_EVIDENCE_REASON, assign_statuses
from intellicare.records.row_types import AbstractedRow, DocumentRow, Row, ValueRow
from intellicare.terminology import vocabulary
from intellicare.terminology.vocabulary import Vocabulary

UNLABELLED_REASON = "its document is completely labelled, and the labels do not include it"


class PatientProposals(NamedTuple):
    id: str
    documents: list[DocumentRow]
    rows: Mapping[str, Sequence[ValueRow]]  # by table; reviewing them modifies them


class PatientReview(NamedTuple):
    id: str
    document_index: DocumentIndex
    items: list[ReviewItem]
    decisions: list[ReviewDecision]
    lapsed_count: int  # decisions whose evidence no longer exists
    labelled_ids: Collection[str] = ()  # of the completely labelled documents
    proposed_mentions: Sequence[Row] = ()


def _create_items(table: str, rows: Sequence[ValueRow]) -> list[ReviewItem]:
    return [ReviewItem(table, row, row, True, warnings=list(row["reasons"] or ())) for row in rows]


def _create_scored_items(
    table: str,
    rows: Sequence[ValueRow],
    document_index: DocumentIndex,
    records_directory: Path,
    review_config: ReviewConfig,
) -> list[ReviewItem]:
    items = _create_items(table, rows)
    for item in items if table in schema.ABSTRACTED else ():
        row = cast(AbstractedRow, item.row)
        spans = [span for span in item.get_spans() if span["document_id"] in document_index.documents]
        if len(spans) < len(item.get_spans()):
            row["spans"], item.meets_threshold = spans, False
            item.warnings.append(STALE_EVIDENCE_REASON)
    scored_items = [item for item in items if item.meets_threshold and item.row["origin"] != "coded"]
    if scored_items:
        predictions = confidence.predict_confidence(
            table,
            [item.row for item in scored_items],
            document_index.documents,
            records_directory,
            review_config.precision,
            review_config.calibration,
        )
        for item, (score, meets_threshold) in zip(scored_items, predictions, strict=True):
            item.row["confidence"], item.meets_threshold = score, bool(meets_threshold)
    return items


def iterate_proposals(records_directory: Path) -> Iterator[PatientProposals]:
    patient_ids = output_directory.read_patient_ids(records_directory)
    documents = output_directory.group_rows(schema.DOCUMENT_SPEC, records_directory, patient_ids)
    groups = {
        table: output_directory.group_rows(spec, records_directory / "proposed", patient_ids)
        for table, spec in schema.VALUE_SPECS.items()
    }
    for patient_id, patient_documents in zip(patient_ids.to_pylist(), documents, strict=True):
        rows = {table: next(group) for table, group in groups.items()}
        yield PatientProposals(patient_id, patient_documents, rows)


class PatientFinalizer:
    """Derives a patient's final rows from their proposals and from `history`."""

    def __init__(
        self,
        records_directory: Path,
        settings: ReviewSettings,
        loaded_vocabulary: Vocabulary,
        history: ReviewHistory,
    ) -> None:
        self.directory, self.config = records_directory, settings.review
        self.vocabulary, self.history = loaded_vocabulary, history
        self.manifest = read_manifest(records_directory)
        self.checker = rules.RuleChecker(rules.load_rules(settings.documents.rules), loaded_vocabulary)

    def assign_statuses(self, items: Sequence[ReviewItem], document_index: DocumentIndex) -> None:
        documents = list(document_index.documents.values())
        outdated_tasks = output_directory.find_outdated_tasks(self.manifest, documents)
        assign_statuses(items, document_index, self.checker, self.config, outdated_tasks)

    def find_labelled_ids(self, patient_id: str, document_index: DocumentIndex) -> set[str]:
        if not (digests := self.history.get_labelled_digests(patient_id)):
            return set()
        return {document_id for document_id, digest in document_index.digests.items() if digest in digests}

    def _score_headers(self, items: Sequence[ReviewItem], documents: Sequence[DocumentRow]) -> None:
        """Set the confidence of the predicted headers, and whether each may be accepted."""
        items = [item for item in items if item.row["origin"] == "model"]
        predictions = confidence.predict_confidence(
            schema.HEADER_SPEC.name,
            [item.row for item in items],
            {document["document_id"]: document for document in documents},
            self.directory,
            self.config.precision,
            self.config.calibration,
        )
        for item, (score, meets_threshold) in zip(items, predictions, strict=True):
            item.row["confidence"], item.meets_threshold = score, meets_threshold

    def finalize_patient(
        self, proposals: PatientProposals, excluded_table: str | None = None
    ) -> PatientReview:
        """Return the patient's items, without the rows and decisions of `excluded_table`."""
        decisions = self.history.list_decisions(proposals.id, excluded_table)
        # Process headers first, because the checks of all other values use the document dates.
        header_table = schema.HEADER_SPEC.name
        header_items = _create_items(header_table, proposals.rows[header_table])
        self._score_headers(header_items, proposals.documents)
        typed_headers = select_items(schema.HEADER_SPEC, header_items)
        lapsed_count = headers.apply_decisions(
            typed_headers, [decision for decision in decisions if decision.case.table == header_table]
        )
        document_index = headers.build_document_index(proposals.documents, typed_headers)
        header_checks.add_warnings(typed_headers, document_index.documents)
        assign_statuses(header_items, document_index, self.checker, self.config)
        document_index = headers.build_document_index(proposals.documents, typed_headers)
        items = [
            item
            for table, rows in proposals.rows.items()
            if table not in (header_table, excluded_table)
            for item in _create_scored_items(table, rows, document_index, self.directory, self.config)
        ]
        headers.propagate_warnings(typed_headers, items)
        if value_decisions := [decision for decision in decisions if decision.case.table != header_table]:
            items, unlocated_count = replay_decisions(items, value_decisions, document_index, self.vocabulary)
            lapsed_count += unlocated_count
        labelled_ids = self.find_labelled_ids(proposals.id, document_index)
        for mention in select_items(schema.MENTION_SPEC, items) if labelled_ids else ():
            if mention.row["document_id"] in labelled_ids and mention.is_proposed and not mention.decision:
                mention.warnings.append(UNLABELLED_REASON)
        self.assign_statuses(items, document_index)
        return PatientReview(
            proposals.id,
            document_index,
            header_items + items,
            decisions,
            lapsed_count,
            labelled_ids,
            proposals.rows.get(schema.MENTION_SPEC.name, ()),
        )


def iterate_patients(
    records_directory: Path,
    settings: ReviewSettings,
    loaded_vocabulary: Vocabulary | None = None,
    history: ReviewHistory | None = None,
) -> Iterator[PatientReview]:
    history = history or load_history(records_directory)
    loaded_vocabulary = loaded_vocabulary or vocabulary.load_vocabulary(settings.documents.vocabularies)
    finalizer = PatientFinalizer(records_directory, settings, loaded_vocabulary, history)
    removed_patient_ids = dict.fromkeys(history.list_patient_ids())
    for proposals in iterate_proposals(records_directory):
        removed_patient_ids.pop(proposals.id, None)
        yield finalizer.finalize_patient(proposals)
    for patient_id in removed_patient_ids:
        decisions = history.list_decisions(patient_id)
        yield PatientReview(patient_id, DocumentIndex([]), [], decisions, len(decisions))
