"""The labels of completely labelled documents, and the model's recall of them."""

import bisect
import itertools
from collections import Counter, defaultdict
from collections.abc import Iterable
from pathlib import Path

from intellicare.records import schema
from intellicare.records.extraction.labels import AnnotatedDocument, Mention
from intellicare.records.review.config import load_stored_settings
from intellicare.records.review.examples import build_attributes_answer
from intellicare.records.review.item_index import select_items
from intellicare.records.review.items import is_sampled
from intellicare.records.review.patients import PatientReview, iterate_patients
from intellicare.records.row_types import Row
from intellicare.records.tasks import KINDS

_ATTRIBUTE_CONTEXT_LENGTH = 500  # characters on each side of a mention that may quote its attributes


def _build_label(row: Row, source: str) -> Mention:
    context = source[
        max(row["start"] - _ATTRIBUTE_CONTEXT_LENGTH, 0) : row["end"] + _ATTRIBUTE_CONTEXT_LENGTH
    ]
    code = f"{row['vocabulary']}:{row['code']}" if row["code"] else None
    return Mention(row["kind"], row["start"], row["end"], code, build_attributes_answer(row, context))


def build_labelled_documents(patient: PatientReview) -> list[AnnotatedDocument]:
    """Return the completely labelled documents of `patient`, except rejected ones and those in dispute."""
    documents = patient.document_index.documents
    labels: dict[str, dict[tuple[int, int, str], Mention]] = {
        document_id: {}
        for document_id in sorted(patient.labelled_ids)
        if documents[document_id]["status"] != schema.SUPPRESSED
    }
    for item in select_items(schema.MENTION_SPEC, patient.items) if labels else ():
        row = item.row
        if row["document_id"] not in labels:
            continue
        # A rerun that finds a code for a label returns the label to the queue, without its decision.
        is_revised = not item.decision and not item.is_proposed
        if item.decision and not item.decision.final:
            del labels[row["document_id"]]
        elif is_revised or item.get_verdict_kind() in ("accept", "correct"):
            label = _build_label(row, documents[row["document_id"]]["text"])
            labels[row["document_id"]][label.start, label.end, label.kind] = label
    return [
        AnnotatedDocument(
            document_id, documents[document_id]["text"], tuple(KINDS), [spans[key] for key in sorted(spans)]
        )
        for document_id, spans in labels.items()
    ]


def read_labelled_documents(records_directory: Path) -> list[tuple[str, AnnotatedDocument]]:
    """Return (patient id, document) for each completely labelled document in `records_directory`."""
    return [
        (patient.id, document)
        for patient in iterate_patients(records_directory, load_stored_settings(records_directory))
        for document in build_labelled_documents(patient)
    ]


def assign_patient_split(patient_id: str) -> str:
    """Return the split of `patient_id`. It depends only on the id, so labelling more moves no patient."""
    if is_sampled("retune", patient_id, 0.2, 0):
        return "test"
    return "valid" if is_sampled("retune", patient_id, 0.5, 0) else "train"


def count_matches(labels: Iterable[Mention], rows: Iterable[Row]) -> Counter[str]:
    """Count one document's `labels`, and those that a row of their kind matches exactly or overlaps."""
    spans_by_kind = defaultdict[str, set[tuple[int, int]]](set)
    for row in rows:
        spans_by_kind[row["kind"]].add((row["start"], row["end"]))
    counts = Counter[str]()
    for kind, kind_labels in itertools.groupby(sorted(labels, key=lambda x: x.kind), lambda x: x.kind):
        spans = sorted(spans_by_kind[kind])
        max_ends = [0, *itertools.accumulate((end for _, end in spans), max)]
        for label in kind_labels:
            counts["labels"] += 1
            counts["found"] += (label.start, label.end) in spans_by_kind[kind]
            counts["overlapped"] += max_ends[bisect.bisect_left(spans, (label.end, 0))] > label.start
    return counts


def count_recalled_labels(patient: PatientReview) -> Counter[str]:
    """Return `count_matches` of the model's proposals, summed over the patient's labelled `documents`."""
    documents, rows_by_document = build_labelled_documents(patient), defaultdict[str, list[Row]](list)
    for row in patient.proposed_mentions if documents else ():
        rows_by_document[row["document_id"]].append(row)
    counts = Counter(documents=len(documents))
    for document in documents:
        counts += count_matches(document.mentions, rows_by_document[document.id])
    return counts
