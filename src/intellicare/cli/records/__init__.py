"""`intellicare records`."""

import click

from intellicare.cli import LazyCommandGroup

COMMANDS = ("structure", "abstract", "review", "timeline", "check")


@click.group(cls=LazyCommandGroup, package=__name__, names=COMMANDS)
def records() -> None:
    """Turn medical documents into coded, reviewed records."""
