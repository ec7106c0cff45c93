"""The ward's own signing key, and the list of principal's keys that it trusts."""

import hmac
from pathlib import Path
from typing import NamedTuple

from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from wardfs import disk, signing
from wardfs.errors import StoreBroken
from wardfs.signing import Passkey, PublicKey
from wardfs.store.database import Database
from wardfs.store.failures import WAY_BACK
from wardfs.text import visible


class WardKey:
    """Signs the ledger and each surface's current version. It grants no authority."""

    def __init__(self, file: Path) -> None:
        try:
            key = serialization.load_ssh_private_key(file.read_bytes(), None)
        except (OSError, ValueError, TypeError):
            key = None
        if not isinstance(key, Ed25519PrivateKey):
            raise StoreBroken(f"The ledger's key {file} is missing or damaged. {WAY_BACK}")
        self._private = key
        self._public = key.public_key()
        self.fingerprint = signing.fingerprint(self._public)
        self.public_line = signing.public_line(self._public)

    @classmethod
    def create(cls, file: Path) -> "WardKey":
        disk.create(file, signing.private_text(Ed25519PrivateKey.generate()), 0o600)
        return cls(file)

    def sign(self, purpose: bytes, message: bytes) -> bytes:
        return self._private.sign(_framed(purpose, message))

    def signed(self, purpose: bytes, message: bytes, signature: bytes) -> bool:
        """Check a signature by signing anew, which takes a third of the time of verifying."""
        is_ours = hmac.compare_digest(self.sign(purpose, message), signature)
        return is_ours or signing.is_signed(self._public, signature, _framed(purpose, message))


def _framed(purpose: bytes, message: bytes) -> bytes:
    return b"wardfs:" + purpose + b":v1 " + message


class PrincipalKey(NamedTuple):
    fingerprint: str
    key: PublicKey
    comment: str
    added: int
    removed: int | None


class PrincipalKeys:
    """The principal's keys. A removed one stays, so that its old signatures can be checked."""

    def __init__(self, db: Database) -> None:
        self._db = db

    def trust(self, key: PublicKey, now: int, comment: str = "") -> None:
        line = f"{signing.public_line(key)} {visible(comment)}".strip()
        self._db.rows(
            "REPLACE INTO principal_keys VALUES (?, ?, ?, NULL)",
            *(signing.fingerprint(key), line, now),
        )

    def remove(self, fingerprint: str, now: int) -> None:
        self._db.rows(
            "UPDATE principal_keys SET removed = ? WHERE fingerprint = ?", now, fingerprint
        )

    def ever(self) -> list[PrincipalKey]:
        rows = self._db.rows(
            "SELECT fingerprint, public_key, added, removed FROM principal_keys ORDER BY added"
        )
        return [
            PrincipalKey(name, *signing.parse_any(line), added, removed)
            for name, line, added, removed in rows
        ]

    def trusted(self) -> dict[str, PublicKey]:
        return {each.fingerprint: each.key for each in self.ever() if each.removed is None}

    def cockpit(self) -> str | None:
        """Where the newest trusted passkey signs. The owner signed that address in with it."""
        origins = [key.origin for key in self.trusted().values() if isinstance(key, Passkey)]
        return origins[-1] if origins else None
