"""The report's figures, as SVG that is byte-identical across runs."""

import functools
import io
import itertools
import textwrap
import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from intellicare.evaluation.comparisons import PAIRED_METRICS
from intellicare.evaluation.curves import COLUMNS, TREAT_ALL_LABEL
from intellicare.evaluation.disclosure import is_finite_number
from intellicare.report.blocks import METRIC_NAMES, MINUS, ReportBlock, ReportFigure
from intellicare.report.study import Study

_TEXT_COLOUR, _GREY, _ACCENT = "#1c2733", "#7b8794", "#0b6e8a"
_COLOURS = ("#0b6e8a", "#d9822b", "#3f9b6d", "#b5487f", "#6f5bb5", "#a08a1f", "#c4432b", "#58a9d6", "#44525f")
_STYLE = {
    "svg.hashsalt": "intellicare",
    "svg.fonttype": "none",
    "font.size": 9,
    "font.sans-serif": ["DejaVu Sans", "Helvetica", "Arial"],
    "text.parse_math": False,
    "text.color": _TEXT_COLOUR,
    "axes.edgecolor": "#c5cdd5",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": 10,
    "axes.titlelocation": "left",
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#edf0f3",
    "xtick.major.size": 0,
    "ytick.major.size": 0,
    "legend.frameon": False,
}
_FIGURE_WIDTH = 10  # inches
_AXIS_LABELS = {
    "roc": ("False positive rate", "True positive rate"),
    "calibration": ("Predicted risk", "Observed rate"),
    "decision": ("Threshold probability", "Net benefit"),
    "sweep": ("Analyses read", "AUROC"),
}


class PlottedPair(NamedTuple):
    model: str
    reference: str
    difference: dict[str, Any]
    is_highlighted: bool


def _to_points(value: Any) -> float:
    """Return a metric in percentage points, or NaN if it is missing or withheld."""
    return 100 * value if is_finite_number(value) else np.nan


def _render_as_svg(draw: Callable[..., None]) -> Callable[..., bytes]:
    """Wrap `draw(figure, study, ...)` as a function of `(study, ...)` that returns the SVG bytes."""

    @functools.wraps(draw)
    def render(study: Study, *arguments: Any) -> bytes:
        with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
            # The SVG holds text, not outlines, so the viewer's fonts draw any script.
            warnings.filterwarnings("ignore", "Glyph .* missing from font")
            figure, buffer = Figure(layout="constrained"), io.BytesIO()
            draw(figure, study, *arguments)
            if study.is_synthetic:
                figure.suptitle("Synthetic data", x=0.995, ha="right", fontsize=9, color="#9a5b00")
            figure.savefig(
                buffer, format="svg", metadata=dict.fromkeys(("Date", "Creator", "Format", "Type"))
            )
        return buffer.getvalue()

    return render


@_render_as_svg
def plot_paired_differences(figure: Figure, study: Study, pairs: list[PlottedPair]) -> None:
    figure.set_size_inches(_FIGURE_WIDTH, 0.9 + 0.22 * len(pairs))
    metric_axes = figure.subplots(1, len(PAIRED_METRICS), sharey=True)
    for axes, metric in zip(metric_axes, PAIRED_METRICS, strict=True):
        axes.axvline(0, color=_TEXT_COLOUR, linewidth=0.8)
        for row, (_, _, pair, is_highlighted) in enumerate(pairs):
            is_primary = is_highlighted and metric == study.settings.comparison.metric
            mean, low, high = (_to_points(pair[metric + suffix]) for suffix in ("", "_low", "_high"))
            colour = _ACCENT if is_primary else _GREY
            axes.plot([low, high], [row, row], color=colour, linewidth=2.6 if is_primary else 1.3)
            axes.plot(mean, row, "D" if is_primary else "o", color=colour, markersize=6 if is_primary else 4)
        axes.set_xlabel(f"Difference in {METRIC_NAMES[metric]}, points")
    metric_axes[0].set_yticks(range(len(pairs)), [f"{pair.model} {MINUS} {pair.reference}" for pair in pairs])
    metric_axes[0].set_ylim(len(pairs) - 0.4, -0.6)
    for label, plotted_pair in zip(metric_axes[0].get_yticklabels(), pairs, strict=True):
        if plotted_pair.is_highlighted:
            label.set(color=_ACCENT, fontweight="bold")


