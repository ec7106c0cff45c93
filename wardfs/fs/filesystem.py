"""The mount's state, and looking things up in it."""

import errno
import itertools
import os
import stat
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from wardfs import disk, paths
from wardfs.fs import door, replies
from wardfs.fs.callers import Caller, Callers
from wardfs.fs.capacity import Capacity
from wardfs.fs.changes import Changes
from wardfs.fs.handles import Handle
from wardfs.fs.nodes import Kind, Node, Nodes
from wardfs.fs.replies import Attributes, CallFailed
from wardfs.fs.saves.handle import SurfaceHandle
from wardfs.fs.saves.hidden import HiddenNames
from wardfs.fs.saves.pauses import Pauses
from wardfs.fs.saves.reading import Reading
from wardfs.gate.change import Meta, Writer
from wardfs.gate.file_calls import FileCalls
from wardfs.gate.gate import Gate
from wardfs.gate.tree import Surface

NOTICES = ("last", "status")


def backing_of(found: os.stat_result) -> tuple[int, int]:
    return found.st_ino, stat.S_IFMT(found.st_mode)


class Filesystem:
    def __init__(
        self,
        gate: Gate,
        file_calls: FileCalls,
        answer: door.Answer,
        drop_attributes: Callable[[Node], None],
    ) -> None:
        self.gate = gate
        self.answer = answer
        self.drop_attributes = drop_attributes  # those that the kernel has cached
        self.tree = gate.tree
        self.file_calls = file_calls
        self.nodes = Nodes()
        self.changes = Changes(gate.tree)
        self.callers = Callers(gate.writers, self.changes.journal)
        self.is_checked = True  # false while a daemon that has taken over checks the strands
        self.handles: dict[int, Handle] = {}
        self.numbers = itertools.count(1)
        self.capacity = Capacity(gate)
        self.pauses = Pauses()
        self.hidden = HiddenNames(gate, file_calls, self.nodes)

    def path_of(self, node: Node) -> str:
        if (path := node.path()) is None:
            raise CallFailed(errno.ESTALE if node.stale else errno.ENOENT)
        return path

    def place(self, folder: int, raw_name: bytes) -> tuple[Node, str, str]:
        """The folder, the name and the path that a call is about to change."""
        parent, name = self.nodes[folder], paths.decode(raw_name)
        path = paths.join(self.path_of(parent), name)
        if paths.is_within(path, paths.NOTICE_FOLDER):
            raise CallFailed(errno.EROFS)
        return parent, name, path

    def make_way(self, writer: Writer, path: str, *, for_a_file: bool = False) -> None:
        """Judge the deletion of a hidden name, unless what is to stand there is a save of it."""
        if path in self.hidden.paths and not (for_a_file and self.file_calls.takes_a_file(path)):
            self.hidden.judge(path, writer.process)

    def must_have_capacity(self, caller: Caller, *, memory: bool) -> None:
        """Refuse to open more than the daemon can hold. A free file takes no memory."""
        capacity = self.capacity
        if capacity.open >= capacity.most_open or (memory and not capacity.has_memory()):
            raise capacity.refuse(self.callers.writer(caller))

    def add_handle(self, handle: Handle, number: int = 0) -> int:
        self.capacity.open += 1
        self.put_handle(number := number or next(self.numbers), handle)
        handle.node.handles.add(number)
        return number

    def put_handle(self, number: int, handle: Handle) -> None:
        self.handles[number], handle.number = handle, number
        if isinstance(handle, SurfaceHandle):
            handle.reading.number = number
        self.changes.handles.add(number)

    def surface_handle(self, node: Node, flags: int, writer: Writer) -> SurfaceHandle:
        if not self.is_checked and (path := node.replaced_at or node.path()):
            self.gate.inspector.glance(path)
        reading = Reading(node, flags, writer.process, self.tree, self.capacity, self.changes)
        shared = self.gate, self.capacity, self.pauses, self.surface_handles, self.drop_attributes
        return SurfaceHandle(reading, writer, *shared, self.changes, self.nodes.changed)

    def surface_handles(self, node: Node) -> list[SurfaceHandle]:
        each = (self.handles[number] for number in node.handles)
        return [handle for handle in each if isinstance(handle, SurfaceHandle)]

    def lookup(self, parent: Node, name: str, caller: Caller | None) -> Attributes | None:
        """Find a name, and count the kernel's reference to it. A listing has no `caller`."""
        path = paths.join(self.path_of(parent), name)
        if path not in self.hidden.paths:
            return self._lookup(parent, name, path, caller)
        self.hidden.judge_due(path)
        if caller and self.hidden.is_hidden(path, self.callers.process(caller)):
            return None
        if entry := self._lookup(parent, name, path, caller):
            entry.name_timeout = 0
        return entry

    def _lookup(
        self, parent: Node, name: str, path: str, caller: Caller | None
    ) -> Attributes | None:
        known = parent.children.get(name)
        if paths.is_within(path, paths.NOTICE_FOLDER):
            if parent.kind is Kind.NOTICE and name not in (*NOTICES, door.NAME):
                return None
            node, found = known or self.nodes.new(Kind.NOTICE), None
        elif (found := self.tree.find(path)) is not None:
            node = self._node_for(path, found, known)
        elif known and (new_file := known.new_file):
            mine = caller is not None and self.callers.process(caller) is new_file.creator
            if new_file.failed or not (new_file.public or mine):
                return None
            node = known
        else:
            self.lose(parent, name)
            return None
        if known and known is not node:
            self.lose(parent, name)
        self.nodes.attach(parent, name, node)
        node.lookups += 1
        if isinstance(found, os.stat_result):
            return Attributes(node.id, found)
        if found and not (node.handles or node.likeness):
            node.last = found
            return replies.of_surface(node.id, found, found.size)
        return self.attributes(node, caller)

    def entry(self, parent: Node, name: str, caller: Caller) -> Attributes:
        if (entry := self.lookup(parent, name, caller)) is None:
            raise CallFailed(errno.ENOENT)
        return entry

    def attributes(self, node: Node, caller: Caller | None) -> Attributes:
        if node.kind is Kind.SURFACE:
            return self._surface_attributes(node, caller)
        if node.kind is Kind.LINK:
            link = self.link_at(node)
            return replies.of_surface(node.id, link, link.size)
        if node.kind is Kind.NOTICE:
            if node.path() == paths.NOTICE_FOLDER:
                return replies.uncached(node.id, stat.S_IFDIR, Meta(0o555), 0)
            if node.links[0][1] == door.NAME:  # for those who may write in the folder
                top = self.attributes(self.nodes.root, None).stat
                meta = Meta((top.st_mode & 0o222) * 3, top.st_uid, top.st_gid)
                return replies.uncached(node.id, stat.S_IFREG, meta, 0)
            size = len(self.notice(node))
            return replies.uncached(node.id, stat.S_IFREG, Meta(0o444), size)
        if node.kind is Kind.FOLDER and (path := node.path()) is not None:
            found = self.tree.find(path)
            if isinstance(found, os.stat_result) and stat.S_ISDIR(found.st_mode):
                return Attributes(node.id, found)
        with self.pinned(node) as descriptor:
            return Attributes(node.id, os.fstat(descriptor))

    def stat(self, node: Node, caller: Caller) -> Attributes:
        """The attributes with any likeness's number. In a lookup it must be the node's own."""
        entry, like = self.attributes(node, caller), node.likeness
        if like and like.process is self.callers.process(caller):
            entry.inode = like.number
        return entry

    def link_at(self, node: Node) -> Surface:
        """The guarded symlink of a node. On ESTALE the kernel looks its name up again."""
        if not self.is_checked and (path := node.path()):
            self.gate.inspector.glance(path)
        surface = self.tree.surface(node.path() or "")
        if not (surface and surface.is_link):
            raise CallFailed(errno.ESTALE)
        return surface

    def notice(self, node: Node) -> bytes:
        notices = self.gate.notices
        return (notices.last() if node.links[0][1] == "last" else notices.status()).encode()

    @contextmanager
    def pinned(self, node: Node) -> Iterator[int]:
        """A descriptor for the very inode of a free file or a folder."""
        if node.pin is not None:
            yield node.pin
            return
        with disk.closed_after(self.open_backing(node, os.O_PATH)) as descriptor:
            yield descriptor

    def open_backing(self, node: Node, flags: int) -> int:
        """Open a free file or a folder in the vault. On ESTALE the kernel looks it up again."""
        if node.pin is not None:
            return os.open(f"/proc/self/fd/{node.pin}", flags)
        if (path := node.path()) is None:
            raise CallFailed(errno.ESTALE)
        try:
            if node.kind is Kind.FOLDER:
                return self.file_calls.open_folder(path, flags)
            descriptor = self.file_calls.open_free(path, flags)
        except (FileNotFoundError, NotADirectoryError):
            raise CallFailed(errno.ESTALE) from None
        if backing_of(os.fstat(descriptor)) != node.backing:
            os.close(descriptor)
            raise CallFailed(errno.ESTALE)
        return descriptor

    def lose(self, parent: Node, name: str) -> None:
        """Drop a name that has gone without the kernel's knowing."""
        gone = self.nodes.detach(parent, name)
        for node in gone.subtree() if gone and not gone.links else ():
            node.stale = node.path() is None
            self.nodes.changed.add(node)
            self.drop_attributes(node)

    def _node_for(self, path: str, found: Surface | os.stat_result, known: Node | None) -> Node:
        if isinstance(found, Surface):
            kind = Kind.LINK if found.is_link else Kind.SURFACE
            if known and known.kind is kind:
                if known.new_file:
                    known.new_file = None
                    self.nodes.changed.add(known)
                return known
            return self.nodes.new(kind, self.tree.inode(path))
        if stat.S_ISDIR(found.st_mode):
            is_folder = known and known.kind is Kind.FOLDER
            return known if known and is_folder else self.nodes.new(Kind.FOLDER, found.st_ino)
        node = self.nodes.backed_by(backing_of(found))
        if node is None or (node.stale and node.pin is None):
            node = self.nodes.new(Kind.FREE, found.st_ino)
            self.nodes.set_backing(node, backing_of(found))
        return node

    def _surface_attributes(self, node: Node, caller: Caller | None) -> Attributes:
        handles = self.surface_handles(node) if node.handles else []
        for handle in handles:
            handle.settle()
        path = node.path()
        surface = self.tree.surface(path) if path is not None else None
        if not surface and node.stale and not handles:
            raise CallFailed(errno.ESTALE)
        node.last = last = surface or node.last
        is_new = not surface and (path is not None or last is None)
        size = self._size_for(caller, handles, 0 if is_new or not last else last.size)
        links = int(path is not None)
        if is_new or not last:
            meta = node.new_file.meta if node.new_file else Meta(0o600)
            entry = replies.uncached(node.id, stat.S_IFREG, meta, size, links)
        else:
            entry = replies.of_surface(node.id, last, size, links)
        if caller and (remaking := self._remaking(caller, handles)):
            # Or git would note the old file's times, and take a held text of equal size for saved.
            entry = replies.uncached(node.id, stat.S_IFREG, remaking.shown_meta(), size)
        if node.likeness and node.likeness.until < time.monotonic():
            node.likeness = None
        if not surface:
            entry.name_timeout = 0
        if not surface or node.likeness or any(handle.reading.has_own_size for handle in handles):
            entry.stat_timeout = 0
        return entry

    def _remaking(self, caller: Caller, handles: list[SurfaceHandle]) -> SurfaceHandle | None:
        """The handle by which the caller is writing anew a file that it has deleted."""
        for handle in handles:
            is_open = handle.remakes and handle.save.is_pending
            if is_open and handle.writer.process is self.callers.process(caller):
                return handle
        return None

    def _size_for(self, caller: Caller | None, handles: list[SurfaceHandle], committed: int) -> int:
        """The size for the asker's last used handle: the kernel does not say by which it asks."""
        asker = self.callers.process(caller) if caller and handles else None
        mine = (handle for handle in handles if handle.writer.process is asker)
        last = max(mine, key=lambda handle: handle.used, default=None)
        size = last.reading.size() if last else committed
        for handle in handles:
            if handle is not last and handle.save.staged:
                is_kin = caller is not None and self.callers.descends(caller, handle.writer.process)
                handle.save.hear_of_size(size, may_be_its_writer=is_kin)
        return size
