"""Which running processes have called this ward's hooks or tools, and so are harnesses.

The familiar can forge all of this, so it may only ever tighten a verdict.
"""

import os
import secrets
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

from wardfs.fs import programs
from wardfs.fs.callers import status_of

# What a harness starts its hooks by.
GO_BETWEENS = frozenset({"sh", "bash", "dash", "zsh", "fish", "ash", "env", "timeout"})
# These adopt a hook whose harness has died, and the owner's terminals descend from them too.
_ADOPTERS = frozenset({"init", "systemd"})
_MOST_HARNESSES = 128
_MOST_ANCESTORS = 1000


class _Process(NamedTuple):
    pid: int
    name: str


class HarnessProcesses:
    def __init__(self) -> None:
        # /proc/PID, held open: it goes dead with the process, though the pid is reused.
        self._folders: dict[int, int] = {}
        self._marks: dict[int, str] = {}

    def note(self, hook: int) -> int | None:
        """Remember the harness that started the process `hook`, and return its pid."""
        if (pid := _harness_of(hook)) is None:
            return None
        if self._is_harness(pid):
            self._folders[pid] = self._folders.pop(pid)  # the last to be forgotten
            return pid
        for dead in [each for each in self._folders if not self._is_harness(each)]:
            os.close(self._folders.pop(dead))
        if len(self._folders) >= _MOST_HARNESSES:
            os.close(self._folders.pop(next(iter(self._folders))))
        self._marks = {each: self._marks[each] for each in self._folders}
        self._enrol(pid, secrets.token_hex(8))
        return pid

    def running(self) -> dict[int, str]:
        """Each harness that runs now, with the mark by which a `watch` knows it."""
        return {pid: self._marks[pid] for pid in self._folders if self._is_harness(pid)}

    def inherit(self, running: dict[int, str], moment: float) -> None:
        """Take over those of an earlier daemon. One that will not say who it is stays a harness."""
        for pid, mark in running.items():
            if programs.ran_at(pid, moment) is not False:
                self._enrol(pid, mark)

    def behind(self, pid: int) -> str | None:
        """The harness that this process is, or descends from, as `program[pid]`."""
        for each in _lineage(pid) if self._folders else ():
            if self._is_harness(each.pid):
                return f"{each.name}[{each.pid}]"
        return None

    def watch(self, pid: int) -> Callable[[], bool]:
        """A check that this very harness still runs, which no later one with its pid can pass."""
        return _Watch(self, pid, self._marks.get(pid))

    def has_mark(self, pid: int, mark: str | None) -> bool:
        return self._marks.get(pid) == mark and self._is_harness(pid)

    def _enrol(self, pid: int, mark: str) -> None:
        self._marks[pid] = mark
        with suppress(OSError):
            self._folders[pid] = os.open(f"/proc/{pid}", os.O_PATH | os.O_DIRECTORY)

    def _is_harness(self, pid: int) -> bool:
        return pid in self._folders and os.access("task", os.F_OK, dir_fd=self._folders[pid])


@dataclass(frozen=True, slots=True)
class _Watch:
    harnesses: HarnessProcesses
    pid: int
    mark: str | None

    def __call__(self) -> bool:
        return self.harnesses.has_mark(self.pid, self.mark)


def _harness_of(hook: int) -> int | None:
    """The hook's nearest ancestor that is no go-between. None if a person ran it at a prompt."""
    child = _Process(hook, "")
    for each in islice(_lineage(hook), 1, None):
        if each.name not in GO_BETWEENS:
            return None if each.name in _ADOPTERS or each.pid == 1 else each.pid
        if child.name != "timeout" and _is_job_of(child.pid, each.pid):  # that makes its own group
            return None
        child = each
    return None


def _is_job_of(child: int, shell: int) -> bool:
    """Only an interactive shell gives a command a process group of its own."""
    with suppress(OSError):
        return os.getsid(child) == os.getsid(shell) and os.getpgid(child) != os.getpgid(shell)
    return False


def _lineage(pid: int) -> Iterator[_Process]:
    """The process, and then its ancestors as they are now."""
    for _ in range(_MOST_ANCESTORS):
        if not (status := status_of(pid)):
            return
        yield _Process(int(status["Tgid"]), status.get("Name", ""))
        pid = int(status["PPid"])
