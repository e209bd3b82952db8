"""`intellicare records abstract`."""

from pathlib import Path

import click

from intellicare.cli.records.common import (
    drop_unset_options,
    load_study_settings,
    output_directory_argument,
    show_excluded_patients,
    show_value_counts,
)


@click.command()
@output_directory_argument
@click.option(
    "--task",
    "tasks",
    multiple=True,
    help="A YAML file, or drug_eras, relapses or primary_diagnosis; repeatable.  [default: drug_eras]",
)
@click.option("--rules", multiple=True, help="A built-in set or a YAML file. Repeatable; replaces the list.")
def abstract(output_directory: Path, tasks: tuple[str, ...], rules: tuple[str, ...]) -> None:
    """Extract each patient's drug eras, events and attributes, using the model that `structure` used."""
    from intellicare.records import pipeline
    from intellicare.records.manifest import read_manifest
    from intellicare.records.review.config import merge_stored_settings

    base_settings = load_study_settings(llm={"model": read_manifest(output_directory).model})
    document_overrides = drop_unset_options(rules=rules) | {"tasks": tasks or base_settings.documents.tasks}
    show_value_counts(
        pipeline.abstract(
            output_directory,
            merge_stored_settings(output_directory, base_settings, documents=document_overrides),
        )
    )
    show_excluded_patients(output_directory)
