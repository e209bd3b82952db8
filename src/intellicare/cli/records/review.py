"""`intellicare records review`."""

import json
from pathlib import Path
from typing import Any

import click

from intellicare.cli.records.common import (
    drop_unset_options,
    format_counts,
    load_study_settings,
    output_directory_argument,
    pluralize,
    show_excluded_patients,
    show_value_counts,
)
from intellicare.cli.records.review_common import load_review_settings, publish_tables
from intellicare.cli.records.review_labels import check_label_file, labels, retune
from intellicare.cli.records.review_server import serve
from intellicare.errors import InputError

_FILE_TYPE = click.Path(dir_okay=False, path_type=Path)


@click.group()
def review() -> None:
    """Manage the human review of the values in the output directory of `structure`."""


for command in (serve, labels, retune):
    review.add_command(command)


@review.command()
@output_directory_argument
@click.option(
    "--out", "file", type=_FILE_TYPE, help="An .xlsx or .csv file.  [default: DIR/review/queue.xlsx]"
)
@click.option("--reviewer", help="The reviewer's name. Adds their eligible second reads and disputes.")
@click.option(
    "--table",
    "tables",
    multiple=True,
    type=click.Choice(["headers", "mentions", "drug_eras", "events", "attributes"]),
    help="Repeatable.  [default: all]",
)
@click.option("--patient", "patients", metavar="ID", multiple=True, help="Repeatable.  [default: all]")
@click.option("--all", "include_all", is_flag=True, help="Include accepted and suppressed values.")
@click.option(
    "--limit",
    type=click.IntRange(1, 100_000),
    default=10_000,
    show_default=True,
    help="The maximum row count.",
)
@click.option("--force", is_flag=True, help="Replace the file if it exists.")
def export(
    output_directory: Path,
    file: Path | None,
    reviewer: str | None,
    tables: tuple[str, ...],
    patients: tuple[str, ...],
    include_all: bool,
    limit: int,
    force: bool,
) -> None:
    """Write the queue as a spreadsheet, with the evidence beside each value."""
    from intellicare.records.review import queue

    file = file or output_directory / "review" / "queue.xlsx"
    if file.exists() and not force:
        raise InputError(f"{file} exists and may hold verdicts; change --out, or pass --force")
    row_count, remaining_count = queue.export_sheet(
        output_directory,
        load_review_settings(output_directory),
        file,
        reviewer,
        limit=limit,
        include_all=include_all,
        only_tables=tables,
        only_patients=patients,
    )
    click.echo(f"Wrote {row_count} {pluralize('row', row_count)} to {file}")
    if remaining_count:
        click.echo(f"{remaining_count} more rows exceed --limit; export again after importing these.")
    if not reviewer and not include_all:
        click.echo("Second reads and disputes are included only with --reviewer.")


@review.command("import")
@output_directory_argument
@click.argument("file", metavar="SHEET", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--reviewer", help="The reviewer's name.  [default: the sheet's reviewer column]")
@click.option(
    "--date-order",
    type=click.Choice(["day_first", "month_first"]),
    help="How to parse dates such as 3/4/2021.",
)
@click.option("--encoding", help="The CSV encoding, such as cp1252 or utf-16.  [default: utf-8]")
def import_(output_directory: Path, file: Path, reviewer: str | None, **parse_options: str | None) -> None:
    """Log the verdicts in SHEET, and regenerate the tables and OMOP."""
    from intellicare.records.review import verdicts

    settings = load_review_settings(output_directory)
    counts = verdicts.import_verdicts(output_directory, settings, file, reviewer, **parse_options)
    click.echo(
        f"Logged {counts['accept']} accepted, {counts['correct']} corrected and {counts['reject']} rejected; "
        f"{counts['known']} already in the log, {counts['blank']} without a verdict."
    )
    publish_tables(output_directory, settings)


