"""Restricts the application to the holder of its token, on this machine."""

import secrets

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

MAX_BODY_BYTES = 2**20
_LOOPBACK_NAMES = ("127.0.0.1", "localhost")  # with any port, since an SSH tunnel may use another
_RESPONSE_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "
    "img-src blob: data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "Cache-Control": "no-store",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class AccessMiddleware:
    """Checks Host and Origin on every request, and the token on all but the GET requests of static files.

    The token is a header and not a cookie, because browsers send a cookie to every port of its host.
    """

    def __init__(self, app: ASGIApp, token: str) -> None:
        self.app, self._authorization = app, f"Bearer {token}".encode()

    def _find_error(self, scope: Scope) -> tuple[int, str] | None:
        headers = Headers(scope=scope)
        host = headers.get("host", "")
        if host.partition(":")[0] not in _LOOPBACK_NAMES:
            return 403, "the Host header must be 127.0.0.1 or localhost"
        if headers.get("origin", f"http://{host}") != f"http://{host}":
            return 403, "the Origin header names another site"
        if scope["method"] == "GET":
            return None
        if not secrets.compare_digest(headers.get("authorization", "").encode(), self._authorization):
            return 401, "the token is missing or has expired; open the address that `review serve` printed"
        length = headers.get("content-length", "")
        if not length.isdecimal() or int(length) > MAX_BODY_BYTES:
            return 413, f"Content-Length is required, and must be at most {MAX_BODY_BYTES:,}"
        return None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_RESPONSE_HEADERS)
            await send(message)

        error = self._find_error(scope)
        handler = JSONResponse({"error": error[1]}, error[0]) if error else self.app
        await handler(scope, receive, send_with_headers)
