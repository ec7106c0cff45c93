"""The open leases, and the authority that they give a change.

A writer on the mount is always the familiar. Only `applied` makes it more, and it does so for one
commit. So an open file gains nothing from a lease that has ended since. Leases are kept in memory,
and end with the mount.
"""

import json
import stat
from collections import deque
from collections.abc import Callable, Container, Iterable, Sequence
from dataclasses import replace
from itertools import islice

from wardfs.errors import OverLimit
from wardfs.gate.authority import Familiar, Lease
from wardfs.gate.change import PRINCIPAL, Change, Process, Saving, Writer
from wardfs.gate.leases.git_files import GitFiles
from wardfs.gate.leases.terms import Running, Terms, Unlocked, covers_all
from wardfs.gate.recent import Recent
from wardfs.gate.writers import Writers
from wardfs.messages.leases import FOREIGN_GID
from wardfs.store.events.ledger import Entry
from wardfs.store.failures import logged
from wardfs.store.permit import Edit, Remove, Restat, Write
from wardfs.store.store import Store
from wardfs.text import counted

_OPEN = "open leases"  # in `meta`, so that the next daemon can put their end on the record
_MOST_OPEN = 100
_MOST_NOTED = 1000
_SET_ID = stat.S_ISUID | stat.S_ISGID | stat.S_ISVTX


