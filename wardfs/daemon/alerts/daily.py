"""Sends the digest each day, to the receivers that asked for it."""

from collections.abc import Callable
from datetime import datetime, time, timedelta
from math import inf

import trio

from wardfs.daemon.alerts import links, wording
from wardfs.daemon.alerts.delivery import DIGEST, Deliveries
from wardfs.gate.gate import Gate
from wardfs.home import Record
from wardfs.operations.digest.gathering import Gathering
from wardfs.store.failures import logged
from wardfs.store.files import alert_files
from wardfs.store.files.alert_files import Memory, Notice, Subscription
from wardfs.store.store import Store

_DAY = 24 * 3600 * 10**9
_LONGEST_SLEEP = 600  # seconds: trio's clock stops while the machine sleeps
_FAILED = "The digest could not be made, as the store could not be read. Run: wardfs status"


def next_time(at: str, after: int) -> int:
    """When the local clock next shows HH:MM."""
    day = datetime.fromtimestamp(after // 10**9).date()
    moments = (datetime.combine(day + timedelta(n), time.fromisoformat(at)) for n in range(3))
    return next(n for n in (int(each.timestamp()) * 10**9 for each in moments) if n > after)


def _latest(now: int, *moments: int) -> int:
    """The latest of them that has been. The clock may have been set back past the others."""
    return max((each for each in moments if each <= now), default=0)


class Daily:
    def __init__(
        self, store: Store, gate: Gate, record: Record, memory: Memory, deliveries: Deliveries
    ) -> None:
        self._store, self._gate, self._record = store, gate, record
        self._memory, self._deliveries = memory, deliveries
        self._woken = trio.Event()

    def wake(self) -> None:
        """Look at the receivers again."""
        self._woken.set()

    async def run(self, on_posted: Callable[[], None]) -> None:
        while True:
            self._woken = trio.Event()
            if await self.post():
                on_posted()
            pause = (min(self._times().values(), default=inf) - self._store.clock()) / 1e9
            with trio.move_on_after(inf if pause == inf else min(max(0, pause), _LONGEST_SLEEP)):
                await self._woken.wait()

    def next_due(self) -> float:
        return min(self._times().values(), default=inf)

    async def post(self) -> bool:
        """Queue the digests that are due. After days with no daemon, one covers them all."""
        now, boxes = self._store.clock(), self._memory.outboxes
        due = [name for name, moment in self._times().items() if moment <= now]
        for name in due:
            if wish := self._wish(name):
                last, earliest = boxes[name].digested, min(wish.made, now) - _DAY
                since = max(last, earliest) if 0 < last <= now else now - _DAY
                text = await self._text(since, with_text=wish.text)
                boxes = self._memory.outboxes
                if self._wish(name) == wish:  # the owner may have changed it meanwhile
                    boxes[name].digested = now
                    self._deliveries.post(Notice(time=now, topic=DIGEST, text=text), only=name)
                    alert_files.save_memory(self._record.state, self._memory)
        return bool(due)

    def _wish(self, name: str) -> Subscription | None:
        receiver = self._deliveries.receivers.get(name)
        return receiver.digest if receiver else None

    def _times(self) -> dict[str, int]:
        """When each receiver's next digest is due."""
        now, boxes = self._store.clock(), self._memory.outboxes
        return {
            name: next_time(wish.at, _latest(now, wish.made, boxes[name].digested))
            for name in self._deliveries.receivers
            if (wish := self._wish(name))
        }

    async def _text(self, since: int, *, with_text: bool) -> str:
        with logged("The digest could not be made"):
            gathering = Gathering(self._store, self._gate, self._record.directory, since)
            for _ in gathering.work():
                await trio.lowlevel.checkpoint()
            text = wording.digest(gathering.result, since, with_text=with_text)
            return links.with_link(self._store, text)
        return _FAILED
