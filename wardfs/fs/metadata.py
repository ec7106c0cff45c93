"""Sizes, modes, owners, times and extended attributes."""

import errno
import os
import stat
from dataclasses import replace

from pyfuse3 import EntryAttributes, FUSEError, RequestContext, SetattrFields

from wardfs.fs import kernel
from wardfs.fs.handles import FreeHandle
from wardfs.fs.nodes import Kind, Node
from wardfs.fs.view import View
from wardfs.gate.change import Change, Meta, Restat
from wardfs.gate.file_calls import check_xattr


def set_attributes(
    view: View,
    node: Node,
    wanted: EntryAttributes,
    fields: SetattrFields,
    number: int | None,
    ctx: RequestContext,
) -> EntryAttributes:
    if node.kind is Kind.NOTICE:
        raise FUSEError(errno.EROFS)
    given = {
        "mode": stat.S_IMODE(wanted.st_mode) if fields.update_mode else None,
        "uid": wanted.st_uid if fields.update_uid else None,
        "gid": wanted.st_gid if fields.update_gid else None,
        "atime": wanted.st_atime_ns if fields.update_atime else None,
        "mtime": wanted.st_mtime_ns if fields.update_mtime else None,
    }
    changes = {name: value for name, value in given.items() if value is not None}
    if fields.update_size and number is not None:
        view.handles[number].truncate(wanted.st_size)
    elif fields.update_size:
        _truncate(view, node, wanted.st_size, ctx)
    if node.kind is not Kind.SURFACE:
        _restat_free(view, node, Meta(**changes), ctx)
    elif changes and not fields.update_size:  # the times that come with a truncation are its own
        _restat_surface(view, node, changes, ctx)
    return view.attributes(node, ctx)


def set_xattr(
    view: View, node: Node, name: bytes, value: bytes | None, ctx: RequestContext
) -> None:
    if node.kind is Kind.NOTICE:
        raise FUSEError(errno.EROFS)
    if node.kind is Kind.SURFACE:
        check_xattr(name)
        path = view.path_of(node)
        if not view.tree.surface(path):
            raise FUSEError(errno.EOPNOTSUPP)  # a draft has no file to carry it yet
        view.gate.submit(Change((Restat(path, xattr=(name, value)),), view.callers.writer(ctx)))
    else:
        if node.kind is Kind.FOLDER and (folder := node.path()) is not None:
            view.routes.check_folder(view.callers.writer(ctx), folder, Meta(), name)
        with view.pinned(node) as descriptor:
            if value is None:
                os.removexattr(_named(descriptor), name)
            else:
                os.setxattr(_named(descriptor), name, value)
    kernel.drop_attributes(node)


def get_xattr(view: View, node: Node, name: bytes) -> bytes:
    if node.kind in (Kind.FREE, Kind.FOLDER):
        for number in node.handles:  # as before each write
            if isinstance(handle := view.handles[number], FreeHandle):
                return os.getxattr(handle.descriptor, name)
        with view.pinned(node) as descriptor:
            return os.getxattr(_named(descriptor), name)
    # The kernel asks for this one before every write, and no surface has it.
    if name == b"security.capability" or name not in (found := _surface_xattrs(view, node)):
        raise FUSEError(errno.ENODATA)
    return found[name]


def list_xattrs(view: View, node: Node) -> list[bytes]:
    if node.kind in (Kind.FREE, Kind.FOLDER):
        with view.pinned(node) as descriptor:
            return [os.fsencode(name) for name in os.listxattr(_named(descriptor))]
    return list(_surface_xattrs(view, node))


def read_link(view: View, node: Node) -> bytes:
    with view.pinned(node) as descriptor:
        return os.readlink(b"", dir_fd=descriptor)


def _surface_xattrs(view: View, node: Node) -> dict[bytes, bytes]:
    path = node.path()
    return view.routes.surface_xattrs(path) if path and view.tree.surface(path) else {}


def _named(descriptor: int) -> str:
    return f"/proc/self/fd/{descriptor}"


def _truncate(view: View, node: Node, size: int, ctx: RequestContext) -> None:
    """truncate(2) comes with no handle, and is a whole save in one call."""
    if node.kind is not Kind.SURFACE:
        with view.pinned(node) as descriptor:
            os.truncate(_named(descriptor), size)
        return
    writer = view.callers.writer(ctx)
    view.gate.admit(writer, node.replaced_at or view.path_of(node))
    handle = view.surface_handle(node, os.O_WRONLY, writer)
    try:
        handle.truncate(size)
        handle.judge()
    finally:
        handle.discard()


def _restat_free(view: View, node: Node, meta: Meta, ctx: RequestContext) -> None:
    if meta == Meta():
        return
    if node.kind is Kind.FOLDER and (path := node.path()) is not None:
        view.routes.check_folder(view.callers.writer(ctx), path, meta)
    with view.pinned(node) as descriptor:
        file = _named(descriptor)
        if meta.uid is not None or meta.gid is not None:
            os.chown(file, *(-1 if each is None else each for each in (meta.uid, meta.gid)))
        if meta.mode is not None:
            os.chmod(file, meta.mode)
        if meta.atime is not None or meta.mtime is not None:
            found = os.fstat(descriptor)
            atime = found.st_atime_ns if meta.atime is None else meta.atime
            os.utime(file, ns=(atime, found.st_mtime_ns if meta.mtime is None else meta.mtime))


def _restat_surface(view: View, node: Node, changes: dict[str, int], ctx: RequestContext) -> None:
    """`cp -p` and `install` set these just before they close: they are part of that save."""
    writer, path = view.callers.writer(ctx), node.path()
    if node.draft and not (path and view.tree.surface(path)):
        node.draft.meta = replace(node.draft.meta, **changes)
        return
    saving = [
        handle
        for handle in view.surface_handles(node)
        if handle.save.is_pending and handle.writer.process is writer.process
    ]
    for handle in saving:
        handle.meta = replace(handle.meta, **changes)
    if node.stale:
        raise FUSEError(errno.ESTALE)
    if path and not saving:
        view.gate.submit(Change((Restat(path, Meta(**changes)),), writer))
