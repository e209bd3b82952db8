import os
import subprocess
import sys

import pytest
import support
import torch

from intellicare.errors import InputError
from intellicare.hardware import select_device


@pytest.fixture
def set_gpu_listing(tmp_path, monkeypatch):
    """Return a function that puts a mock `nvidia-smi` with the given output on PATH."""
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")

    def write_script(output, exit_status):
        (tmp_path / "nvidia-smi").write_text(f"#!/bin/sh\necho '{output}'\nexit {exit_status}\n")
        (tmp_path / "nvidia-smi").chmod(0o700)

    return write_script


def test_unusable_gpu_stops_the_run(set_gpu_listing, monkeypatch):
    def raise_driver_error(*_, **__):
        raise RuntimeError("The NVIDIA driver on your system is too old")

    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(torch, "ones", raise_driver_error)
    set_gpu_listing("No devices were found", 6)
    assert select_device("auto").type == "cpu"
    set_gpu_listing("GPU 0: Tesla T4", 0)
    with pytest.raises(InputError, match=r"too old.*compute\.device=cpu"):
        select_device("auto")
    assert select_device("cpu").type == "cpu"
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    assert select_device("auto").type == "cpu"


def test_setup_installs_vllm_on_a_gpu_node_and_keeps_it(set_gpu_listing, tmp_path):
    def list_setup_commands(has_gpu):
        set_gpu_listing("", int(not has_gpu))
        command = ["make", "--dry-run", "--file", support.ROOT / "Makefile", "setup"]
        environment = {"PATH": os.environ["PATH"]}
        return subprocess.run(
            command, cwd=tmp_path, env=environment, capture_output=True, text=True, check=True
        ).stdout

    (tmp_path / ".venv").mkdir()
    for name in (
        "pyproject.toml",
        "requirements.lock",
        "requirements-vllm.lock",
        ".python-version",
        ".venv/.installed",
    ):
        (tmp_path / name).touch()
    assert "uv venv" not in list_setup_commands(has_gpu=False)
    commands = list_setup_commands(has_gpu=True)
    assert "--extra vllm" in commands
    (tmp_path / ".venv/.installed").unlink()  # by `uv venv --clear`
    (tmp_path / commands.split()[-1]).touch()
    assert "uv venv" not in list_setup_commands(has_gpu=False)


MOCK_UV = """#!/bin/sh
for directory; do :; done
if [ "$1" = pip ]; then test -e online; exit; fi
rm -rf "$directory" && mkdir -p "$directory/bin" && ln -s /usr/bin/true "$directory/bin/python"
"""


def test_failed_download_keeps_the_environment_and_names_the_cure(set_gpu_listing, tmp_path):
    def run_setup(*options):
        command = ["make", "--file", support.ROOT / "Makefile", "setup", *options]
        environment = {"PATH": os.environ["PATH"]}
        return subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)

    for name in (
        "pyproject.toml",
        "requirements.lock",
        "requirements-vllm.lock",
        ".python-version",
        "online",
    ):
        (tmp_path / name).touch()
    (tmp_path / ".tools/bin").mkdir(parents=True)
    (tmp_path / ".tools/bin/uv").write_text(MOCK_UV)
    (tmp_path / ".tools/bin/uv").chmod(0o700)
    set_gpu_listing("", 1)
    assert run_setup().returncode == 0

    (tmp_path / "online").unlink()
    set_gpu_listing("GPU 0: Tesla T4", 0)
    process = run_setup()
    assert process.returncode != 0
    assert "`make setup GPU=vllm`" in process.stderr and "`make run GPU=`" in process.stderr
    assert [path.name for path in tmp_path.glob(".venv*")] == [".venv"]
    assert (tmp_path / ".venv/.installed").exists() and run_setup("GPU=").returncode == 0

    (tmp_path / "online").touch()
    assert run_setup().returncode == 0
    assert [path.name for path in tmp_path.glob(".venv*/.installed*")] == [".installed-vllm"]


@pytest.mark.parametrize(
    "statement",
    ["import common", "from intellicare.cli import main; main(['store', '--help'], standalone_mode=False)"],
)
@pytest.mark.parametrize(
    ("variables", "expected"),
    [({}, "1000"), ({"GOMP_SPINCOUNT": "7"}, "7"), ({"OMP_WAIT_POLICY": "active"}, "None")],
)
def test_spin_count_is_limited_unless_the_user_sets_it(statement, variables, expected):
    script = f"{statement}; import os; print(os.environ.get('GOMP_SPINCOUNT'))"
    environment = {name: value for name, value in os.environ.items() if "OMP_" not in name} | variables
    output = subprocess.check_output(
        [sys.executable, "-B", "-c", script], cwd=support.ROOT / "stages", env=environment, text=True
    )
    assert output.split()[-1] == expected
