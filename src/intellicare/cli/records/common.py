"""Options, settings and output formatting shared by the `records` commands."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from intellicare.cli.study import find_study_root
from intellicare.errors import InputError

if TYPE_CHECKING:
    from intellicare.records.settings import Settings

model_option = click.option(
    "--model", help="A tuned model's directory, or a hub name.  [default: the model from `make records`]"
)
output_directory_argument = click.argument(
    "output_directory", metavar="DIR", type=click.Path(exists=True, file_okay=False, path_type=Path)
)


def pluralize(noun: str, count: int) -> str:
    return noun if count == 1 else f"{noun}s"


def format_count(count: int, noun: str) -> str:
    return f"{count:,} {pluralize(noun, count)}"


def format_counts(counts: dict[str, int]) -> str:
    return ", ".join(f"{count} {name}" for name, count in counts.items())


def show_value_counts(counts: dict[str, dict[str, int]]) -> None:
    for table, status_counts in counts.items():
        if any(status_counts.values()):
            click.echo(f"{table}: {format_counts(status_counts)}")


def show_excluded_patients(output_directory: Path) -> None:
    """Print to stderr how many patients OMOP omits because of their birth date or sex."""
    from intellicare.io.files import read_json
    from intellicare.records.export.omop import person

    counts = read_json(output_directory / "omop" / "report.json")["left_out"].get("patients", {})
    command = f"intellicare records review export {output_directory} --table headers"
    messages = {
        person.IDENTITY_CONFLICT: f"whose documents disagree on birth date or sex; run `{command}`",
        person.NO_BIRTH_YEAR: "whose accepted documents establish no year of birth, which the CDM requires; "
        f"run `{command} --all` and fill in `born`",
    }
    for reason, message in messages.items():
        if count := counts.get(reason):
            click.echo(f"OMOP leaves out {format_count(count, 'patient')} {message}.", err=True)


def drop_unset_options(**options: Any) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value not in (None, ())}


def _find_root_or_cwd() -> Path:
    try:
        return find_study_root()
    except InputError:
        return Path.cwd()


def load_study_settings(**overrides: dict[str, Any]) -> Settings:
    """Return the study's settings (the defaults outside a study) with `overrides` applied by section."""
    from intellicare.config_base import validate_config
    from intellicare.records import config_file, settings

    root = _find_root_or_cwd()
    file = root / settings.PIPELINE / "params.yaml"
    values = settings.load_settings(file if file.is_file() else config_file.DEFAULTS, root).model_dump()
    for section, options in overrides.items():
        values[section] |= options
    values["llm"]["revision"] = None  # the revision pins the base model, not the tuned one
    return validate_config(settings.Settings, values, "options")


def resolve_tuned_model(model_argument: str | None) -> str:
    """Return the `llm.model` value for `model_argument`, or the study's tuned model if it is None."""
    from intellicare.records.settings import PIPELINE

    if model_argument is not None:
        return str(Path(model_argument).resolve()) if Path(model_argument).is_dir() else model_argument
    model_directory = _find_root_or_cwd() / PIPELINE / "artifacts" / "model"
    if not model_directory.is_dir():
        raise InputError("there is no tuned model yet; run `make records`, or pass --model")
    return str(model_directory)
