"""`intellicare records review serve`."""

import contextlib
import functools
from pathlib import Path

import click

from intellicare.cli.records.common import output_directory_argument
from intellicare.cli.records.review_common import load_review_settings, publish_tables
from intellicare.errors import InputError


@click.command()
@output_directory_argument
@click.option("--reviewer", required=True, help="The name under which verdicts are logged.")
@click.option("--port", type=click.IntRange(0, 65535), default=0, help="On 127.0.0.1.  [default: a free one]")
@click.option(
    "--documents",
    "input_directory",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="The original files, for page images.  [default: the input of `structure`]",
)
@click.option(
    "--browser/--no-browser", default=True, show_default=True, help="Open the address in a browser."
)
def serve(
    output_directory: Path, reviewer: str, port: int, input_directory: Path | None, browser: bool
) -> None:
    """Review in a local web application. On exit, regenerate the tables and OMOP."""
    from intellicare.io.temporary import create_temporary_directory
    from intellicare.records.app.server import serve_session
    from intellicare.records.app.session import ReviewSession
    from intellicare.records.manifest import read_manifest

    if not (reviewer := reviewer.strip()):
        raise InputError("--reviewer is empty; give the name under which verdicts are logged")
    load_settings = functools.partial(load_review_settings, output_directory)
    session = ReviewSession(output_directory, reviewer, load_settings)
    stored_directory = read_manifest(output_directory).model_dump().get("input_directory")
    input_directory = input_directory or (
        Path(stored_directory) if stored_directory else session.settings.documents.path
    )
    with contextlib.ExitStack() as stack:

        def announce(address: str) -> None:
            click.echo(
                f"Reviewing as {reviewer} at {address}\nKeep the address private. Press Ctrl+C to stop."
            )
            if browser:
                # Other users can read a browser's arguments, so the token is passed in a private file.
                file = stack.enter_context(create_temporary_directory(output_directory)) / "review.html"
                file.write_text(f'<meta http-equiv="refresh" content="0;url={address}">')
                click.launch(str(file.resolve()))

        serve_session(session, port, input_directory, announce)
    publish_tables(output_directory, load_settings())
