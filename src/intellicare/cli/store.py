"""`intellicare store`: list and prune the generation store."""

import datetime
from typing import TYPE_CHECKING

import click

from intellicare.cli.study import load_study_params
from intellicare.errors import InputError

if TYPE_CHECKING:
    from intellicare.llm.cache import CacheEntry, GenerationCache


def _open_cache() -> tuple[GenerationCache | None, list[CacheEntry]]:
    from intellicare.llm.cache import GenerationCache

    file = load_study_params().compute.store
    if not file.exists():
        return None, []
    cache = GenerationCache(file)
    return cache, cache.list_entries()


def _print_entries(entries: list[CacheEntry]) -> None:
    for entry in entries:
        settings = (
            f"{key}={str(value)[:12]}" for key, value in entry.cache_key.settings.items() if value is not None
        )
        click.echo(f"{entry.id}  {entry.cache_key.model}")
        click.echo(
            f"  {entry.prompt_count:,} prompts, {entry.sample_count:,} samples, "
            f"{entry.token_count:,} tokens, "
            f"last written {entry.last_write_date}"
        )
        click.echo(f"  {' '.join(settings)}")


@click.group()
def store() -> None:
    """List or prune the stored generations."""


@store.command("list")
def list_entries() -> None:
    """List the stored generations by model and sampling settings."""
    _, entries = _open_cache()
    _print_entries(entries)
    if not entries:
        click.echo("The store is empty.")


@store.command()
@click.argument("ids", nargs=-1)
@click.option("--model", help="Select this model's entries.")
@click.option(
    "--before", type=click.DateTime(["%Y-%m-%d"]), help="Select entries last written before this date."
)
@click.option("--all", "select_all", is_flag=True, help="Select every entry.")
@click.option(
    "--yes", "is_confirmed", is_flag=True, help="Delete the entries. Without it, this is a dry run."
)
def prune(
    ids: tuple[str, ...],
    model: str | None,
    before: datetime.datetime | None,
    select_all: bool,
    is_confirmed: bool,
) -> None:
    """Delete the entries that match all of IDS, --model and --before. A dry run without --yes."""
    if select_all == bool(ids or model or before):
        raise click.UsageError("select entries by IDS, --model or --before, or pass only --all")
    cache, entries = _open_cache()
    if unknown_ids := set(ids) - {entry.id for entry in entries}:
        raise InputError(f"the store has no entry {min(unknown_ids)}; `intellicare store list` shows the ids")
    selected_entries = [
        entry
        for entry in entries
        if (not ids or entry.id in ids)
        and (model is None or entry.cache_key.model == model)
        and (before is None or entry.last_write_date < before.date().isoformat())
    ]
    _print_entries(selected_entries)
    sample_count = sum(entry.sample_count for entry in selected_entries)
    if cache is None or not selected_entries:
        click.echo("Nothing matches.")
    elif is_confirmed:
        cache.remove([entry.id for entry in selected_entries])
        click.echo(f"Deleted {sample_count:,} samples.")
    else:
        click.echo(f"This would delete {sample_count:,} samples. Add --yes to confirm.")
