"""What one lease covers, and for how long."""

import os
import select
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from wardfs import paths
from wardfs.gate.change import Process
from wardfs.gate.leases.drafts import Drafts
from wardfs.policy import POLICY_FILE

# The kernel tells of a process's last closes after its death, and an empty file is judged then.
_GRACE = 3  # seconds
_COMMAND = 2  # its pid in its sandbox


def covers(leased: Sequence[str], path: str) -> bool:
    """Does a lease on these files and folders cover the path? With none, it is on the ward."""
    return path != POLICY_FILE and any(paths.is_within(path, each) for each in leased or [""])


def covers_all(leased: Sequence[str], names: Iterable[str]) -> bool:
    return all(covers(leased, name) for name in names)


def _uptime() -> float:
    return time.clock_gettime(time.CLOCK_BOOTTIME)


@dataclass(eq=False)
class Terms:
    id: int
    paths: Sequence[str]
    since: int
    changed: dict[str, None] = field(default_factory=dict, init=False)
    turned_down: dict[str, str] = field(default_factory=dict, init=False)  # path: why


@dataclass(eq=False)
class Unlocked(Terms):
    """A lease for any writer, which ends at a time."""

    until: int

    def __post_init__(self) -> None:
        self._deadline = _uptime() + (self.until - self.since) / 1e9

    def has_run_out(self, now: int) -> bool:
        """Either clock ends it, so neither a sleep nor a date that is set back makes it longer."""
        return now >= self.until or _uptime() >= self._deadline


@dataclass(eq=False)
class Running(Terms):
    """A lease for the processes of one sandbox, which ends with its process 1."""

    command: str
    pid: int
    pidfd: int
    git_files: dict[str, str]  # as the owner let them by
    has_seen: bool
    drafts: Drafts = field(default_factory=Drafts)
    meddled_with: str | None = None  # one of git's files, by another process
    gone: set[int] = field(default_factory=set)  # the processes that have left, by inner pid
    _last_alive: float = field(default_factory=_uptime)

    def is_alive(self) -> bool:
        (ended := select.poll()).register(self.pidfd, select.POLLIN)
        if ended.poll(0):
            return False
        self._last_alive = _uptime()
        return True

    def has_run_out(self, now: int) -> bool:
        return not self.is_alive() and _uptime() - self._last_alive > _GRACE

    def includes(self, process: Process) -> bool:
        """Is it of the sandbox, and not of a harness? Once one has left, an orphan may be its."""
        if process.lease != self.id or not self.gone.isdisjoint(process.line):
            return False
        return not self.gone or process.line[-1:] == (_COMMAND,)

    def close(self) -> None:
        os.close(self.pidfd)
