"""From the thread id on a request to the process behind it and its ancestors.

Only `status` and `comm` are read here. `stat` and `cmdline` take locks that a process can hold
while it waits for this very daemon (closing files in exec, or in a page fault), and that would
deadlock. `programs` reads those from another thread.
"""

import os
import re
from collections import OrderedDict
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Protocol

from wardfs import disk
from wardfs.fs import programs
from wardfs.gate.change import Process, Writer
from wardfs.gate.writers import Sandbox, Writers
from wardfs.keeper.journal import Journal, Reading
from wardfs.messages.leases import FOREIGN_GID

_REMEMBERED = 256
_ANCESTORS = 12


class Caller(Protocol):
    """Who made a call. The pid is a thread's, and 0 outside the daemon's namespace."""

    @property
    def pid(self) -> int: ...
    @property
    def uid(self) -> int: ...
    @property
    def gid(self) -> int: ...


Key = tuple[int, float]  # a pid, and an uptime at which the process had it

_TABLES = ("seen", "removals", "written_for")
_DETAILS = ("means", "reads", "free_files", "has_written")


@dataclass(slots=True, eq=False)
class Met(Process):
    """A process whose memory is in the journal, so that the next daemon knows it too."""

    met: float = 0


def key_of(process: Process) -> Key:
    return process.pid, process.met if isinstance(process, Met) else 0


@dataclass(slots=True)
class _Known:
    pid: int
    folder: int  # /proc/PID, held open: it goes dead with the process, though the pid is reused
    ancestors: tuple[str, ...]
    sandbox: Sandbox | None
    reader: Writer
    name: str = ""  # under which it was last asked for its script
    script: str | None = None

    def has_thread(self, thread: int) -> bool:
        return os.access(f"task/{thread}", os.F_OK, dir_fd=self.folder)