class Leases:
    def __init__(self, store: Store, writers: Writers, recent: Recent) -> None:
        self._store, self._writers, self._recent = store, writers, recent
        self._open: dict[int, Running | Unlocked] = {}
        self.running: dict[int, Running] = {}
        self.ended: deque[Terms] = deque(maxlen=_MOST_OPEN)
        self.untold: Unlocked | None = None  # it ran out, and no command has summed it up
        self.git_files = GitFiles(store)
        self.on_open: Callable[[], None] = lambda: None
        self.on_change: Callable[[], None] = lambda: None  # of what a lease permits
        store.ledger.listeners.append(self._hear)

    def __bool__(self) -> bool:
        return bool(self._open)

    def next_id(self) -> int:
        return self._store.ledger.head() + 1

    def open(self, lease: Running | Unlocked, entry: Entry) -> None:
        if len(self._open) >= _MOST_OPEN:
            raise OverLimit(f"{_MOST_OPEN} leases are open. End them with `wardfs lock --all`.")
        with self._store.db.transaction():
            self._store.ledger.append(entry)
            self._store.remember(_OPEN, json.dumps([*self._on_record(), lease.id]))
            if isinstance(lease, Running):
                self._writers.enrol(lease.id, lease.pid)
        self._open[lease.id], self.untold = lease, None
        if isinstance(lease, Running):
            self.running[lease.id] = lease
        self.on_open()
        self.on_change()

    def inherit(self, lease: Running | Unlocked) -> None:
        """Go on with a lease of an earlier daemon, unless the store says that it has ended."""
        if lease.id in self._on_record():
            self._open[lease.id] = lease
            if isinstance(lease, Running):
                self.running[lease.id] = lease
        elif isinstance(lease, Running):
            lease.close()

    def live(self) -> list[Running | Unlocked]:
        now = self._store.clock()
        return [lease for lease in self._open.values() if not lease.has_run_out(now)]

    def end(self, lease: Running | Unlocked, cause: str) -> None:
        """End a lease, even if the store cannot record that."""
        del self._open[lease.id]
        self.ended.append(lease)
        self.on_change()
        if isinstance(lease, Running):
            del self.running[lease.id]
            lease.close()
            self._writers.forget_ended()
            with logged("git's files could not be remembered"):
                self.git_files.remember_own(lease)
        told = f"{cause}, and nothing was changed"
        if lease.changed:
            is_counted = len(lease.changed) <= _MOST_NOTED
            files = counted(len(lease.changed), "file") if is_counted else "very many files"
            told = f"{cause}. It changed {files}: `wardfs undo --lease {lease.id}` takes that back"
        self._record_end(lease.id, told)

    def end_those_run_out(self) -> None:
        for lease in set(self._open.values()).difference(self.live()):
            if isinstance(lease, Unlocked):
                self.untold = lease
            self.end(lease, "its time was up" if lease is self.untold else "its command ended")

    def end_those_of_earlier_daemons(self) -> None:
        for number in self._on_record():
            if number not in self._open:
                told = f"the daemon stopped: `wardfs undo --lease {number}` takes back its changes"
                self._record_end(number, told)

    def of(self, process: Process) -> Running | None:
        """The lease that the process runs under, unless it has left it."""
        lease = self.running.get(process.lease)
        return lease if lease and lease.includes(process) else None

    def leave(self, hook: Writer, go_betweens: Container[str]) -> None:
        """Take the harness that has started a hook, and all that it starts, out of its lease.

        If there are only shells above the hook, the command itself is taken for the harness.
        """
        if (lease := self.running.get(hook.process.lease)) and (line := hook.process.line):
            names = enumerate(link.rpartition("[")[0] for link in hook.chain)
            steps = next((at for at, name in names if at and name not in go_betweens), len(line))
            lease.gone.add(line[min(steps, len(line) - 1)])

    def acting(self, writer: Writer, names: Sequence[str]) -> Writer:
        """The writer with the authority of a lease that covers all these paths, if one does."""
        if not self._open or not isinstance(writer.authority, Familiar):
            return writer
        now, own = self._store.clock(), self.of(writer.process)
        if own and covers_all(own.paths, names) and not own.has_run_out(now):
            return replace(writer, name=PRINCIPAL, authority=Lease(own.id, is_principal=True))
        for lease in reversed(self._open.values()):
            is_current = isinstance(lease, Unlocked) and not lease.has_run_out(now)
            if is_current and covers_all(lease.paths, names):
                return replace(writer, authority=Lease(lease.id, is_principal=False))
        return writer

    def applied(self, change: Change) -> Change:
        """The change as it is to be judged now. What its writer proposes stays a proposal."""
        if not self._open or not isinstance(change.intent, Saving | None):
            return change
        names = [edit.path for edit in change.edits if not self._is_a_temp(change, edit)]
        writer = self.acting(change.writer, names)
        if writer is change.writer and not writer.process.lease:
            return change
        return replace(change, writer=writer, edits=tuple(map(self._tamed, change.edits)))

    def _is_a_temp(self, change: Change, edit: Edit) -> bool:
        """Is it the temporary file of a save, under a name that is guarded?"""
        if not (isinstance(edit, Remove) and change.move and len(change.edits) == 2):
            return False
        return change.move.source == edit.path and self._recent.is_young(edit.path)

    def _tamed(self, edit: Edit) -> Edit:
        """The edit less set-id bits and the command's own group. Its owner can still read it."""
        if not isinstance(edit, Write | Restat):
            return edit
        meta = edit.meta
        mode = None if meta.mode is None else meta.mode & ~_SET_ID | stat.S_IRUSR
        gid = self._writers.group() if meta.gid == FOREIGN_GID else meta.gid
        return replace(edit, meta=replace(meta, mode=mode, gid=gid))

    def _hear(self, entry: Entry) -> None:
        if not (self._open and entry.path):
            return
        for lease in self._behind(entry):
            if entry.decision in ("held", "refused") and len(lease.turned_down) < _MOST_NOTED:
                held = f"held as proposal {entry.proposal}" if entry.proposal else "refused"
                lease.turned_down[entry.path] = f"{held}: {entry.reason}"
            elif entry.decision == "permitted" and "lease" in entry.detail:
                lease.turned_down.pop(entry.path, None)
                if len(lease.changed) <= _MOST_NOTED:
                    lease.changed[entry.path] = None

    def _behind(self, entry: Entry) -> Iterable[Terms]:
        """The lease that an event names, or else the one in whose sandbox its writer runs."""
        if "lease" in entry.detail:
            return [each for each in self._open.values() if each.id == entry.detail["lease"]]
        pids = {link.rpartition("[")[2].removesuffix("]") for link in entry.chain}
        return islice((each for each in self.running.values() if str(each.pid) in pids), 1)

    def _on_record(self) -> list[int]:
        return list(json.loads(self._store.recall(_OPEN) or "[]"))

    def _record_end(self, number: int, reason: str) -> None:
        with logged("A lease's end could not be recorded"), self._store.db.transaction():
            self._store.ledger.append(
                Entry("lease", decision="ended", reason=reason, detail={"lease": number})
            )
            left = [each for each in self._on_record() if each != number]
            self._store.remember(_OPEN, json.dumps(left))
