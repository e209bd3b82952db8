"""`intellicare cross-validate`: run the folds as DVC experiments and pool their test predictions."""

from typing import Any

import click

from intellicare.cli.revisions import StudyRevision
from intellicare.cli.study import create_run_name, find_study_root, load_study_params
from intellicare.cli.temporary_runs import check_sequential_options, run_temporary_experiment
from intellicare.errors import InputError


@click.command("cross-validate", context_settings={"ignore_unknown_options": True})
@click.option("--folds", "fold_count", type=click.IntRange(2, 100), default=5, show_default=True)
@click.option(
    "--name",
    help="The prefix of the experiments' names. Repeat a name to continue an interrupted run.  "
    "[default: cv-YYYYMMDD-HHMMSS]",
)
@click.argument("dvc_options", metavar="[DVC OPTIONS]", nargs=-1, type=click.UNPROCESSED)
def cross_validate(fold_count: int, name: str | None, dvc_options: tuple[str, ...]) -> None:
    """Cross-validate the study, and write cross-validation.json.

    Each fold is a temporary DVC experiment that fits everything again, and leaves the workspace
    unchanged. Further options, such as -S 'seeds=[0]', are passed to `dvc exp run`.
    """
    from intellicare.evaluation.pooling import pool_folds
    from intellicare.io.files import write_json
    from intellicare.study_key import CROSS_VALIDATION_FILE, CROSS_VALIDATION_FORMAT

    root, name = find_study_root(), name or create_run_name("cv")
    if load_study_params().split.by == "time":
        raise InputError("split.by: a time split has no folds; set split.by to patient or column")
    check_sequential_options(dvc_options, "folds")
    revisions = [_run_fold(name, fold, fold_count, dvc_options) for fold in range(fold_count)]

    study_keys = {revision.read_json("artifacts/study-key.json") for revision in revisions}
    if len(study_keys) > 1:
        raise InputError(f"the folds of {name} differ in their parameters, data or code; pass a new --name")
    params = revisions[0].read_params()
    folds, results = [revision.read_predictions() for revision in revisions], {}
    for task in params.tasks:
        fold_scores = [revision.read_json(f"metrics/{task}.json") for revision in revisions]
        results[task] = pool_folds(folds, task, params.evaluation)
        results[task]["fold_auroc"] = {
            model: [scores.get(model, {}).get("auroc") for scores in fold_scores]
            for model in results[task]["models"]
        }
    summary = {
        "format": CROSS_VALIDATION_FORMAT,
        "source": params.data.source,
        "study_key": study_keys.pop(),
        "split_column": params.split.column if params.split.by == "column" else None,
        "experiments": {revision.name: revision.commit for revision in revisions},
        "tasks": results,
    }
    write_json(summary, root / CROSS_VALIDATION_FILE)
    _print_summary(summary)
    click.echo(f"\nWrote {CROSS_VALIDATION_FILE}. `dvc repro` adds it to the report if the parameters match.")


def _run_fold(prefix: str, fold: int, fold_count: int, dvc_options: tuple[str, ...]) -> StudyRevision:
    overrides = (f"--set-param=++split.folds={fold_count}", f"--set-param=++split.fold={fold}")
    return run_temporary_experiment(f"{prefix}-fold-{fold + 1}-of-{fold_count}", (*dvc_options, *overrides))


def _print_summary(summary: dict[str, Any]) -> None:
    from tabulate import tabulate

    from intellicare.report.cross_validation import build_tables

    for table in build_tables(summary):
        rows = [list(map(str, row)) for row in table.rows]
        click.echo(f"\n{table.caption}{' (synthetic data)' if summary['source'] == 'synthetic' else ''}")
        click.echo(tabulate(rows, table.header, tablefmt="plain", disable_numparse=True))
