from pathlib import Path

import click

from intellicare.cli.study import locate_study_model


@click.command()
@click.argument("output_directory", metavar="DIR", type=click.Path(path_type=Path))
def export(output_directory: Path) -> None:
    """Copy the trained models to DIR, for use outside the study."""
    from intellicare.scoring.bundle import NOTICE, Bundle

    Bundle.open(locate_study_model()).copy_to(output_directory)
    click.echo(f"Wrote {output_directory}.\n\n{NOTICE}", nl=False)
