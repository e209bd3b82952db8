"""Running abstraction tasks on the directory that `structure` wrote."""

import functools
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple, cast

import pyarrow as pa

from intellicare.compute_config import ComputeConfig
from intellicare.errors import InputError
from intellicare.llm.config import LlmConfig
from intellicare.records import output_directory, schema
from intellicare.records.abstraction import eras, findings, search, task_config
from intellicare.records.abstraction.assertions import Assertion
from intellicare.records.abstraction.drugs import DrugMentionIndex
from intellicare.records.abstraction.mention_context import (
    MentionContext,
    get_shared_context,
    parse_with_context,
)
from intellicare.records.abstraction.requests import run_requests
from intellicare.records.abstraction.search import Snippet
from intellicare.records.abstraction.task_config import AbstractionTask
from intellicare.records.extraction.linking import get_code_columns
from intellicare.records.inference import model_metadata
from intellicare.records.inference.batching import batch_by_weight
from intellicare.records.inference.model import Model
from intellicare.records.inference.responses import TaskResponse
from intellicare.records.manifest import Manifest, read_manifest, write_manifest
from intellicare.records.readers.config import DocumentsConfig
from intellicare.records.row_types import AbstractedRow, DrugEraRow, EventRow
from intellicare.records.tasks import TaskRequest
from intellicare.terminology import vocabulary
from intellicare.terminology.vocabulary import Vocabulary

BATCH_SNIPPETS = 2000  # snippets per batch of requests
_ASSEMBLERS: dict[str, Callable[[list[Assertion]], Sequence[AbstractedRow]]] = {
    "era": eras.assemble_eras,
    "episodic": findings.assemble_events,
    "distinct": findings.assemble_attribute,
}


class _PatientConcept(NamedTuple):
    """One concept of one patient."""

    patient: str
    task: AbstractionTask
    concept: str
    snippets: list[Snippet]
    mention_contexts: list[MentionContext | None]  # for each snippet
    coded: list[Assertion]
    mention_log_probability: float  # the maximum over the mentions that selected the concept

    def build_request(self, snippet: Snippet) -> TaskRequest:
        term = self.task.concept if self.task.type == "distinct" else snippet.term
        return self.task.build_request(snippet.section, snippet.text, term)


def _iterate_subjects(
    directory: Path, patient_ids: pa.Array, tasks: list[AbstractionTask], codes: Vocabulary
) -> Iterator[_PatientConcept]:
    sections = output_directory.read_sections(directory)
    documents = output_directory.iterate_documents(directory, patient_ids)
    mentions = output_directory.group_rows(schema.MENTION_SPEC, directory, patient_ids)
    for patient, patient_documents, patient_mentions in zip(
        patient_ids.to_pylist(), documents, mentions, strict=True
    ):
        drugs = DrugMentionIndex(patient_mentions, patient_documents, codes)
        with search.open_index(
            [document for document in patient_documents if document["status"] != schema.SUPPRESSED], sections
        ) as index:
            for task in tasks:
                if task.type != "era":
                    terms = task.source.terms or [task.concept]
                    snippets = list(index.find_snippets(terms, task.source, lambda *_: True))
                    yield _PatientConcept(
                        patient, task, task.concept, snippets, [None] * len(snippets), [], 0
                    )
                    continue
                is_every_drug = task.concept.lower() == task_config.EVERY_DRUG
                for drug in (
                    sorted(drugs.mentions) if is_every_drug else [codes.get_generic_name(task.concept)]
                ):
                    terms = [*drugs.get_search_terms(drug), *([] if is_every_drug else task.source.terms)]
                    accept_hit = functools.partial(drugs.should_query_model, drug)
                    snippets = list(index.find_snippets(terms, task.source, accept_hit, is_drug=True))
                    contexts = [
                        get_shared_context(drugs.find_tagged_mentions(drug, snippet)) for snippet in snippets
                    ]
                    coded = [
                        assertion
                        for assertion in drugs.get_coded_assertions(drug)
                        if task.source.matches(assertion.snippet.document)
                    ]
                    scores = (
                        row["log_probability"] or 0 for row in drugs.mentions.get(drug, ()) if is_every_drug
                    )
                    yield _PatientConcept(
                        patient, task, drug, snippets, contexts, coded, max(scores, default=0)
                    )


def _read_snippets(model: Model, model_name: str, batch: list[_PatientConcept]) -> Iterator[TaskResponse]:
    """Yield a response for each snippet of `batch`. That of a table row does not come from `model`."""
    pairs = [(subject, snippet) for subject in batch for snippet in subject.snippets]
    prose = [(subject, snippet) for subject, snippet in pairs if not snippet.table_events]
    requests = [subject.build_request(snippet) for subject, snippet in prose]
    responses = iter(
        run_requests(model, model_name, requests, [snippet.term for _, snippet in prose], sampled=True)
    )
    for _, snippet in pairs:
        events = snippet.table_events
        yield TaskResponse(events, 0.0, [0.0] * len(events), [], False) if events else next(responses)


