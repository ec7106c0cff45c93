"""A blocking client of the hub and the hosts, for the commands and the cockpit's threads."""

import asyncio
import threading
from collections.abc import Iterator
from contextlib import AsyncExitStack, contextmanager
from typing import Any

from wardfs.fleet import membership, protocol, subjects, wire
from wardfs.fleet.membership import Membership
from wardfs.fleet.owner import seen
from wardfs.fleet.protocol import Standing
from wardfs.messages import Message

# The causes that can hide a lie come first, and then those that hide the rest.
_URGENCY = {"ledger": 0, "store": 1, "snapped": 1, "frayed": 1}


class Fleet:
    """It connects when it is first asked, and again after the connection is lost."""

    def __init__(self, member: Membership, loop: asyncio.AbstractEventLoop) -> None:
        self._member, self._loop = member, loop
        self._wire: wire.Wire | None = None
        self._open, self._turn = AsyncExitStack(), asyncio.Lock()

    def ask(self, question: Message, to: str = subjects.HUB) -> Any:
        return asyncio.run_coroutine_threadsafe(self._ask(to, question), self._loop).result()

    def survey(self) -> list[Standing]:
        """Every ward, with what needs attention first."""
        if not isinstance(answer := self.ask(protocol.Survey()), list):
            raise wire.unreadable()
        found = sorted((wire.read(Standing, each) for each in answer), key=_attention)
        waiting = {each.name for each in found if each.summary.pending or each.summary.causes}
        seen.forget_all_but({each.name for each in found}, waiting)
        return found

    async def _ask(self, to: str, question: Message) -> Any:
        async with self._turn:
            if self._wire is None or not self._wire.nats.is_connected:
                await self._open.aclose()
                connecting = wire.connected(self._member.servers, self._member.login)
                self._wire = await self._open.enter_async_context(connecting)
        return await self._wire.ask(to, question)

    async def _close(self) -> None:
        await self._open.aclose()
        for task in asyncio.all_tasks() - {asyncio.current_task()}:
            task.cancel()
            await asyncio.gather(task, return_exceptions=True)


def _attention(each: Standing) -> tuple[object, ...]:
    said = each.summary
    worst = min((_URGENCY.get(cause.kind, 2) for cause in said.causes), default=3)
    return worst, -said.to_decide, each.host, said.directory


@contextmanager
def opened(member: Membership | None = None) -> Iterator[Fleet]:
    member = member or membership.required("owner")
    loop = asyncio.new_event_loop()
    (thread := threading.Thread(target=loop.run_forever, daemon=True)).start()
    fleet = Fleet(member, loop)
    try:
        yield fleet
    finally:
        asyncio.run_coroutine_threadsafe(fleet._close(), loop).result()
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        loop.close()
