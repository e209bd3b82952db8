"""`intellicare fetch`."""

import os
import shlex
from pathlib import Path
from typing import TYPE_CHECKING

import click

from intellicare.cli.study import find_study_root
from intellicare.errors import InputError

if TYPE_CHECKING:
    from intellicare.io.downloads import Download


def _fetch_and_report(download: Download, directory: Path, mirror: str | None) -> None:
    from intellicare.io.downloads import fetch_download

    file_count = fetch_download(download, directory, mirror)
    checksum_note = "checksums match" if download.has_checksums else "no checksums are available"
    click.echo(
        f"{file_count} {'file is' if file_count == 1 else 'files are'} in {directory} ({checksum_note})."
    )
    click.echo(f"Terms: {download.terms}.")


def _fetch_corpora(directory: Path, mirror: str | None) -> None:
    """Download every corpus into `directory`, continuing after a failure. Raise at the end if any failed."""
    from intellicare.records.training.corpora.downloads import CORPORA

    failed_names = []
    for name, download in CORPORA.items():
        try:
            _fetch_and_report(download, directory / name, mirror and f"{mirror.rstrip('/')}/{name}")
        except InputError as error:
            click.echo(f"{name}: {error}", err=True)
            failed_names.append(name)
    if failed_names:
        raise InputError(f"could not fetch {', '.join(failed_names)}; `intellicare fetch NAME` retries one")


def _validate_name(context: click.Context, parameter: click.Parameter, name: str) -> str:
    """Check `name` when the command runs, so that `intellicare --help` does not import the corpora."""
    from intellicare.io.downloads import DOWNLOADS
    from intellicare.records.training.corpora.downloads import CORPORA

    return click.Choice([*DOWNLOADS, "records", *CORPORA]).convert(name, parameter, context)


@click.command()
@click.argument("name", callback=_validate_name)
@click.option(
    "--out",
    "output_directory",
    type=click.Path(path_type=Path),
    help="The output directory.  [default: data/NAME]",
)
@click.option("--mirror", metavar="URL", help="A mirror of the publisher's directory to download from.")
def fetch(name: str, output_directory: Path | None, mirror: str | None) -> None:
    """Download an open data set, the code maps or labelled corpora.

    NAME is mimic3-demo, mimic4-demo, eicu-demo, physionet2012, diabetes or code-maps; one of the corpora
    ncbi_disease, bc5cdr, maccrobat, mts_dialog, aci_bench, pubmedqa and medmcqa; or records, which downloads
    each corpus to its own subdirectory of data/ or --out.
    """
    from intellicare.io.downloads import DOWNLOADS
    from intellicare.records.training.corpora.downloads import CORPORA

    try:
        root = find_study_root()
    except InputError:
        root = Path.cwd()

    def to_relative_path(path: Path) -> Path:
        return path.relative_to(root) if path.is_relative_to(root) else path

    directory = (output_directory or root / "data" / ("" if name == "records" else name)).resolve()
    if name == "records":
        _fetch_corpora(directory, mirror)
        click.echo(f"The records pipeline reads them where corpora.path is {to_relative_path(directory)}.")
    elif name in CORPORA:
        _fetch_and_report(CORPORA[name], directory, mirror)
        rename_note = "" if directory.name == name else f", once the directory is named {name}"
        click.echo(
            f"The records pipeline reads it where corpora.path is "
            f"{to_relative_path(directory.parent)}{rename_note}."
        )
    elif experiment := DOWNLOADS[name].experiment:
        _fetch_and_report(DOWNLOADS[name], directory, mirror)
        data_path = shlex.quote(experiment[1].format(os.path.relpath(directory)))
        click.echo(f"Use them with: intellicare experiment {experiment[0]} --data {data_path}")
    else:
        _fetch_and_report(DOWNLOADS[name], directory, mirror)
        overrides = DOWNLOADS[name].parameter_overrides.items()
        quoted_overrides = (
            shlex.quote(f"{key}={value.format(to_relative_path(directory))}") for key, value in overrides
        )
        click.echo(f"Use them with: dvc exp run -S {' -S '.join(quoted_overrides)}")
