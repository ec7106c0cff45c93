"""Opening, creating and closing files."""

import errno
import os
import stat

from pyfuse3 import EntryAttributes, FileInfo, FUSEError, RequestContext

from wardfs.fs import door
from wardfs.fs.handles import FreeHandle, TextHandle, is_writing
from wardfs.fs.nodes import Draft, Kind, Node
from wardfs.fs.view import View
from wardfs.gate.change import Meta, Writer

# The kernel works out where an append goes, and sends an fsync for each O_SYNC write.
PASSED_FLAGS = os.O_ACCMODE
_OF_A_NOTICE = 256  # handles. It has its own limit, being where the ward's is explained


def open_file(view: View, node: Node, flags: int, ctx: RequestContext) -> FileInfo:
    if node.kind is not Kind.NOTICE:
        view.must_have_room(ctx, memory=node.kind is Kind.SURFACE)
    if node.kind is Kind.SURFACE:
        return _open_surface(view, node, flags, _caller(view, flags, ctx))
    if node.kind is Kind.NOTICE and node.links[0][1] == door.NAME:
        handle = door.DoorHandle(node, view.callers.writer(ctx), view.answer)
        return uncached(view.add_handle(handle))
    if node.kind is Kind.NOTICE:
        if is_writing(flags):
            raise FUSEError(errno.EROFS)
        if len(node.handles) >= _OF_A_NOTICE:
            raise FUSEError(errno.ENFILE)
        return uncached(view.add_handle(TextHandle(node, view.notice(node))))
    writer = view.callers.writer(ctx) if is_writing(flags) else None
    descriptor = view.open_backing(node, flags & (PASSED_FLAGS | os.O_TRUNC))
    return FileInfo(view.add_handle(FreeHandle(node, descriptor, flags, writer)))


def create(
    view: View, folder: int, raw_name: bytes, mode: int, flags: int, ctx: RequestContext
) -> tuple[FileInfo, EntryAttributes]:
    parent, name, path = view.place(folder, raw_name)
    writer, is_guarded = view.callers.writer(ctx), view.routes.is_guarded(path)
    view.must_have_room(ctx, memory=is_guarded)
    if not is_guarded:
        descriptor = view.routes.create_free(writer, path, flags & PASSED_FLAGS, mode)
        entry = view.entry(parent, name, ctx)
        free = FreeHandle(view.nodes[entry.st_ino], descriptor, flags, writer)
        return FileInfo(fh=view.add_handle(free)), entry
    if view.tree.find(path) is not None:
        raise FUSEError(errno.EEXIST if flags & os.O_EXCL else errno.ESTALE)
    would_land = view.gate.admit(writer, path)
    # Any earlier draft of this name is hidden from the caller, or it would have been opened.
    node = parent.children.get(name)
    if node is None or node.draft is None:
        view.lose(parent, name)
        node = view.nodes.new(Kind.SURFACE)
        view.nodes.attach(parent, name, node)
    node.draft = Draft(Meta(stat.S_IMODE(mode), ctx.uid, ctx.gid), writer.process, would_land)
    handle = view.surface_handle(node, flags, writer)
    if flags & os.O_TRUNC and not flags & os.O_APPEND:
        handle.save.empty(handle.used)
    handle.ref.made_private = bool(flags & os.O_EXCL) and not mode & 0o077
    number = view.add_handle(handle)
    node.lookups += 1
    return uncached(number), view.attributes(node, ctx)


def release(view: View, number: int) -> None:
    handle = view.handles.pop(number)
    view.room.open -= 1
    node = handle.node
    node.handles.discard(number)
    try:
        handle.release()
    finally:
        if node.draft and not node.handles:
            for parent, name in list(node.links):
                if not view.tree.surface(view.path_of(node)):
                    view.lose(parent, name)
        view.nodes.forget(node, 0)


def uncached(number: int) -> FileInfo:
    """Direct I/O, for readers too: through the page cache they would see unjudged bytes."""
    return FileInfo(fh=number, direct_io=True, keep_cache=False)


def _caller(view: View, flags: int, ctx: RequestContext) -> Writer:
    if is_writing(flags):
        return view.callers.writer(ctx)
    return view.callers.reader(ctx)


def _open_surface(view: View, node: Node, flags: int, writer: Writer) -> FileInfo:
    path = node.replaced_at or view.path_of(node)
    surface = view.tree.surface(path)
    if surface is None and (node.draft is None or node.draft.failed):
        raise FUSEError(errno.ESTALE)
    if is_writing(flags):
        view.gate.admit(writer, path)
    handle = view.surface_handle(node, flags, writer)
    if flags & os.O_TRUNC:
        try:
            handle.empty()
        except BaseException:
            handle.discard()  # the kernel sends no release for an open that failed
            raise
    return uncached(view.add_handle(handle))
