"""`intellicare estimate`: the cost of the language model, and the gain that the test split could detect."""

import datetime
import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from intellicare.cli.study import find_study_root, load_study_params, run_python

if TYPE_CHECKING:
    import numpy as np

    from intellicare.config import Params

_CORRELATIONS = (0.95, 0.8)  # of the two compared models' scores


def _describe_detectable_gain(labels: np.ndarray) -> str:
    from intellicare.evaluation.comparisons import MIN_VERDICT_EVENTS
    from intellicare.evaluation.power import compute_detectable_gain
    from intellicare.evaluation.predictions import count_events

    if count_events(labels) < MIN_VERDICT_EVENTS:
        return f"none: a verdict needs {MIN_VERDICT_EVENTS} test events"
    low, high = (100 * compute_detectable_gain(labels, correlation) for correlation in _CORRELATIONS)
    return f"{low:.1f} to {high:.1f} AUROC points"


def _format_seconds(seconds: float) -> str:
    return str(datetime.timedelta(seconds=round(seconds)))


def _print_generation_cost(params: Params, prompt_files: list[Path]) -> None:
    from intellicare import tables
    from intellicare.llm.estimate import estimate_generation

    prompts = [prompt for file in prompt_files for prompt in tables.read_table(file, ["prompt"])["prompt"]]
    cost = estimate_generation(prompts, params.llm, params.compute)
    click.echo(f"Prompts         {cost.prompt_count:,} ({cost.prompt_token_count:,} tokens)")
    click.echo(f"Analyses        {cost.sample_count:,}, of which {cost.cached_count:,} are stored")
    click.echo(f"Tokens left     about {cost.remaining_tokens:,.0f}")
    click.echo(f"Time left       about {_format_seconds(cost.remaining_seconds)}")
    click.echo(
        f"Cut off         {cost.truncated_count / cost.inspected_count:.0%} of {cost.inspected_count:,} "
        f"sampled analyses reach llm.max_tokens ({params.llm.max_tokens:,})"
    )


def _print_llm_score_cost(params: Params, artifacts: Path) -> None:
    from intellicare.text_models.estimate import estimate_llm_score

    config = params.text_models["llm_score"]
    cost = estimate_llm_score(artifacts, params.tasks, config, params.llm, params.compute)
    click.echo(f"llm_score       {cost.prompt_count:,} prompts, of which {cost.cached_count:,} are stored")
    click.echo(f"  Tokens left   {cost.remaining_tokens:,} to read")
    click.echo(f"  Time left     about {_format_seconds(cost.remaining_seconds)}")


@click.command()
def estimate() -> None:
    """Estimate the language model's tokens and time, and the smallest gain that the test split could detect.

    Updates the prompts, then times a small sample of the analyses and of `llm_score`. The sample is cached
    for the full run.
    """
    from intellicare import tables

    artifacts, params = find_study_root() / "artifacts", load_study_params()
    prompt_names = [name for name in params.prompts if params.variant_plan.get_usage(name).analysis_count]
    run_python("-m", "dvc", "repro", "prompt" if prompt_names else "preprocess", stdout=sys.stderr)
    if prompt_names:
        _print_generation_cost(params, [artifacts / "prompts" / f"{name}.parquet" for name in prompt_names])
    else:
        click.echo("These parameters generate no analyses.")
    if "llm_score" in params.text_models:
        _print_llm_score_cost(params, artifacts)
    visits = tables.read_table(artifacts / "visits.parquet", ["split", *params.tasks])
    click.echo("Smallest gain that the test split detects in 80% of studies")
    for task in params.tasks:
        labels = tables.get_labels(visits, task)[visits["split"] == "test"]
        click.echo(f"  {task:<13} {_describe_detectable_gain(labels[labels >= 0])}")
