"""`intellicare records review labels` and `retune`, which use the completely labelled documents."""

import json
from pathlib import Path

import click

from intellicare.cli.records.common import format_count, output_directory_argument, resolve_tuned_model
from intellicare.cli.records.review_common import load_review_settings
from intellicare.errors import InputError


@click.command()
@output_directory_argument
@click.option(
    "--out",
    "file",
    type=click.Path(dir_okay=False, path_type=Path),
    help="A .jsonl file.  [default: DIR/review/labels.jsonl]",
)
@click.option("--force", is_flag=True, help="Replace --out if it exists.")
def labels(output_directory: Path, file: Path | None, force: bool) -> None:
    """Write the completely labelled documents as JSONL labels, for corpora.own."""
    from intellicare.records.evaluation.retuning import load_labelled_documents, write_labels

    is_explicit_file, file = file is not None, file or output_directory / "review" / "labels.jsonl"
    check_label_file(file, is_protected=is_explicit_file and not force)
    documents = load_labelled_documents(output_directory)
    write_labels(documents, file)
    click.echo(f"Wrote {format_count(len(documents), 'document')} to {file}")


def check_label_file(file: Path, *, is_protected: bool) -> None:
    """Raise InputError if `file` is named like a review log, or exists and `is_protected`."""
    if file.suffix.lower() != ".jsonl" or file.name in ("log.jsonl", "exported.jsonl"):
        raise InputError(f"{file}: the name must end in .jsonl, and not be log.jsonl or exported.jsonl")
    if is_protected and file.exists():
        raise InputError(f"{file} exists and may hold labels; change --out, or pass --force")


@click.command()
@output_directory_argument
@click.option(
    "--out",
    "model_directory",
    required=True,
    type=click.Path(file_okay=False, path_type=Path),
    help="A new directory for the retuned model.",
)
@click.option("--model", help="The tuned model to start from.  [default: the one that wrote DIR]")
@click.option("--json", "as_json", is_flag=True, help="Print the comparison as JSON.")
def retune(output_directory: Path, model_directory: Path, model: str | None, as_json: bool) -> None:
    """Retune and recalibrate on the completely labelled documents, and compare on held-out patients."""
    from intellicare.records.evaluation import retuning
    from intellicare.records.manifest import read_manifest

    settings = load_review_settings(output_directory)
    base_directory = Path(resolve_tuned_model(model or read_manifest(output_directory).model))
    documents = retuning.load_labelled_documents(output_directory)
    summary = retuning.retune_and_compare(documents, base_directory, model_directory, settings)
    if as_json:
        click.echo(json.dumps(summary, indent=2))
        return
    click.echo(retuning.format_comparison(summary))
    click.echo(
        f"To use it: intellicare records structure INPUT --out {output_directory} --model {model_directory}"
    )
