"""The hub's copy of each ledger: it takes events in, once and in order, and reads them back.

The hub says after which event a host is to go on, and takes nothing else. So a link remembers
nothing, and whatever is repeated, late or lost on the way does no harm.
"""

import asyncio
import heapq
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from dataclasses import dataclass, field

from wardfs.fleet import protocol
from wardfs.fleet.hub import witness
from wardfs.fleet.hub.storage import Storage
from wardfs.fleet.hub.witness import Search, Tip
from wardfs.fleet.protocol import Batch
from wardfs.messages.excerpts import Excerpt
from wardfs.messages.health import Cause

_PAGE_BYTES, _PAGE_BATCHES = 1 << 19, 50

# Is given a host, a ward, a finding, and the end of the ledger that the finding is about.
OnFinding = Callable[[str, str, Cause, str], Awaitable[None]]


@dataclass(slots=True)
class _Ledger:
    tip: Tip | None = None  # None until it is read from the stream
    search: Search | None = None
    turn: asyncio.Lock = field(default_factory=asyncio.Lock)


class Ledgers:
    def __init__(self, storage: Storage, on_finding: OnFinding) -> None:
        self._storage, self._on_finding = storage, on_finding
        self._known: dict[tuple[str, str], _Ledger] = {}

    async def wanted(self, host: str, wards: dict[str, protocol.Reported]) -> dict[str, int]:
        """For each ledger that is not all here, the event after which its host is to go on."""
        answering = {ward: each for ward, each in wards.items() if each.head is not None}
        unread = (ward for ward in answering if self._of(host, ward).tip is None)
        await asyncio.gather(*(self._settled_tip(host, ward) for ward in unread))
        wanted = {}
        for ward, said in answering.items():
            ledger = self._of(host, ward)
            tip = ledger.tip or await self._settled_tip(host, ward)
            if (said.head, said.hash) != (tip.seq, tip.hash):
                wanted[ward] = ledger.search.next if ledger.search else tip.seq
            else:
                ledger.search = None
        return wanted

    async def take(self, host: str, ward: str, directory: str, excerpt: Excerpt) -> int | None:
        """Check and store an excerpt. Returns the event to go on after, or None at the end."""
        ledger = self._of(host, ward)
        async with ledger.turn:
            tip, search = await self._tip(host, ward), ledger.search
            if excerpt.after != (expected := search.next if search else tip.seq):
                return expected
            if search is None and not tip.is_followed_by(excerpt):
                await self._on_finding(host, ward, witness.suspicion(tip), tip.hash)
                ledger.search = Search(differs=tip.seq)
                return ledger.search.next
            if search and not search.is_over:
                search.learn(is_shared=excerpt.previous == await self._hash_at(tip, search.next))
                return search.next
            finding = witness.parting(tip, excerpt) if search else witness.fault(tip, excerpt)
            if finding:  # first, so that no crash can leave new events with no finding
                await self._on_finding(host, ward, finding, tip.hash)
            if finding or excerpt.bodies:
                batch = Batch(
                    host=host,
                    ward=ward,
                    directory=directory,
                    received=time.time_ns(),
                    earlier=tip.place,
                    excerpt=excerpt,
                    finding=finding.detail if finding else None,
                )
                ledger.tip = ledger.search = None  # if this fails, it may have been stored or not
                ledger.tip = _tip_of(await self._storage.append(batch), batch)
            return excerpt.last if excerpt.last < excerpt.head else None

    async def page(self, asked: protocol.ReadLog) -> protocol.LogPage:
        """Walk back through the whole stream, or from batch to batch of each chosen ward."""
        places = await self._storage.places()
        newest, oldest = places.stop - 1, max(places.start, asked.after + 1)
        starts = asked.cursor
        if starts is None and asked.wards is None:
            starts = [newest]
        elif starts is None:
            starts = [(await self._settled_tip(*each)).place for each in asked.wards or ()]
        ahead = sorted(-place for place in starts if place >= oldest)
        batches, size = list[Batch](), 0
        while ahead and size < _PAGE_BYTES and len(batches) < _PAGE_BATCHES:
            batch = await self._storage.batch(place := -heapq.heappop(ahead))
            if batch and place <= newest:  # a later one is for the next look
                batches.append(batch)
                size += len(batch.directory) + sum(len(body) + 3 for body in batch.excerpt.bodies)
            earlier = place - 1 if asked.wards is None else batch.earlier if batch else 0
            if earlier >= oldest:
                heapq.heappush(ahead, -earlier)
        return protocol.LogPage(batches=batches, newest=newest, cursor=[-each for each in ahead])

    def _of(self, host: str, ward: str) -> _Ledger:
        return self._known.get((host, ward)) or self._known.setdefault((host, ward), _Ledger())

    async def _settled_tip(self, host: str, ward: str) -> Tip:
        async with self._of(host, ward).turn:
            return await self._tip(host, ward)

    async def _tip(self, host: str, ward: str) -> Tip:
        if (ledger := self._of(host, ward)).tip is None:
            found = await self._storage.last_batch(host, ward)
            ledger.tip = _tip_of(*found) if found else Tip()
        return ledger.tip

    async def _hash_at(self, tip: Tip, seq: int) -> str | None:
        async for batch in self._backwards(tip.place):
            if batch.excerpt.after <= seq:
                return witness.hash_at(batch.excerpt, seq)
        return None

    async def _backwards(self, place: int) -> AsyncIterator[Batch]:
        while place and (batch := await self._storage.batch(place)):
            yield batch
            place = batch.earlier


def _tip_of(place: int, batch: Batch) -> Tip:
    return Tip(batch.excerpt.last, batch.excerpt.hash, batch.excerpt.key, place)
