"""The hub's process: who may ask it what, and the work that it does by the clock.

All that it knows is read from JetStream anew with each connection, so a hub that was killed, and
one whose server was, start again in the same way.
"""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Coroutine
from contextlib import suppress
from typing import Any, NoReturn

from wardfs.errors import NoDaemon, OverLimit, Refused
from wardfs.fleet import files, membership, protocol, running, subjects, wire
from wardfs.fleet.hub import identity, server
from wardfs.fleet.hub.alerts import Alerts
from wardfs.fleet.hub.decisions import Decisions
from wardfs.fleet.hub.identity import Identity
from wardfs.fleet.hub.ledgers import Ledgers
from wardfs.fleet.hub.members import Members
from wardfs.fleet.hub.roster import Roster
from wardfs.fleet.hub.server import OwnServer
from wardfs.fleet.hub.storage import Storage
from wardfs.fleet.membership import Membership, Servers
from wardfs.messages import Message

log = logging.getLogger(__name__)

_LONGEST_BEAT = 10  # seconds between a host's reports


class Hub:
    """The hub, for as long as one connection lasts."""

    def __init__(
        self, link: wire.Wire, hub: Identity, servers: Servers, from_here: Servers, silence: float
    ) -> None:
        self._wire, self._identity = link, hub
        self._beat = min(silence / 4, _LONGEST_BEAT)
        self._storage = storage = Storage(link.nats)
        self._members = Members(storage, hub, servers, from_here)
        self._roster = Roster(storage, silence)
        self._ledgers = Ledgers(storage, self._roster.note_finding)
        self._alerts = Alerts(storage)
        self._decisions = Decisions(storage, link, self._on_failed_decision)
        self._handlers: dict[type[Message], tuple[str, Callable[[str, Any], Awaitable[object]]]] = {
            protocol.Join: ("ticket", self._join),
            protocol.Report: ("host", self._report),
            protocol.Offer: ("host", self._offer),
            protocol.Invite: ("owner", self._invite),
            protocol.Remove: ("owner", self._remove),
            protocol.Survey: ("owner", self._survey),
            protocol.Accept: (
                "owner",
                lambda _, asked: self._roster.accept(asked.host, asked.ward),
            ),
            protocol.ReadLog: ("owner", lambda _, asked: self._ledgers.page(asked)),
            protocol.Decision: ("owner", self._decide),
        }

    async def run(self, on_ready: Callable[[], None]) -> NoReturn:
        await self._members.must_be_checked()
        await self._storage.prepare()
        await self._members.load()
        await self._roster.load(self._members.hosts())
        await self._decisions.load()
        await self._alerts.load()
        await self._wire.answer(self._handlers, self._handle)
        on_ready()
        await _first_of(self._watch(), self._alerts.deliver(), self._wire.until_closed())
        raise NoDaemon("The hub has lost its NATS server, and is connecting again.")

    async def _watch(self) -> NoReturn:
        while True:
            await asyncio.sleep(min(self._beat, 1))
            with suppress(NoDaemon):  # while a cluster chooses a leader. The next round makes it up
                await self._alerts.consider(self._roster.troubles(), self._members.hosts())
                await self._decisions.drop_expired()
                with suppress(OverLimit):  # what is in memory will do
                    await self._roster.save_changes()

    async def _handle(self, sender: str, question: Message) -> object:
        role, handler = self._handlers[type(question)]
        if self._members.role_of(sender) != role:
            raise Refused(f"The hub refused {sender}: only a fleet's {role} may ask that.")
        return await handler(sender, question)

    async def _join(self, ticket: str, asked: protocol.Join) -> str:
        member = await self._members.join(ticket, asked.key)
        if member.role == "host":
            self._roster.add(member.name)
        log.info("%s has joined, as %s", member.name, member.role, extra={"host": member.name})
        return self._identity.member_jwt(asked.key, member.name, member.role)

    async def _report(self, host: str, report: protocol.Report) -> protocol.Wanted:
        self._roster.note_report(host, report)
        self._decisions.start_delivery(host)
        after = await self._ledgers.wanted(host, report.wards)
        return protocol.Wanted(after=after, beat=self._beat)

    async def _offer(self, host: str, offer: protocol.Offer) -> protocol.Wanted:
        folders = {ward: self._roster.directory(host, ward) for ward in offer.excerpts}
        work = (self._ledgers.take(host, x, folders[x], offer.excerpts[x]) for x in folders)
        answers = zip(folders, await asyncio.gather(*work), strict=True)
        after = {ward: seq for ward, seq in answers if seq is not None}
        return protocol.Wanted(after=after, beat=self._beat)

    async def _invite(self, _: str, asked: protocol.Invite) -> str:
        return (await self._members.invite(asked)).text()

    async def _remove(self, owner: str, asked: protocol.Remove) -> None:
        await self._members.remove(asked.name)
        await self._roster.remove(asked.name)
        await self._decisions.drop_all(asked.name)
        log.info("%s was removed by %s", asked.name, owner, extra={"host": asked.name})

    async def _survey(self, *_: object) -> list[protocol.Standing]:
        return list(self._roster.standings(self._decisions.proposals))

    async def _decide(self, _: str, decision: protocol.Decision) -> object:
        self._roster.directory(decision.host, decision.ward)
        return await self._decisions.submit(decision)

    async def _on_failed_decision(self, decision: protocol.Decision, why: str) -> None:
        told = f"Your decision ({decision.about}) was not carried out. {why}"
        await self._alerts.tell(
            decision.host, decision.directory, f"{decision.host}:{decision.directory}: {told}"
        )


async def serve(
    cluster: Servers | None,
    address: str,
    port: int,
    silence: float,
    on_ready: Callable[[Servers], None],
) -> None:
    """Run a hub on `cluster`, or else on a server of its own at that address and port."""
    with files.alone_in(identity.folder(), "A hub"):
        hub = identity.load_or_make()
        server.write_shared_settings(hub)
        work: list[Coroutine[Any, Any, object]] = []
        if cluster:
            servers = from_here = cluster
        else:
            own = OwnServer(hub, address, port)
            servers, from_here = own.servers, own.from_here
            await own.start()
            work.append(own.keep_running())
        login = hub.login(subjects.LOCAL_OWNER, "owner")
        files.write(membership.file("owner"), Membership(servers=from_here, login=login))

        async def attempt() -> None:
            try:
                async with wire.connected(from_here, hub.own_login()) as link:
                    await Hub(link, hub, servers, from_here, silence).run(lambda: on_ready(servers))
            except (wire.Unreachable, wire.NotAdmitted) as error:
                way_on = server.how_to_set_up() if cluster else f"{own.log} may have why."
                cause = str(error).partition(". ")[0].replace("The hub at", "The NATS server at")
                raise NoDaemon(f"{cause}. {way_on} The hub keeps trying.") from None

        await _first_of(running.again_and_again(attempt), *work)


async def _first_of(*work: Coroutine[Any, Any, object]) -> None:
    """Run them all until one ends or fails, and then end the others in order."""
    tasks = list(map(asyncio.create_task, work))
    try:
        done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        done.pop().result()
    finally:
        for task in tasks:
            task.cancel()
            await asyncio.gather(task, return_exceptions=True)
