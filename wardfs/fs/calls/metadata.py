"""Sizes, modes, owners, times, extended attributes and free space."""

import errno
import os
from dataclasses import asdict, replace

from wardfs.fs.callers import Caller, is_setuid_root
from wardfs.fs.filesystem import Filesystem
from wardfs.fs.handles import FreeHandle
from wardfs.fs.nodes import Kind, Node
from wardfs.fs.replies import Attributes, CallFailed
from wardfs.gate.change import Change, Meta, Restat
from wardfs.gate.file_calls import check_xattr


def set_attributes(
    fs: Filesystem, node: Node, meta: Meta, size: int | None, number: int | None, caller: Caller
) -> Attributes:
    """Set metadata and a size, the size through the handle of that number if there is one."""
    if node.kind is Kind.NOTICE:
        raise CallFailed(errno.EROFS)
    if size is not None and number is not None:
        fs.handles[number].truncate(size)
    elif size is not None:
        _truncate(fs, node, size, caller)
    if meta != Meta():
        if node.kind is Kind.LINK:
            fs.gate.submit(
                Change((Restat(fs.link_at(node).path, meta),), fs.callers.writer(caller))
            )
        elif node.kind is not Kind.SURFACE:
            _restat_free(fs, node, meta, caller)
        elif size is None:  # the times that come with a truncation are its own
            _restat_surface(fs, node, meta, caller)
    return fs.attributes(node, caller)


def set_xattr(fs: Filesystem, node: Node, name: bytes, value: bytes | None, caller: Caller) -> None:
    if node.kind is Kind.NOTICE:
        raise CallFailed(errno.EROFS)
    if node.kind in (Kind.SURFACE, Kind.LINK):
        check_xattr(name)
        path = fs.path_of(node)
        if not fs.tree.surface(path):
            raise CallFailed(errno.EOPNOTSUPP)  # nothing is committed to carry it yet
        fs.gate.submit(Change((Restat(path, xattr=(name, value)),), fs.callers.writer(caller)))
    else:
        if node.kind is Kind.FOLDER and (folder := node.path()) is not None:
            fs.file_calls.check_folder(fs.callers.writer(caller), folder, Meta(), name)
        with fs.pinned(node) as descriptor:
            if value is None:
                os.removexattr(_named(descriptor), name)
            else:
                os.setxattr(_named(descriptor), name, value)
    fs.drop_attributes(node)


def get_xattr(fs: Filesystem, node: Node, name: bytes) -> bytes:
    if node.kind in (Kind.FREE, Kind.FOLDER):
        for number in node.handles:  # as before each write
            if isinstance(handle := fs.handles[number], FreeHandle):
                return os.getxattr(handle.descriptor, name)
        with fs.pinned(node) as descriptor:
            return os.getxattr(_named(descriptor), name)
    # The kernel asks for this one before every write, and no surface has it.
    if name == b"security.capability" or name not in (found := _surface_xattrs(fs, node)):
        raise CallFailed(errno.ENODATA)
    return found[name]


def list_xattrs(fs: Filesystem, node: Node) -> list[bytes]:
    if node.kind in (Kind.FREE, Kind.FOLDER):
        with fs.pinned(node) as descriptor:
            return [os.fsencode(name) for name in os.listxattr(_named(descriptor))]
    return list(_surface_xattrs(fs, node))


def read_link(fs: Filesystem, node: Node) -> bytes:
    if node.kind is Kind.LINK:
        return bytes(fs.tree.body(fs.link_at(node)).data)
    with fs.pinned(node) as descriptor:
        return os.readlink(b"", dir_fd=descriptor)


def space(fs: Filesystem, caller: Caller) -> os.statvfs_result:
    """Answer `statfs`, but not to fusermount3, so that the familiar cannot mount over the ward.

    fusermount3 lets any user mount on what that user may write, which the ward's folders are. But
    it first asks for the type of the filesystem there, and gives up if it gets no answer. It is
    known by being setuid root, since its caller could choose its name.
    """
    if is_setuid_root(caller):
        raise CallFailed(errno.EPERM)
    return fs.tree.space()


def _surface_xattrs(fs: Filesystem, node: Node) -> dict[bytes, bytes]:
    path = node.path()
    return fs.file_calls.surface_xattrs(path) if path and fs.tree.surface(path) else {}


def _named(descriptor: int) -> str:
    return f"/proc/self/fd/{descriptor}"


def _truncate(fs: Filesystem, node: Node, size: int, caller: Caller) -> None:
    """Carry out truncate(2), which comes with no handle, as a whole save in one call."""
    if node.kind is not Kind.SURFACE:
        with fs.pinned(node) as descriptor:
            os.truncate(_named(descriptor), size)
        return
    writer = fs.callers.writer(caller)
    fs.gate.admit(writer, node.replaced_at or fs.path_of(node))
    handle = fs.surface_handle(node, os.O_WRONLY, writer)
    try:
        handle.truncate(size)
        handle.judge()
    finally:
        handle.discard()


def _restat_free(fs: Filesystem, node: Node, meta: Meta, caller: Caller) -> None:
    if node.kind is Kind.FOLDER and (path := node.path()) is not None:
        fs.file_calls.check_folder(fs.callers.writer(caller), path, meta)
    with fs.pinned(node) as descriptor:
        file = _named(descriptor)
        if meta.uid is not None or meta.gid is not None:
            os.chown(file, *(-1 if each is None else each for each in (meta.uid, meta.gid)))
        if meta.mode is not None:
            os.chmod(file, meta.mode)
        if meta.atime is not None or meta.mtime is not None:
            found = os.fstat(descriptor)
            atime = found.st_atime_ns if meta.atime is None else meta.atime
            os.utime(file, ns=(atime, found.st_mtime_ns if meta.mtime is None else meta.mtime))


def _restat_surface(fs: Filesystem, node: Node, meta: Meta, caller: Caller) -> None:
    """Set metadata, as part of the caller's save if it has one, as `cp -p` and `install` do."""
    changes = {name: value for name, value in asdict(meta).items() if value is not None}
    writer, path = fs.callers.writer(caller), node.path()
    if node.new_file and not (path and fs.tree.surface(path)):
        node.new_file.meta = replace(node.new_file.meta, **changes)
        fs.nodes.changed.add(node)
        return
    saving = [
        handle
        for handle in fs.surface_handles(node)
        if handle.save.is_pending and handle.writer.process is writer.process
    ]
    for handle in saving:
        handle.meta = replace(handle.meta, **changes)
        fs.changes.handles.add(handle.number)
    if node.stale:
        raise CallFailed(errno.ESTALE)
    if path and not saving:
        fs.gate.submit(Change((Restat(path, meta),), writer))
