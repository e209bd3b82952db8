"""Runs llama.cpp's server on a loopback port, for the benchmarks."""

import contextlib
import shutil
import socket
import subprocess
import time

import httpx
import pytest


def wait_until_healthy(process, url):
    deadline = time.monotonic() + 60
    while process.poll() is None and time.monotonic() < deadline:
        with contextlib.suppress(httpx.TransportError):
            if httpx.get(f"{url}/health", trust_env=False).is_success:
                return
        time.sleep(0.1)
    pytest.fail("llama-server did not start")


@contextlib.contextmanager
def serve_model(model_file, options):
    """Yield the URL of a server for the GGUF `model_file`, or skip the test if llama.cpp is not installed."""
    if not shutil.which("llama-server"):
        pytest.skip("llama-server is not on PATH")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
    command = ["llama-server", "--model", model_file, "--host", "127.0.0.1", "--port", str(port), *options]
    with subprocess.Popen(command) as process:
        try:
            wait_until_healthy(process, url := f"http://127.0.0.1:{port}")
            yield url
        finally:
            process.terminate()
