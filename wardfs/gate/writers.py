"""Which writer a process is: by its uid, or by the sandbox that it is in.

No process can leave its pid namespace, and an orphan is adopted within it. So the parents of one
in a sandbox always lead to that sandbox's process 1, whatever it forks or unshares.
"""

import os
from collections.abc import Callable
from typing import NamedTuple

from wardfs.errors import Refused
from wardfs.gate.change import FAMILIAR, Process, Writer
from wardfs.policy import Policy
from wardfs.policy.writers import BY_UID, UNKNOWN
from wardfs.store.files.sandboxes import Sandbox, Sandboxes
from wardfs.store.store import Store
from wardfs.text import visible

__all__ = ["Sandbox", "Writers"]

_MOST_STEPS = 1000
# Stands for the sandbox of a process that may be in one, but could not be traced.
_UNTRACED = Sandbox(0, 0, "", UNKNOWN, [], 0)


class _Status(NamedTuple):
    parent: int
    uid: int
    pids: list[int]  # one for each namespace, from the outside in


class Writers:
    def __init__(self, store: Store, policy: Callable[[], Policy]) -> None:
        self._store, self._policy = store, policy
        self._sandboxes = Sandboxes(store.vault.location.parent)
        self._depth = len(own.pids) if (own := _status(os.getpid())) else 1
        self._outsider: tuple[int, str] | None = None  # when one last wrote, and which
        self._leased: dict[int, tuple[int, int]] = {}  # a process 1: its lease, and its /proc/PID

    def name(self, uid: int, sandbox: Sandbox | None) -> str:
        named = self._policy().writers
        if uid in named:
            return named[uid]
        if sandbox and sandbox.writer:
            return sandbox.writer
        # Or a named user would shed its name by taking one of its subordinate uids.
        if named and uid not in (0, os.geteuid(), self._owner()):
            return f"{BY_UID}{uid}"
        return FAMILIAR

    def sandbox_of(self, pid: int) -> Sandbox | None:
        if not (listed := self._sandboxes.pids()):
            return None
        if (line := self._line(pid)) is None:
            return _UNTRACED
        return next(filter(None, (self._live(here) for here in line if here in listed)), None)

    def process(self, pid: int) -> Process:
        """Make the gate's memory of a process, with the lease in whose sandbox it runs."""
        line = self._line(pid) if self._leased else None
        *inside, first = line or [0]
        if line and first in self._leased and self._still_runs(first):
            return Process(
                pid, lease=self._leased[first][0], line=tuple(map(line.__getitem__, inside))
            )
        return Process(pid)

    def is_sandbox_of(self, first: int, pid: int) -> bool:
        """Is `first` process 1 of a sandbox that `pid` has started, from our own namespace?"""
        status, starter = _status(first), _status(pid)
        if not (status and starter and len(starter.pids) == self._depth):
            return False
        bubblewrap = _status(status.parent)
        return status.pids[self._depth :] == [1] and bool(bubblewrap and bubblewrap.parent == pid)

    def enrol(self, lease: int, first: int) -> None:
        """Know a sandbox for as long as it runs, even once its lease has ended."""
        self.forget_ended()
        if first in self._leased:
            raise Refused("That sandbox has had a lease already.")
        self._leased[first] = lease, os.open(f"/proc/{first}", os.O_PATH | os.O_DIRECTORY)

    def forget_ended(self) -> None:
        for dead in [each for each in self._leased if not self._still_runs(each)]:
            os.close(self._leased.pop(dead)[1])

    def group(self) -> int | None:
        top = self._store.vault.lstat("")
        return top and top.st_gid

    def _still_runs(self, first: int) -> bool:
        """/proc/PID, held open, goes dead with its process, though the pid is reused."""
        return os.access("task", os.F_OK, dir_fd=self._leased[first][1])

    def _line(self, pid: int) -> dict[int, int] | None:
        """The process and its ancestors in namespaces below ours. None if they cannot be traced.

        Each pid comes with the one that it has in the outermost of those namespaces.
        """
        line: dict[int, int] = {}
        here, status = pid, _status(pid)
        for _ in range(_MOST_STEPS):
            if status is None:
                break
            if len(status.pids) <= self._depth:
                return line
            line[here] = status.pids[self._depth]
            if line[here] == 1:
                return line
            above, again = _status(status.parent), _status(here)
            if above and again and again.parent == status.parent:
                here, status = status.parent, above
            else:  # one of the two has just died, and its children have a new parent
                line, here, status = {}, pid, _status(pid)
        return None

    def sandboxes(self) -> list[Sandbox]:
        """The sandboxes that were started for this ward, and still run."""
        live = filter(None, map(self._live, self._sandboxes.pids()))
        return [entry for entry in live if entry.ward == self._store.id]

    def note(self, writer: Writer) -> None:
        """Remember an attempt on a surface from outside any sandbox, which lowers the level."""
        if writer.is_unconfined and not writer.is_principal:
            self._outsider = self._store.clock(), writer.chain[0]

    def level(self) -> tuple[str, str | None]:
        """The ward's level, `sandbox` or `mount`, and why a sandbox that runs does not count."""
        if not (running := self.sandboxes()):
            return "mount", None
        if gaps := [gap for entry in running for gap in entry.gaps]:
            return "mount", f"A sandbox runs, but {gaps[0]}."
        if self._outsider and self._outsider[0] > min(entry.started for entry in running):
            who = visible(self._outsider[1])
            return "mount", f"A sandbox runs, but {who} has written to the ward from outside it."
        return "sandbox", None

    def _live(self, pid: int) -> Sandbox | None:
        """The sandbox of this pid, if it still is one: a killed `wardfs run` leaves its file."""
        entry, status = self._sandboxes.get(pid), _status(pid)
        if entry and status and status.pids[-1] == 1 and status.uid == entry.uid:
            return entry
        if status is None:
            self._sandboxes.forget(pid)
        return None

    def _owner(self) -> int | None:
        top = self._store.vault.lstat("")
        return top and top.st_uid


def _status(pid: int) -> _Status | None:
    """Read /proc/PID/status, the one file that cannot deadlock: see `wardfs.fs.callers`."""
    try:
        with open(f"/proc/{pid}/status", "rb") as source:
            fields = dict(line.split(b":", 1) for line in source)
    except (FileNotFoundError, ProcessLookupError):
        return None
    pids = [int(each) for each in fields[b"NSpid"].split()]
    return _Status(int(fields[b"PPid"]), int(fields[b"Uid"].split()[0]), pids)
