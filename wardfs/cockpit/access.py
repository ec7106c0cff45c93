"""Who is let in. The familiar can reach loopback too, and may read the browser's files.

So a browser proves itself once, by a link or by a passkey, and is given a secret that the page
keeps in memory and sends in a header. A cookie would not do: browsers write those to disk, and
send them to every port of the host.

A page's memory is gone when you leave it. The browser therefore also gets the secret as an HTTP
Basic password for `/return/`. It keeps such a password in memory until it quits, and sends it to
this port and that path alone, where a page that has just loaded trades it for the secret.

Answers carry a second secret, which the page never sends. So a tab that is left open takes nothing
from whoever has the port next.
"""

import base64
import secrets
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from wardfs.cockpit import rendering

Headers = dict[str, str]  # of the answer, to which anything may be added until that starts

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


@dataclass(frozen=True, slots=True)
class Session:
    secret: str = field(default_factory=lambda: secrets.token_urlsafe(32))
    proof: str = field(default_factory=lambda: secrets.token_urlsafe(16))

    @property
    def for_the_page(self) -> str:
        return f"{self.secret}.{self.proof}"


class Access(ABC):
    """What both ways in share. `address` is the browser's, and `hosts` may name the server."""

    def __init__(self, address: str, hosts: set[str]) -> None:
        self.address = address
        self._hosts = hosts

    @abstractmethod
    def _session(self, secret: str) -> Session | None:
        """The session that has this secret, unless it has ended."""

    @abstractmethod
    async def _meet_stranger(self, request: Request) -> Response | None:
        """Answer a request that has no session, or return None to let it in."""

    def _equip(self, request: Request, session: Session, answer_headers: Headers) -> None:  # noqa: B027
        """Put in the request's scope what the pages need to know of its session."""

    def _suits(self, session: Session, page: str) -> bool:
        """Whether a page that has just loaded at this path should go on with that session."""
        return True

    def guard(self, app: ASGIApp) -> ASGIApp:
        async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
            if scope["type"] == "http":
                headers = dict(_HEADERS)
                answer = await self._own_answer(Request(scope, receive), headers) or app
                await answer(scope, receive, _adding(headers, send))
            elif scope["type"] == "lifespan":
                await app(scope, receive, send)
            else:
                await send({"type": "websocket.close"})

        return guarded

    async def _own_answer(self, request: Request, answer_headers: Headers) -> Response | None:
        """The answer to a request that is not for the pages, such as its refusal."""
        headers, path = request.headers, request.scope["path"]
        is_read = request.method in ("GET", "HEAD")
        if headers.get("host") not in self._hosts:
            return PlainTextResponse(f"The cockpit answers only at {self.address}/\n", 403)
        if headers.get("origin", self.address if is_read else None) != self.address:
            return PlainTextResponse("The cockpit answers only its own pages.\n", 403)
        if is_read and path.startswith("/static/"):
            return None
        if path.startswith("/return/"):
            return self._return(request)
        scheme, _, given = headers.get("authorization", "").partition(" ")
        if scheme == "Bearer" and (session := self._session(given)):
            answer_headers["x-proof"] = session.proof
            self._equip(request, session, answer_headers)
            return None
        return await self._meet_stranger(request)

    def _return(self, request: Request) -> Response:
        """Have the browser keep a page's secret, or give a page the one that its browser keeps."""
        headers = request.headers
        kept = self._session(_password(headers.get("authorization", "")))
        if "x-keep" in headers and (wanted := self._session(headers["x-keep"])):
            # Only now may a password be asked for: with none at hand, a browser asks its user.
            asking = {"www-authenticate": 'Basic realm="wardfs"'}
            return Response(None, 204) if kept is wanted else Response(None, 401, asking)
        if kept and "x-page" in headers and self._suits(kept, headers["x-page"]):
            return PlainTextResponse(kept.for_the_page)
        return Response(None, 204)


class LinkAccess(Access):
    """Lets in by a link that works once, and so is worthless in the browser's history."""

    def __init__(self, host: str, on_link: Callable[[str], None]) -> None:
        super().__init__(f"http://{host}", {host})
        self._on_link = on_link
        self._only = Session()
        self._ticket = secrets.token_urlsafe(24)

    @property
    def link(self) -> str:
        return f"{self.address}/?key={self._ticket}"

    def _session(self, secret: str) -> Session | None:
        return self._only if is_same(secret, self._only.secret) else None

    async def _meet_stranger(self, request: Request) -> Response | None:
        given = request.query_params.get("key", "").rpartition("key=")[2].strip()
        is_wanted = request.method == "GET" and "sec-purpose" not in request.headers  # no prefetch
        if is_wanted and is_same(given, self._ticket):
            self._ticket = secrets.token_urlsafe(24)
            request.scope["secret"] = self._only.for_the_page
            self._on_link(self.link)
            return None
        return locked("locked", was_tried=bool(given))


def locked(template: str, **values: object) -> Response:
    page = rendering.page(template, 401, **values)
    page.headers["www-authenticate"] = "Bearer"
    return page


def is_same(given: str, wanted: str) -> bool:
    return secrets.compare_digest(given.encode(errors="replace"), wanted.encode())


def _password(authorization: str) -> str:
    scheme, _, coded = authorization.partition(" ")
    try:
        return base64.b64decode(coded).decode().partition(":")[2] if scheme == "Basic" else ""
    except ValueError:
        return ""


def _adding(headers: Headers, send: Send) -> Send:
    async def sending(message: Message) -> None:
        if message["type"] == "http.response.start":
            MutableHeaders(scope=message).update(headers)
        await send(message)

    return sending
