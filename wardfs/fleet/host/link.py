"""Keeps a host connected: it reports, sends the events that the hub lacks, and answers questions.

The wards' ledgers are its only queue, so it can be killed at any moment, and loses nothing.
"""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import NoReturn

from wardfs.errors import NoDaemon, WardError
from wardfs.fleet import files, membership, progress, protocol, running, subjects, wire
from wardfs.fleet.host import relay
from wardfs.fleet.host.wards import LocalWards, Wards, aside
from wardfs.fleet.membership import Membership
from wardfs.fleet.progress import Progress
from wardfs.messages import Message

_LOOK_EVERY = 1  # seconds
_IN_ONE_OFFER = 1 << 20  # bytes of events, or a little more
_AT_ONCE = 4  # wards that are read. Their largest excerpts together fit in one message
_REFUSALS = 3  # in a row, before a link takes it that its host was removed


class Sender:
    """Tells the hub how the wards are, and sends it what it then asks for."""

    def __init__(self, hub: wire.Wire, wards: Wards) -> None:
        self._hub, self._wards = hub, wards
        self._report: protocol.Report | None = None
        self._reported_at = 0.0
        self.beat = 1.0
        self.wanted: dict[str, int] = {}
        self.stored: dict[str, int] = {}

    async def send(self, *, sends_texts: bool) -> bool:
        """Send what is new, until the next report is due. Returns whether the hub was asked."""
        report = protocol.Report(wards=await self._wards.reports(), sends_texts=sends_texts)
        if report == self._report and not self.wanted and not self._is_due():
            return False
        self._reported_at = time.monotonic()
        self.wanted, self._report = await self._ask(report), report
        heads = {ward: each.head for ward, each in report.wards.items() if each.head is not None}
        self.stored |= heads | self.wanted
        while self.wanted:
            await self._offer(heads)
            if self._is_due():
                break
        return True

    def _is_due(self) -> bool:
        return time.monotonic() - self._reported_at >= self.beat

    async def _offer(self, heads: dict[str, int]) -> None:
        """Offer one page of each of some wards. Those that have more go to the back of the line."""
        excerpts, size = {}, 0
        while self.wanted and size < _IN_ONE_OFFER:
            some = [ward for ward, _ in zip(self.wanted, range(_AT_ONCE), strict=False)]
            pages = (self._wards.excerpt(ward, self.wanted.pop(ward)) for ward in some)
            for ward, excerpt in zip(some, await asyncio.gather(*pages), strict=True):
                if excerpt and ward in heads:
                    excerpts[ward] = excerpt
                    size += sum(map(len, excerpt.bodies)) + 1000
        more = await self._ask(protocol.Offer(excerpts=excerpts)) if excerpts else {}
        self.wanted |= more
        self.stored |= {ward: each.last for ward, each in excerpts.items()} | more

    async def _ask(self, question: Message) -> dict[str, int]:
        answer = wire.read(protocol.Wanted, await self._hub.ask(subjects.HUB, question, 15))
        self.beat = answer.beat
        return dict(answer.after)


class Link:
    def __init__(self, on_connected: Callable[[Membership], None]) -> None:
        self._on_connected = on_connected
        self._wards = LocalWards()
        self._member = membership.required("host")
        self._progress = Progress(host=self._member.name)
        self._refusals = 0

    async def run(self) -> NoReturn:
        with files.alone_in(files.folder(), "A link"):
            with suppress(WardError):
                self._progress = progress.read() or self._progress
            await running.again_and_again(self._attempt)

    async def _attempt(self) -> None:
        self._member = membership.required("host")
        try:
            async with wire.connected(self._member.servers, self._member.login) as hub:
                self._refusals = 0
                await hub.answer((protocol.Ask, protocol.Decision), self._answer)
                await self._keep_up(Sender(hub, self._wards))
        except wire.NotAdmitted as error:
            self._refusals += 1
            if self._refusals >= _REFUSALS:
                raise
            raise NoDaemon("The hub did not admit this host. The link tries again.") from error
        except WardError as error:
            raise NoDaemon(f"{error} The link keeps trying.") from error
        finally:
            self._note(good_until=0)

    async def _keep_up(self, sender: Sender) -> None:
        """Returns if the host has joined anew. A change of `sends_texts` holds at once."""
        login, is_first = self._member.login, True
        while (member := membership.required("host")).login == login:
            self._member = member
            if await sender.send(sends_texts=member.sends_texts):
                now, stored = time.time(), self._progress.stored | sender.stored
                self._note(contact=now, good_until=now + 3 * sender.beat + 5, stored=stored)
            if is_first:
                self._on_connected(member)
                is_first = False
            if not sender.wanted:
                await asyncio.sleep(min(_LOOK_EVERY, sender.beat))

    async def _answer(self, _: str, question: protocol.Ask | protocol.Decision) -> object:
        sends_texts = membership.required("host").sends_texts
        if isinstance(question, protocol.Ask):
            return await aside(partial(relay.ask, question, sends_texts=sends_texts))
        return await aside(partial(relay.deliver, question, sends_texts=sends_texts))

    def _note(self, **changes: object) -> None:
        self._progress = self._progress.model_copy(update={"host": self._member.name, **changes})
        with suppress(OSError):  # a full disk must not keep that very news from the hub
            files.write(progress.file(), self._progress, sync=False)
