"""Run the pipelines' Python commands as forks of a process that has imported the large libraries.

The tests start about 200 stage processes, and each would spend seconds importing PyTorch, transformers and
scikit-learn. Executables named `python` and `intellicare` on PATH forward their arguments, environment and
standard streams to this server instead. `intellicare` itself is never preloaded, so each stage imports its
own study's code. Signals are not forwarded. `dvc` is an ordinary process that runs fast_dvc.py.

`python tests/fork_server.py wrap COMMAND...` runs one command with these executables on its PATH.
"""

import contextlib
import gc
import importlib
import json
import os
import runpy
import socket
import socketserver
import sys
import traceback
from pathlib import Path

PRELOADED_MODULES = (
    "click",
    "filelock",
    "jinja2.sandbox",
    "lightgbm",
    "matplotlib.backends.backend_svg",
    "matplotlib.figure",
    "pandas",
    "pyarrow.dataset",
    "pyarrow.parquet",
    "pydantic.main",
    "pydantic.type_adapter",
    "safetensors.torch",
    "scipy.stats",
    "sklearn.linear_model",
    "sklearn.mixture",
    "sklearn.neighbors",
    "torch._dynamo",
    "transformers.models.auto.modeling_auto",
    "transformers.models.auto.tokenization_auto",
    "transformers.models.bert.modeling_bert",
    "transformers.models.llama.modeling_llama",
)
STANDARD_STREAMS = (0, 1, 2)


def write_launchers(bin_directory, socket_path):
    """Write `dvc`, and the `python` and `intellicare` executables that send commands to `socket_path`."""
    entry_point = Path(sys.executable).with_name("intellicare")
    client = f"'{sys.executable}' -IS '{__file__}' run '{socket_path}'"
    dvc = f"'{sys.executable}' -P '{Path(__file__).with_name('fast_dvc.py')}'"
    scripts = {
        "dvc": f"""exec {dvc} "$@\"""",
        # The server runs only scripts, so `python -m` and `python -c` go to the real interpreter.
        "python": f"""case "$1 $2" in
            "-m dvc") shift 2; exec {dvc} "$@";;
            -*) exec '{sys.executable}' "$@";;
            *) exec {client} "$@";;
        esac""",
        "intellicare": f"""exec {client} '{entry_point}' "$@\"""",
    }
    for name, script in scripts.items():
        (bin_directory / name).write_text(f"#!/bin/sh\n{script}\n")
        (bin_directory / name).chmod(0o700)


def send_command(socket_path, argv):
    """Run the script `argv[0]` on the server and return its exit status."""
    with socket.socket(socket.AF_UNIX) as connection:
        connection.connect(socket_path)
        socket.send_fds(connection, [b"\0"], STANDARD_STREAMS)
        connection.sendall(json.dumps([argv, str(Path.cwd()), dict(os.environ)]).encode() + b"\n")
        status = connection.recv(1)
    return status[0] if status else "The forked process exited without a status."


def run_script(argv):
    """Run the script `argv[0]` as `__main__` and return the exit status that the interpreter would."""
    sys.argv = argv
    python_path = filter(None, os.environ.get("PYTHONPATH", "").split(os.pathsep))
    sys.path[:1] = [str(Path(argv[0]).resolve().parent), *python_path]
    try:
        runpy.run_path(str(Path(argv[0]).absolute()), run_name="__main__")
    except SystemExit as exit_request:
        if isinstance(exit_request.code, int | None):
            return exit_request.code or 0
        print(exit_request.code, file=sys.stderr)
        return 1
    except Exception:
        traceback.print_exc()
        return 1
    return 0


def handle_command(connection, _address, server):
    """Take the client's streams, working directory and environment, and run its command. Runs in the fork."""
    _, descriptors, _, _ = socket.recv_fds(connection, 1, len(STANDARD_STREAMS))
    for descriptor, stream in zip(descriptors, STANDARD_STREAMS, strict=True):
        os.dup2(descriptor, stream)
    argv, working_directory, environment = json.loads(connection.makefile().readline())
    os.chdir(working_directory)
    os.environ.clear()
    os.environ.update(environment)
    # `intellicare experiment` puts this executable's directory first on the PATH of its stages.
    sys.executable = str(Path(server.server_address).with_name("python"))
    status = run_script(argv)
    # A fork runs no exit handlers, so tqdm's semaphore would be reported as leaked.
    importlib.import_module("multiprocessing.util")._run_finalizers(0)
    sys.stdout.flush()
    sys.stderr.flush()
    connection.sendall(bytes([status]))


def serve_commands(socket_path):
    """Listen on `socket_path`, print one line once it accepts connections, and serve until terminated."""
    with socketserver.ForkingUnixStreamServer(socket_path, handle_command) as server:
        print("listening", flush=True)
        gc.disable()
        for name in PRELOADED_MODULES:
            importlib.import_module(name)
        if os.environ.get("NUMBA_DISABLE_JIT"):  # Numba's thread pool would not survive a fork
            importlib.import_module("umap")
        gc.freeze()  # a fork's garbage collector would otherwise copy every page
        gc.enable()
        server.serve_forever()


@contextlib.contextmanager
def start_server(variables):
    """Start a server with the environment `variables`, and yield them with a PATH that leads to it."""
    # Imported here, since every client runs this file.
    import subprocess
    import tempfile

    # pytest's temporary paths can exceed the length limit of a socket address.
    with tempfile.TemporaryDirectory() as bin_directory:
        socket_path = f"{bin_directory}/socket"
        write_launchers(Path(bin_directory), socket_path)
        # Libraries read these variables on import, before a stage can set them.
        environment = os.environ | variables | {"HF_HUB_DISABLE_TELEMETRY": "1"}
        environment.pop("PYTHONDONTWRITEBYTECODE", None)
        command = [sys.executable, __file__, "serve", socket_path]
        with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE) as server:
            try:
                assert server.stdout.readline()
                search_path = [bin_directory, str(Path(sys.executable).parent), os.environ["PATH"]]
                yield variables | {"PATH": os.pathsep.join(search_path)}
            finally:
                server.terminate()


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["serve", socket_path]:
            serve_commands(socket_path)
        case ["run", socket_path, *argv]:
            sys.exit(send_command(socket_path, argv))
        case ["wrap", *argv]:
            with start_server({}) as variables:
                sys.exit(os.spawnvpe(os.P_WAIT, argv[0], argv, os.environ | variables))
