"""`intellicare compare`: paired differences between two runs."""

import json
from typing import Any

import click

from intellicare.cli.revisions import WORKSPACE, StudyRevision
from intellicare.cli.study import find_study_root, load_study_params
from intellicare.errors import InputError


@click.command()
@click.argument("first_name", metavar="A")
@click.argument("second_name", metavar="[B]", default=WORKSPACE)
@click.option("--task", "tasks", multiple=True, help="A task to compare; repeat it. Default: all shared.")
@click.option(
    "--model",
    "models",
    multiple=True,
    metavar="MODEL[:MODEL]",
    help="A model of both runs, or a model of A and one of B; repeat it. Default: all shared.",
)
@click.option("--split", type=click.Choice(["test", "valid"]), default="test", show_default=True)
@click.option("--json", "as_json", is_flag=True, help="Print JSON instead of a table.")
def compare(
    first_name: str,
    second_name: str,
    tasks: tuple[str, ...],
    models: tuple[str, ...],
    split: str,
    as_json: bool,
) -> None:
    """Compare two runs on the same stays, with paired intervals.

    A and B are DVC experiments, git revisions or `workspace`, which is the default for B. Differences
    are B minus A. Use --split valid to choose between runs without looking at the test split.
    """
    from intellicare.evaluation.run_comparison import compare_runs

    revisions = [StudyRevision(find_study_root(), name) for name in (first_name, second_name)]
    runs, settings = [revision.read_predictions() for revision in revisions], load_study_params().evaluation
    shared_tasks = [task for task in runs[0].tasks if task in runs[1].tasks]
    if not shared_tasks:
        raise InputError(f"{first_name} and {second_name} have no task in common")
    for task in tasks:
        if task not in shared_tasks:
            raise InputError(f"--task: both runs have {', '.join(shared_tasks)}, but not {task!r}")
    pairs = [(model.partition(":")[0], model.rpartition(":")[2]) for model in models]
    results = {task: compare_runs(runs, task, split, pairs, settings) for task in tasks or shared_tasks}
    is_synthetic = any(run.data["source"] == "synthetic" for run in runs)
    if as_json:
        header = {"a": first_name, "b": second_name, "split": split, "synthetic": is_synthetic}
        click.echo(json.dumps(header | {"tasks": results}, indent=2))
        return
    click.echo(f"A is {first_name} and B is {second_name}. Values are percentages with 95% intervals.")
    for task, rows in results.items():
        click.echo(f"\n{task}, {split} split\n{_format_rows(rows)}")
    click.echo(
        f"\nThe verdict is for B's {settings.comparison.metric.upper()}, with no correction for multiple "
        f"comparisons.{' The data is synthetic.' if is_synthetic else ''}"
    )


def _format_rows(rows: list[dict[str, Any]]) -> str:
    from tabulate import tabulate

    from intellicare.report.blocks import format_estimate

    cells = [
        [
            ":".join(dict.fromkeys((row["model_a"], row["model_b"]))),
            *(format_estimate(row[side], "auroc").text for side in ("a", "b")),
            *(str(format_estimate(row["difference"], metric, signed=True)) for metric in ("auroc", "auprc")),
            row["verdict"],
        ]
        for row in rows
    ]
    header = ["Model", "AUROC of A", "AUROC of B", "AUROC, B - A", "AUPRC, B - A", "Verdict"]
    return tabulate(cells, header, tablefmt="plain", disable_numparse=True)
