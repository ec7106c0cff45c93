"""Linking, removing and renaming, and what that does to files that are open."""

import errno
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from wardfs import disk, paths
from wardfs.fs.callers import Caller, key_of
from wardfs.fs.calls.opening import PASSED_FLAGS
from wardfs.fs.filesystem import Filesystem, backing_of
from wardfs.fs.handles import FreeHandle, is_writing
from wardfs.fs.nodes import Kind, Likeness, Node
from wardfs.fs.replies import Attributes, CallFailed
from wardfs.fs.saves.handle import SurfaceHandle
from wardfs.gate.change import Writer

_NOREPLACE, _EXCHANGE = 1, 2  # the flags of renameat2(2)


def link(fs: Filesystem, node: Node, folder: int, raw_name: bytes, caller: Caller) -> Attributes:
    parent, name, path = fs.place(folder, raw_name)
    if node.kind is Kind.NOTICE:
        raise CallFailed(errno.EROFS)
    writer = fs.callers.writer(caller)
    _judge_open_files(fs, node, writer)
    fs.make_way(writer, path, for_a_file=True)
    if fs.hidden.reveal(path, writer.process):
        fs.lose(parent, name)  # the kernel takes its node for deleted
    fs.changes.intend_to_make(path)
    fs.file_calls.link(writer, fs.path_of(node), path)
    entry = fs.entry(parent, name, caller)
    if (made := fs.nodes[entry.inode]).kind is Kind.SURFACE:
        made.likeness, entry.stat_timeout = Likeness(writer.process, node.id), 0
        fs.nodes.changed.add(made)
    return entry


def unlink(fs: Filesystem, folder: int, raw_name: bytes, caller: Caller) -> None:
    if fs.changes.was_carried_out():
        return
    parent, name, path = fs.place(folder, raw_name)
    node, writer = parent.children.get(name), fs.callers.writer(caller)
    # A process that deletes a file which it has open means to go on using it unseen.
    handles = fs.surface_handles(node) if node else []
    is_writing_it = any(h.writer.process is writer.process and is_writing(h.flags) for h in handles)
    if not is_writing_it and fs.hidden.hide(writer, path):
        return
    with _losing_name(fs, parent, name, path):
        if not (node and node.new_file) or fs.tree.surface(path):
            fs.changes.intend(fs.changes.call, path, "remove", _last(fs, path))
            fs.file_calls.unlink(writer, path)
    fs.nodes.detach(parent, name)


def rmdir(fs: Filesystem, folder: int, raw_name: bytes, caller: Caller) -> None:
    if fs.changes.was_carried_out():
        return
    parent, name, path = fs.place(folder, raw_name)
    if fs.hidden.paths:
        fs.hidden.judge_within(path, fs.callers.process(caller))
    _must_have_no_new_file(parent.children.get(name))
    with _losing_name(fs, parent, name, path):
        fs.changes.intend(fs.changes.call, path, "remove", None)
        fs.file_calls.rmdir(path)
    fs.nodes.detach(parent, name)


def rename(
    fs: Filesystem, old: tuple[int, bytes], new: tuple[int, bytes], flags: int, caller: Caller
) -> None:
    if fs.changes.was_carried_out():
        return
    if flags & ~(_EXCHANGE | _NOREPLACE):
        raise CallFailed(errno.EINVAL)
    old_parent, old_name, source = fs.place(*old)
    new_parent, new_name, target = fs.place(*new)
    if (moved := old_parent.children.get(old_name)) is None:
        raise CallFailed(errno.ESTALE)
    writer = fs.callers.writer(caller)
    if moved.kind is Kind.FOLDER:
        fs.hidden.judge_within(source, writer.process)
        fs.hidden.judge_within(target, writer.process)
        fs.make_way(writer, target)
    was_hidden = fs.hidden.reveal(target, writer.process)
    if flags & _NOREPLACE and not was_hidden and fs.tree.find(target) is not None:
        raise CallFailed(errno.EEXIST)
    other = new_parent.children.get(new_name)
    # An open free file that takes a surface's name comes to hold a snapshot.
    moving = [moved, other] if other and flags & _EXCHANGE else [moved]
    if not fs.capacity.has_memory() and any(n.handles for top in moving for n in top.subtree()):
        raise fs.capacity.refuse(writer)
    _judge_open_files(fs, moved, writer)
    if target == ".git/index" and (grown := fs.nodes.at(fs.file_calls.before_git_index(writer))):
        fs.drop_attributes(grown)
    if flags & _EXCHANGE:
        if other is None:
            raise CallFailed(errno.ESTALE)
        _judge_open_files(fs, other, writer)
        _rename(fs, writer, source, target, is_exchange=True)
    else:
        _must_have_no_new_file(other)
        with _losing_name(fs, new_parent, new_name, target):
            _rename(fs, writer, source, target, is_exchange=False)
    places = (old_parent, old_name), (new_parent, new_name)
    move_nodes(fs, *places, is_exchange=bool(flags & _EXCHANGE))
    for top in moving:
        for node in list(top.subtree()):
            reclassify(fs, node)


