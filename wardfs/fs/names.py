"""Linking, removing and renaming, and what that does to files that are open."""

import errno
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from pyfuse3 import RENAME_EXCHANGE, RENAME_NOREPLACE, EntryAttributes, FUSEError, RequestContext

from wardfs.fs import kernel
from wardfs.fs.files import PASSED_FLAGS
from wardfs.fs.handles import FreeHandle, is_writing
from wardfs.fs.nodes import Kind, Likeness, Node
from wardfs.fs.surface_handle import SurfaceHandle
from wardfs.fs.view import View, backing_of
from wardfs.gate.change import Writer


def link(
    view: View, node: Node, folder: int, raw_name: bytes, ctx: RequestContext
) -> EntryAttributes:
    parent, name, path = view.place(folder, raw_name)
    if node.kind is Kind.NOTICE:
        raise FUSEError(errno.EROFS)
    writer = view.callers.writer(ctx)
    judge_open_files(view, node, writer)
    view.routes.link(writer, view.path_of(node), path)
    entry = view.entry(parent, name, ctx)
    if (made := view.nodes[entry.st_ino]).kind is Kind.SURFACE:
        made.likeness, entry.attr_timeout = Likeness(writer.process, node.id), 0
    return entry


def unlink(view: View, folder: int, raw_name: bytes, ctx: RequestContext) -> None:
    parent, name, path = view.place(folder, raw_name)
    node = parent.children.get(name)
    with _losing_name(view, parent, name, path):
        if not (node and node.draft) or view.tree.surface(path):
            view.routes.unlink(view.callers.writer(ctx), path)


def rmdir(view: View, folder: int, raw_name: bytes) -> None:
    parent, name, path = view.place(folder, raw_name)
    _must_have_no_draft(parent.children.get(name))
    with _losing_name(view, parent, name, path):
        view.routes.rmdir(path)


def rename(
    view: View, old: tuple[int, bytes], new: tuple[int, bytes], flags: int, ctx: RequestContext
) -> None:
    if flags & ~(RENAME_EXCHANGE | RENAME_NOREPLACE):
        raise FUSEError(errno.EINVAL)
    old_parent, old_name, source = view.place(*old)
    new_parent, new_name, target = view.place(*new)
    moved, other = old_parent.children.get(old_name), new_parent.children.get(new_name)
    if moved is None:
        raise FUSEError(errno.ESTALE)
    if flags & RENAME_NOREPLACE and view.tree.find(target) is not None:
        raise FUSEError(errno.EEXIST)
    writer = view.callers.writer(ctx)
    # An open free file that takes a surface's name comes to hold a snapshot.
    moving = [moved, other] if other and flags & RENAME_EXCHANGE else [moved]
    if not view.room.has_memory() and any(n.handles for top in moving for n in top.subtree()):
        raise view.room.refuse(writer)
    judge_open_files(view, moved, writer)
    if flags & RENAME_EXCHANGE:
        if other is None:
            raise FUSEError(errno.ESTALE)
        judge_open_files(view, other, writer)
        view.routes.rename(writer, source, target, exchange=True)
        view.nodes.attach(old_parent, old_name, other)
    else:
        _must_have_no_draft(other)
        with _losing_name(view, new_parent, new_name, target):
            view.routes.rename(writer, source, target, exchange=False)
        if other and other.kind is Kind.SURFACE and view.tree.surface(target):
            other.replaced_at, other.draft = target, None
        view.nodes.detach(old_parent, old_name)
    view.nodes.attach(new_parent, new_name, moved)
    for top in moving:
        for node in list(top.subtree()):
            reclassify(view, node)


def judge_open_files(view: View, top: Node, writer: Writer) -> None:
    """What moves must be what its writer sees: a new file, or what the mover has just written."""
    for node in list(top.subtree()):
        for handle in view.surface_handles(node):
            if node.draft and node.draft.failed:
                continue
            if node.draft or (handle.save.is_pending and handle.writer.process is writer.process):
                handle.judge()


def reclassify(view: View, node: Node) -> None:
    """A move or a new policy can make a free file a surface, or the reverse, while it is open."""
    names = (f"{parent.path()}/{name}".lstrip("/") for parent, name in node.links)
    if len(node.links) > 1 and any(map(view.tree.surface, names)):
        # The surface is a copy, and open handles stay with the other links. The kernel has cached
        # one inode under all the names, and looks each up again only once that inode is stale.
        for parent, name in list(node.links):
            view.lose(parent, name)
        view.nodes.set_backing(node, None)
    if (path := node.path()) is None:
        return
    is_surface = view.tree.surface(path) is not None
    if node.kind is Kind.FREE and is_surface:
        _guard(view, node)
    elif node.kind is Kind.SURFACE and not view.routes.is_guarded(path):
        _free(view, node, path)
    elif node.kind is Kind.SURFACE and is_surface:
        for handle in view.surface_handles(node):
            handle.follow_move()
    if node.kind is not Kind.FOLDER:
        kernel.drop_attributes(node)


def _guard(view: View, node: Node) -> None:
    node.kind = Kind.SURFACE
    view.nodes.set_backing(node, None)
    view.nodes.set_pin(node, None)
    for number in node.handles:
        if isinstance(handle := view.handles[number], FreeHandle):
            writer = handle.writer or Writer()
            view.handles[number] = view.surface_handle(node, handle.flags, writer)
            handle.release()


def _free(view: View, node: Node, path: str) -> None:
    found = view.tree.find(path)
    if not isinstance(found, os.stat_result):
        view.lose(*node.links[0])
        return
    node.kind = Kind.FREE
    view.nodes.set_backing(node, backing_of(found))
    for number in node.handles:
        handle = view.handles[number]
        if isinstance(handle, SurfaceHandle) and is_writing(handle.flags):
            descriptor = view.open_backing(node, handle.flags & PASSED_FLAGS)
            free = view.handles[number] = FreeHandle(node, descriptor, handle.flags, handle.writer)
            if (text := handle.staged_text()) is not None:
                free.write(0, text)
                free.truncate(len(text))
            handle.discard()


def _must_have_no_draft(folder: Node | None) -> None:
    children = folder.children.values() if folder else ()
    if any(child.draft and not child.draft.failed for child in children):
        raise FUSEError(errno.ENOTEMPTY)


@contextmanager
def _losing_name(view: View, parent: Node, name: str, path: str) -> Iterator[None]:
    """The file outlives its name for whoever has it open, or has just looked it up."""
    node, pin = parent.children.get(name), None
    if node and node.kind is Kind.SURFACE:
        node.last = view.tree.surface(path)
    elif node and node.pin is None and len(node.links) == 1:
        # A process can keep a deleted file with O_PATH, which the kernel tells us nothing of.
        with suppress(FUSEError):
            if view.nodes.pins < view.room.most_open:
                pin = view.open_backing(node, os.O_PATH)
    try:
        yield
    except BaseException:
        if pin is not None:
            os.close(pin)
        raise
    view.nodes.detach(parent, name)
    if node and pin is not None:
        view.nodes.set_pin(node, pin)
