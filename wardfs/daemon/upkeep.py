"""The task that prunes old text by the policy, and notices a scheduled backup that has not run."""

import time
from contextlib import closing
from math import inf

import trio

from wardfs.errors import Refused, WardError
from wardfs.gate.gate import Gate
from wardfs.home import Record
from wardfs.operations.upkeep import backups, expiry
from wardfs.store.events.ledger import Entry
from wardfs.store.failures import logged
from wardfs.store.store import Store

_SLICE = 0.0004  # seconds of work between turns for the mount
_LONGEST_SLEEP = 600  # trio's clock stops while the machine sleeps
_AFTER_A_CLASH = 20
_AFTER_A_FAILURE = 3600


class Upkeep:
    def __init__(self, store: Store, gate: Gate, record: Record) -> None:
        self._store, self._gate, self._state = store, gate, record.state
        self._woken = trio.Event()
        self._due: int | None = 0  # by the store's clock
        store.ledger.listeners.append(self._hear)

    def seconds_until_due(self) -> float:
        """For how long the daemon is not needed for this."""
        return inf if self._due is None else max(0, self._due - self._store.clock()) / 1e9

    async def run(self) -> None:
        while True:
            self._woken, self._due = trio.Event(), 0
            self._due = await self.look()
            while (left := self.seconds_until_due()) and not self._woken.is_set():
                with trio.move_on_after(inf if left == inf else min(left, _LONGEST_SLEEP)):
                    await self._woken.wait()

    async def look(self) -> int | None:
        """Do what is due, and return when to look again, if ever."""
        store, expiry_due = self._store, await self._expire()
        backups_due: int | None = self._after(_AFTER_A_FAILURE)
        with logged("The scheduled backups could not be checked"):
            backups.look(store, self._state)
            backups_due = backups.due(store)
        return min((each for each in (expiry_due, backups_due) if each is not None), default=None)

    async def _expire(self) -> int | None:
        store, gate, rested = self._store, self._gate, time.monotonic()
        try:
            with closing(expiry.look(store, gate)) as steps:
                for _ in steps:
                    if time.monotonic() - rested > _SLICE:
                        await trio.lowlevel.checkpoint()
                        rested = time.monotonic()
            return expiry.due(store, gate)
        except WardError as error:
            if type(error) is Refused:  # a backup or another prune is under way
                return self._after(_AFTER_A_CLASH)
            entry = Entry(backups.EVENT, decision="failed", reason=f"{expiry.FAILED} {error}")
            try:
                store.ledger.append(entry)
            except WardError:
                store.ledger.tell(entry)  # the alert must go out, though the disk is full
            return self._after(_AFTER_A_FAILURE)

    def _after(self, seconds: int) -> int:
        return self._store.clock() + seconds * 10**9

    def _hear(self, entry: Entry) -> None:
        is_signed = "authorization" in entry.detail
        if is_signed and entry.event in ("policy", "backup"):
            self._woken.set()