class Callers:
    def __init__(self, writers: Writers, journal: Journal) -> None:
        self._writers, self._journal = writers, journal
        self._noted = journal.table("processes")
        self._inherited: dict[Key, Met] = {}  # those that have not called this daemon yet
        self._gone: dict[Key, Process] = {}  # those that only an open file still refers to
        self._processes: OrderedDict[int, _Known] = OrderedDict()
        self._threads: dict[int, int] = {}

    def process(self, caller: Caller) -> Process:
        return self.reader(caller).process

    def reader(self, caller: Caller) -> Writer:
        """The caller with only its process filled in, which is all that a read needs."""
        known = self._find(caller.pid)
        return known.reader if known else Writer()

    def writer(self, caller: Caller) -> Writer:
        """Name the caller. One that cannot be seen is new each time, and so may lose nothing."""
        known = self._find(caller.pid)
        if known is None:
            # Pid 0 is outside our namespace, and no sandbox of ours is.
            sandbox = self._writers.sandbox_of(caller.pid) if caller.pid else None
            who, chain = self._writers.name(caller.uid, sandbox), (f"unknown[{caller.pid}]",)
            return Writer(who, caller.uid, caller.gid, chain, is_unconfined=sandbox is None)
        # The name is read anew, because exec changes it.
        name = read_text(f"/proc/{known.pid}/comm").rstrip("\n") or "unknown"
        if name != known.name:
            _look_at(known, name)
            self._note(known.reader.process)
        is_apart = known.reader.process.lease and caller.gid == FOREIGN_GID
        return Writer(
            self._writers.name(caller.uid, known.sandbox),
            caller.uid,
            self._writers.group() if is_apart else caller.gid,
            (f"{name}[{known.pid}]", *known.ancestors),
            known.reader.process,
            is_unconfined=known.sandbox is None,
            script=known.script,
        )

    def descends(self, caller: Caller, process: Process) -> bool:
        """Is the caller that process, or one that may have inherited its open files?"""
        known, link = self._find(caller.pid), f"[{process.pid}]"
        if known is None:
            return not process.pid
        return known.pid == process.pid or any(each.endswith(link) for each in known.ancestors)

    def inherit(self, journal: Reading) -> None:
        """Take over what an earlier daemon knew. Each must prove to be the same when it calls."""
        for key, facts in reversed(journal["processes"].items()):
            process = self._new(key, *facts)
            for name in _TABLES:
                getattr(process, name).update(journal[name, key])
            if len(self._inherited) < 2 * _REMEMBERED and os.path.exists(f"/proc/{process.pid}"):
                self._inherited[key] = process
            else:
                self._gone[key] = process
                self._unnote(process)

    def known_as(self, key: Key) -> Process:
        """The process that an earlier daemon's record refers to."""
        if not key[0]:
            return Process()
        process = self._inherited.get(key) or self._gone.setdefault(key, Met(key[0], met=key[1]))
        self._note(process)  # a file that it opened under a lease may outlast another daemon
        return process

    def details(self) -> dict[Key, dict[str, object]]:
        """The rest of what is known of each. Without it, a verdict can only be stricter."""
        every = [*self._inherited.values(), *(k.reader.process for k in self._processes.values())]
        return {key_of(each): {name: getattr(each, name) for name in _DETAILS} for each in every}

    def take_details(self, details: dict[Key, dict[str, object]]) -> None:
        for key in details.keys() & self._inherited.keys():
            for name in details[key].keys() & _DETAILS:
                setattr(self._inherited[key], name, details[key][name])

    def _new(self, key: Key, lease: int, line: tuple[int, ...], *program: Any) -> Met:
        process = Met(key[0], lease=lease, line=line, met=key[1])
        process.token, process.started, process.terminal = program or (None, None, None)
        for name in _TABLES:
            setattr(process, name, self._journal.table((name, key)))
        self._note(process)
        return process

    def _note(self, process: Process) -> None:
        program = process.token, process.started, process.terminal
        self._noted[key_of(process)] = process.lease, process.line, *program

    def _unnote(self, process: Process) -> None:
        del self._noted[key_of(process)]
        for name in _TABLES:
            getattr(process, name).close()

    def _forget(self, pid: int) -> None:
        known = self._processes.pop(pid)
        os.close(known.folder)
        self._unnote(known.reader.process)

    def _recognised(self, pid: int, *, may_be_leased: bool) -> Process:
        for key in [each for each in self._inherited if each[0] == pid]:
            process = self._inherited.pop(key)
            if programs.ran_at(*key):
                return process
            self._unnote(process)
        found = self._writers.process(pid) if may_be_leased else Process(pid)
        return self._new((pid, programs.uptime()), found.lease, found.line)

    def _find(self, thread: int) -> _Known | None:
        known = self._processes.get(self._threads.get(thread, thread))
        if known is None or not known.has_thread(thread):
            known = self._meet(thread)
        if known:
            self._processes.move_to_end(known.pid)
        return known

    def _meet(self, thread: int) -> _Known | None:
        status = status_of(thread)
        if not status:
            return None
        pid = int(status["Tgid"])
        if len(self._threads) > _REMEMBERED * 16:
            self._threads.clear()
        self._threads[thread] = pid
        if known := self._processes.get(pid):
            if known.has_thread(thread):
                return known
            self._forget(pid)
        if len(self._processes) >= _REMEMBERED:
            self._make_room()
        sandbox = self._writers.sandbox_of(pid)
        try:
            folder = os.open(f"/proc/{pid}", os.O_PATH | os.O_DIRECTORY)
        except OSError:
            return None
        ancestors: list[str] = []
        while len(ancestors) < _ANCESTORS and (status := status_of(int(status["PPid"]))):
            ancestors.append(f"{status['Name']}[{status['Tgid']}]")
        reader = Writer(process=self._recognised(pid, may_be_leased=not sandbox))
        known = self._processes[pid] = _Known(pid, folder, tuple(ancestors), sandbox, reader)
        return known

    def _make_room(self) -> None:
        """Forget the dead, or else the oldest: a harness must outlast its thousands of commands."""
        dead = [pid for pid, known in self._processes.items() if not known.has_thread(pid)]
        for pid in dead or [next(iter(self._processes))]:
            self._forget(pid)


def _look_at(known: _Known, name: str) -> None:
    """Learn what a writer runs, at its first write and again after an exec."""
    process, program = known.reader.process, programs.of(known.pid)
    process.token, process.started = process.token or program.token, program.started
    known.name, known.script = name, program.script
    with suppress(OSError):
        process.terminal = os.getsid(known.pid)


def is_setuid_root(caller: Caller) -> bool:
    return re.match(r"[1-9]\d*\t0\t", status_of(caller.pid).get("Uid", "")) is not None


def status_of(pid: int) -> dict[str, str]:
    lines = read_text(f"/proc/{pid}/status").split("\n")[:12]
    return {key: value for key, _, value in (line.partition(":\t") for line in lines) if value}


def read_text(file: str, most: int = 1024) -> str:
    """The start of a file in /proc, or nothing if it cannot be read."""
    try:
        with disk.closed_after(os.open(file, os.O_RDONLY)) as descriptor:
            return os.read(descriptor, most).decode(errors="replace")
    except OSError:
        return ""
