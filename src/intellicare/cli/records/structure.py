"""`intellicare records structure`."""

from pathlib import Path
from typing import Any

import click

from intellicare.cli.records.common import (
    drop_unset_options,
    format_count,
    load_study_settings,
    model_option,
    resolve_tuned_model,
    show_excluded_patients,
)

MAX_LISTED_FILES = 10  # per problem category


def _print_summary(summary: dict[str, Any], output_directory: Path) -> None:
    patients, files, documents, pages = (
        format_count(summary[f"{noun}s"], noun) for noun in ("patient", "file", "document", "page")
    )
    click.echo(f"Read {documents} ({pages}, {files}) of {patients}.")
    statuses = ", ".join(f"{status}: {count:,}" for status, count in summary["mentions"].items())
    click.echo(
        f"Wrote {format_count(sum(summary['mentions'].values()), 'mention')} "
        f"to {output_directory} ({statuses})."
    )
    if pending_header_count := summary["headers"]["needs review"]:
        click.echo(
            f"OMOP leaves out {format_count(pending_header_count, 'document')} until the header is reviewed.",
            err=True,
        )
    show_excluded_patients(output_directory)
    for name, noun, problem in (
        ("unreadable", "file", "not read"),
        ("undated", "document", "without a date"),
    ):
        if summary[name]:
            click.echo(
                f"{format_count(len(summary[name]), noun)} {problem}; see {output_directory / name}.json:",
                err=True,
            )
        for entry in summary[name][:MAX_LISTED_FILES]:
            page = f", page {entry['first_page']}" if entry.get("first_page", 1) > 1 else ""
            click.echo(f"  {entry['file']}{page}: {entry['reason']}", err=True)
    if summary["outdated"]:
        click.echo(
            f"The abstraction does not cover {format_count(summary['outdated'], 'new or changed patient')}; "
            f"run `intellicare records abstract {output_directory}` again. Reviews are kept.",
            err=True,
        )


@click.command()
@click.argument(
    "input_directory", metavar="DOCUMENTS", type=click.Path(exists=True, file_okay=False, path_type=Path)
)
@click.option(
    "--out",
    "output_directory",
    metavar="DIR",
    required=True,
    type=click.Path(path_type=Path),
    help="The output directory, outside DOCUMENTS.",
)
@model_option
@click.option(
    "--vocabulary",
    "vocabularies",
    multiple=True,
    type=click.Path(exists=True, resolve_path=True, path_type=Path),
    help="An Athena or RxNorm directory; repeatable.  [default: ICD-10-CM only]",
)
@click.option(
    "--kind",
    "kinds",
    multiple=True,
    help="conditions, medications, procedures, labs or vitals; repeatable.  [default: all]",
)
@click.option(
    "--date-order",
    type=click.Choice(["day_first", "month_first"]),
    help="How to parse 03/04/2021.  [default: inferred from the patient's other dates]",
)
@click.option("--encoding", help="The encoding of text files.  [default: utf-8]")
@click.option("--rules", multiple=True, help="A built-in rule set or a YAML file; repeatable.")
@click.option(
    "--profile", type=click.Choice(["standard", "research"]), help="research accepts nothing unreviewed."
)
@click.option(
    "--precision", type=float, help="The target precision of values accepted without review.  [default: 0.95]"
)
def structure(
    input_directory: Path,
    output_directory: Path,
    model: str | None,
    kinds: tuple[str, ...],
    profile: str | None,
    precision: float | None,
    **document_options: Any,
) -> None:
    """Convert DOCUMENTS, a directory with one subdirectory per patient, to coded tables and OMOP."""
    from intellicare.records import pipeline
    from intellicare.records.extraction import checkpoint, staging
    from intellicare.records.review.config import merge_stored_settings
    from intellicare.records.tasks import KINDS

    overrides = {
        "documents": drop_unset_options(**document_options),
        "review": drop_unset_options(profile=profile, precision=precision),
    }
    # A rerun must not silently change the model, relax the profile or change the date order.
    previous_run = staging.read_previous_manifest(output_directory)
    settings = load_study_settings(
        llm={"model": resolve_tuned_model(model or previous_run.model or None)}, **overrides
    )
    if previous_run.made_by:
        settings = merge_stored_settings(output_directory, settings, **overrides)
    if (output_directory / checkpoint.CHECKPOINT_FILE).exists():
        click.echo(f"Continuing from the checkpoint in {output_directory}.", err=True)
    _print_summary(
        pipeline.structure(
            input_directory, output_directory, settings, kinds=kinds or previous_run.kinds or KINDS
        ),
        output_directory,
    )
