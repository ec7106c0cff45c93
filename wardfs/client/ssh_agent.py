"""The Ed25519 keys in the ssh-agent that SSH_AUTH_SOCK names, whether its own or forwarded."""

import os
import socket
import struct
from collections.abc import Collection
from contextlib import suppress
from io import BytesIO
from typing import Any, NoReturn, Self, TypeVar

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

from wardfs import signing
from wardfs.errors import Refused

# Messages of the agent protocol, as OpenSSH's authfd.h numbers them.
_LIST, _KEYS, _SIGN, _SIGNATURE = b"\x0b", b"\x0c", b"\x0d", b"\x0e"
_LONGEST = 256 << 10  # of an answer, as in OpenSSH
_LISTS_WITHIN = 5  # seconds
_SIGNS_WITHIN = 25  # a person may have to confirm it, and the daemon's nonce lives for 30
_KEY_BYTES, _SIGNATURE_BYTES = 32, 64

K = TypeVar("K")


class AgentKey(Ed25519PrivateKey):
    """A key whose private half stays in the ssh-agent."""

    def __init__(self, address: str, public: Ed25519PublicKey) -> None:
        self.address, self._public = address, public
        self.fingerprint = signing.fingerprint(public)

    def public_key(self) -> Ed25519PublicKey:
        return self._public

    def sign(self, data: Any) -> bytes:
        request = _SIGN + _string(signing.blob(self._public)) + _string(bytes(data)) + bytes(4)
        try:
            answer = _exchange(self.address, request, _SIGNS_WITHIN)
        except TimeoutError:
            raise Refused(
                f"Nothing was signed: your ssh-agent did not answer in {_SIGNS_WITHIN} seconds. "
                "Try again, and confirm the use of the key if it asks."
            ) from None
        except (OSError, ValueError):
            raise Refused(
                "Nothing was signed: your ssh-agent has gone. If it was forwarded, log in again "
                "with `ssh -A`, and start this command from there."
            ) from None
        signature = answer[-_SIGNATURE_BYTES:]
        if answer[:1] != _SIGNATURE or not signing.is_signed(self._public, signature, data):
            raise Refused(
                f"Nothing was signed: your ssh-agent refused to use the key {self.fingerprint}. "
                "Check that `ssh-add -l` lists it. A key added with `ssh-add -c` needs your yes, "
                "through an ssh-askpass program."
            )
        return signature

    def private_bytes(self, *_: Any, **__: Any) -> NoReturn:
        raise TypeError("An ssh-agent does not give out its keys.")

    private_bytes_raw = private_bytes

    def __copy__(self) -> Self:
        return self

    def __deepcopy__(self, memo: object) -> Self:
        return self


def address() -> str | None:
    return os.environ.get("SSH_AUTH_SOCK") or None


def keys() -> list[AgentKey] | None:
    """Its keys of the one type that a ward can trust. None if no ssh-agent answers."""
    if (place := address()) is None:
        return None
    with suppress(OSError, ValueError):
        answer = BytesIO(_exchange(place, _LIST, _LISTS_WITHIN))
        found = []
        for _ in range(int.from_bytes(answer.read(4)) if answer.read(1) == _KEYS else 0):
            blob, _comment = _read_string(answer), _read_string(answer)
            if blob.startswith(_string(b"ssh-ed25519")):
                found.append(
                    AgentKey(place, Ed25519PublicKey.from_public_bytes(blob[-_KEY_BYTES:]))
                )
        return found
    return None


def one_of(fingerprints: Collection[str]) -> AgentKey | None:
    """The first key that it holds, of those named."""
    held = keys() if fingerprints else None
    return next((key for key in held or () if key.fingerprint in fingerprints), None)


def in_place_of(key: K, trusted: Collection[str]) -> K | AgentKey:
    """The key itself, unless a ward does not trust it but does trust one in the ssh-agent."""
    if not isinstance(key, Ed25519PrivateKey) or signing.fingerprint(key.public_key()) in trusted:
        return key
    return one_of(trusted) or key


def _exchange(place: str, request: bytes, patience: int) -> bytes:
    with socket.socket(socket.AF_UNIX) as link, link.makefile("rb") as answers:
        link.settimeout(patience)
        link.connect(place)
        link.sendall(_string(request))
        return _read_string(answers)


def _string(data: bytes) -> bytes:
    return struct.pack(">I", len(data)) + data


def _read_string(source: Any) -> bytes:
    length = int.from_bytes(head := source.read(4))
    data: bytes = source.read(min(length, _LONGEST))
    if len(head) < 4 or len(data) < length:
        raise ValueError("the answer is cut short")
    return data
