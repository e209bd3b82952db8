"""`intellicare export-meds`."""

from pathlib import Path

import click

from intellicare.cli.study import find_study_root


@click.command("export-meds")
@click.argument("output_directory", metavar="DIR", type=click.Path(path_type=Path))
def export_meds(output_directory: Path) -> None:
    """Write the study's events, labels, splits and predictions to DIR in the MEDS format.

    DIR must be new or empty. It holds patient data, so it gets mode 0700 and git ignores it.
    """
    from intellicare.ehr.sources.meds.export import export_study
    from intellicare.ehr.sources.meds.export_events import SYNTHETIC_ORIGIN

    summary = export_study(find_study_root() / "artifacts", output_directory)
    click.echo(
        f"Wrote {summary.event_count:,} events, the labels of {summary.sample_count:,} samples "
        f"({', '.join(summary.tasks)}) and {summary.prediction_file_count} prediction files "
        f"to {output_directory}."
    )
    if summary.has_undated_stays:
        click.echo(f"Each stay without dates is a subject of its own, admitted at {SYNTHETIC_ORIGIN.item()}.")
    click.echo("The directory holds patient-level data: protect it like the source data.")
