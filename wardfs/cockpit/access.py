"""Who is let in. The familiar can reach loopback too, and may read the browser's files.

So a link works once, and is worthless by the time that it is in the browser's history. It is
traded for a secret that the page keeps in memory and sends in a header. A cookie would not do:
browsers write those to disk, and send them to every port of the host.

Answers carry a second secret, which the page never sends. So a tab that is left open takes nothing
from whoever has the port next.
"""

import secrets
from collections.abc import Callable

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from wardfs.cockpit import rendering

_HEADERS = {
    "content-security-policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
        "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "cache-control": "no-store",
    "cross-origin-opener-policy": "same-origin",
    "cross-origin-resource-policy": "same-origin",
    "referrer-policy": "same-origin",
    "x-content-type-options": "nosniff",
}


class Access:
    def __init__(self, host: str, on_link: Callable[[str], None]) -> None:
        self.address = f"http://{host}"
        self._host = host
        self._on_link = on_link
        self._secret = secrets.token_urlsafe(32)
        self._proof = secrets.token_urlsafe(16)
        self._ticket = secrets.token_urlsafe(24)

    @property
    def link(self) -> str:
        return f"{self.address}/?key={self._ticket}"

    def guard(self, app: ASGIApp) -> ASGIApp:
        async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
            if scope["type"] == "http":
                headers = dict(_HEADERS)
                answer = self._refusal(Request(scope), headers) or app
                await answer(scope, receive, _adding(headers, send))
            elif scope["type"] == "lifespan":
                await app(scope, receive, send)
            else:
                await send({"type": "websocket.close"})

        return guarded

    def _refusal(self, request: Request, answer_headers: dict[str, str]) -> Response | None:
        """The request's refusal, if any. With the link, the secrets go in the request's scope."""
        headers, is_read = request.headers, request.method in ("GET", "HEAD")
        if headers.get("host") != self._host:
            return PlainTextResponse(f"The cockpit answers only at {self.address}/\n", 403)
        if headers.get("origin", self.address if is_read else None) != self.address:
            return PlainTextResponse("The cockpit answers only its own pages.\n", 403)
        if is_read and request.scope["path"].startswith("/static/"):
            return None
        if _same(headers.get("authorization", ""), f"Bearer {self._secret}"):
            answer_headers["x-proof"] = self._proof
            return None
        given = request.query_params.get("key", "").rpartition("key=")[2].strip()
        is_wanted = request.method == "GET" and "sec-purpose" not in headers  # no prefetch
        if is_wanted and _same(given, self._ticket):
            self._ticket = secrets.token_urlsafe(24)
            request.scope["secret"] = f"{self._secret}.{self._proof}"
            self._on_link(self.link)
            return None
        locked = rendering.page("locked", 401, was_tried=bool(given))
        locked.headers["www-authenticate"] = "Bearer"
        return locked


def _adding(headers: dict[str, str], send: Send) -> Send:
    async def sending(message: Message) -> None:
        if message["type"] == "http.response.start":
            MutableHeaders(scope=message).update(headers)
        await send(message)

    return sending


def _same(given: str, wanted: str) -> bool:
    return secrets.compare_digest(given.encode(errors="replace"), wanted.encode())
