"""The order of the steps: extraction, abstraction, finalization and export. No step calls the next."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from intellicare.errors import InputError
from intellicare.records import finalize, rules
from intellicare.records.abstraction.run import run_tasks
from intellicare.records.confidence import classifier
from intellicare.records.export import omop
from intellicare.records.export.timeline import page
from intellicare.records.extraction import checkpoint, staging
from intellicare.records.inference import model_metadata
from intellicare.records.inference.model import Model
from intellicare.records.manifest import read_manifest
from intellicare.records.output_directory import lock_directory
from intellicare.records.pipeline_config import PipelineSettings
from intellicare.records.review.config import ReviewSettings
from intellicare.records.tasks import KINDS
from intellicare.terminology import vocabulary

type StatusCounts = dict[str, dict[str, int]]  # table name -> status -> row count

_logger = logging.getLogger(__name__)


def _check_uncertainty_model(model_directory: Path, output_directory: Path) -> None:
    """Report a damaged or missing uncertainty model, without which no value of the model is accepted."""
    identity = model_metadata.hash_metadata(model_directory)
    if classifier.read_uncertainty_model(model_directory) is not None or identity is None:
        return
    file, stored_copy = (
        model_directory / model_metadata.UNCERTAINTY_FILE,
        output_directory / model_metadata.UNCERTAINTY_FILE,
    )
    if stored_copy.exists() and staging.read_previous_manifest(output_directory).tuning == identity:
        raise InputError(f"{file} is missing; restore it from {stored_copy}")
    _logger.warning("%s is missing, so every value that the model finds will need review", file)


def _remove_orphaned_timelines(output_directory: Path, result: staging.CommitResult) -> None:
    """Delete the timelines of removed patients, because a timeline embeds the patient's documents."""
    for patient_id, file_name in page.make_file_names(sorted(result.previous_patient_ids)).items():
        if patient_id not in result.patient_ids:
            (output_directory / "timelines" / file_name).unlink(missing_ok=True)


def structure(
    input_directory: Path,
    output_directory: Path,
    settings: PipelineSettings,
    model: Model | None = None,
    *,
    kinds: Sequence[str] = KINDS,
) -> dict[str, Any]:
    """Extract and publish the documents. Existing tables are replaced only after extraction succeeds.

    The extractor is the tagger of the directory `settings.llm.model` if it has one, and else `model`.
    Returns the counts `patients`, `files`, `documents`, `pages` and `outdated` (patients to abstract again),
    `headers` and `mentions` by status, and the lists `unreadable` and `undated`.
    """
    # Imported here, so that the other commands do not load the PDF, image and XML libraries.
    from intellicare.records.extraction.run import extract_documents
    from intellicare.records.extraction.tagger.loading import load_tagger
    from intellicare.records.readers import directory

    if not kinds or set(kinds) - set(KINDS):
        raise InputError(f"--kind: choose from {', '.join(KINDS)}")
    # Validate all inputs first, because extraction can take hours.
    paths = directory.list_patient_files(input_directory)
    staging.validate_output_directory(input_directory, output_directory)
    loaded_rules = rules.load_rules(settings.documents.rules)
    terminology = vocabulary.load_vocabulary(settings.documents.vocabularies)
    rules.check_codes(loaded_rules, terminology)
    _check_uncertainty_model(Path(settings.llm.model), output_directory)

    compute = settings.compute
    # With Ray, only the workers need a GPU.
    local_compute = compute.model_copy(update={"device": "cpu"}) if compute.ray_address else compute
    summary, result = extract_documents(
        input_directory,
        paths,
        output_directory,
        settings=settings.documents,
        model=load_tagger(settings.llm.model, local_compute) or model or Model(settings.llm, compute),
        compute=compute,
        model_name=settings.llm.model,
        codes=terminology,
        kinds=[kind for kind in KINDS if kind in kinds],
    )
    _remove_orphaned_timelines(output_directory, result)
    counts = publish(output_directory, settings, terminology)
    checkpoint.remove_checkpoint(output_directory)
    return {
        **summary,
        "outdated": result.outdated_count,
        "headers": counts["headers"],
        "mentions": counts["mentions"],
    }


def abstract(
    output_directory: Path,
    settings: PipelineSettings,
    model: Model | None = None,
    *,
    keep_others: bool = True,
) -> StatusCounts:
    """Run `documents.tasks` and publish. If `keep_others` is false, other tasks' rows are deleted."""
    run_tasks(
        output_directory, settings.documents, settings.llm, settings.compute, model, keep_others=keep_others
    )
    return publish(output_directory, settings)


def publish(
    output_directory: Path, settings: ReviewSettings, terminology: vocabulary.Vocabulary | None = None
) -> StatusCounts:
    """Write the final tables and then the OMOP export, under one lock."""
    read_manifest(output_directory)  # rejects any other directory before the lock file is created in it
    terminology = terminology or vocabulary.load_vocabulary(settings.documents.vocabularies)
    with lock_directory(output_directory):
        counts = finalize.write_final_tables(output_directory, settings, terminology)
        omop.write_omop(output_directory, terminology)
    return counts


def run_all_steps(
    input_directory: Path, output_directory: Path, settings: PipelineSettings
) -> dict[str, Any]:
    """Run `structure` and `abstract`, and write every timeline. Return the summary of `structure`."""
    model = Model(settings.llm, settings.compute)
    summary = structure(input_directory, output_directory, settings, model)
    abstract(output_directory, settings, model, keep_others=False)
    page.write_timelines(output_directory, (), None)
    return summary