def move_nodes(
    fs: Filesystem, old: tuple[Node, str], new: tuple[Node, str], *, is_exchange: bool
) -> None:
    """Give the nodes the names that a rename has given their files."""
    moved, other = fs.nodes.detach(*old), fs.nodes.detach(*new)
    target = paths.join(fs.path_of(new[0]), new[1])
    if other and is_exchange:
        fs.nodes.attach(*old, other)
    elif other and other.kind is Kind.SURFACE and fs.tree.surface(target):
        other.replaced_at, other.new_file = target, None
    if moved:
        fs.nodes.attach(*new, moved)


def _rename(fs: Filesystem, writer: Writer, source: str, target: str, *, is_exchange: bool) -> None:
    process, moved = writer.process, fs.tree.surface(source)
    knows_source = not is_exchange and (not moved or process.seen.get(source) == moved.version)
    facts = target, is_exchange, _last(fs, target), key_of(process), knows_source
    fs.changes.intend(fs.changes.call, source, "rename", *facts)
    fs.file_calls.rename(writer, source, target, exchange=is_exchange)


def _last(fs: Filesystem, path: str) -> dict[str, object] | None:
    surface = fs.tree.surface(path)
    return surface._asdict() if surface else None


def _judge_open_files(fs: Filesystem, top: Node, writer: Writer) -> None:
    """Judge new files and the mover's staged text, so that what moves is what its writer sees."""
    for node in list(top.subtree()):
        for handle in fs.surface_handles(node):
            if node.new_file and node.new_file.failed:
                continue
            if node.new_file or (
                handle.save.is_pending and handle.writer.process is writer.process
            ):
                handle.judge()


def reclassify(fs: Filesystem, node: Node) -> None:
    """Make an open free file a surface, or the reverse, if a move or a new policy has done so."""
    names = (f"{parent.path()}/{name}".lstrip("/") for parent, name in node.links)
    if len(node.links) > 1 and any(map(fs.tree.surface, names)):
        # The surface is a copy, and open handles stay with the other links. The kernel has cached
        # one inode under all the names, and looks each up again only once that inode is stale.
        for parent, name in list(node.links):
            fs.lose(parent, name)
        fs.nodes.set_backing(node, None)
    if (path := node.path()) is None:
        return
    surface = fs.tree.surface(path)
    is_surface, is_link = surface is not None, surface is not None and surface.is_link
    was_free_link = node.backing is not None and stat.S_ISLNK(node.backing[1])
    if surface and is_link != (node.kind is Kind.LINK or was_free_link):
        fs.lose(*node.links[0])  # a file has become a symlink, or the reverse
    elif node.kind is Kind.LINK and not is_surface:
        _free(fs, node, path)
    elif was_free_link and is_link:
        _guard(fs, node, Kind.LINK)
    elif node.kind is Kind.FREE and is_surface:
        _guard(fs, node, Kind.SURFACE)
    elif node.kind is Kind.SURFACE and not fs.file_calls.is_guarded(path):
        _free(fs, node, path)
    elif node.kind is Kind.SURFACE and is_surface:
        for handle in fs.surface_handles(node):
            handle.reading.follow_move()
    if node.kind is not Kind.FOLDER:
        fs.drop_attributes(node)


def _guard(fs: Filesystem, node: Node, kind: Kind) -> None:
    node.kind = kind
    fs.nodes.set_backing(node, None)
    fs.nodes.set_pin(node, None)
    for number in node.handles:
        if isinstance(handle := fs.handles[number], FreeHandle):
            writer = handle.writer or Writer()
            fs.put_handle(number, fs.surface_handle(node, handle.flags, writer))
            handle.release()


def _free(fs: Filesystem, node: Node, path: str) -> None:
    found = fs.tree.find(path)
    if not isinstance(found, os.stat_result):
        fs.lose(*node.links[0])
        return
    node.kind = Kind.FREE
    fs.nodes.set_backing(node, backing_of(found))
    for number in node.handles:
        handle = fs.handles[number]
        if isinstance(handle, SurfaceHandle) and is_writing(handle.flags):
            descriptor = fs.open_backing(node, handle.flags & PASSED_FLAGS)
            fs.put_handle(number, free := FreeHandle(node, descriptor, handle.flags, handle.writer))
            if (text := handle.staged_text()) is not None:
                free.write(0, text)
                free.truncate(len(text))
            handle.discard()


def _must_have_no_new_file(folder: Node | None) -> None:
    children = folder.children.values() if folder else ()
    if any(child.new_file and not child.new_file.failed for child in children):
        raise CallFailed(errno.ENOTEMPTY)


@contextmanager
def _losing_name(fs: Filesystem, parent: Node, name: str, path: str) -> Iterator[None]:
    """Keep a file that is about to lose its name, for whoever has it open or has looked it up."""
    node, pin = parent.children.get(name), None
    if node and node.kind is Kind.SURFACE:
        node.last = fs.tree.surface(path)
    elif node and node.kind is not Kind.LINK and node.pin is None and len(node.links) == 1:
        # A process can keep a deleted file with O_PATH, which the kernel tells us nothing of.
        with suppress(CallFailed):
            if fs.nodes.pins < fs.capacity.most_open:
                pin = fs.open_backing(node, os.O_PATH)
    with disk.closed_on_failure(pin):
        if node and node.handles and pin is not None:
            fs.changes.keep_pin(node.id, pin)
            fs.nodes.changed.add(node)  # so that the keeper lets go again, should this fail
        yield
    if node and pin is not None:
        fs.nodes.set_pin(node, pin)
