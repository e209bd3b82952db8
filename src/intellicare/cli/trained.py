"""Options shared by the commands that load a trained model."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from intellicare.cli.study import locate_study_model
from intellicare.errors import InputError
from intellicare.registry.sources import SOURCES


def _parse_settings(settings: tuple[str, ...]) -> dict[str, Any]:
    import yaml

    try:
        return {key: yaml.safe_load(value) for key, value in (text.split("=", 1) for text in settings)}
    except ValueError, yaml.YAMLError:
        raise InputError(
            "-S takes KEY=VALUE, the value in YAML, as in -S data.date_order=day_first"
        ) from None


def add_output_options(
    *suffixes: str, **options: Any
) -> Callable[[Callable[..., None]], Callable[..., None]]:
    def validate_suffix(
        context: click.Context, option: click.Parameter, output_file: Path | None
    ) -> Path | None:
        if output_file and output_file.suffix.lower() not in suffixes:
            raise click.BadParameter(f"must end in {' or '.join(suffixes)}")
        return output_file

    def add_options(command: Callable[..., None]) -> Callable[..., None]:
        path_type = click.Path(dir_okay=False, path_type=Path)
        force_help = "Overwrite --out even if it is not an earlier result of this command."
        command = click.option("--force", is_flag=True, help=force_help)(command)
        return click.option("--out", "output_file", type=path_type, callback=validate_suffix, **options)(
            command
        )

    return add_options


def add_predictor_options(command: Callable[..., None]) -> Callable[..., None]:
    """Add INPUT and the shared options, and call `command` with the Predictor and the stays of INPUT."""

    @click.argument("input_path", metavar="INPUT", type=click.Path(exists=True, path_type=Path))
    @click.option(
        "--source",
        type=click.Choice([name for name in SOURCES if name != "synthetic"]),
        default="table",
        show_default=True,
        help="The format of INPUT.",
    )
    @click.option(
        "--events",
        type=click.Path(exists=True, path_type=Path),
        help="An event table for INPUT. Default: the events of a source other than table.",
    )
    @click.option(
        "--allow-missing-inputs",
        is_flag=True,
        help="Score INPUT even if it lacks predictors, events or history that the model was trained with.",
    )
    @click.option(
        "--from",
        "model_directory",
        type=click.Path(exists=True, file_okay=False, path_type=Path),
        help="A directory written by `export`. Default: the study's latest model.",
    )
    @click.option(
        "-S", "settings", multiple=True, metavar="KEY=VALUE", help="Override a data or compute parameter."
    )
    @functools.wraps(command)
    def run_command(
        input_path: Path,
        source: str,
        model_directory: Path | None,
        settings: tuple[str, ...],
        force: bool = False,
        **options: Any,
    ) -> None:
        model_directory, overrides = model_directory or locate_study_model(), _parse_settings(settings)
        from intellicare.api import Predictor
        from intellicare.scoring.overwrite import check_output_file

        predictor = Predictor(model_directory, overrides)
        if options.get("output_file"):
            input_paths = [path for path in (input_path, options["events"]) if path]
            check_output_file(
                options["output_file"], input_paths, model_directory, predictor.tasks, force=force
            )
        if predictor.synthetic:
            click.echo("This model was trained on synthetic data: its scores are synthetic too.", err=True)
        command(predictor, predictor.read(input_path, source), **options)

    return run_command
