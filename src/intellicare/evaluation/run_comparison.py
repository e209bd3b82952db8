"""Paired differences between the predictions of two runs for the same stays."""

from typing import Any

import numpy as np

from intellicare.errors import InputError
from intellicare.evaluation.bootstrap import Bootstrap
from intellicare.evaluation.comparisons import (
    MIN_VERDICT_EVENTS,
    PAIRED_METRICS,
    compute_difference,
    compute_verdict,
)
from intellicare.evaluation.config import EvaluationConfig
from intellicare.evaluation.disclosure import round_scores
from intellicare.evaluation.predictions import AlignedPredictions, count_events
from intellicare.evaluation.run_predictions import RunPredictions, align_rows, choose_rounding, must_redact


def compare_runs(
    runs: list[RunPredictions],
    task: str,
    split: str,
    pairs: list[tuple[str, str]],
    settings: EvaluationConfig,
) -> list[dict[str, Any]]:
    """Return the second run minus the first, for each of `pairs` of model names or else each shared model.

    Raise InputError unless both runs have the same stays, patients and labels in `split`.
    """
    first, second = (align_rows(run.select_rows(task, split), task) for run in runs)
    if not len(first.labels):
        raise InputError(f"{runs[0].name} has no labelled {split} stays for {task}")
    if cause := _find_sample_difference(first, second):
        raise InputError(
            f"{runs[0].name} and {runs[1].name} cannot be paired: their {split} samples of {task} have "
            f"{cause}; run both with the same `data`, `split` and `task_definitions` parameters"
        )
    pairs = pairs or [(name, name) for name in first.models if name in second.models]
    bootstrap = Bootstrap(first.stays["patient_id"], settings.replicates, settings.seed)
    has_enough_events = count_events(first.labels) >= MIN_VERDICT_EVENTS
    is_redacted, rows = must_redact(runs, task, split, first), []
    for names in pairs:
        for run, aligned, name in zip(runs, (first, second), names, strict=True):
            if name not in aligned.models:
                raise InputError(f"{run.name} has no model {name!r}; choose from {', '.join(aligned.models)}")
        before = bootstrap.estimate_metrics(first.labels, first.models[names[0]])
        after = bootstrap.estimate_metrics(second.labels, second.models[names[1]])
        difference = compute_difference(after, before)
        verdict = compute_verdict(difference, settings.comparison.metric, has_enough_events)
        scores: dict[str, dict[str, Any]] = {
            side: {
                key: value
                for metric in PAIRED_METRICS
                for key, value in estimates[metric].compute_interval(metric).items()
            }
            for side, estimates in (("a", before), ("b", after))
        } | {"difference": difference}
        if is_redacted:
            scores = {
                side: round_scores(values, choose_rounding(runs, first)) for side, values in scores.items()
            }
        rows.append({"model_a": names[0], "model_b": names[1], "verdict": verdict["verdict"], **scores})
    return rows


def _find_sample_difference(first: AlignedPredictions, second: AlignedPredictions) -> str | None:
    for column, cause in (("visit_id", "different stays"), ("patient_id", "different patients")):
        if not first.stays[column].equals(second.stays[column]):
            return cause
    return None if np.array_equal(first.labels, second.labels) else "different labels"
