"""The principal's signatures in the ledger, each checked against the keys trusted at its time."""

import base64
import json
from collections.abc import Iterator
from typing import Any

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

from wardfs import signing
from wardfs.errors import BadInput
from wardfs.store.store import Store

Event = dict[str, Any]


class Signatures:
    """Is shown every event that the chain vouches for, in order."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._trusted: dict[str, Ed25519PublicKey] = {}
        self._good: object = None  # all events of one command have one proof

    def fault(self, event: Event) -> str | None:
        try:
            cause = self._judge(event.get("detail", {}).get("authorization", {}))
            self._follow_keys(event)
        except (AttributeError, BadInput, KeyError, TypeError, ValueError):
            cause = "has a key or a signature that cannot be read"
        return cause and f"ledger event {event['seq']} {cause}"

    def unlogged_keys(self) -> Iterator[str]:
        """After the last event."""
        in_force = self._store.principals.trusted().keys()
        for name in sorted(in_force - self._trusted.keys()):
            yield f"the key {name} is trusted, but not by the ledger's account"
        for name in sorted(self._trusted.keys() - in_force):
            yield f"the key {name} is not trusted, though the ledger has it"

    def _judge(self, proof: dict[str, str]) -> str | None:
        if "signature" not in proof or proof == self._good:
            return None
        if (key := self._trusted.get(proof["key"])) is None:
            return "was signed by a key that the ward did not trust then"
        statement, signature = proof["statement"], base64.b64decode(proof["signature"])
        if not signing.is_signed(key, signature, statement.encode()):
            return "has a signature that is not the principal's"
        if statement.split(" ")[1] != self._store.id:
            return "has a signature that was made for another ward"
        self._good = proof
        return None

    def _follow_keys(self, event: Event) -> None:
        if event["event"] == "protect" and event["seq"] == 1:
            lines = event["detail"]["principal_keys"]
        elif event["event"] == "key" and event.get("decision") in ("added", "recovered", "removed"):
            lines = [event["detail"]["public_key"]]
        else:
            return
        for key in map(signing.parse_public_line, lines):
            self._trusted[signing.fingerprint(key)] = key
            if event.get("decision") == "removed":
                del self._trusted[signing.fingerprint(key)]
                self._good = None


def signed_request(store: Store, event: Event) -> dict[str, Any] | None:
    """The request that an event quotes, if it is the one that its signed statement names."""
    try:
        request, proof = event["detail"]["request"], event["detail"]["authorization"]
        nonce = proof["statement"].split(" ")[2]
        statement = signing.statement(store.id, nonce, json.dumps(request)).decode()
        return dict(request) if "signature" in proof and statement == proof["statement"] else None
    except (AttributeError, IndexError, KeyError, TypeError, ValueError):
        return None
