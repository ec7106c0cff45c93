"""The cockpit's half of `key add --passkey`, which `client/invitation.py` describes.

The cockpit only carries the new public key from the browser to the command. The command has the
key that signs it in. An invitation lasts as long as the command's connection.
"""

import base64
import secrets
import socket
from contextlib import suppress
from dataclasses import dataclass, field

import trio
from webauthn import verify_registration_response
from webauthn.helpers.exceptions import WebAuthnException
from webauthn.helpers.structs import AuthenticatorAttestationResponse, RegistrationCredential

from wardfs import passkeys, signing
from wardfs.client import invitation
from wardfs.cockpit.access import is_same
from wardfs.cockpit.remote import touches
from wardfs.cockpit.remote.touches import Touch
from wardfs.cockpit.remote.trust import Trust
from wardfs.errors import Refused
from wardfs.messages import Binary, Message, line
from wardfs.signing import Passkey

_GONE = "That link has been used, or has expired. Run `wardfs key add --passkey` for a new one."
_UNFIT = "That passkey was not made for this page, or did not verify you. Try again."
_POLL = 20  # seconds that a page waits for the outcome, which is less than any proxy would
_LINGER = 60  # seconds for a page to fetch the outcome


class _Made(Message):
    """A passkey that the browser has just made."""

    id: Binary
    client_data: Binary
    attestation: Binary


class _Asked(Message):
    token: str
    made: _Made | None = None
    shown: Touch | None = None  # or a passkey that another ward trusts already


@dataclass(slots=True, eq=False)
class _Invitation:
    command: trio.SocketStream
    token: str = field(default_factory=lambda: secrets.token_urlsafe(18))
    statement: bytes = field(default_factory=lambda: b"wardfs:add:v1 " + secrets.token_bytes(32))
    is_open: bool = True
    is_added: bool = False
    ended: trio.Event = field(default_factory=trio.Event)


class Enrolments:
    def __init__(self, origin: str, trust: Trust) -> None:
        self._origin, self._trust = origin, trust
        self._invitations: list[_Invitation] = []

    async def serve(self, listener: socket.socket) -> None:
        wrapped = trio.SocketListener(trio.socket.from_stdlib_socket(listener))
        await trio.serve_listeners(self._invite, [wrapped])

    async def _invite(self, command: trio.SocketStream) -> None:
        self._invitations.append(invited := _Invitation(command))
        with suppress(trio.BrokenResourceError):
            # In the fragment, the token reaches no proxy's log.
            await command.send_all(line({"link": f"{self._origin}/passkey#{invited.token}"}))
            invited.is_added = await command.receive_some(1) == invitation.ADDED
        if invited.is_added:
            self._trust.expire()
        was_answered, invited.is_open = not invited.is_open, False
        invited.ended.set()
        await command.aclose()
        await trio.sleep(_LINGER if was_answered else 0)
        self._invitations.remove(invited)

    async def invitation(self, body: bytes) -> dict[str, object]:
        """Tell the page what it needs to make a passkey, and whether one could be shown instead."""
        invited = self._open(_Asked.model_validate_json(body))
        user = base64.b64encode(secrets.token_bytes(16)).decode()
        knows_some = bool(await self._known())
        return touches.asking(invited.statement, "") | {"user": user, "knows_some": knows_some}

    async def register(self, body: bytes) -> dict[str, str]:
        asked = _Asked.model_validate_json(body)
        statement = self._open(asked).statement
        key = (
            self._made(asked.made, statement) if asked.made else await self._shown(asked, statement)
        )
        invited = self._open(asked)  # another browser may have been quicker
        invited.is_open = False
        with suppress(trio.BrokenResourceError, trio.ClosedResourceError):
            await invited.command.send_all(line({"passkey": signing.public_line(key)}))
        return {"code": invitation.code_of(key)}

    async def outcome(self, body: bytes) -> dict[str, bool]:
        invited = self._find(_Asked.model_validate_json(body))
        with trio.move_on_after(_POLL):
            await invited.ended.wait()
        return {"has_ended": invited.ended.is_set(), "is_added": invited.is_added}

    def _made(self, made: _Made, statement: bytes) -> Passkey:
        response = AuthenticatorAttestationResponse(made.client_data, made.attestation)
        try:
            verified = verify_registration_response(
                credential=RegistrationCredential(signing.base64url(made.id), made.id, response),
                expected_challenge=passkeys.challenge(statement),
                expected_rp_id=signing.site_of(self._origin),
                expected_origin=self._origin,
                require_user_verification=True,
            )
        except (WebAuthnException, LookupError, TypeError, ValueError):
            raise Refused(_UNFIT) from None
        return Passkey(self._origin, verified.credential_id, verified.credential_public_key)

    async def _shown(self, asked: _Asked, statement: bytes) -> Passkey:
        touch = asked.shown
        for key in await self._known():
            if touch and touch.id == key.id:
                if passkeys.is_asserted(key, touch.signature, touch.assertion, statement):
                    return key
                raise Refused(_UNFIT)
        raise Refused("No ward here trusts that passkey. Make a new one.")

    async def _known(self) -> set[Passkey]:
        return await trio.to_thread.run_sync(self._trust.passkeys, abandon_on_cancel=True)

    def _find(self, asked: _Asked) -> _Invitation:
        for each in self._invitations:
            if is_same(asked.token, each.token):
                return each
        raise Refused(_GONE)

    def _open(self, asked: _Asked) -> _Invitation:
        if not (found := self._find(asked)).is_open:
            raise Refused(_GONE)
        return found
