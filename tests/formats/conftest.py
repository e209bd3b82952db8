import tarfile
from pathlib import Path

import pytest
from click.testing import CliRunner

from intellicare.cli import main


@pytest.fixture
def extract_study(tmp_path, monkeypatch):
    """Return a function that extracts a format-1 archive as a study and makes it the working directory."""

    def extract(name):
        root = tmp_path / name
        with tarfile.open(Path(__file__).with_name("format-1") / f"{name}.tar.xz") as archive:
            archive.extractall(root)
        (root / "dvc.yaml").touch()
        monkeypatch.chdir(root)
        return root

    return extract


@pytest.fixture
def run_command():
    def run(*arguments):
        result = CliRunner().invoke(main, [str(argument) for argument in arguments], catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return result.stdout

    return run
