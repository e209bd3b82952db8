import re

import click
import pytest
import support

from intellicare.cli import main

DOCS_DIRECTORY = support.ROOT / "docs"
MANUAL_PAGES = sorted(DOCS_DIRECTORY.rglob("*.md"))


def read_prose(page):
    return re.sub(r"```.*?```", "", page.read_text(), flags=re.DOTALL)


def list_anchors(page):
    headings = re.findall(r"^#+ (.+)$", read_prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def list_relative_links(page):
    """Return the resolved path and the anchor (possibly empty) of each relative link in `page`."""
    links = re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", read_prose(page))
    return [((page.parent / path).resolve() if path else page, anchor) for path, anchor in links]


def walk_commands(command, name):
    """Yield the full name and the object of each leaf command under `command`."""
    if isinstance(command, click.Group):
        context = click.Context(command)
        for child_name in command.list_commands(context):
            yield from walk_commands(command.get_command(context, child_name), f"{name} {child_name}")
    else:
        yield name, command


@pytest.mark.parametrize(
    "page",
    [support.ROOT / "README.md", support.ROOT / "CHANGELOG.md", *MANUAL_PAGES],
    ids=lambda page: str(page.relative_to(support.ROOT)),
)
def test_relative_links_and_anchors_resolve(page):
    broken_links = [
        (path, anchor)
        for path, anchor in list_relative_links(page)
        if not path.exists() or (anchor and anchor not in list_anchors(path))
    ]
    assert broken_links == []


def test_index_links_every_page():
    index_page = DOCS_DIRECTORY / "README.md"
    assert set(MANUAL_PAGES) - {path for path, _ in list_relative_links(index_page)} == {index_page}


def test_command_reference_matches_commands_and_options():
    reference = (DOCS_DIRECTORY / "commands.md").read_text()
    sections = re.findall(r"^## `(.+?)`\n(.*?)(?=^## |\Z)", reference, re.MULTILINE | re.DOTALL)
    documented_options = {name: set(re.findall(r"`(--?[\w-]+)", text)) for name, text in sections}
    expected_options = {
        name: {flag for option in command.params if isinstance(option, click.Option) for flag in option.opts}
        for name, command in walk_commands(main, "intellicare")
    }
    assert documented_options == expected_options
