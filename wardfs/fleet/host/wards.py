"""This host's wards, as the link reads them. A daemon that hangs holds up no other's news."""

import asyncio
import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from typing import Protocol, TypeVar

from wardfs import home
from wardfs.client import connection, health
from wardfs.errors import WardError
from wardfs.fleet.protocol import Reported
from wardfs.home import Record
from wardfs.messages.excerpts import Excerpt, TakeExcerpt

_PATIENCE = 1  # seconds, after which a ward's last answer has to do

T = TypeVar("T")


class Wards(Protocol):
    async def reports(self) -> dict[str, Reported]:
        """Say how each ward is, by its id."""

    async def excerpt(self, ward: str, after: int) -> Excerpt | None:
        """Return the events after one, or None if the ward does not answer."""


def aside(work: Callable[[], T]) -> "asyncio.Future[T]":
    """Run it in a thread. A pool's would keep the link from ending while a daemon hangs."""
    result: Future[T] = Future()
    result.set_running_or_notify_cancel()

    def run() -> None:
        try:
            result.set_result(work())
        except Exception as error:
            result.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return asyncio.wrap_future(result)


class LocalWards:
    def __init__(self) -> None:
        self._records: dict[str, Record] = {}
        self._known: dict[str, Reported] = {}
        self._looks: dict[str, asyncio.Future[Reported]] = {}

    async def reports(self) -> dict[str, Reported]:
        records = (each for each in home.survey()[0] if each.phase is home.Phase.PROTECTED)
        self._records = {each.id: each for each in records}
        begun = []
        for ward, record in self._records.items():
            if ward not in self._looks and not _sleeps_as_known(record, self._known.get(ward)):
                self._looks[ward] = aside(partial(_look, record))
                begun.append(self._looks[ward])
        if begun:
            await asyncio.wait(begun, timeout=_PATIENCE)
        for ward in [ward for ward, look in self._looks.items() if look.done()]:
            self._known[ward] = self._looks.pop(ward).result()
        if first_looks := [self._looks[ward] for ward in self._records.keys() - self._known.keys()]:
            await asyncio.wait(first_looks)  # to leave a ward out would say that it is gone
            return await self.reports()
        return {ward: self._known[ward] for ward in self._records}

    async def excerpt(self, ward: str, after: int) -> Excerpt | None:
        if (record := self._records.get(ward)) is None or ward in self._looks:
            return None
        return await aside(lambda: _excerpt(record, after))


def _sleeps_as_known(record: Record, known: Reported | None) -> bool:
    """Whether it sleeps, with nothing new since it was last asked. To ask would wake it."""
    return known is not None and known.head is not None and record.asleep_at() == known.head


def _look(record: Record) -> Reported:
    summary = health.summary(record)
    if summary.mark and (end := _excerpt(record, None)):
        return Reported(summary=summary, head=end.head, hash=end.hash)
    return Reported(summary=summary)


def _excerpt(record: Record, after: int | None) -> Excerpt | None:
    with suppress(WardError):
        answer = connection.exchange(record, TakeExcerpt(after=after), None, None)
        return Excerpt.model_validate(answer)
    return None
