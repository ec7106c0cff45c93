"""Judges a ward's ledger against what the hub has seen of it. It does no I/O.

A ledger that is cut, or put back to an older copy, is sound in itself. Only someone who remembers
its end can tell.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from blake3 import blake3

from wardfs import signing
from wardfs.errors import BadInput
from wardfs.messages.excerpts import Excerpt
from wardfs.messages.health import Cause
from wardfs.text import counted

_public_key = lru_cache(maxsize=1 << 17)(signing.parse_public_line)


class Tip(NamedTuple):
    """The end of a ledger, as the hub has it."""

    seq: int = 0
    hash: str = ""
    key: str = ""
    place: int = 0  # of its last batch in the stream

    def is_followed_by(self, excerpt: Excerpt) -> bool:
        return not self.seq or (excerpt.previous == self.hash and excerpt.head >= self.seq)


@dataclass(slots=True)
class Search:
    """Looks for the last event that both share: back in growing steps, and then by halves."""

    differs: int
    shared: int = 0
    step: int = 1

    @property
    def is_over(self) -> bool:
        return self.differs - self.shared <= 1

    @property
    def next(self) -> int:
        """The event to compare next or, once the search is over, the last shared one."""
        return max(self.differs - self.step, (self.shared + self.differs) // 2)

    def learn(self, *, is_shared: bool) -> None:
        if is_shared:
            self.shared = self.next
        else:
            self.differs = self.next
        self.step *= 2


def hash_at(excerpt: Excerpt, seq: int) -> str:
    """The hash of an event in an excerpt, or of the one before it."""
    if seq >= excerpt.last:
        return excerpt.hash
    return next((h.hex() for at, h in enumerate(_hashes(excerpt), excerpt.after) if at == seq), "")


def _hashes(excerpt: Excerpt) -> Iterator[bytes]:
    yield (digest := bytes.fromhex(excerpt.previous))
    for body in excerpt.bodies:
        yield (digest := blake3(digest + body.encode("utf-8", "replace")).digest())


def fault(tip: Tip, excerpt: Excerpt) -> Cause | None:
    """What is wrong with events that come next."""
    if tip.key and excerpt.key != tip.key:
        return _finding("replaced", f"After event {excerpt.after}, another key signs its ledger.")
    if _is_sound(excerpt):
        return None
    return _finding(
        "altered",
        f"Events {excerpt.after + 1} to {excerpt.last} do not fit their hashes or their signature.",
    )


def _is_sound(excerpt: Excerpt) -> bool:
    count, stated = len(excerpt.bodies), bytes.fromhex(excerpt.hash)
    *_, digest = _hashes(excerpt)
    is_chained = digest == stated or (excerpt.is_abridged and count == 1)
    if not is_chained or count != excerpt.last - excerpt.after:
        return False
    try:
        key, framed = _public_key(excerpt.key), b"wardfs:event:v1 " + stated
    except BadInput:
        return False
    return not count or signing.is_signed(key, excerpt.signature, framed)


def suspicion(tip: Tip) -> Cause:
    """What is known before the search."""
    return _finding("changed", f"Its ledger no longer has event {tip.seq} as the hub saw it.")


def parting(tip: Tip, excerpt: Excerpt) -> Cause:
    """What became of a ledger, given the events after the last one that is shared."""
    lost = f"The hub keeps the {counted(tip.seq - excerpt.after, 'event')} that the host has lost."
    if excerpt.key != tip.key:
        return _finding("replaced", f"Its ledger is another one, with another key. {lost}")
    if excerpt.head <= excerpt.after:
        told = f"Its ledger had {tip.seq} events, and now ends at {excerpt.head}"
        return _finding("cut", f"{told}: it was cut, or put back to an older copy. {lost}")
    told = f"After event {excerpt.after}, its ledger is not what the hub saw"
    how = "it was rewritten, or put back to an older copy and used since"
    return _finding("forked", f"{told}: {how}. {lost}")


def twin(other_host: str) -> Cause:
    told = f"The same ward runs on {other_host} too, so its ledger has two ends. Keep only one."
    return _finding("forked", told)


def _finding(what: str, detail: str) -> Cause:
    return Cause(kind="ledger", words=f"ledger {what}", detail=detail)
