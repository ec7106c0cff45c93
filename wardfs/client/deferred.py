"""Signs a request with no daemon at hand. `connection.deliver` takes it there, now or later."""

import json
from abc import ABC, abstractmethod

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from wardfs import signing
from wardfs.errors import BadInput
from wardfs.messages import Envelope, Message
from wardfs.messages.once import LONGEST_LIFE, Once
from wardfs.messages.recorded import recorded


class Signer(ABC):
    """A key that is somewhere else, and so cannot sign within the life of a daemon's nonce."""

    @abstractmethod
    def sealed(self, ward_id: str, command: Message, lasts: float) -> Envelope:
        """Sign a command, or raise `Refused` to say what must happen first."""


Key = Ed25519PrivateKey | Signer
AT_ONCE = 600  # seconds of life for a request that is delivered as soon as it is signed


def sealed(ward_id: str, command: Message, key: Key, lasts: float = AT_ONCE) -> Envelope:
    """Sign a command that works once, on that ward alone, within `lasts` seconds."""
    if lasts > LONGEST_LIFE:
        raise BadInput(f"A decision can wait for at most {LONGEST_LIFE // 86400} days.")
    if isinstance(key, Signer):
        return key.sealed(ward_id, command, lasts)
    unsigned, statement = to_sign(ward_id, command, Once.lasting(lasts))
    name = signing.fingerprint(key.public_key())
    return unsigned.model_copy(update={"key": name, "signature": key.sign(statement)})


def to_sign(ward_id: str, command: Message, once: Once) -> tuple[Envelope, bytes]:
    """A command's envelope with no signature yet, and the statement that a key must sign for it."""
    text = json.dumps(command.model_dump())
    digest = signing.digest_of(recorded(text, command))
    statement = signing.statement_over(ward_id, str(once), digest)
    return Envelope(request=text, once=str(once), digest=digest), statement
