"""The settings and the publishing step that the `review` commands share."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from intellicare.cli.records.common import load_study_settings, show_excluded_patients, show_value_counts

if TYPE_CHECKING:
    from intellicare.records.settings import Settings


def load_review_settings(output_directory: Path) -> Settings:
    from intellicare.records.review.config import merge_stored_settings

    return merge_stored_settings(output_directory, load_study_settings())


def publish_tables(output_directory: Path, settings: Settings) -> None:
    """Regenerate the tables and OMOP after new verdicts, and print the result."""
    from intellicare.records.finalize import find_outdated_tasks
    from intellicare.records.pipeline import publish

    show_value_counts(publish(output_directory, settings))
    show_excluded_patients(output_directory)
    if tasks := ", ".join(sorted(find_outdated_tasks(output_directory))):
        click.echo(f"Headers have changed; run `intellicare records abstract` again for: {tasks}", err=True)
