"""Time and peak memory of a Python process, for the benchmarks."""

import os
import shlex
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
import support
import yaml

# On Linux a child inherits its parent's peak RSS, so a small intermediate process launches the job.
RESOURCE_USAGE_SCRIPT = """
import resource, subprocess, sys

subprocess.run([sys.executable, *sys.argv[1:]], check=True, stdout=sys.stderr)
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
print(usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9, usage.ru_utime + usage.ru_stime)
"""


def measure_process(benchmark, directory, arguments, rounds):
    """Time a Python process, and return the peak memory in GB of the largest process that it ran."""
    usages = []

    def run_process():
        command = [sys.executable, "-c", RESOURCE_USAGE_SCRIPT, *arguments]
        output = subprocess.run(command, cwd=directory, check=True, stdout=subprocess.PIPE).stdout
        usages.append(list(map(float, output.split())))

    benchmark.pedantic(run_process, rounds=rounds)
    peak_gb, cpu_seconds = map(max, zip(*usages, strict=True))
    benchmark.extra_info |= {"peak_gb": round(peak_gb, 2), "cpu_seconds": round(cpu_seconds, 1)}
    seconds = benchmark.stats["median"]
    print(f"\n{benchmark.name}: {seconds:.1f} s, {cpu_seconds:.1f} s of CPU time, {peak_gb:.2f} GB")
    return peak_gb


def _split_command(command):
    program, *arguments = shlex.split(command)
    return [Path(sys.executable).with_name(program), *arguments]


def measure_command(benchmark, directory, command):
    """Time one run of a command line whose program is a script of this environment."""
    return measure_process(benchmark, directory, _split_command(command), rounds=1)


def interrupt_command(directory, command, state_directory):
    """Time `command`, delete its `state_directory`, start it again and kill it after 70% of that time."""
    start_time = time.perf_counter()
    subprocess.run(_split_command(command), cwd=directory, check=True)
    seconds = time.perf_counter() - start_time
    print(f"\nThe complete run took {seconds:.1f} s")
    shutil.rmtree(directory / state_directory)
    with subprocess.Popen(_split_command(command), cwd=directory, start_new_session=True) as process:
        with pytest.raises(subprocess.TimeoutExpired):
            process.wait(0.7 * seconds)
        os.killpg(process.pid, signal.SIGKILL)


def create_study(directory, overrides):
    """Create a study whose parameters are the defaults with `overrides`, and return `directory`."""
    subprocess.run([*_split_command("intellicare init"), directory], check=True)
    (directory / "params.yaml").write_text(yaml.safe_dump(support.load_param_values(overrides)))
    return directory
