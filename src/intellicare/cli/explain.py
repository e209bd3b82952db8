import textwrap
from typing import TYPE_CHECKING, Any

import click

from intellicare.cli.trained import add_predictor_options

if TYPE_CHECKING:
    import pandas as pd
    import pyarrow as pa

    from intellicare.api import Predictor


@click.command()
@add_predictor_options
@click.option("--visit", "visit_id", help="The stay's visit id. Optional if INPUT contains one stay.")
@click.option("--model", help="Any trained model. Default: stack, or logistic_codes if INPUT has only codes.")
@click.option(
    "--top",
    "row_count",
    type=click.IntRange(1),
    default=5,
    show_default=True,
    help="Codes and other inputs to list for each task.",
)
def explain(
    predictor: Predictor,
    stays: pa.Table,
    visit_id: str | None,
    model: str | None,
    row_count: int,
    **options: Any,
) -> None:
    """Explain the predictions for one stay.

    The output contains patient data.
    """
    from intellicare.prompts.build import format_cohort_lines

    if visit_id is None and len(stays) != 1:
        raise click.UsageError(f"INPUT contains {len(stays)} stays; choose one with --visit")
    visit_id = visit_id.strip() if visit_id else stays["visit_id"][0].as_py()
    explanation = predictor.explain(stays, visit_id, model, **options)
    model = explanation.predictions["model"].iloc[0]
    demographics = f"Age {explanation.age:.3g}, {explanation.sex or 'sex unknown'}"
    if isinstance(hours := predictor.prediction_time, int | float):
        demographics += f", {hours:g} hours after admission, when only the codes of earlier stays are known"
    codes = _format_table(explanation.record, max_width=None) if len(explanation.record) else "No codes"
    _print_section("Record", f"{demographics}\n{codes}")
    _print_section("Cohorts", "\n".join(format_cohort_lines(explanation.cohorts)[visit_id]))
    for analysis in explanation.analyses.itertuples():
        truncation_note = ", truncated" if analysis.cut_short else ""
        _print_section(
            f"Analysis {analysis.sample} (perplexity {analysis.perplexity:.2f}{truncation_note}): "
            "unverified generated text, which may contradict the record",
            str(analysis.text),
        )
    if len(explanation.weights):
        _print_section("Analysis weights in each fusion branch", _format_table(explanation.weights))
    note = " (a model with + uses the LLM; the bare encoder does not)" if len(explanation.weights) else ""
    _print_section(f"Predictions{note}", _format_table(explanation.predictions))
    note = "; LLM text fixed" if len(explanation.weights) else ""
    inputs = explanation.inputs.drop(columns="input")
    for title, rows in (
        (f"Codes with the largest effect on {model} (with minus without the code{note})", explanation.codes),
        (
            f"Measurements and predictors with the largest effect on {model} (value minus reference{note})",
            inputs,
        ),
    ):
        if len(rows):
            _print_section(title, _format_table(rows.groupby("task", sort=False).head(row_count)))


def _format_table(rows: pd.DataFrame, max_width: int | None = 50) -> str:
    return rows.to_string(index=False, float_format="{:.3f}".format, max_colwidth=max_width)


def _print_section(title: str, text: str) -> None:
    # Generated text and user-defined names must not reach the terminal as control sequences.
    printable = "".join(char if char.isprintable() or char == "\n" else " " for char in text)
    click.secho(title, bold=True)
    click.echo(textwrap.indent(printable, "  ") + "\n")
