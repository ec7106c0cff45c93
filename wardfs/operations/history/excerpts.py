"""Hands out the ledger's rows as they are, a few at a time, for a witness."""

import json

from wardfs.messages.excerpts import Excerpt, TakeExcerpt
from wardfs.operations.call import Call, Done

_MOST_EVENTS = 200  # about a millisecond, for which the mount waits
_MOST_BYTES = 1 << 18
_LARGEST_EVENT = 1 << 20


def take(call: Call, query: TakeExcerpt) -> Done:
    ledger = call.store.ledger
    head = ledger.head()
    after = head if query.after is None else query.after
    previous = ledger.hash_of(after) if after else ledger.origin
    last, digest, signature = after, previous, b""
    bodies, size, is_abridged = list[str](), 0, False
    for seq, _, body, its_hash, its_signature in ledger.page(after, _MOST_EVENTS):
        size += len(body)
        if bodies and size > _MOST_BYTES:
            break
        is_abridged = len(body) > _LARGEST_EVENT
        bodies.append(_stand_in(call, seq) if is_abridged else body.decode("ascii", "replace"))
        last, digest, signature = seq, its_hash, its_signature
    found = Excerpt(
        key=call.store.key.public_line,
        head=head,
        after=after,
        previous=_spelled(previous),
        bodies=bodies,
        last=last,
        hash=_spelled(digest),
        signature=signature,
        is_abridged=is_abridged,
    )
    return Done(found)


def _spelled(digest: bytes | None) -> str:
    return digest.hex() if digest and len(digest) == 32 else ""


def _stand_in(call: Call, seq: int) -> str:
    (said,) = call.store.ledger.newest(None, seq + 1, 1, seq - 1)
    kept = {name: said.get(name) for name in ("seq", "time", "event", "writer", "path", "decision")}
    return json.dumps({**kept, "reason": "the rest is too large to send: read it on its host"})
