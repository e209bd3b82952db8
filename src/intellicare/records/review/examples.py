"""Converts verdicts to training examples. Only values with a final verdict become labels."""

import collections
import functools
import itertools
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from intellicare.io.date_parser import AmbiguousDateError
from intellicare.io.partial_date import PartialDate
from intellicare.records import dates, output_directory, schema, text
from intellicare.records.abstraction import task_config
from intellicare.records.extraction import labels
from intellicare.records.extraction.labels import Example
from intellicare.records.review.config import load_stored_settings
from intellicare.records.review.item_index import ReviewItem, select_items
from intellicare.records.review.items import DocumentIndex
from intellicare.records.review.patients import iterate_patients
from intellicare.records.review.specs import ATTRIBUTES
from intellicare.records.row_types import DocumentRow, MentionRow, Row, SectionRow
from intellicare.records.tasks import TaskRequest

_MAX_DATE_WORDS = 5


def build_attributes_answer(row: Row, source: str) -> dict[str, Any]:
    attributes = {name: text.align_quote(source, row[name]) for name in ATTRIBUTES}
    attributes |= {"negated": row["negated"], "subject": row["subject"] != "patient" and row["subject"]}
    return {name: value for name, value in attributes.items() if value}


def _build_mention_examples(source: str, items: list[ReviewItem[MentionRow]]) -> Iterator[Example]:
    """Yield the extraction and attribute examples of the document text `source`.

    A (window, kind) pair gives an extraction example only if all its proposed mentions have a final verdict.
    """
    windows, sentences = text.split_windows(source), text.split_sentences(source)
    items_by_window = collections.defaultdict(list)
    for item in sorted(items, key=lambda item: item.row["start"]):
        row, window = item.row, windows[text.find_span_index(windows, item.row["start"])]
        items_by_window[window, row["kind"]].append(item)
        if item.get_verdict_kind() in ("accept", "correct") and item.displayed_row["origin"] != "coded":
            request = labels.build_attribute_request(
                source, window, sentences, text.Span(row["start"], row["end"])
            )
            yield Example(request, build_attributes_answer(row, request.fields["text"]))
    for (window, kind), window_items in items_by_window.items():
        # A coded entry's span covers a table row, so the answer would lack the entry's name.
        if all(item.get_verdict_kind() and item.displayed_row["origin"] != "coded" for item in window_items):
            names = dict.fromkeys(
                item.row["text"] for item in window_items if item.get_verdict_kind() != "reject"
            )
            yield Example(TaskRequest(kind, {"text": source[slice(*window)]}), list(names))


def _find_date_phrase(passage: str, document: DocumentRow, expected: PartialDate) -> str | None:
    """Return the shortest phrase of `passage` that resolves to `expected`, with its year if written."""
    words = passage.split()
    for reference_date, size in itertools.product((None, document["date"]), range(1, _MAX_DATE_WORDS + 1)):
        for index in range(len(words) - size + 1):
            phrase = " ".join(words[index : index + size]).strip(".,;:()")
            try:
                if dates.resolve_date(phrase, reference_date, document["date_order"]) == expected:
                    return None if phrase.lower() in ("today", "now", "tonight") else phrase
            except AmbiguousDateError:
                continue
    return None


def _build_value_answer(row: Row, passage: str, document: DocumentRow) -> list[Any]:
    return [value] if (value := text.align_quote(passage, row["value"])) else []


def _build_date_answer(bounds: dict[str, str], row: Row, passage: str, document: DocumentRow) -> list[Any]:
    """`bounds` maps each date column of `row` to the event that the answer names."""
    answer = []
    for column, event in bounds.items():
        if not row[column] or not row.get(f"{column}_is_true", True):
            continue
        partial_date = PartialDate(row[column], row[f"{column}_precision"])
        phrase = _find_date_phrase(passage, document, partial_date)
        # A note from the stop date may only list the drug. A quoted reason shows that it reports the stop.
        stop_reason = text.align_quote(passage, row["stop_reason"]) if event == "stop" else None
        if phrase or (stop_reason and partial_date == (document["date"], "day")):
            answer.append(
                {
                    key: value
                    for key, value in (("event", event), ("when", phrase), ("why", stop_reason))
                    if value
                }
            )
    return answer


class _ExampleSpec(NamedTuple):
    name_column: str
    is_term_quoted: bool  # the request's term is the name as the passage spells it
    # The answer that a passage must give for the reviewed row, or [] if that cannot be determined.
    build_answer: Callable[[Row, str, DocumentRow], list[Any]]


_EXAMPLE_SPECS = {
    "drug_eras": _ExampleSpec(
        "drug", True, functools.partial(_build_date_answer, {"start": "start", "end": "stop"})
    ),
    "events": _ExampleSpec("concept", True, functools.partial(_build_date_answer, {"date": "past"})),
    "attributes": _ExampleSpec("concept", False, _build_value_answer),
}


def _build_abstraction_examples(
    item: ReviewItem,
    document_index: DocumentIndex,
    sections_by_document: dict[str, list[SectionRow]],
    aliases: Mapping[str | None, list[str]],
) -> Iterator[Example]:
    task, spec = task_config.load_builtin_task(task_config.EXAMPLES[item.table]), _EXAMPLE_SPECS[item.table]
    row: Row = item.row
    concept = row[spec.name_column]
    names = [concept, *aliases.get(concept, ())]
    for span in item.get_spans():
        document = document_index.documents[span["document_id"]]
        passage = document["text"][span["start"] : span["end"]]
        terms = filter(None, (text.align_quote(passage, name) for name in names))
        term = next(terms, None) if spec.is_term_quoted else concept
        answer = [] if item.get_verdict_kind() == "reject" else spec.build_answer(row, passage, document)
        # If a rejected value has several passages, the one that caused the error is unknown.
        if term and (answer or (item.get_verdict_kind() == "reject" and len(row["spans"]) == 1)):
            section = [
                section_row
                for section_row in sections_by_document[span["document_id"]]
                if section_row["start"] <= span["start"]
            ][-1]
            yield Example(task.build_request(section["section"], passage, term), answer)


def build_training_examples(records_directory: Path) -> list[Example]:
    examples: list[Example] = []
    sections_by_document = output_directory.read_sections(records_directory)
    for patient in iterate_patients(records_directory, load_stored_settings(records_directory)):
        mentions = collections.defaultdict[str, list[ReviewItem[MentionRow]]](list)
        aliases_by_drug = collections.defaultdict[str | None, list[str]](list)
        for mention in select_items(schema.MENTION_SPEC, patient.items) if patient.decisions else ():
            aliases_by_drug[mention.row["drug"]].append(mention.row["text"])
            mentions[mention.row["document_id"]].append(mention)
        for document_id, items in mentions.items():
            examples += _build_mention_examples(patient.document_index.documents[document_id]["text"], items)
        for item in patient.items:
            verdict = item.decision.final if item.decision else None
            if item.table in schema.ABSTRACTED and verdict and not verdict.merged_into:
                examples += _build_abstraction_examples(
                    item, patient.document_index, sections_by_document, aliases_by_drug
                )
    return examples
