"""The mount's state, and looking things up in it."""

import errno
import itertools
import os
import stat
import time
from collections.abc import Iterator
from contextlib import contextmanager

from pyfuse3 import ROOT_INODE, EntryAttributes, FUSEError, RequestContext

from wardfs import paths
from wardfs.fs import door, kernel
from wardfs.fs.callers import Callers
from wardfs.fs.handles import Handle
from wardfs.fs.nodes import Kind, Node, Nodes
from wardfs.fs.pauses import Pauses
from wardfs.fs.room import Room
from wardfs.fs.surface_handle import SurfaceHandle
from wardfs.gate.change import Meta, Writer
from wardfs.gate.file_calls import Routes
from wardfs.gate.gate import Gate
from wardfs.gate.tree import Surface

NOTICES = ("last", "status")


def backing_of(found: os.stat_result) -> tuple[int, int]:
    return found.st_ino, stat.S_IFMT(found.st_mode)


class View:
    def __init__(self, gate: Gate, routes: Routes, answer: door.Answer) -> None:
        self.gate = gate
        self.answer = answer
        self.tree = gate.tree
        self.routes = routes
        self.nodes = Nodes()
        self.callers = Callers(gate.naming)
        self.handles: dict[int, Handle] = {}
        self.numbers = itertools.count(1)
        self.room = Room(gate)
        self.pauses = Pauses()

    def path_of(self, node: Node) -> str:
        if (path := node.path()) is None:
            raise FUSEError(errno.ESTALE if node.stale else errno.ENOENT)
        return path

    def place(self, folder: int, raw_name: bytes) -> tuple[Node, str, str]:
        """The folder, the name and the path that a call is about to change."""
        parent, name = self.nodes[folder], paths.decode(raw_name)
        path = paths.join(self.path_of(parent), name)
        if paths.is_within(path, paths.NOTICE_FOLDER):
            raise FUSEError(errno.EROFS)
        return parent, name, path

    def must_have_room(self, ctx: RequestContext, *, memory: bool) -> None:
        """Before something is opened. A free file takes no memory."""
        if not self.room.has_handle() or (memory and not self.room.has_memory()):
            raise self.room.refuse(self.callers.writer(ctx))

    def add_handle(self, handle: Handle) -> int:
        self.room.open += 1
        number = next(self.numbers)
        self.handles[number] = handle
        handle.node.handles.add(number)
        return number

    def surface_handle(self, node: Node, flags: int, writer: Writer) -> SurfaceHandle:
        shared = self.gate, self.tree, self.room, self.pauses, self.surface_handles
        return SurfaceHandle(node, flags, writer, *shared)

    def surface_handles(self, node: Node) -> list[SurfaceHandle]:
        each = (self.handles[number] for number in node.handles)
        return [handle for handle in each if isinstance(handle, SurfaceHandle)]

    def lookup(self, parent: Node, name: str, ctx: RequestContext | None) -> EntryAttributes | None:
        """Counts as a reference of the kernel's. `ctx` is None for a listing."""
        path = paths.join(self.path_of(parent), name)
        known = parent.children.get(name)
        if paths.is_within(path, paths.NOTICE_FOLDER):
            if parent.kind is Kind.NOTICE and name not in (*NOTICES, door.NAME):
                return None
            node, found = known or self.nodes.new(Kind.NOTICE), None
        elif (found := self.tree.find(path)) is not None:
            node = self._node_for(path, found, known)
        elif known and (draft := known.draft):
            mine = ctx is not None and self.callers.process(ctx) is draft.creator
            if draft.failed or not (draft.public or mine):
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
            return kernel.of_stat(node, found)
        if found and not (node.handles or node.likeness):
            node.last = found
            return kernel.of_surface(node, found, found.size)
        return self.attributes(node, ctx)

    def entry(self, parent: Node, name: str, ctx: RequestContext) -> EntryAttributes:
        if (entry := self.lookup(parent, name, ctx)) is None:
            raise FUSEError(errno.ENOENT)
        return entry

    def attributes(self, node: Node, ctx: RequestContext | None) -> EntryAttributes:
        if node.kind is Kind.SURFACE:
            return self._surface_attributes(node, ctx)
        if node.kind is Kind.NOTICE:
            if node.path() == paths.NOTICE_FOLDER:
                return kernel.uncached(node, stat.S_IFDIR, Meta(0o555), 0, time.time_ns())
            if node.links[0][1] == door.NAME:  # for those who may write in the folder
                top = self.attributes(self.nodes[ROOT_INODE], None)
                meta = Meta((top.st_mode & 0o222) * 3, top.st_uid, top.st_gid)
                return kernel.uncached(node, stat.S_IFREG, meta, 0, time.time_ns())
            size = len(self.notice(node))
            return kernel.uncached(node, stat.S_IFREG, Meta(0o444), size, time.time_ns())
        if node.kind is Kind.FOLDER and (path := node.path()) is not None:
            found = self.tree.find(path)
            if isinstance(found, os.stat_result) and stat.S_ISDIR(found.st_mode):
                return kernel.of_stat(node, found)
        with self.pinned(node) as descriptor:
            return kernel.of_stat(node, os.fstat(descriptor))

    def stat(self, node: Node, ctx: RequestContext) -> EntryAttributes:
        """Only here may the number differ: in a lookup's answer it is the node's own id."""
        entry, like = self.attributes(node, ctx), node.likeness
        if like and like.process is self.callers.process(ctx):
            entry.st_ino = like.number
        return entry

    def notice(self, node: Node) -> bytes:
        notices = self.gate.notices
        return (notices.last() if node.links[0][1] == "last" else notices.status()).encode()

    @contextmanager
    def pinned(self, node: Node) -> Iterator[int]:
        """A descriptor for the very inode of a free file or a folder."""
        if node.pin is not None:
            yield node.pin
            return
        descriptor = self.open_backing(node, os.O_PATH)
        try:
            yield descriptor
        finally:
            os.close(descriptor)

    def open_backing(self, node: Node, flags: int) -> int:
        """ESTALE makes the kernel look the name up again."""
        if node.pin is not None:
            return os.open(f"/proc/self/fd/{node.pin}", flags)
        if (path := node.path()) is None:
            raise FUSEError(errno.ESTALE)
        try:
            if node.kind is Kind.FOLDER:
                return self.routes.open_folder(path, flags)
            descriptor = self.routes.open_free(path, flags)
        except (FileNotFoundError, NotADirectoryError):
            raise FUSEError(errno.ESTALE) from None
        if backing_of(os.fstat(descriptor)) != node.backing:
            os.close(descriptor)
            raise FUSEError(errno.ESTALE)
        return descriptor

    def lose(self, parent: Node, name: str) -> None:
        """A name has gone, and the kernel was not the one to take it."""
        gone = self.nodes.detach(parent, name)
        for node in gone.subtree() if gone and not gone.links else ():
            node.stale = node.path() is None
            kernel.drop_attributes(node)

    def _node_for(self, path: str, found: Surface | os.stat_result, known: Node | None) -> Node:
        if isinstance(found, Surface):
            if known and known.kind is Kind.SURFACE:
                known.draft = None
                return known
            return self.nodes.new(Kind.SURFACE, self.tree.inode(path))
        if stat.S_ISDIR(found.st_mode):
            is_folder = known and known.kind is Kind.FOLDER
            return known if known and is_folder else self.nodes.new(Kind.FOLDER, found.st_ino)
        node = self.nodes.backed_by(backing_of(found))
        if node is None or (node.stale and node.pin is None):
            node = self.nodes.new(Kind.FREE, found.st_ino)
            self.nodes.set_backing(node, backing_of(found))
        return node

    def _surface_attributes(self, node: Node, ctx: RequestContext | None) -> EntryAttributes:
        handles = self.surface_handles(node) if node.handles else []
        for handle in handles:
            handle.settle()
        path = node.path()
        surface = self.tree.surface(path) if path is not None else None
        if not surface and node.stale and not handles:
            raise FUSEError(errno.ESTALE)
        node.last = last = surface or node.last
        is_draft = not surface and (path is not None or last is None)
        size = self._size_for(ctx, handles, 0 if is_draft or not last else last.size)
        if is_draft or not last:
            meta = node.draft.meta if node.draft else Meta(0o600)
            entry = kernel.uncached(node, stat.S_IFREG, meta, size, time.time_ns())
        else:
            entry = kernel.of_surface(node, last, size)
        if node.likeness and node.likeness.until < time.monotonic():
            node.likeness = None
        if not surface:
            entry.entry_timeout = 0
        if not surface or node.likeness or any(handle.has_own_size for handle in handles):
            entry.attr_timeout = 0
        entry.st_nlink = int(path is not None)
        return entry

    def _size_for(
        self, ctx: RequestContext | None, handles: list[SurfaceHandle], committed: int
    ) -> int:
        """The kernel does not say through which handle it asks. It is the asker's last used."""
        asker = self.callers.process(ctx) if ctx and handles else None
        mine = (handle for handle in handles if handle.writer.process is asker)
        last = max(mine, key=lambda handle: handle.used, default=None)
        size = last.size() if last else committed
        for handle in handles:
            if handle is not last and handle.save.staged:
                is_kin = ctx is not None and self.callers.descends(ctx, handle.writer.process)
                handle.save.hear_of_size(size, may_be_its_writer=is_kin)
        return size
