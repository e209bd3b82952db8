from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from intellicare.cli.trained import add_output_options, add_predictor_options

if TYPE_CHECKING:
    import pyarrow as pa

    from intellicare.api import Predictor


@click.command()
@add_predictor_options
@add_output_options(".json", help="Write every metric and paired difference to this .json file.")
@click.option(
    "--report",
    type=click.Path(file_okay=False, path_type=Path),
    help="Write the HTML report to this directory.",
)
@click.option(
    "--model",
    "models",
    multiple=True,
    help="A model to score; repeat it. The first is featured. Default: all.",
)
@click.option(
    "--filter",
    metavar="CONDITION",
    help="Select stays as data.filter does; '' for all. Default: the study's.",
)
@click.option(
    "--subgroup", "subgroups", multiple=True, help="A column to report by; repeat it. Default: the study's."
)
@click.option(
    "--comparator",
    "comparators",
    multiple=True,
    help="A column of scores to compare with; repeat it. Default: the study's.",
)
@click.option(
    "--min-count",
    type=click.IntRange(0),
    help="The smallest count to report; 0 for public data. Default: the study's, at least 11.",
)
@click.option(
    "--replicates", type=click.IntRange(100), default=1000, show_default=True, help="Bootstrap replicates."
)
@click.option("--allow-overlap", is_flag=True, help="Accept stays that duplicate training stays.")
def validate(
    predictor: Predictor,
    stays: pa.Table,
    output_file: Path | None,
    models: tuple[str, ...],
    replicates: int,
    subgroups: tuple[str, ...],
    comparators: tuple[str, ...],
    **options: Any,
) -> None:
    """Evaluate the trained models on external labelled stays.

    INPUT must not contain any patient from the training data.
    """
    from intellicare.io.files import write_json

    results = predictor.validate(
        stays, models, replicates, subgroups=subgroups or None, comparators=comparators or None, **options
    )
    if output_file:
        write_json(results, output_file)
    for task, result in results["tasks"].items():
        has_enough_events = result["differences"]["declared"]["enough_events"]
        note = "" if has_enough_events else ": too few events to tell"
        click.echo(f"\n{task}, {result['stays']} stays (95% intervals){note}")
        for model, metrics in result["models"].items():
            cells = [_format_interval(metrics, name) for name in ("auroc", "auprc")]
            if has_enough_events and model in result["differences"]["no_better_than_chance"]:
                cells.append("no better than chance")
            click.echo(f"  {model:<28}" + "   ".join(cells))
        if (recalibration := result["recalibration"]) and isinstance(recalibration["intercept"], float):
            click.echo(
                f"  Recalibration of {recalibration['model']}: intercept {recalibration['intercept']:.2f}, "
                f"slope {recalibration['slope']:.2f}; Brier {recalibration['before']['brier']:.4f} before "
                f"it and {recalibration['after']['brier']:.4f} after it, out of fold"
            )
    if options["report"]:
        click.echo(f"\nWrote {options['report'] / 'index.html'}.")


def _format_interval(metrics: dict[str, float | str | None], name: str) -> str:
    numbers = (metrics.get(name + suffix) for suffix in ("", "_low", "_high"))
    value, low, high = (f"{number:.3f}" if isinstance(number, float) else number or "-" for number in numbers)
    return f"{name} {value}" if low == high == "withheld" else f"{name} {value} ({low} to {high})"
