"""One task's results on the validation and test splits."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from tqdm import tqdm

from intellicare.evaluation import comparisons, selection
from intellicare.evaluation.bootstrap import Bootstrap, round_metric, summarize_estimates
from intellicare.evaluation.comparators import Comparator, evaluate_comparator, fit_comparator
from intellicare.evaluation.config import EvaluationConfig
from intellicare.evaluation.disclosure import WITHHELD, round_auroc
from intellicare.evaluation.metrics import NET_BENEFIT_THRESHOLD, compute_net_benefit
from intellicare.evaluation.predictions import AlignedPredictions, align_predictions, count_events
from intellicare.evaluation.subgroups import evaluate_subgroups
from intellicare.evaluation.thresholds import bound_net_benefits, evaluate_thresholds
from intellicare.registry.tasks import get_task

CHANCE_AUROC = 0.5  # a model is better than chance only if its 95% interval lies above this


class TaskResults(NamedTuple):
    models: dict[str, dict[str, Any]]  # by model and metric: a float, None, or WITHHELD once redacted
    differences: dict[str, Any]
    subgroups: dict[str, Any]
    validation: selection.ValidationScores
    details: dict[str, Any]  # `comparators`, `thresholds`, `treat_all` and `net_benefit_ranges`
    featured_predictions: AlignedPredictions  # patient-level predictions of the featured models, for plots
    comparators: dict[str, Comparator]  # patient-level
    comparator_subsets: list[AlignedPredictions]  # patient-level: comparators with missing scores, for plots


def evaluate_task(
    visits: pd.DataFrame,
    predictions: pd.DataFrame,
    task: str,
    settings: EvaluationConfig,
    attributes: pd.DataFrame | None = None,
    featured_model: str | None = None,
) -> TaskResults:
    """Evaluate the models in `predictions`. The result is publishable only after `evaluate_study` masks it.

    `attributes` has the index of `visits` and the columns that `settings` lists as subgroups and comparators.
    `featured_model` replaces the choice on the validation split.
    """
    attributes = pd.DataFrame(index=visits.index) if attributes is None else attributes
    test = align_predictions(visits, predictions, task, "test")
    comparators = {
        name: fit_comparator(name, attributes[name], visits, task) for name in settings.comparators
    }
    validation = _evaluate_validation(visits, predictions, task, comparators, settings.min_count)
    encoder, selection_method = selection.choose_encoder(
        comparisons.list_encoders(list(test.models)), validation, settings.comparison
    )
    model, against = comparisons.resolve_declared_pair(encoder, settings.comparison)
    featured = selection.choose_featured_models(
        list(test.models), list(comparators), validation, settings.comparison.metric, featured_model
    )

    bootstrap = Bootstrap(test.stays["patient_id"], settings.replicates, settings.seed)
    progress = tqdm(test.models.items(), f"Bootstrapping {task}", unit="model", delay=2)
    estimates = {name: bootstrap.estimate_metrics(test.labels, rows) for name, rows in progress}
    models = {name: summarize_estimates(scores) for name, scores in estimates.items()}
    pairs = comparisons.compute_paired_differences(
        estimates,
        (model, against),
        [(featured["model"], featured["baseline"]), ("boosting", selection.AUDITED_MODEL)],
    )
    declared = {"model": model, "against": against, "encoder": encoder, "encoder_chosen_by": selection_method}
    declared |= comparisons.compute_verdict(
        pairs.get(model, {}).get(against),
        settings.comparison.metric,
        count_events(test.labels) >= comparisons.MIN_VERDICT_EVENTS,
    )
    differences = {
        "declared": declared,
        "featured": featured,
        "pairs": pairs,
        "no_better_than_chance": [
            name
            for name, scores in models.items()
            if scores["auroc"] is not None and (scores["auroc_low"] or 0) <= CHANCE_AUROC
        ],
    }

    names = [featured["model"], featured["baseline"], "boosting", "stack"]
    names += [encoder, model, against] if declared["verdict"] != "not run" else []
    all_stays = np.ones(len(test.labels), bool)
    paired = test.select(all_stays, [name for name in test.models if name in names])
    plotted = paired._replace(models=dict(paired.models))
    details: dict[str, Any] = {"comparators": {}}
    published_masks: list[np.ndarray] = []
    incomplete_models, subsets, is_binary = {}, [], get_task(task).class_count == 2
    for name, comparator in comparators.items():
        result = evaluate_comparator(comparator, paired, estimates, published_masks, settings)
        models[name], details["comparators"][name] = result.scores, result.details
        for paired_model, pair in result.pairs.items():
            pairs.setdefault(paired_model, {})[name] = pair
        has_score, probabilities = comparator.align(test)
        published_masks.append(has_score)
        if comparator.method == "ranking":
            continue
        if has_score.all():
            plotted.models[name] = probabilities
            continue
        incomplete_models[name] = comparator.probabilities.loc[test.stays.index].to_numpy()[None]
        if is_binary and has_score.any() and result.scores["auprc"] != WITHHELD:
            subsets.append(test.select(has_score, [])._replace(models={name: probabilities}))
    details["thresholds"] = evaluate_thresholds(task, plotted, bootstrap, settings)
    for subset in subsets:
        subset_bootstrap = Bootstrap(subset.stays["patient_id"], settings.replicates, settings.seed)
        details["thresholds"] |= evaluate_thresholds(task, subset, subset_bootstrap, settings)
    if is_binary and len(test.labels):
        treat_all = compute_net_benefit(test.labels, np.ones(len(test.labels)), NET_BENEFIT_THRESHOLD)
        details["treat_all"] = round_metric(treat_all.mean())
        details["net_benefit_ranges"] = {
            name: scores
            for sample in (plotted, *subsets)
            for name, scores in bound_net_benefits(sample, settings).items()
        }
        for name, scores in details["net_benefit_ranges"].items():
            models[name] |= {key: scores.get(key) for key in models[name] if key.startswith("net_benefit")}
    subgroups = evaluate_subgroups(
        plotted._replace(models=plotted.models | incomplete_models),
        attributes[settings.subgroups],
        visits["patient_id"],
        settings,
    )
    return TaskResults(models, differences, subgroups, validation, details, plotted, comparators, subsets)


def _evaluate_validation(
    visits: pd.DataFrame,
    predictions: pd.DataFrame,
    task: str,
    comparators: dict[str, Comparator],
    min_count: int,
) -> selection.ValidationScores:
    valid_ids = visits.loc[visits["split"] == "valid", "visit_id"]
    valid = align_predictions(
        visits, predictions[pd.Index(valid_ids).get_indexer(predictions["visit_id"]) >= 0], task, "valid"
    )
    scores: selection.ValidationScores = {
        name: selection.compute_point_metrics(valid.labels, rows) for name, rows in valid.models.items()
    }
    for name, comparator in comparators.items():
        has_score, probabilities = comparator.align(valid)
        if has_score.any():
            auroc = selection.compute_point_metrics(valid.labels[has_score], probabilities)["auroc"]
            # An exact AUROC on a subset could reveal how many stays or events lack a score.
            is_exact = has_score.all() or min_count <= 1
            scores[name] = {"auroc": auroc if is_exact else round_auroc(auroc, has_score.sum())}
    return scores
