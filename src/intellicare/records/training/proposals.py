"""A model's proposals for labelled inputs, before review. Calibration and the benchmarks score them."""

import itertools
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from intellicare.io.temporary import create_temporary_directory
from intellicare.records import finalize, schema
from intellicare.records.abstraction.run import run_tasks
from intellicare.records.extraction import mentions
from intellicare.records.extraction.labels import AnnotatedDocument
from intellicare.records.extraction.run import extract_documents
from intellicare.records.extraction.tagger.decoding import TaggedMention
from intellicare.records.extraction.tagger.loading import load_tagger
from intellicare.records.extraction.tagger.predictor import Tagger
from intellicare.records.inference.model import Model
from intellicare.records.output_directory import load_rows
from intellicare.records.pipeline_config import PipelineSettings
from intellicare.records.readers import directory
from intellicare.records.row_types import AttributeRow, DocumentRow, DrugEraRow, EventRow
from intellicare.terminology import vocabulary


class ExtractionSystem(NamedTuple):
    model: Model
    settings: PipelineSettings  # `settings.llm.model` names `model`
    tagger: Tagger | None = None
    # By text and kinds, so that several benchmarks of one corpus run the tagger once.
    mention_cache: dict[tuple[str, tuple[str, ...]], list[TaggedMention]] | None = None

    @property
    def extractor(self) -> Model | Tagger:
        return self.tagger or self.model


class Proposals(NamedTuple):
    documents: dict[str, DocumentRow]  # by document id
    drug_eras: list[DrugEraRow]
    events: list[EventRow]
    attributes: list[AttributeRow]


def open_system(settings: PipelineSettings) -> ExtractionSystem:
    tagger = load_tagger(settings.llm.model, settings.compute)
    return ExtractionSystem(Model(settings.llm, settings.compute), settings, tagger, {})


def tag_documents(tagger: Tagger, documents: Sequence[AnnotatedDocument]) -> list[list[TaggedMention]]:
    """Return the mentions of the kinds that each of `documents` labels."""
    return [
        tagged_text.find_mentions(document.kinds)
        for batch in itertools.batched(documents, 100, strict=False)
        for document, tagged_text in zip(
            batch, tagger.tag_texts([document.text for document in batch]), strict=True
        )
    ]


def find_mentions(
    system: ExtractionSystem, documents: list[AnnotatedDocument], *, sampled: bool
) -> Sequence[Sequence[mentions.PredictedMention | TaggedMention]]:
    if system.tagger:
        cache = {} if system.mention_cache is None else system.mention_cache
        keys = [(document.text, tuple(document.kinds)) for document in documents]
        missing = {key: document for key, document in zip(keys, documents, strict=True) if key not in cache}
        cache.update(zip(missing, tag_documents(system.tagger, list(missing.values())), strict=True))
        return [cache[key] for key in keys]
    mentions_by_index: dict[int, list[mentions.PredictedMention]] = {}
    for kinds in dict.fromkeys(document.kinds for document in documents):
        texts = {index: document.text for index, document in enumerate(documents) if document.kinds == kinds}
        predictions = mentions.predict_mentions(system.model, list(texts.values()), kinds, sampled=sampled)
        mentions_by_index |= dict(zip(texts, predictions, strict=True))
    return [mentions_by_index[index] for index in range(len(documents))]


def propose_abstractions(
    system: ExtractionSystem,
    write_files: Callable[[Path], None],
    tasks: list[dict[str, Any]],
    vocabularies: list[Path],
) -> Proposals:
    """Run `drug_eras` and `tasks` on the input directory that `write_files` creates. Nothing is exported."""
    with create_temporary_directory() as root:
        input_directory, output_directory = root / "documents", root / "out"
        write_files(input_directory)
        task_files = [root / f"{index}.yaml" for index in range(len(tasks))]
        for file, task in zip(task_files, tasks, strict=True):
            file.write_text(yaml.safe_dump(task))
        overrides = {
            "tasks": ["drug_eras", *map(str, task_files)],
            "vocabularies": vocabularies,
            "rules": [],
            "date_order": None,
            "encoding": "utf-8",
        }
        document_settings = system.settings.documents.model_copy(update=overrides)
        settings = system.settings.model_copy(update={"documents": document_settings})
        codes = vocabulary.load_vocabulary(vocabularies)
        extract_documents(
            input_directory,
            directory.list_patient_files(input_directory),
            output_directory,
            settings=document_settings,
            model=system.extractor,
            model_name=settings.llm.model,
            codes=codes,
            compute=settings.compute,
            kinds=["medications"],
        )
        finalize.write_final_tables(output_directory, settings, codes)  # abstraction skips suppressed rows
        run_tasks(output_directory, document_settings, settings.llm, settings.compute, system.model)
        return Proposals(
            {row["document_id"]: row for row in load_rows(schema.DOCUMENT_SPEC, output_directory)},
            load_rows(schema.DRUG_ERA_SPEC, output_directory / "proposed"),
            load_rows(schema.EVENT_SPEC, output_directory / "proposed"),
            load_rows(schema.ATTRIBUTE_SPEC, output_directory / "proposed"),
        )
