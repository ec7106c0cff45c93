"""Lets the kernel and file watchers know of the principal's changes.

inotify reports only calls made through the mount. So once such a change is committed, a helper
process makes the matching calls, and for its pid alone the mount plays along and changes nothing.
It is a process because a thread that waits on its own daemon would outlive `kill -9`.
"""

import errno
import os
import stat
import time
from collections.abc import Iterator
from typing import Literal

from pyfuse3 import EntryAttributes, FileInfo, FUSEError, RequestContext

from wardfs import paths
from wardfs.fs import files, kernel
from wardfs.fs.handles import FreeHandle, TextHandle
from wardfs.fs.names import reclassify
from wardfs.fs.nodes import Kind, Node
from wardfs.fs.view import View
from wardfs.gate.change import Meta
from wardfs.gate.landed import Landed

Call = tuple[Literal["unlink", "rmdir", "mkdir", "create", "write"], str]


def absorb(view: View, landed: Landed) -> list[Call]:
    """Bring the nodes up to date with a change that bypassed them. Returns the calls to echo."""
    free = list(_absorb_free(view, landed))
    for path in (*landed.removed, *landed.removed_folders):
        folder, name = paths.split(path)
        if parent := view.nodes.at(folder):
            view.lose(parent, name)
    for path in (*landed.created, *landed.changed, *landed.reclassified):
        if node := view.nodes.at(path):
            node.draft = None
            reclassify(view, node)
    calls: list[Call] = [("unlink", path) for path in landed.removed]
    calls += [("rmdir", path) for path in sorted(landed.removed_folders, reverse=True)]
    calls += [("mkdir", path) for path in sorted(landed.created_folders)]
    calls += [("create", path) for path in landed.created]
    calls += [("write", path) for path in (*landed.created, *landed.changed)]
    if free:
        calls = sorted({*calls, *free}, key=_turn)
    for _, path in calls:
        if parent := view.nodes.at(paths.split(path)[0]):
            kernel.drop_attributes(parent)
    return calls


def rounds(calls: list[Call]) -> list[list[Call]]:
    """A name that goes and comes again cannot be both shown and hidden in one round."""
    going = [each for each in calls if each[0] in ("unlink", "rmdir")]
    coming = calls[len(going) :]
    return [going, coming] if {p for _, p in going} & {p for _, p in coming} else [calls]


def _turn(call: Call) -> tuple[int, int]:
    depth = call[1].count("/")
    order = ("unlink", "rmdir", "mkdir", "create", "write").index(call[0])
    return order, -depth if call[0] == "rmdir" else depth


def _absorb_free(view: View, landed: Landed) -> Iterator[Call]:
    """A folder that the kernel does not know has no cached name in it, and no watcher."""
    for step in reversed(landed.delivered):
        path, (folder, name) = step.path, paths.split(step.path)
        if (parent := view.nodes.at(folder)) is None:
            continue
        was, found = step.before and step.before.kind, view.tree.find(path)
        mode = found.st_mode if isinstance(found, os.stat_result) else 0
        if was == "folder" and stat.S_ISDIR(mode):
            yield "write", path
            continue
        if was:
            _displace(view, parent, name)
            yield "rmdir" if was == "folder" else "unlink", path
        if stat.S_ISDIR(mode):
            yield "mkdir", path
        elif stat.S_ISREG(mode):
            yield "create", path
            yield "write", path
        elif mode:
            yield "write", path


def _displace(view: View, parent: Node, name: str) -> None:
    """Whoever has the old file open keeps it, as after any unlink."""
    node = parent.children.get(name)
    for number in node.handles if node else ():
        if node and node.pin is None and isinstance(handle := view.handles[number], FreeHandle):
            view.nodes.set_pin(node, os.open(f"/proc/self/fd/{handle.descriptor}", os.O_PATH))
    view.lose(parent, name)


class Echo:
    def __init__(self, view: View) -> None:
        self._view = view
        self.pid = -1
        self._gone: dict[str, int] = {}  # shown to the helper until it removes them
        self._new: set[str] = set()  # hidden from the helper until it makes them
        self._phantoms: dict[int, str] = {}

    def begin(self, pid: int, calls: list[Call]) -> None:
        types = {"unlink": stat.S_IFREG, "rmdir": stat.S_IFDIR}
        self._gone = {path: types[call] for call, path in calls if call in types}
        self._new = {path for call, path in calls if call in ("mkdir", "create")}
        self.pid = pid

    def end(self) -> None:
        self.pid = -1
        self._phantoms.clear()

    def lookup(self, folder: int, raw_name: bytes, ctx: RequestContext) -> EntryAttributes:
        path = self._path(folder, raw_name)
        if path in self._gone:
            phantom = self._view.nodes.new(Kind.FREE)
            phantom.lookups, phantom.stale = 1, True
            self._phantoms[phantom.id] = path
            return self.attributes(phantom, ctx)
        if path in self._new:
            raise FUSEError(errno.ENOENT)
        return self._view.entry(self._view.nodes[folder], paths.decode(raw_name), ctx)

    def attributes(self, node: Node, ctx: RequestContext) -> EntryAttributes:
        if (path := self._phantoms.get(node.id)) is not None:
            return kernel.uncached(node, self._gone[path], Meta(0o700), 0, time.time_ns())
        return self._view.attributes(node, ctx)

    def make(self, folder: int, raw_name: bytes, ctx: RequestContext) -> EntryAttributes:
        self._new.discard(self._path(folder, raw_name))
        return self._view.entry(self._view.nodes[folder], paths.decode(raw_name), ctx)

    def open(self, node: Node) -> FileInfo:
        return files.uncached(self._view.add_handle(TextHandle(node, b"")))

    def _path(self, folder: int, raw_name: bytes) -> str:
        above = self._phantoms.get(folder) or self._view.path_of(self._view.nodes[folder])
        return paths.join(above, paths.decode(raw_name))
