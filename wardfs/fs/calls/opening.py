"""Opening, creating and closing files."""

import errno
import os
import stat

from wardfs import disk, meanwhile, paths
from wardfs.errors import Refused
from wardfs.fs import door
from wardfs.fs.callers import Caller
from wardfs.fs.filesystem import Filesystem
from wardfs.fs.handles import FreeHandle, TextHandle, is_writing
from wardfs.fs.nodes import Kind, NewFile, Node
from wardfs.fs.replies import Attributes, CallFailed
from wardfs.gate.change import Meta, Writer

# The kernel works out where an append goes, and sends an fsync for each O_SYNC write.
PASSED_FLAGS = os.O_ACCMODE
_OF_A_NOTICE = 256  # handles. It has its own limit, being where the ward's is explained


def open_file(fs: Filesystem, node: Node, flags: int, caller: Caller) -> int:
    """Returns the new handle's number."""
    if node.kind is not Kind.NOTICE:
        fs.must_have_capacity(caller, memory=node.kind is Kind.SURFACE)
    if node.kind is Kind.SURFACE:
        identify = fs.callers.writer if is_writing(flags) else fs.callers.reader
        return _open_surface(fs, node, flags, identify(caller))
    if node.kind is Kind.NOTICE and node.links[0][1] == door.NAME:
        asker = fs.callers.writer(caller)
        return fs.add_handle(door.DoorHandle(node, asker, fs.answer, fs.changes))
    if node.kind is Kind.NOTICE:
        if is_writing(flags):
            raise CallFailed(errno.EROFS)
        if len(node.handles) >= _OF_A_NOTICE:
            raise CallFailed(errno.ENFILE)
        return fs.add_handle(TextHandle(node, fs.notice(node)))
    writer = fs.callers.writer(caller) if is_writing(flags) else None
    if writer and (path := node.path()):
        fs.file_calls.note_free(writer, path)
        if flags & os.O_TRUNC:
            fs.hidden.note_written(writer.process, path)
    descriptor = fs.open_backing(node, flags & (PASSED_FLAGS | os.O_TRUNC))
    return fs.add_handle(FreeHandle(node, descriptor, flags, writer))


def create(
    fs: Filesystem, folder: int, raw_name: bytes, mode: int, flags: int, caller: Caller
) -> tuple[int, Attributes]:
    parent, name, path = fs.place(folder, raw_name)
    writer = fs.callers.writer(caller)
    fs.make_way(writer, path, for_a_file=True)
    is_guarded = fs.file_calls.is_guarded(path)
    fs.hidden.note_written(writer.process, path)
    fs.must_have_capacity(caller, memory=is_guarded)
    if not is_guarded:
        fs.changes.intend_to_make(path)
        descriptor = fs.file_calls.create_free(writer, path, flags & PASSED_FLAGS, mode)
        with disk.closed_on_failure(descriptor):
            entry = fs.entry(parent, name, caller)
        free = FreeHandle(fs.nodes[entry.inode], descriptor, flags, writer)
        return fs.add_handle(free), entry
    if fs.hidden.is_hidden(path, writer.process) and fs.tree.surface(path):
        return _remake(fs, parent, name, stat.S_IMODE(mode), flags, caller)
    fs.hidden.reveal(path, writer.process)  # another process has deleted it for good
    if fs.tree.find(path) is not None:
        raise CallFailed(errno.EEXIST if flags & os.O_EXCL else errno.ESTALE)
    would_land = fs.gate.admit(writer, path)
    # Any earlier new file of this name is hidden from the caller, or it would have been opened.
    node = parent.children.get(name)
    if node is None or node.new_file is None:
        fs.lose(parent, name)
        node = fs.nodes.new(Kind.SURFACE)
        fs.nodes.attach(parent, name, node)
    meta = Meta(stat.S_IMODE(mode), caller.uid, caller.gid)
    node.new_file = NewFile(meta, writer.process, would_land)
    fs.nodes.changed.add(node)
    handle = fs.surface_handle(node, flags, writer)
    if flags & os.O_TRUNC and not flags & os.O_APPEND:
        handle.save.empty(handle.used)
    handle.ref.made_private = bool(flags & os.O_EXCL) and not mode & 0o077
    number = fs.add_handle(handle)
    node.lookups += 1
    return number, fs.attributes(node, caller)


def _remake(
    fs: Filesystem, parent: Node, name: str, mode: int, flags: int, caller: Caller
) -> tuple[int, Attributes]:
    """Create a file at a name that is hidden from the caller, as a truncating save of the old."""
    writer, path = fs.callers.writer(caller), paths.join(fs.path_of(parent), name)
    try:
        fs.gate.admit(writer, path)
    except Refused:
        fs.hidden.note_refused(path, writer.process)
        raise
    old, surface = parent.children.get(name), fs.hidden.reveal(path, writer.process)
    assert surface
    node = fs.nodes.new(Kind.SURFACE)  # the kernel takes the old node for deleted
    node.replaced_at = path
    handle = fs.surface_handle(node, flags, writer)
    try:
        handle.empty()
    except BaseException:
        handle.discard()
        fs.nodes.forget(node, 0)
        raise
    handle.meta, handle.remakes = Meta(mode), True
    if not surface.is_link:  # which others must go on seeing
        if old:
            old.replaced_at, old.last = path, surface
            fs.nodes.changed.add(old)
        node.replaced_at = None
        fs.nodes.attach(parent, name, node)
    number = fs.add_handle(handle)
    node.lookups += 1
    return number, fs.attributes(node, caller)


def release(fs: Filesystem, number: int) -> None:
    if (handle := fs.handles.pop(number, None)) is None:
        return  # a daemon that died has done it
    fs.changes.handles.add(number)
    fs.capacity.open -= 1
    node = handle.node
    node.handles.discard(number)
    try:
        handle.release()
    finally:
        if node.new_file and not node.handles:
            for parent, name in list(node.links):
                if not fs.tree.surface(fs.path_of(node)):
                    fs.lose(parent, name)
        fs.nodes.forget(node, 0)


def _open_surface(fs: Filesystem, node: Node, flags: int, writer: Writer) -> int:
    path = node.replaced_at or fs.path_of(node)
    surface = fs.tree.surface(path)
    if surface is None and (node.new_file is None or node.new_file.failed):
        raise CallFailed(errno.ESTALE)
    if is_writing(flags):
        fs.gate.admit(writer, path)
    if surface and surface.size >= meanwhile.LARGE:
        with meanwhile.reads_served(but=[path]):
            fs.tree.body(surface)
    handle = fs.surface_handle(node, flags, writer)
    if flags & os.O_TRUNC:
        try:
            handle.empty()
        except BaseException:
            handle.discard()  # the kernel sends no release for an open that failed
            raise
    return fs.add_handle(handle)
