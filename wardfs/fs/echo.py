"""Lets the kernel and file watchers know of the principal's changes.

inotify reports only calls made through the mount. So once such a change is committed, a helper
process makes the matching calls, and for its pid alone the mount plays along and changes nothing.
It is a process because a thread that waits on its own daemon would outlive `kill -9`.
"""

import errno
import stat
import time
from typing import Literal

from pyfuse3 import EntryAttributes, FileInfo, FUSEError, RequestContext

from wardfs import paths
from wardfs.fs import files, kernel
from wardfs.fs.handles import TextHandle
from wardfs.fs.names import reclassify
from wardfs.fs.nodes import Kind, Node
from wardfs.fs.view import View
from wardfs.gate.change import Meta
from wardfs.gate.principal import Landed

Call = tuple[Literal["unlink", "rmdir", "mkdir", "create", "write"], str]


def absorb(view: View, landed: Landed) -> list[Call]:
    """Bring the nodes up to date with a change that bypassed them. Returns the calls to echo."""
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
    for _, path in calls:
        if parent := view.nodes.at(paths.split(path)[0]):
            kernel.drop_attributes(parent)
    return calls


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
