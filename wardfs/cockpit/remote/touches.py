"""What a browser sends after a touch, and the signer that gets a command signed that way.

An action is run twice. The first time the signer refuses, and leaves a challenge for the answer's
`x-sign` header. The page has the passkey sign that, and sends the action again with `x-signed`.
"""

import base64
import json
from collections.abc import Callable

from wardfs import passkeys, signing
from wardfs.client import deferred
from wardfs.errors import Refused
from wardfs.messages import Assertion, Binary, Envelope, Message
from wardfs.messages.once import Once
from wardfs.signing import Passkey


class Touch(Assertion):
    """A passkey's answer to a challenge."""

    id: Binary  # of the passkey
    signature: Binary
    nonce: str  # as it came with the challenge
    challenge: Binary

    @property
    def assertion(self) -> Assertion:
        return Assertion(authenticator_data=self.authenticator_data, client_data=self.client_data)


def asking(statement: bytes, nonce: str, only: Passkey | None = None) -> dict[str, object]:
    """What a page needs in order to have a statement signed: by one passkey, or by any."""
    return {
        "challenge": base64.b64encode(passkeys.challenge(statement)).decode(),
        "nonce": nonce,
        "ids": [base64.b64encode(only.id).decode()] if only else [],
    }


class TouchSigner(deferred.Signer):
    """Signs for one HTTP request. `signed` is its `x-signed`, and `ask` sets `x-sign`."""

    def __init__(self, key: Passkey, signed: str | None, ask: Callable[[str], None]) -> None:
        self._key, self._signed, self._ask = key, signed, ask

    def sealed(self, ward_id: str, command: Message, lasts: float) -> Envelope:
        if getattr(command, "op", None) not in passkeys.MAY_SIGN:
            raise Refused("A passkey may not sign for that. Do it in a terminal, with your key.")
        if self._signed is None:
            _, statement = deferred.to_sign(ward_id, command, once := Once.lasting(lasts))
            self._ask(json.dumps(asking(statement, str(once), self._key)))
            raise Refused("Nothing was changed: that needs your passkey.")
        try:
            touch = Touch.model_validate_json(self._signed)
            unsigned, statement = deferred.to_sign(ward_id, command, Once.read(touch.nonce))
        except ValueError:
            raise Refused("Nothing was changed: the passkey's answer cannot be read.") from None
        if touch.challenge != passkeys.challenge(statement):
            raise Refused(
                "Nothing was changed: the ward has moved on while you signed. Look again."
            )
        signed = {"signature": touch.signature, "assertion": touch.assertion}
        return unsigned.model_copy(update={"key": signing.fingerprint(self._key), **signed})
