"""`intellicare sweep`: train on several numbers of training stays, and score each on the same test split."""

from collections.abc import Sequence

import click

from intellicare.cli.study import create_run_name, find_study_root
from intellicare.cli.temporary_runs import check_sequential_options, run_temporary_experiment
from intellicare.errors import InputError

MIN_TRAINING_STAYS = 50


def run_size_sweep(prefix: str, sizes: Sequence[int], dvc_options: Sequence[str]) -> None:
    """Run one temporary experiment for each of `sizes`, and write their test metrics to the study root."""
    from tabulate import tabulate

    from intellicare.io.files import write_json
    from intellicare.report.training_size import build_tables, summarize_run
    from intellicare.study_key import TRAINING_SIZE_FILE, TRAINING_SIZE_FORMAT

    check_sequential_options(dvc_options, "sizes")
    runs, study_keys = [], set()
    for size in sorted(set(sizes)):
        revision = run_temporary_experiment(
            f"{prefix}-size-{size}", [*dvc_options, f"--set-param=++split.max_train_stays={size}"]
        )
        params, data = revision.read_params(), revision.read_json("metrics/data.json")
        study_keys.add(revision.read_json("artifacts/training-size-key.json"))
        models = {task: revision.read_json(f"metrics/{task}.json") for task in params.tasks}
        summary = summarize_run(size, data, models, revision.read_json("metrics/differences.json"))
        runs.append(summary | {"experiment": revision.name})
    if len(study_keys) > 1:
        raise InputError(f"the runs of {prefix} differ in their parameters, data or code; pass a new --name")
    sweep_summary = {"format": TRAINING_SIZE_FORMAT, "study_key": study_keys.pop(), "runs": runs}
    write_json(sweep_summary, find_study_root() / TRAINING_SIZE_FILE)
    for table in build_tables(runs):
        click.echo(f"\n{table.caption}{' (synthetic data)' if data['source'] == 'synthetic' else ''}")
        rows = [list(map(str, row)) for row in table.rows]
        click.echo(tabulate(rows, table.header, tablefmt="plain", disable_numparse=True))
    click.echo(f"\nWrote {TRAINING_SIZE_FILE}. `dvc repro` adds it to the report if the parameters match.")


@click.command(context_settings={"ignore_unknown_options": True})
@click.option(
    "--size",
    "sizes",
    type=click.IntRange(MIN_TRAINING_STAYS),
    multiple=True,
    default=(250, 500, 1000, 2000),
    show_default=True,
    help="A number of training stays; repeat it.",
)
@click.option(
    "--name",
    help="The prefix of the experiments' names. Repeat a name to continue an interrupted run.  "
    "[default: sweep-YYYYMMDD-HHMMSS]",
)
@click.argument("dvc_options", metavar="[DVC OPTIONS]", nargs=-1, type=click.UNPROCESSED)
def sweep(sizes: tuple[int, ...], name: str | None, dvc_options: tuple[str, ...]) -> None:
    """Sweep the number of training stays, and write training-size.json.

    Each size is a temporary DVC experiment with the same validation and test stays, and leaves the
    workspace unchanged. Further options, such as -S 'seeds=[0]', are passed to `dvc exp run`.
    """
    run_size_sweep(name or create_run_name("sweep"), sizes, dvc_options)
