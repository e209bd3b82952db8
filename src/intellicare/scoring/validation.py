"""Evaluate a trained model on external labelled stays, with the functions that evaluate a study."""

import importlib.metadata
import logging
from collections.abc import Sequence
from typing import Any

import pandas as pd
import pyarrow.compute as pc

from intellicare import tables
from intellicare.ehr.attributes import select_attributes
from intellicare.errors import InputError
from intellicare.evaluation.comparisons import MIN_VERDICT_EVENTS
from intellicare.evaluation.measurements import collect_last_values
from intellicare.evaluation.study import TaskInputs, evaluate_study
from intellicare.io.hashing import hash_file
from intellicare.privacy import mask_count
from intellicare.report.study import Study
from intellicare.scoring.bundle import Bundle
from intellicare.scoring.loaded_models import LoadedModels
from intellicare.scoring.overlap import has_training_overlap
from intellicare.scoring.preparation import Samples
from intellicare.scoring.recalibration import recalibrate_probabilities
from intellicare.scoring.scores import score_in_chunks
from intellicare.scoring.shift import compare_inputs, describe_inputs
from intellicare.scoring.validation_settings import ValidationSettings

_LOG = logging.getLogger("intellicare.api")


def _describe_provenance(bundle: Bundle) -> dict[str, str]:
    return {
        "IntelliCare version": importlib.metadata.version("intellicare"),
        "Source of the training data": bundle.manifest.trained_on,
        "Fingerprint of the model": hash_file(bundle.directory / "manifest.json")[:16],
    }


def _require_external_samples(bundle: Bundle, samples: Samples, *, allow_overlap: bool) -> None:
    if len(samples.reasons) == len(samples.visits):
        raise InputError(f"no stay can be scored; for the first, {next(iter(samples.reasons.values()))}")
    unused_columns = [*tables.GROUP_COLUMNS, *tables.TITLE_COLUMNS]
    if not allow_overlap and has_training_overlap(
        bundle, samples.visits.drop_columns(unused_columns).to_pandas(), samples.events
    ):
        raise InputError(
            "the input repeats stays that the model was trained on, which would inflate every metric; "
            "remove the patients of the train and valid splits. If the equal records belong to other "
            "patients, pass --allow-overlap (allow_overlap=True in Python)"
        )


def validate_models(
    models: LoadedModels,
    samples: Samples,
    names: Sequence[str],
    settings: ValidationSettings,
    *,
    allow_overlap: bool,
) -> tuple[dict[str, Any], Study]:
    """Return the masked results of the models `names` on the scorable `samples`, and the report's inputs."""
    manifest, evaluation = models.bundle.manifest, settings.evaluation
    _require_external_samples(models.bundle, samples, allow_overlap=allow_overlap)
    is_unreadable = pc.field("visit_id").isin(list(samples.reasons) or [""])
    visits, unreadable_visits = samples.visits.filter(~is_unreadable), samples.visits.filter(is_unreadable)
    tasks = [
        task
        for task in manifest.tasks
        if task in visits.column_names and visits[task].null_count < len(visits)
    ]
    if not tasks:
        raise InputError(f"the input has no labels for {' or '.join(manifest.tasks)}")
    attribute_names = {"--subgroup": evaluation.subgroups, "--comparator": evaluation.comparators}
    attributes = select_attributes(samples.stays, visits, attribute_names).to_pandas()

    # The featured model is fixed before any external label is read.
    featured_model, names = names[0], sorted(set(names))
    keys = [(task, name) for task in tasks for name in names]
    _, scores = score_in_chunks(models, samples.visits, samples.events, samples.reasons, keys)
    frame = visits.drop_columns([*tables.TITLE_COLUMNS]).to_pandas()
    inputs = {}
    for task in tasks:
        is_labelled = frame[task].notna().to_numpy()
        predictions = pd.concat(
            tables.build_predictions(
                frame["visit_id"][is_labelled], probabilities[is_labelled], task, name, seed
            )
            for name in names
            for seed, probabilities in enumerate(scores[task, name])
        )
        inputs[task] = TaskInputs(predictions, featured_model=featured_model)
    counts: dict[str, Any] = samples.counts | {
        "event_kinds": set(samples.events.codes["kind"]),
        "unused_columns": [],
    }
    if samples.reasons:
        counts["excluded"] = counts["excluded"] | {"the_model_cannot_read_it": len(samples.reasons)}
    measurements = collect_last_values(samples.events, frame["visit_id"])
    metrics, _ = evaluate_study(visits, attributes, counts, inputs, evaluation, measurements=measurements)
    study = Study(metrics, evaluation, _describe_provenance(models.bundle))

    results: dict[str, Any] = {"trained_on": manifest.trained_on, "tasks": {}, "input_shift": []}
    if profile := manifest.inputs:
        distribution = describe_inputs(frame, samples.events, profile, evaluation.min_count)
        results["input_shift"] = compare_inputs(profile.distribution, distribution)
    for task in tasks:
        result = results["tasks"][task] = {
            "stays": metrics.data["events"][task]["labelled"]["all"],
            "unreadable_stays": mask_count(len(unreadable_visits[task].drop_null()), evaluation.min_count),
            "models": metrics.models[task],
            "differences": metrics.differences[task],
            "subgroups": metrics.subgroups[task],
            "details": metrics.details[task],
            "recalibration": None,
        }
        if result["differences"]["declared"]["enough_events"] and not study.is_redacted(task):
            is_labelled = frame[task].notna().to_numpy()
            probabilities, stays = scores[task, featured_model].mean(0)[is_labelled], frame[is_labelled]
            result["recalibration"] = {"model": featured_model} | recalibrate_probabilities(
                probabilities, stays[task].to_numpy(int), stays, evaluation
            )
        _log_limitations(task, result)
    return results, study


def _log_limitations(task: str, result: dict[str, Any]) -> None:
    if result["unreadable_stays"]:
        _LOG.warning(
            f"{task}: the metrics exclude {result['unreadable_stays']} labelled stays that the "
            "model cannot read; `predict` gives the reason for each."
        )
    if not result["differences"]["declared"]["enough_events"]:
        _LOG.warning(
            f"{task}: too few events (under {MIN_VERDICT_EVENTS}), so its metrics are unreliable and "
            "their intervals are too narrow."
        )
