"""Finds what happened behind the mount, and sets tension for it."""

import logging
import os
import stat
from collections.abc import Iterator

from coven_threads import Frayed, Other, Snapped, SnapReason, Time
from wardfs.errors import WardError
from wardfs.gate.change import Writer
from wardfs.gate.in_force import InForce
from wardfs.gate.integrity import strands
from wardfs.gate.integrity.strands import Fault
from wardfs.gate.integrity.threads import Threads
from wardfs.policy import Policy
from wardfs.store.events.ledger import Entry
from wardfs.store.store import Store
from wardfs.store.tensions import Trouble
from wardfs.text import visible

log = logging.getLogger(__name__)


def is_planted(store: Store, policy: Policy, path: str, found: os.stat_result) -> bool:
    """Is this a file that could not have come to stand at `path` through the gate?"""
    if stat.S_ISDIR(found.st_mode) or store.catalog.get(path):
        return False
    return policy.rule(path, is_link=stat.S_ISLNK(found.st_mode)).guarded


class Inspector:
    """Checks surfaces against their strands, and records each fray and snap."""

    def __init__(self, store: Store, threads: Threads, in_force: InForce) -> None:
        self._store = store
        self._threads = threads
        self._in_force = in_force

    def glance(self, path: str) -> None:
        """Inspect a file if one `lstat` shows that it is not the one that we left in the vault."""
        store = self._store
        if store.catalog.get(path):
            if not store.mirror.is_untouched(path):
                self.inspect(path)
        elif (found := store.vault.lstat(path)) is not None:
            self._check_stranger(path, found)

    def inspect(self, path: str) -> None:
        if surface := self._store.catalog.get(path):
            self._strain(path, strands.faults(self._store, surface))

    def sweep(self, top: str = "", *, deep: bool) -> Iterator[None]:
        """Check all below `top`, a file a step. Without `deep`, only those that were touched."""
        store, leads = self._store, self._in_force.policy.leads_to_surface
        for path in [surface.path for surface in store.catalog.below(top)]:
            if deep:
                self.inspect(path)
            else:
                self.glance(path)
            yield
        for path, found in store.vault.walk(top, leads, skip=self.is_sound):
            self._check_stranger(path, found)
            yield

    def is_sound(self, path: str) -> bool:
        """Is it a surface that was a file when last checked, and so no stranger or folder?"""
        return bool(self._store.catalog.get(path)) and not self._store.tensions.get(path)

    def snap(self, path: str, by: Writer, reason: str | None) -> None:
        """Make a file read-only, at the principal's word."""
        channel, now = self._in_force.channel, Time.from_ns(self._store.clock())
        message = f"thread snapped: the owner made {visible(path)} read-only"
        trouble = Trouble(Snapped(channel, SnapReason.REVOKED, now), message)
        self._record(path, trouble, by.entry("snap", "permitted", reason, channel, path=path))
        self._store.tensions.put(path, trouble)

    def _check_stranger(self, path: str, found: os.stat_result) -> None:
        store = self._store
        if (
            is_planted(store, self._in_force.policy, path, found)
            and path not in store.mirror.behind
        ):
            self._strain(path, [strands.PLANTED])

    def _strain(self, path: str, faults: list[Fault]) -> None:
        """Record a fray or a snap. Tension only rises: putting old bytes back undoes none."""
        known = self._store.tensions.get(path)
        if not faults or (known and isinstance(known.tension, Snapped)):
            return
        trouble = self._trouble(path, faults)
        if known and isinstance(trouble.tension, Frayed):
            assert isinstance(known.tension, Frayed)
            if known.tension.reason == trouble.tension.reason:
                return
        # In force first: a store that cannot take the news must not keep the file writable.
        self._store.tensions.put(path, trouble)
        log.warning("%s", trouble.message)
        event = "fray" if isinstance(trouble.tension, Frayed) else "snap"
        channel = self._in_force.channel.value
        entry = Entry(event, "wardfs", path, channel, None, trouble.message)
        try:
            self._record(path, trouble, entry)
        except WardError as error:
            self._store.ledger.tell(entry)
            log.error("That could not be recorded: %s", error)

    def _trouble(self, path: str, faults: list[Fault]) -> Trouble:
        channel, now = self._in_force.channel, Time.from_ns(self._store.clock())
        what = "; ".join(f"{visible(path)} {fault.words}" for fault in faults)
        names = ", ".join(fault.strand.value for fault in faults)
        told = f"{names}: {what}, detected on channel {channel.value}"
        if len(faults) > 1:
            snapped = Snapped(channel, SnapReason.MULTIPLE_STRAND_FRAY, now)
            return Trouble(snapped, f"thread snapped at strands {told}")
        if (reason := faults[0].reason) is None:
            snapped = Snapped(channel, Other("the file is gone"), now)
            return Trouble(snapped, f"thread snapped at strand {told}")
        strand = self._threads.id_of(path, faults[0].strand.value)
        return Trouble(Frayed(strand, channel, reason, now), f"thread frayed at strand {told}")

    def _record(self, path: str, trouble: Trouble, entry: Entry) -> None:
        with self._store.db.transaction():
            self._store.tensions.save(path, trouble)
            self._store.ledger.append(entry)
