"""Simulated wards: ledgers that are chained and signed as real ones are, with no daemon."""

import json
import uuid

from blake3 import blake3
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from wardfs import signing
from wardfs.fleet.protocol import Reported
from wardfs.messages.excerpts import Excerpt
from wardfs.messages.health import Summary

APPEND = {
    "time": 1_798_585_000_000_000_000,
    "event": "append",
    "writer": "familiar",
    "path": "memory/2026-12-29.md",
    "channel": "Mutation",
    "decision": "permitted",
    "uid": 1000,
    "chain": ["bash[4711]", "node[4700]", "systemd[900]"],
    "version": 12,
    "hash": "5f" * 32,
    "handle": "8d1c2f6a9b3e",
    "process": "4711-123456-9a8b7c6d",
}


class Ledger:
    def __init__(self):
        self.id, self._key = str(uuid.uuid4()), Ed25519PrivateKey.generate()
        self._public = signing.public_line(self._key.public_key())
        self.bodies, self.hashes, self._signatures = [], [blake3(self.id.encode()).digest()], [b""]
        self.head = 0  # events past this are made, but have not happened yet

    def grow(self, count, **fields):
        for _ in range(count):
            said = {"seq": len(self.bodies) + 1, **APPEND, **fields}
            self.bodies.append(body := json.dumps(said, separators=(",", ":")))
            self.hashes.append(digest := blake3(self.hashes[-1] + body.encode()).digest())
            self._signatures.append(self._key.sign(b"wardfs:event:v1 " + digest))
        self.head = len(self.bodies)
        return self

    def cut(self, head):
        del self.bodies[head:], self.hashes[head + 1 :], self._signatures[head + 1 :]
        self.head = head
        return self

    def excerpt(self, after, most=200):
        last = max(after, min(after + most, self.head))
        is_there = after <= self.head
        return Excerpt(
            key=self._public,
            head=self.head,
            after=after,
            previous=self.hashes[after].hex() if is_there else "",
            bodies=self.bodies[after:last],
            last=last,
            hash=self.hashes[last].hex() if is_there else "",
            signature=self._signatures[last] if last > after else b"",
        )


class Host:
    """What a link's `Sender` reads."""

    def __init__(self, ledgers):
        self.ledgers = {each.id: each for each in ledgers}

    async def reports(self):
        return {
            ward: Reported(
                summary=Summary(id=ward, directory=f"/srv/{ward[:8]}", mark=str(each.head)),
                head=each.head,
                hash=each.hashes[each.head].hex(),
            )
            for ward, each in self.ledgers.items()
        }

    async def excerpt(self, ward, after):
        return self.ledgers[ward].excerpt(after)
