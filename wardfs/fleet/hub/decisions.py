"""Signed decisions on their way to a ward. Each waits in JetStream until its ward has answered.

The hub cannot tell a good signature from a bad one, and need not: the ward checks each, and takes
none twice. So a decision whose answer was lost is simply delivered again.
"""

import asyncio
import logging
import time
from collections import defaultdict
from collections.abc import Awaitable, Callable
from contextlib import suppress

from wardfs.errors import NoDaemon, OverLimit, Refused, WardError
from wardfs.fleet.hub.storage import Storage
from wardfs.fleet.protocol import Decision, Delivery
from wardfs.fleet.wire import Unreachable, Wire
from wardfs.messages import once

log = logging.getLogger(__name__)

_MOST = 1000  # for one host
_WAIT = 20  # seconds for which an owner waits for the ward's answer


class Decisions:
    def __init__(
        self, storage: Storage, wire: Wire, on_failure: Callable[[Decision, str], Awaitable[None]]
    ) -> None:
        self._storage, self._wire, self._on_failure = storage, wire, on_failure
        self._queues: dict[str, dict[str, Decision]] = defaultdict(dict)
        self._listeners: dict[str, asyncio.Future[Delivery]] = {}
        self._turns: dict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._tasks: set[asyncio.Task[None]] = set()

    async def load(self) -> None:
        async for each in self._storage.every("decision", Decision):
            self._queues[each.host][each.id] = each

    def proposals(self, host: str, ward: str | None) -> list[int]:
        queued = self._queues.get(host, {}).values()
        return [number for each in queued if each.ward == ward for number in each.proposals]

    async def submit(self, decision: Decision) -> Delivery:
        """Keep a decision, and try to deliver it now. Raises the ward's refusal."""
        if len(queue := self._queues[decision.host]) >= _MOST:
            raise OverLimit(f"{_MOST:,} decisions wait for {decision.host}. Bring it back first.")
        await self._storage.put("decision", decision.id, decision)
        queue[decision.id] = decision
        answer = self._listeners[decision.id] = asyncio.Future[Delivery]()
        self.start_delivery(decision.host, is_urgent=True)
        try:
            return await asyncio.wait_for(answer, _WAIT)
        except TimeoutError:
            return Delivery(waits=f"The host {decision.host} has not answered yet.")
        finally:
            self._listeners.pop(decision.id, None)

    def start_delivery(self, host: str, *, is_urgent: bool = False) -> None:
        if self._queues.get(host) and (is_urgent or not self._turns[host].locked()):
            self._tasks.add(task := asyncio.create_task(self._deliver_all(host)))
            task.add_done_callback(self._tasks.discard)

    async def drop_expired(self) -> None:
        for host, queue in list(self._queues.items()):
            for each in [x for x in queue.values() if x.expires < time.time()]:
                if not self._turns[host].locked():
                    async with self._turns[host]:
                        await self._settle(each, Refused("It expired before its ward had it."))

    async def drop_all(self, host: str) -> None:
        async with self._turns[host]:
            for each in list(self._queues[host].values()):
                await self._settle(each, Refused("Its host was removed from the fleet."))

    async def _deliver_all(self, host: str) -> None:
        """Deliver in order. What is for a ward that is down waits, and holds up no other ward."""
        stuck: dict[str | None, str] = {}  # by ward, or None for the whole host: why
        async with self._turns[host]:
            for each in list(self._queues[host].values()):
                if not stuck.keys() & {None, each.ward}:
                    try:
                        outcome: object = await self._wire.ask(host, each)
                    except NoDaemon as error:
                        stuck[None if isinstance(error, Unreachable) else each.ward] = str(error)
                    except WardError as error:
                        outcome = error
                if why := stuck.get(None) or stuck.get(each.ward):
                    if listener := self._listener(each):
                        listener.set_result(Delivery(waits=why))
                    continue
                with suppress(NoDaemon):  # JetStream is away, and the next delivery will do it
                    await self._settle(each, outcome)

    def _listener(self, decision: Decision) -> "asyncio.Future[Delivery] | None":
        listener = self._listeners.get(decision.id)
        return None if listener is None or listener.done() else listener

    async def _settle(self, decision: Decision, outcome: object) -> None:
        about = {"host": decision.host, "ward": decision.directory}
        listener = self._listener(decision)
        if not isinstance(outcome, WardError):
            log.info("The ward took a decision: %s", decision.about, extra=about)
            if listener:
                listener.set_result(Delivery(answer=outcome))
        elif listener:
            listener.set_exception(outcome)
        elif once.was_used(outcome):
            log.info("The ward has had a decision already: %s", decision.about, extra=about)
        else:
            await self._on_failure(decision, str(outcome))
        await self._storage.drop("decision", decision.id)
        self._queues[decision.host].pop(decision.id, None)
