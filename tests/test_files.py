import os
import signal
import stat
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
import support
from click.testing import CliRunner

from intellicare.cli import main
from intellicare.errors import InputError
from intellicare.io.files import create_private_directory, write_atomically, write_json
from intellicare.io.permissions import remove_stale_pipeline_files
from intellicare.io.temporary import create_temporary_directory, redirect_temporary_files

WRITER_SCRIPT = """
import sys
from pathlib import Path
from intellicare.io.files import write_atomically

with write_atomically(Path(sys.argv[1])) as path:
    path.write_text("patient data")
    print(path, flush=True)
    sys.stdin.read()
"""
PRIVATE_DIRECTORIES = [
    *(
        f"{pipeline}/{name}"
        for pipeline in (".", "pipelines/records")
        for name in ("artifacts", ".dvc/cache", ".dvc/tmp")
    ),
    ".store",
    "data",
]


@pytest.fixture(autouse=True)
def set_permissive_umask():
    previous_umask = os.umask(0o022)
    yield
    os.umask(previous_umask)


def get_mode(path):
    return stat.S_IMODE(path.stat().st_mode)


def start_writer(path):
    process = subprocess.Popen(
        [sys.executable, "-c", WRITER_SCRIPT, path], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    )
    return process, Path(process.stdout.readline().strip())


def test_atomic_write_is_private_and_preserves_directory_mode(tmp_path):
    tmp_path.chmod(0o755)
    (path := tmp_path / "scores.csv").write_text("old")
    with write_atomically(path) as temporary_path:
        temporary_path.write_text("new")
        assert get_mode(temporary_path.parent) == 0o700 and path.read_text() == "old"
    assert (path.read_text(), get_mode(path), get_mode(tmp_path)) == ("new", 0o600, 0o755)
    assert list(tmp_path.iterdir()) == [path]


def test_a_failed_write_keeps_the_previous_file_and_leaves_no_temporary_file(tmp_path):
    write_json([1], path := tmp_path / "a" / "b" / "values.json")
    with pytest.raises(ValueError, match="JSON"):
        write_json([float("nan")], path)
    assert (list(path.parent.iterdir()), path.read_text()) == ([path], "[\n  1\n]\n")
    assert get_mode(path.parent) == get_mode(path.parent.parent) == 0o700


@pytest.mark.parametrize(
    "run_cleanup",
    [
        lambda root: write_json({}, root / "artifacts/analyses/other.json"),
        lambda root: create_private_directory(root / "artifacts"),
        remove_stale_pipeline_files,
    ],
)
def test_cleanup_removes_temporary_files_of_killed_writers_only(tmp_path, run_cleanup):
    directory = tmp_path / "artifacts/analyses"
    live_process, live_path = start_writer(directory / "live.csv")
    killed_process, killed_path = start_writer(directory / "killed.csv")
    killed_process.send_signal(signal.SIGKILL)
    killed_process.communicate()
    assert killed_path.exists()
    run_cleanup(tmp_path)
    assert (killed_path.exists(), live_path.exists()) == (False, True)
    live_process.communicate()
    assert (directory / "live.csv").read_text() == "patient data"
    assert not list(directory.glob(".*"))


def test_nested_temporary_directories_of_one_process_coexist(tmp_path):
    with (
        create_temporary_directory(tmp_path) as outer_directory,
        create_temporary_directory(tmp_path) as inner_directory,
    ):
        assert outer_directory.is_dir() and inner_directory.is_dir() and outer_directory != inner_directory
        with redirect_temporary_files(inner_directory), tempfile.NamedTemporaryFile() as file:
            assert Path(file.name).parent == inner_directory
        assert tempfile.gettempdir() != str(inner_directory)
    assert not list(tmp_path.iterdir())


def test_non_empty_output_directory_becomes_private_and_git_ignored(tmp_path):
    (directory := tmp_path / "out").mkdir()
    (directory / ".gitignore").write_text("*.log")
    create_private_directory(directory)
    create_private_directory(directory)
    assert (get_mode(directory), (directory / ".gitignore").read_text()) == (0o700, "*.log\n*\n")


@pytest.mark.parametrize("kind", ["home", "parent of home", "sticky", "repository"])
def test_shared_directory_is_rejected_and_unmodified(tmp_path, monkeypatch, kind):
    (directory := tmp_path / "shared").mkdir()
    home_by_kind = {"home": directory, "parent of home": directory / "user"}
    monkeypatch.setenv("HOME", str(home_by_kind.get(kind, tmp_path / "home")))
    directory.chmod(mode := 0o1777 if kind == "sticky" else 0o755)
    if kind == "repository":
        (directory / ".git").mkdir()
    with pytest.raises(InputError, match="name a subdirectory"):
        create_private_directory(directory)
    assert get_mode(directory) == mode and not (directory / ".gitignore").exists()


@pytest.fixture
def readable_study(tmp_path):
    for name in PRIVATE_DIRECTORIES:
        (tmp_path / name).mkdir(parents=True)
        (tmp_path / name / "stays").touch()
    (tmp_path / "dvc.yaml").touch()
    (tmp_path / "params.yaml").write_bytes((support.ROOT / "src/intellicare/defaults.yaml").read_bytes())
    return tmp_path


def test_any_command_makes_an_existing_study_private(readable_study, monkeypatch):
    monkeypatch.chdir(readable_study / "pipelines")
    assert CliRunner().invoke(main, ["experiment"]).exit_code == 0
    assert {get_mode(readable_study / name) for name in PRIVATE_DIRECTORIES} == {0o700}
    assert get_mode(readable_study / "pipelines") == 0o755


def test_a_stage_in_a_temporary_copy_makes_the_workspace_private(readable_study):
    (workspace_copy := readable_study / ".dvc/tmp/exps/copy").mkdir(parents=True)
    subprocess.run(
        [sys.executable, "-c", "import common; common.run_stage(print, lambda *_: None)"],
        cwd=workspace_copy,
        env=os.environ | {"DVC_ROOT": str(readable_study), "PYTHONPATH": str(support.ROOT / "stages")},
        check=True,
    )
    assert {get_mode(readable_study / name) for name in PRIVATE_DIRECTORIES} == {0o700}
