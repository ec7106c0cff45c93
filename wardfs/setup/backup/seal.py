"""The principal's signature on a file that leaves: a backup, or a `.weave` file."""

import json
from typing import Any, ClassVar, Literal, Self

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from pydantic import ConfigDict

from wardfs import signing
from wardfs.errors import BadInput
from wardfs.messages import Message


class Seal(Message):
    """The signature is over all other fields. `digest` stands for the rest of the file."""

    model_config = ConfigDict(extra="forbid", strict=True)
    purpose: ClassVar[str]

    format: Literal[1] = 1
    digest: str
    signer: str = ""
    signature: str = ""

    def signed(self, key: Ed25519PrivateKey) -> Self:
        named = self.model_copy(update={"signer": signing.public_line(key.public_key())})
        return named.model_copy(update={"signature": key.sign(named._statement()).hex()})

    @classmethod
    def checked(cls, said: Any, digest: str) -> Self:
        if isinstance(said, dict) and type(said.get("format")) is int and said["format"] > 1:
            raise BadInput("It was made by a newer wardfs. Upgrade this one.")
        try:
            seal = cls.model_validate(said)
            key, signature = signing.parse_public_line(seal.signer), bytes.fromhex(seal.signature)
            is_good = seal.digest == digest and signing.is_signed(key, signature, seal._statement())
        except (ValueError, BadInput):
            is_good = False
        if not is_good:
            raise BadInput(
                "Its signature does not match: it was edited or damaged after it was made. "
                "Get a fresh copy."
            )
        return seal

    @property
    def fingerprint(self) -> str:
        return signing.fingerprint(signing.parse_public_line(self.signer))

    def _statement(self) -> bytes:
        said = self.model_dump(exclude={"signature"})
        return f"wardfs:{self.purpose}:v1 ".encode() + canonical(said)


def canonical(value: Any) -> bytes:
    """JSON that is the same for any indentation, line ends or order of keys."""
    return json.dumps(value, sort_keys=True, separators=(",", ":")).encode()
