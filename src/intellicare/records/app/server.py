"""Runs the application on a loopback port."""

import contextlib
import gc
import secrets
import signal
import socket
from collections.abc import Callable
from pathlib import Path

import uvicorn

from intellicare.errors import InputError
from intellicare.records.app.routes import create_application
from intellicare.records.app.session import ReviewSession

HOST = "127.0.0.1"


def serve_session(
    session: ReviewSession, port: int, input_directory: Path | None, announce: Callable[[str], None]
) -> None:
    """Serve until SIGINT or SIGTERM. `announce` receives the address; port 0 selects a free port."""
    try:
        listener = socket.create_server((HOST, port))
    except OSError as error:
        raise InputError(f"--port {port}: {error.strerror}; choose another, or 0 for a free one") from None
    # Otherwise Nagle's algorithm delays each response body by 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    token = secrets.token_urlsafe(32)
    config = uvicorn.Config(
        create_application(session, token, input_directory),
        access_log=False,
        lifespan="off",
        log_level="warning",
        proxy_headers=False,
        server_header=False,
        ws="none",
    )
    gc.freeze()  # a full collection would scan every loaded row in the middle of a verdict
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with listener, contextlib.suppress(KeyboardInterrupt):
        # The token is in the fragment, which a browser never sends.
        announce(f"http://{HOST}:{listener.getsockname()[1]}/#{token}")
        uvicorn.Server(config).run([listener])
