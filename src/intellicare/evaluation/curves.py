"""Plot data. Stays are binned by predicted risk, so that no bin has a count below `min_count`."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from intellicare.evaluation.bootstrap import round_metric
from intellicare.evaluation.confusion import compute_wilson_interval, summarize_bounds
from intellicare.evaluation.cuts import (
    MIN_BIN_SIZE,
    THRESHOLDS,
    binarize_predictions,
    compute_cumulative_sums,
    has_enough_events,
    select_cuts,
)
from intellicare.evaluation.disclosure import is_finite_number, round_auroc
from intellicare.evaluation.metrics import compute_net_benefit
from intellicare.evaluation.predictions import AlignedPredictions
from intellicare.evaluation.results import TaskResults
from intellicare.privacy import DEFAULT_MIN_COUNT
from intellicare.registry.encoders import ENCODERS
from intellicare.variants import get_variant

COLUMNS = {
    "roc": ("false_positive_rate", "true_positive_rate"),
    "precision_recall": ("recall", "precision"),
    "calibration": ("predicted", "observed", "observed_low", "observed_high"),
    "decision": ("threshold", "net_benefit", "net_benefit_min", "net_benefit_max"),
    "learning": ("epoch", "valid_auroc", "valid_loss", "train_loss"),
    "sweep": ("analyses", "auroc", "auroc_low", "auroc_high"),
}
TREAT_ALL_LABEL = "treat all"  # label of the decision curve's treat-all reference

PlotRow = tuple[Any, ...]  # the plot, the task, the model, then that plot's COLUMNS


def get_binary_outcome_name(task: str) -> str:
    """Return the name of the binary outcome plotted for `task`; `los` is binarized at 7 days."""
    return "los over 7 days" if task == "los" else task


def compute_risk_curves(
    task: str,
    test: AlignedPredictions,
    min_count: int = DEFAULT_MIN_COUNT,
    requested_thresholds: Sequence[float] = (),
) -> Iterator[PlotRow]:
    (outcome, risks_by_model), title = binarize_predictions(task, test), get_binary_outcome_name(task)
    stay_count, event_count = len(outcome), outcome.sum()
    if not has_enough_events(outcome, min_count):
        return
    for model, risks in risks_by_model.items():
        curve_ends, calibration_ends, thresholds, count_bounds = select_cuts(
            risks, outcome, min_count, requested_thresholds
        )
        for predicted_positives, true_positives in zip(
            curve_ends, compute_cumulative_sums(risks, outcome, curve_ends), strict=True
        ):
            yield (
                "roc",
                title,
                model,
                (predicted_positives - true_positives) / (stay_count - event_count),
                true_positives / event_count,
            )
            if predicted_positives:
                yield (
                    "precision_recall",
                    title,
                    model,
                    true_positives / event_count,
                    true_positives / predicted_positives,
                )
        bin_means = [
            np.diff(compute_cumulative_sums(risks, values, calibration_ends)) / np.diff(calibration_ends)
            for values in (risks, outcome)
        ]
        bounds = compute_wilson_interval(bin_means[1], np.diff(calibration_ends))
        yield from (("calibration", title, model, *point) for point in zip(*bin_means, *bounds, strict=True))
        for threshold in sorted([*thresholds, *count_bounds]):
            if threshold in count_bounds:
                scores = summarize_bounds(count_bounds[threshold], threshold)
                values = [scores[column] for column in COLUMNS["decision"][1:]]
            else:
                values = [compute_net_benefit(outcome, risks, threshold).mean()] * 3
            yield "decision", title, model, threshold, *values
    for threshold in THRESHOLDS:
        if (
            net_benefit := compute_net_benefit(outcome, np.ones(stay_count), threshold).mean()
        ) > -outcome.mean():
            yield "decision", title, TREAT_ALL_LABEL, threshold, *[net_benefit] * 3


def compute_learning_curves(
    task: str, curves: pd.DataFrame, results: TaskResults, valid_stay_count: int, hidden_counts: list[str]
) -> Iterator[PlotRow]:
    """Return means over seeds, for every encoder and for the heads that the verdict compares.

    With any `hidden_counts` of the validation split, AUROC is rounded. If its events are hidden, the losses,
    which depend on the event rate, are None.
    """
    if valid_stay_count >= MIN_BIN_SIZE:
        selected_curves = curves[
            (curves["task"] == task) & curves["model"].isin([*ENCODERS, *results.featured_predictions.models])
        ]
        means = (
            selected_curves.groupby(["model", "epoch"])[list(COLUMNS["learning"][1:])].mean().astype(float)
        )
        for key, auroc, *losses in means.itertuples():
            if hidden_counts:
                auroc = round_auroc(round_metric(auroc), valid_stay_count)
            yield "learning", task, *key, auroc, *([None, None] if "events" in hidden_counts else losses)


def compute_analysis_sweep(task: str, results: TaskResults, analysis_count: int) -> Iterator[PlotRow]:
    """Yield AUROC by the number of analyses: 0 for the encoder, `analysis_count` for `+intellicare`."""
    points = {}
    for model, scores in results.models.items():
        encoder, _, variant = model.partition("+")
        if encoder not in ENCODERS:
            continue
        model_analysis_count = (
            analysis_count
            if variant == "intellicare"
            else get_variant(variant).analysis_count
            if variant
            else 0
        )
        if model_analysis_count is not None and is_finite_number(scores["auroc"]):
            points[encoder, model_analysis_count] = [
                scores[name] if is_finite_number(scores[name]) else None for name in COLUMNS["sweep"][1:]
            ]
    if len(results.featured_predictions.labels) >= MIN_BIN_SIZE:
        yield from (("sweep", task, *key, *points[key]) for key in sorted(points))


def build_plot_tables(rows: list[PlotRow], source: str) -> dict[str, pd.DataFrame]:
    """Return one table for each plot in `COLUMNS`, including empty ones."""
    return {
        plot: pd.DataFrame(
            [(source, *row[1:]) for row in rows if row[0] == plot],
            columns=["source", "task", "model", *columns],
        )
        for plot, columns in COLUMNS.items()
    }
