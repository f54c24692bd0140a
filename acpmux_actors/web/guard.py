"""What every request passes first.

A browser keeps the secret as an HTTP password, which it holds in memory and sends to this port alone. It
sends it whichever page asks, so data and actions take a POST, whose Origin says which page that was.
"""

import base64
from collections.abc import Iterable
from contextlib import suppress
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send

from acpmux_actors.web.admission import Admission

MOST_BODY_BYTES = 4 << 20
LOOPBACK = ("localhost", "127.0.0.1", "::1")
_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'; trusted-types server"
)
HEADERS = [
    ("Content-Security-Policy", _POLICY),
    ("Cache-Control", "no-store"),
    ("Cross-Origin-Opener-Policy", "same-origin"),
    ("Cross-Origin-Resource-Policy", "same-origin"),
    ("Referrer-Policy", "same-origin"),
    ("X-Content-Type-Options", "nosniff"),
    ("X-DNS-Prefetch-Control", "off"),
]


def refused(status: int, message: str) -> Response:
    return JSONResponse({"error": message}, status)


class WebGuard:
    """`names` are those that this machine may be called, besides loopback's and the address in use."""

    def __init__(self, app: ASGIApp, admission: Admission, names: Iterable[str]) -> None:
        self._app, self._admission = app, admission
        self._names = {*LOOPBACK, *map(str.lower, names)}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await (self._own_answer(scope, Headers(scope=scope)) or self._app)(scope, receive, send)

    def _own_answer(self, scope: Scope, headers: Headers) -> Response | None:
        host = headers.get("host", "")
        if _name(host) not in {*self._names, scope["server"][0]}:  # any port, since a tunnel has its own
            return refused(403, "This host name is not served. Use the address that `acpmux web` printed.")
        if headers.get("origin") not in (None, f"http://{host}"):
            return refused(403, "Only the page itself may ask.")
        if scope["method"] in ("GET", "HEAD"):  # which give only the files of the package
            return None
        scheme, _, credentials = headers.get("authorization", "").partition(" ")
        if scope["path"] == "/api/ticket" and (secret := self._admission.redeem(credentials)):
            return JSONResponse({"secret": secret})
        if scheme != "Basic" or not self._admission.admits(_password(credentials)):
            # Only where the page has the password ready. A 401 makes a browser forget it, and prompt.
            if scope["path"] == "/api/keep":
                return Response(status_code=401, headers={"WWW-Authenticate": 'Basic realm="acpmux"'})
            return refused(403, "This needs the secret that `acpmux web` printed.")
        if "transfer-encoding" in headers or int(headers.get("content-length", 0)) > MOST_BODY_BYTES:
            return refused(413, f"This is over {MOST_BODY_BYTES >> 20} MiB. Send it with `acpmux send`.")
        return None


def _name(host: str) -> str | None:
    with suppress(ValueError):
        return urlsplit(f"//{host}").hostname
    return None


def _password(credentials: str) -> bytes:
    with suppress(ValueError):
        return base64.b64decode(credentials).partition(b":")[2]
    return b""
