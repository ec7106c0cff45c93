"""Lets the kernel and file watchers know of the principal's changes.

inotify reports only calls made through the mount. So once such a change is committed, a helper
process makes the matching calls, and for its pid alone the mount plays along and changes nothing.
It is a process because a thread that waits on its own daemon would outlive `kill -9`.
"""

import errno
import os
import stat
from collections.abc import Iterator
from typing import Literal

from wardfs import paths
from wardfs.fs import programs, replies
from wardfs.fs.callers import Caller
from wardfs.fs.calls.renaming import reclassify
from wardfs.fs.filesystem import Filesystem
from wardfs.fs.handles import FreeHandle, TextHandle
from wardfs.fs.nodes import Kind, Node
from wardfs.fs.replies import Attributes, CallFailed
from wardfs.gate.change import Meta
from wardfs.gate.landed import Landed
from wardfs.keeper.journal import Reading

FileEvent = tuple[Literal["unlink", "rmdir", "mkdir", "create", "write"], str]


def absorb(fs: Filesystem, landed: Landed) -> list[FileEvent]:
    """Bring the nodes up to date with a change that bypassed them. Returns the events to send."""
    free = list(_absorb_free(fs, landed))
    for path in (*landed.removed, *landed.removed_folders):
        folder, name = paths.split(path)
        if parent := fs.nodes.at(folder):
            fs.lose(parent, name)
    for path in (*landed.created, *landed.changed, *landed.reclassified):
        if node := fs.nodes.at(path):
            node.new_file = None
            fs.nodes.changed.add(node)
            reclassify(fs, node)
    calls: list[FileEvent] = [("unlink", path) for path in landed.removed]
    calls += [("rmdir", path) for path in sorted(landed.removed_folders, reverse=True)]
    calls += [("mkdir", path) for path in sorted(landed.created_folders)]
    calls += [("create", path) for path in landed.created if not fs.tree.is_link(path)]
    calls += [("write", path) for path in (*landed.created, *landed.changed)]
    if free:
        calls = sorted({*calls, *free}, key=_turn)
    for _, path in calls:
        if parent := fs.nodes.at(paths.split(path)[0]):
            fs.drop_attributes(parent)
    return calls


def rounds(calls: list[FileEvent]) -> list[list[FileEvent]]:
    """Split the events in two if a name goes and comes again: it cannot be shown and hidden."""
    going = [each for each in calls if each[0] in ("unlink", "rmdir")]
    coming = calls[len(going) :]
    return [going, coming] if {p for _, p in going} & {p for _, p in coming} else [calls]


def _turn(call: FileEvent) -> tuple[int, int]:
    depth = call[1].count("/")
    order = ("unlink", "rmdir", "mkdir", "create", "write").index(call[0])
    return order, -depth if call[0] == "rmdir" else depth


def _absorb_free(fs: Filesystem, landed: Landed) -> Iterator[FileEvent]:
    """Absorb free files. A folder that the kernel does not know has no cached name or watcher."""
    for step in reversed(landed.delivered):
        path, (folder, name) = step.path, paths.split(step.path)
        if (parent := fs.nodes.at(folder)) is None:
            continue
        was, found = step.before and step.before.kind, fs.tree.find(path)
        mode = found.st_mode if isinstance(found, os.stat_result) else 0
        if was == "folder" and stat.S_ISDIR(mode):
            yield "write", path
            continue
        if was:
            _displace(fs, parent, name)
            yield "rmdir" if was == "folder" else "unlink", path
        if stat.S_ISDIR(mode):
            yield "mkdir", path
        elif stat.S_ISREG(mode):
            yield "create", path
            yield "write", path
        elif mode:
            yield "write", path


def _displace(fs: Filesystem, parent: Node, name: str) -> None:
    """Take a name away. Whoever has the old file open keeps it, as after any unlink."""
    node = parent.children.get(name)
    for number in node.handles if node else ():
        if node and node.pin is None and isinstance(handle := fs.handles[number], FreeHandle):
            fs.nodes.set_pin(node, os.open(f"/proc/self/fd/{handle.descriptor}", os.O_PATH))
    fs.lose(parent, name)


class HelperCalls:
    """Answers the helper's calls as though they changed something."""

    def __init__(self, fs: Filesystem) -> None:
        self._fs = fs
        self.pid = -1
        self._gone: dict[str, int] = {}  # shown to the helper until it removes them
        self._new: set[str] = set()  # hidden from the helper until it makes them
        self._phantoms: dict[int, str] = {}
        # A helper outlives a daemon that dies, and the next must not take its calls for real.
        self._noted = fs.changes.journal.table("helper")

    def begin(self, pid: int, calls: list[FileEvent]) -> None:
        types = {"unlink": stat.S_IFREG, "rmdir": stat.S_IFDIR}
        self._gone = {path: types[call] for call, path in calls if call in types}
        self._new = {path for call, path in calls if call in ("mkdir", "create")}
        self.pid = pid
        self._noted["at work"] = pid, programs.uptime(), calls
        self._fs.changes.journal.flush()

    def inherit(self, journal: Reading) -> None:
        for pid, moment, calls in journal["helper"].values():
            if programs.ran_at(pid, moment) is not False:
                self.begin(pid, calls)

    def end(self) -> None:
        self.pid = -1
        self._noted.pop("at work", None)
        self._phantoms.clear()

    def lookup(self, folder: int, raw_name: bytes, caller: Caller) -> Attributes:
        path = self._path(folder, raw_name)
        if path in self._gone:
            phantom = self._fs.nodes.new(Kind.FREE)
            phantom.lookups, phantom.stale = 1, True
            self._phantoms[phantom.id] = path
            return self.attributes(phantom, caller)
        if path in self._new:
            raise CallFailed(errno.ENOENT)
        return self._fs.entry(self._fs.nodes[folder], paths.decode(raw_name), caller)

    def attributes(self, node: Node, caller: Caller) -> Attributes:
        if (path := self._phantoms.get(node.id)) is not None:
            return replies.uncached(node.id, self._gone[path], Meta(0o700), 0)
        return self._fs.attributes(node, caller)

    def make(self, folder: int, raw_name: bytes, caller: Caller) -> Attributes:
        self._new.discard(self._path(folder, raw_name))
        return self._fs.entry(self._fs.nodes[folder], paths.decode(raw_name), caller)

    def open(self, node: Node) -> int:
        return self._fs.add_handle(TextHandle(node, b""))

    def _path(self, folder: int, raw_name: bytes) -> str:
        above = self._phantoms.get(folder) or self._fs.path_of(self._fs.nodes[folder])
        return paths.join(above, paths.decode(raw_name))
