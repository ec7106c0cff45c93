"""Lets a browser in by a passkey that a ward trusts. It can then look, and no more than that."""

import hmac
import re
import secrets
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any
from urllib.parse import urlsplit

import trio
from pydantic import ValidationError
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response

from wardfs import passkeys
from wardfs.cockpit import rendering
from wardfs.cockpit.access import Access, Headers, Session, is_same, locked
from wardfs.cockpit.remote import touches
from wardfs.cockpit.remote.enrolment import Enrolments
from wardfs.cockpit.remote.touches import Touch, TouchSigner
from wardfs.cockpit.remote.trust import Trust, WardsOf
from wardfs.cockpit.wards import Wards
from wardfs.errors import BadInput, Refused, WardError
from wardfs.messages.once import Once
from wardfs.signing import Passkey

_SESSION_LIFE = 12 * 3600  # seconds
_CHALLENGE_LIFE = 600
_MOST_SESSIONS = 100
_LONGEST_BODY = 1 << 16
_OF_A_WARD = re.compile("/w/([^/]+)(/.*)")
_UNKNOWN = (
    "No ward that is up trusts that passkey. Choose another, or add it in a terminal with "
    "`wardfs key add --passkey`."
)


@dataclass(frozen=True, slots=True)
class _SignedIn(Session):
    key: Passkey = field(kw_only=True)
    ends: float = field(default_factory=lambda: time.time() + _SESSION_LIFE)


class PasskeyAccess(Access):
    def __init__(self, url: str, loopback: str, wards: Wards) -> None:
        """`loopback` is where the proxy connects, which some proxies put in `Host`."""
        super().__init__(url, {urlsplit(url).netloc, loopback})
        self._trust = Trust(wards, url)
        self._sessions: list[_SignedIn] = []
        # Challenges are sealed and not stored, so that no stranger can crowd the owner's out.
        self._seal = secrets.token_bytes(32)
        self._answered: set[Once] = set()
        self.enrolments = enrolments = Enrolments(url, self._trust)
        self._routes: dict[str, Callable[[bytes], Awaitable[Any]]] = {
            "/passkey/challenge": self._challenge,
            "/passkey/sign-in": self._sign_in,
            "/passkey/invitation": enrolments.invitation,
            "/passkey/register": enrolments.register,
            "/passkey/outcome": enrolments.outcome,
        }

    def _session(self, secret: str) -> Session | None:
        found = next((each for each in self._sessions if is_same(secret, each.secret)), None)
        is_live = found and time.time() < found.ends and self._trust.is_trusted(found.key)
        return found if is_live else None

    def _equip(self, request: Request, session: Session, answer_headers: Headers) -> None:
        assert isinstance(session, _SignedIn)
        ask = partial(answer_headers.__setitem__, "x-sign")
        request.scope["key"] = TouchSigner(session.key, request.headers.get("x-signed"), ask)
        request.scope["wards"] = WardsOf(self._trust, session.key)
        if found := _OF_A_WARD.fullmatch(request.scope["path"]):
            request.scope["path"] = f"/w/{self._trust.full_name(found[1])}{found[2]}"

    def _suits(self, session: Session, page: str) -> bool:
        """A link to a ward of another passkey's gets a new sign-in."""
        assert isinstance(session, _SignedIn)
        found = _OF_A_WARD.fullmatch(page)
        return not found or self._trust.is_trusted(session.key, self._trust.full_name(found[1]))

    async def _meet_stranger(self, request: Request) -> Response:
        path = request.scope["path"]
        if path == "/passkey" and request.method == "GET":
            return rendering.page("add_passkey", 200, address=self.address)
        if path not in self._routes or request.method != "POST":
            return locked("sign_in", address=self.address)
        try:
            return JSONResponse(await self._routes[path](await _body(request)))
        except (ValidationError, ClientDisconnect):
            return JSONResponse({"said": "The cockpit cannot read that. Reload the page."}, 400)
        except WardError as error:
            return JSONResponse({"said": str(error)}, 400 if isinstance(error, BadInput) else 403)

    async def _challenge(self, _: bytes) -> dict[str, object]:
        once = Once.lasting(_CHALLENGE_LIFE)
        return touches.asking(self._statement(once), str(once))

    def _statement(self, once: Once) -> bytes:
        """What is signed to sign in. It starts as no request's statement does."""
        return b"wardfs:sign-in:v1 " + hmac.digest(self._seal, str(once).encode(), "sha256")

    async def _sign_in(self, body: bytes) -> dict[str, str]:
        touch = Touch.model_validate_json(body)
        known = await trio.to_thread.run_sync(self._trust.passkeys, abandon_on_cancel=True)
        if (key := next((each for each in known if each.id == touch.id), None)) is None:
            raise Refused(_UNKNOWN)
        self._spend(touch, key)
        self._sessions = [*self._sessions[1 - _MOST_SESSIONS :], session := _SignedIn(key=key)]
        return {"secret": session.for_the_page}

    def _spend(self, touch: Touch, key: Passkey) -> None:
        """Use up the challenge that a touch answers, or refuse."""
        refusal = Refused("That sign-in is too old, or was not made for this page. Try again.")
        try:
            once = Once.read(touch.nonce)
        except ValueError:
            raise refusal from None
        now, statement = time.time(), self._statement(once)
        if once in self._answered or once.expires < now:
            raise refusal
        if not passkeys.is_asserted(key, touch.signature, touch.assertion, statement):
            raise refusal
        self._answered = {once, *(each for each in self._answered if each.expires >= now)}


async def _body(request: Request) -> bytes:
    body = b""
    async for chunk in request.stream():
        if len(body := body + chunk) > _LONGEST_BODY:
            raise BadInput("That is too long for a passkey's answer.")
    return body
