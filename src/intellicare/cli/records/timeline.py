"""`intellicare records timeline`."""

from pathlib import Path

import click

from intellicare.cli.records.common import output_directory_argument, pluralize


@click.command()
@output_directory_argument
@click.option(
    "--patient", "patients", metavar="ID", multiple=True, help="Repeatable.  [default: every patient]"
)
@click.option(
    "--out",
    "output_path",
    type=click.Path(path_type=Path),
    help="A directory, or an .html file for one patient.  [default: DIR/timelines]",
)
def timeline(output_directory: Path, patients: tuple[str, ...], output_path: Path | None) -> None:
    """Render each patient's history as an HTML page, from the output directory of `structure`."""
    from intellicare.records.export.timeline.page import write_timelines

    timeline_count = len(write_timelines(output_directory, patients, output_path))
    click.echo(
        f"Wrote {timeline_count} {pluralize('timeline', timeline_count)} "
        f"to {output_path or output_directory / 'timelines'}"
    )
