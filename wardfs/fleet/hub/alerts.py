"""The hub's alerts: one for each trouble, in its log and to the receivers of `alerts add --all`."""

import asyncio
import hashlib
import logging
import time
from collections.abc import Iterable
from functools import partial
from typing import NoReturn

import trio

from wardfs.daemon.alerts import delivery, wording
from wardfs.errors import WardError
from wardfs.fleet.files import Stored
from wardfs.fleet.hub.roster import Trouble
from wardfs.fleet.hub.storage import Storage
from wardfs.setup import shared_receivers
from wardfs.text import counted, visible

log = logging.getLogger(__name__)

_IN_ONE_MESSAGE = 10
_KEPT_FOR = 86400 * 10**9  # by a receiver that takes nothing


class Raised(Stored):
    """A trouble that has had its alert, so that a restart of the hub does not repeat it."""

    name: str
    host: str
    ward: str | None
    over: str | None


class Owed(Stored):
    """An alert that a receiver has yet to take."""

    receiver: str
    time: int
    text: str

    @property
    def name(self) -> str:
        return _short(f"{self.receiver} {self.time}")


class Alerts:
    def __init__(self, storage: Storage) -> None:
        self._storage = storage
        self._raised: dict[str, Raised] = {}
        self._since: dict[str, float] = {}
        self._owed: list[Owed] = []
        self._failures: dict[str, int] = {}
        self._next_try: dict[str, float] = {}

    async def load(self) -> None:
        self._raised = {each.name: each async for each in self._storage.every("raised", Raised)}
        self._owed = [each async for each in self._storage.every("owed", Owed)]

    async def consider(self, troubles: Iterable[Trouble], hosts: list[str]) -> None:
        """Tell of the troubles that have lasted long enough, and of those that have ended."""
        standing, now = {_short(each.name): each for each in troubles}, time.monotonic()
        self._since = {name: self._since.get(name, now) for name in standing}
        for name, each in standing.items():
            if name not in self._raised and now - self._since[name] >= each.grace:
                await self.tell(each.host, each.ward, each.text)
                raised = Raised(name=name, host=each.host, ward=each.ward, over=each.over)
                await self._storage.put("raised", name, raised)
                self._raised[name] = raised
        for raised in [each for each in self._raised.values() if each.name not in standing]:
            if raised.over and raised.host in hosts:
                await self.tell(raised.host, raised.ward, raised.over)
            await self._storage.drop("raised", raised.name)
            del self._raised[raised.name]

    async def tell(self, host: str, ward: str | None, text: str) -> None:
        text = visible(text[:2000])
        log.warning("ALERT %s", text, extra={"host": host, "ward": ward})
        for receiver in _receivers():
            owed = Owed(receiver=receiver, time=time.time_ns(), text=text)
            await self._storage.put("owed", owed.name, owed)
            self._owed.append(owed)

    async def deliver(self) -> NoReturn:
        while True:
            await asyncio.sleep(1)
            waiting = {each.receiver for each in self._owed}
            due = (name for name in waiting if self._next_try.get(name, 0) <= time.monotonic())
            await asyncio.gather(*map(self._deliver_to, due))

    async def _deliver_to(self, name: str) -> None:
        owed = [each for each in self._owed if each.receiver == name]
        if url := _receivers().get(name):
            lines = [f"{wording.moment(x.time)}: {x.text}" for x in owed[:_IN_ONE_MESSAGE]]
            if more := len(owed) - len(lines):
                lines.append(f"`wardfs fleet status` shows {counted(more, 'more alert')}.")
            send = partial(delivery._send, url, "wardfs: the fleet", "\n\n".join(lines))
            if failure := await asyncio.to_thread(trio.run, send):
                log.warning("The receiver %s did not get an alert: %s", name, failure.cause)
                tries = self._failures[name] = self._failures.get(name, 0) + 1
                self._next_try[name] = time.monotonic() + delivery.RETRIES[:tries][-1]
                owed = [each for each in owed if time.time_ns() - each.time > _KEPT_FOR]
            else:
                self._failures.pop(name, None)
        for each in owed:
            await self._storage.drop("owed", each.name)
            self._owed.remove(each)


def _receivers() -> dict[str, str]:
    try:
        return {name: each.receiver.url for name, each in shared_receivers.read().items()}
    except (WardError, OSError) as error:
        log.error("%s", error)
        return {}


def _short(name: str) -> str:
    """A name that can stand in a subject."""
    return hashlib.sha256(name.encode()).hexdigest()[:32]