@review.command()
@output_directory_argument
@click.option("--json", "as_json", is_flag=True, help="Print the status as JSON.")
def status(output_directory: Path, as_json: bool) -> None:
    """Show pending items, reviewer agreement and audited precision.

    Fails if the audited precision is below the target.
    """
    from intellicare.records.review import status as review_status

    summary = review_status.compute_status(output_directory, load_review_settings(output_directory))
    audits, agreement = summary["audits"], summary["agreement"]
    if as_json:
        click.echo(json.dumps(summary, indent=2))
    else:
        show_value_counts(summary["values"])
        click.echo(f"Profile: {summary['profile']}\nWaiting: {format_counts(summary['waiting'])}")
        click.echo(f"Decided: {format_counts(summary['decided'])}")
        kappa = "undefined" if agreement["kappa"] is None else f"{agreement['kappa']:.2f}"
        click.echo(
            f"Read twice: {agreement['pairs']}, with {agreement['agreed']} agreed; Cohen's kappa {kappa}"
        )
        for table, audit in audits.items():
            click.echo(
                "Audited {table}: {right} of {audited} right, {precision:.1%} (95% interval {low:.1%} to "
                "{high:.1%}); promised {promised:.1%}".format(table=table, **audit)
            )
        if "recall" in (recall := summary.get("recall", {})):
            click.echo(
                "Recall in {documents} completely labelled documents: {found} of {labels} mentions, "
                "{recall:.1%} (95% interval {low:.1%} to {high:.1%})".format(**recall)
            )
        if "seconds" in summary:
            click.echo("Median seconds per verdict: {median:.1f}, over {timed}".format(**summary["seconds"]))
    if failed_tables := [table for table, audit in audits.items() if audit["alarm"]]:
        raise click.ClickException(
            f"ALARM: the audited precision of {' and '.join(failed_tables)} is below the target; "
            "review the other values (`review apply DIR --profile research`), or tune on the corrections"
        )


@review.command()
@output_directory_argument
@click.option("--profile", type=click.Choice(["standard", "research"]), help="research reviews everything.")
@click.option("--precision", type=float, help="The target precision of automatically accepted values.")
@click.option("--audit-rate", type=float, help="The fraction of automatically accepted values to audit.")
@click.option(
    "--second-read-rate", type=float, help="The fraction of verdicts that a second reviewer checks."
)
@click.option("--rules", multiple=True, help="A built-in set or a YAML file. Repeatable; replaces the list.")
def apply(output_directory: Path, rules: tuple[str, ...], **options: Any) -> None:
    """Regenerate the tables and OMOP with new settings or rules, without running the model."""
    from intellicare.records.pipeline import publish
    from intellicare.records.review.config import merge_stored_settings

    overrides = {"review": drop_unset_options(**options), "documents": drop_unset_options(rules=rules)}
    show_value_counts(
        publish(output_directory, merge_stored_settings(output_directory, load_study_settings(), **overrides))
    )
    show_excluded_patients(output_directory)


@review.command()
@output_directory_argument
@click.option("--out", "file", type=_FILE_TYPE, help="A .jsonl file.  [default: DIR/review/examples.jsonl]")
@click.option("--force", is_flag=True, help="Replace --out if it exists.")
def examples(output_directory: Path, file: Path | None, force: bool) -> None:
    """Write the reviewed values as training examples, for corpora.own."""
    from intellicare.records.extraction.labels import Split
    from intellicare.records.review.examples import build_training_examples
    from intellicare.records.training.corpora import jsonl

    is_explicit_file, file = file is not None, file or output_directory / "review" / "examples.jsonl"
    check_label_file(file, is_protected=is_explicit_file and not force)
    if not (training_examples := build_training_examples(output_directory)):
        raise InputError(
            f"{output_directory} has no verdicts that yield a training example; import a sheet first"
        )
    jsonl.write_split(Split([], training_examples), file, "train")
    click.echo(f"Wrote {len(training_examples)} {pluralize('example', len(training_examples))} to {file}")