def _add_task_axes(figure: Figure, tasks: list[str]) -> dict[str, Axes]:
    """Size `figure` for a grid with one subplot per task, and return the subplots."""
    column_count = {1: 1, 2: 2, 4: 2}.get(len(tasks), 3)
    row_count = -(-len(tasks) // column_count)
    figure.set_size_inches(_FIGURE_WIDTH, 4.6 if len(tasks) == 1 else 0.6 + 3 * row_count)
    return {task: figure.add_subplot(row_count, column_count, index) for index, task in enumerate(tasks, 1)}


def _add_legend(figure: Figure, handles: dict[Any, Any]) -> None:
    figure.legend(
        list(handles.values()), list(handles), loc="outside lower center", ncols=min(len(handles), 6)
    )


@_render_as_svg
def plot_curves(figure: Figure, study: Study, plot: str) -> None:
    """Draw `study.metrics.plots[plot]` with one subplot per task and one line per model."""
    table, (x_column, y_column, *interval_columns) = study.metrics.plots[plot], COLUMNS[plot]
    tasks = list(table["task"].unique())
    # A model has one colour in every figure.
    plotted_models = {model for name in _AXIS_LABELS for model in study.metrics.plots[name]["model"]} - {
        TREAT_ALL_LABEL
    }
    colours = dict(zip(sorted(plotted_models), itertools.cycle(_COLOURS))) | {TREAT_ALL_LABEL: _GREY}
    legend_handles = {}
    for task, axes in _add_task_axes(figure, tasks).items():
        points = table[table["task"] == task]
        if plot in ("roc", "calibration"):
            max_value = points[[x_column, y_column]].max(axis=None)
            axes.plot([0, max_value], [0, max_value], color=_GREY, linewidth=0.8, linestyle=":")
        for model, line in points.groupby("model"):
            style = "--" if model == TREAT_ALL_LABEL else "o-"
            [legend_handles[model]] = axes.plot(
                line[x_column], line[y_column], style, color=colours[model], linewidth=1.4, markersize=2.5
            )
            if interval_columns:
                axes.fill_between(
                    line[x_column],
                    *(line[column] for column in interval_columns),
                    color=colours[model],
                    alpha=0.1,
                    lw=0,
                )
        if len(tasks) == 1:
            axes.set_box_aspect(0.7)
        if plot == "decision":
            axes.axhline(0, color=_TEXT_COLOUR, linewidth=0.8)
            axes.set_ylim(bottom=-0.2 * abs(points[y_column].max()))
        if plot == "sweep":
            axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        axes.set(title=task, xlabel=_AXIS_LABELS[plot][0], ylabel=_AXIS_LABELS[plot][1])
    _add_legend(figure, legend_handles)


@_render_as_svg
def plot_training_sizes(figure: Figure, study: Study, runs: list[dict[str, Any]]) -> None:
    """Draw each model's AUROC by training size. `runs` are results of `training_size.summarize_run`."""
    sizes, colours = np.array([run["stays"] for run in runs]), itertools.cycle(_COLOURS)
    legend_handles: dict[str, Any] = {}
    for task, axes in _add_task_axes(figure, study.tasks).items():
        columns = [run["tasks"][task]["models"] for run in runs]
        models = list(dict.fromkeys(name for column in columns for name in column))
        for index, model in enumerate(models):
            mean, low, high = (
                np.array([_to_points(column.get(model, {}).get(key)) for column in columns])
                for key in ("auroc", "auroc_low", "auroc_high")
            )
            colour = legend_handles[model].get_color() if model in legend_handles else next(colours)
            positions = sizes * 1.015 ** (
                index - (len(models) - 1) / 2
            )  # offset, so that intervals are apart
            [legend_handles[model]] = axes.plot(
                positions, mean, "o-", color=colour, linewidth=1.4, markersize=3
            )
            axes.vlines(positions, low, high, color=colour, linewidth=0.8, alpha=0.6)
        axes.set(title=task, xscale="log", xlabel="Training stays", ylabel="AUROC")
        axes.set_xticks(sizes, [f"{size:,}" for size in sizes])
        axes.minorticks_off()
    _add_legend(figure, legend_handles)


def build_curve_block(study: Study, plot: str, caption: str) -> ReportBlock:
    if study.metrics.plots[plot].empty:
        return f"The {'ROC' if plot == 'roc' else plot} curves could reveal a small count, and are withheld."
    plotted_models = set(study.metrics.plots[plot]["model"])
    if any(study.has_missing_scores(task, model) for task in study.tasks for model in plotted_models):
        caption += " A comparator's curve covers only the stays that have its score."
    return ReportFigure(plot, caption, plot_curves(study, plot))


@_render_as_svg
def plot_importance(figure: Figure, study: Study, inputs: list[dict[str, Any]]) -> None:
    figure.set_size_inches(_FIGURE_WIDTH, 0.8 + 0.22 * len(inputs))
    axes = figure.subplots()
    axes.barh(range(len(inputs)), [100 * entry["share"] for entry in inputs], color=_ACCENT, height=0.65)
    labels = [textwrap.shorten(entry["label"], 60, placeholder="…") for entry in inputs]
    axes.set_yticks(range(len(inputs)), labels)
    axes.set(xlabel="Share of split gain, %", ylim=(len(inputs) - 0.4, -0.6))
    axes.grid(visible=False, axis="y")


@_render_as_svg
def plot_cohort_density(figure: Figure, study: Study, counts: np.ndarray) -> None:
    figure.set_size_inches(_FIGURE_WIDTH, 4.6)
    axes = figure.subplots()
    min_value, max_value = max(study.min_count, 1), (counts.max() // 50 + 1) * 50
    norm = LogNorm(min_value, max_value)
    colormap = matplotlib.colormaps["YlGnBu"].resampled(9)  # coarse, so that a colour does not reveal a count
    mesh = axes.pcolormesh(np.ma.masked_equal(counts.T, 0), cmap=colormap, norm=norm, edgecolor="face")
    axes.set(
        xticks=[],
        yticks=[],
        xlabel="First principal component of the cohort space",
        ylabel="Second principal component",
    )
    axes.set_facecolor("#eef1f4")
    colorbar = figure.colorbar(mesh, label="Stays in a cell", format="{x:,.0f}")
    colorbar.set_ticks(np.geomspace(min_value, max_value, 4).tolist())
    colorbar.minorticks_off()
