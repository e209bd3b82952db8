"""The `intellicare` command. Command modules import large libraries inside their functions."""

import contextlib
import pkgutil
from typing import Any

import click

from intellicare.cli.study import find_study_root
from intellicare.errors import InputError
from intellicare.garbage_collection import limit_garbage_collection
from intellicare.io.permissions import protect_study
from intellicare.privacy import disable_telemetry
from intellicare.shutdown import skip_teardown
from intellicare.threads import limit_spin_waiting

COMMANDS = (
    "init",
    "fetch",
    "experiment",
    "cross-validate",
    "sweep",
    "compare",
    "estimate",
    "check",
    "predict",
    "explain",
    "validate",
    "export",
    "export-meds",
    "records",
    "store",
    "agree",
)


class LazyCommandGroup(click.Group):
    """A click group that imports command `x` from `<package>.x:x` on first use."""

    def __init__(self, package: str, names: tuple[str, ...], **options: Any) -> None:
        super().__init__(**options)
        self.package, self.names = package, names

    def __call__(self, *arguments: Any, **options: Any) -> Any:
        """Run as the console script. An embedding program calls `main` instead, and keeps its teardown."""
        try:
            return super().__call__(*arguments, **options)
        except SystemExit as exit_request:
            if not exit_request.code:
                skip_teardown()
            raise

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.names)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        python_name = cmd_name.replace("-", "_")
        return (
            pkgutil.resolve_name(f"{self.package}.{python_name}:{python_name}")
            if cmd_name in self.names
            else None
        )

    def invoke(self, ctx: click.Context) -> Any:
        # Before the command's module is imported.
        limit_spin_waiting()
        limit_garbage_collection()
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise
        except (InputError, OSError) as error:
            raise click.ClickException(str(error)) from None


@click.group(cls=LazyCommandGroup, package=__name__, names=COMMANDS)
@click.version_option(package_name="intellicare")
def main() -> None:
    """Predict clinical outcomes from health records. Train the models with `dvc repro`."""
    disable_telemetry()
    with contextlib.suppress(InputError):  # raised outside a study
        protect_study(find_study_root())
