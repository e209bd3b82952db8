"""Temporary DVC experiments that run one after another, and that a repeated command reuses."""

from collections.abc import Sequence

import click

from intellicare.cli.revisions import StudyRevision
from intellicare.cli.study import find_study_root, run_python
from intellicare.errors import InputError

_UNSUPPORTED_OPTIONS = ("--queue", "--run-all", "--dry", "--jobs", "-j")


def check_sequential_options(dvc_options: Sequence[str], run_kind: str) -> None:
    """Raise InputError for an option of `dvc exp run` that defers or renames the runs, such as `folds`."""
    for option in dvc_options:
        if option.startswith("-n"):
            raise InputError(f"-n would give all {run_kind} one name; use --name, which is their prefix")
        if option.partition("=")[0] in _UNSUPPORTED_OPTIONS:
            raise InputError(f"{option} is not supported, because the {run_kind} run one after another")


def run_temporary_experiment(name: str, dvc_options: Sequence[str]) -> StudyRevision:
    """Run the pipeline up to `evaluate` in a copy of the workspace, unless the experiment `name` exists."""
    try:
        revision = StudyRevision(find_study_root(), name)
    except InputError:
        click.echo(f"Running {name}.", err=True)
        run_python("-m", "dvc", "exp", "run", "--temp", f"--name={name}", *dvc_options, "evaluate")
        return StudyRevision(find_study_root(), name)
    click.echo(f"Reusing {name}, with the parameters and data that it ran with.", err=True)
    return revision