def _build_rows(
    responses: Iterator[TaskResponse], codes: Vocabulary, batch: list[_PatientConcept]
) -> Iterator[tuple[str, AbstractedRow]]:
    for subject in batch:
        task, snippet_responses = subject.task, [(snippet, next(responses)) for snippet in subject.snippets]
        subject_assertions = subject.coded + [
            assertion
            for (snippet, response), context in zip(snippet_responses, subject.mention_contexts, strict=True)
            for assertion in parse_with_context(snippet, response, context)
        ]
        concept_columns: EventRow | DrugEraRow = EventRow(concept=subject.concept)
        if task.type == "era":
            concept_columns = DrugEraRow(
                drug=subject.concept, **get_code_columns(codes.find_drug_concept(subject.concept))
            )
        # A false negative in any snippet also makes a value wrong, so the minimum covers every response.
        min_log_probability = min(
            [
                subject.mention_log_probability,
                *(response.log_probability for _, response in snippet_responses),
            ]
        )
        for row_index, row in enumerate(_ASSEMBLERS[task.type](subject_assertions)):
            item_id = schema.create_id(subject.patient, task.name, subject.concept, row_index)
            row |= {"item_id": item_id, "patient_id": subject.patient, "task": task.name}
            row["answer_log_probability"] = min_log_probability
            yield task.table, cast(AbstractedRow, {**row, **concept_columns})


def _validate_tasks(
    directory: Path, manifest: Manifest, tasks: list[AbstractionTask], model_name: str
) -> None:
    if manifest.tuning != model_metadata.hash_metadata(model_name):
        raise InputError(
            f"the model that made {directory} has changed; run `intellicare records structure` again"
        )
    documents = output_directory.load_rows(schema.DOCUMENT_SPEC, directory, ["specialty"])
    task_config.check_specialties(tasks, (document["specialty"] for document in documents))
    needs_medications = any(task.concept.lower() == task_config.EVERY_DRUG for task in tasks)
    if needs_medications and manifest.kinds is not None and "medications" not in manifest.kinds:
        raise InputError(
            f"{directory} has no medications; run `intellicare records structure` with that --kind"
        )


def _record_tasks(
    manifest: Manifest, tasks: list[AbstractionTask], amendments: dict[str, str], *, keep_others: bool
) -> None:
    """Record in `manifest` that `tasks` ran on the headers whose digests by patient are `amendments`."""
    # Only a task that read every document can show that a drug was never taken.
    concepts = {
        task.name: task.concept.lower() if task.source == task_config.DocumentFilter() else ""
        for task in tasks
    }
    previous = manifest.abstracted if keep_others else {}
    manifest.uncovered = {
        name: patient_ids
        for name, patient_ids in manifest.uncovered.items()
        if name in previous and name not in concepts
    }
    manifest.abstracted = previous | concepts
    manifest.amendments = manifest.amendments | dict.fromkeys(concepts, amendments)


def run_tasks(
    directory: Path,
    settings: DocumentsConfig,
    llm: LlmConfig,
    compute: ComputeConfig,
    model: Model | None = None,
    *,
    keep_others: bool = True,
) -> None:
    """Run `settings.tasks` on the finalized tables in `directory`, and write the proposed tables."""
    manifest, tasks = read_manifest(directory), task_config.load_tasks(settings.tasks)
    _validate_tasks(directory, manifest, tasks, llm.model)
    codes, model = vocabulary.load_vocabulary(settings.vocabularies), model or Model(llm, compute)
    # Read first, so that a header that is corrected during the run counts as changed.
    patient_ids = output_directory.read_patient_ids(directory)
    headers = output_directory.iterate_documents(directory, patient_ids, text=False)
    digests = zip(patient_ids.to_pylist(), map(output_directory.hash_amendments, headers), strict=True)
    amendments = {patient: digest for patient, digest in digests if digest}
    rows_by_table: dict[str, list[AbstractedRow]] = {table: [] for _, table in task_config.TYPES.values()}
    for batch in batch_by_weight(
        _iterate_subjects(directory, patient_ids, tasks, codes),
        lambda subject: 1 + len(subject.snippets),
        BATCH_SNIPPETS,
    ):
        for table, row in _build_rows(_read_snippets(model, llm.model, batch), codes, batch):
            rows_by_table[table].append(row)
    ranks = {patient: rank for rank, patient in enumerate(patient_ids.to_pylist())}
    task_names = {task.name for task in tasks}
    with output_directory.lock_directory(directory):
        for table, rows in rows_by_table.items():
            spec = schema.VALUE_SPECS[table]
            stored_rows = output_directory.load_rows(spec, directory / "proposed")
            rows += [row for row in stored_rows if keep_others and row["task"] not in task_names]
            rows.sort(key=lambda row: (ranks[row["patient_id"]], row["task"]))
            output_directory.write_rows(rows, spec.schema, directory / "proposed" / spec.file_name)
        _record_tasks(manifest, tasks, amendments, keep_others=keep_others)
        write_manifest(directory, manifest)
