"""Writes the nodes and the open files to the journal, before each answer that tells of them.

This is on the path of every read, so the records are plain tuples. Staged text is not among them.
That, and the rest that only sharpens a verdict, is written once, by a daemon that leaves in order.
`resuming` reads all of it.
"""

import functools
from collections.abc import Callable
from dataclasses import replace
from typing import Any, TypeVar, cast

from wardfs.fs.callers import key_of
from wardfs.fs.calls.listing import Listing
from wardfs.fs.door import DoorHandle
from wardfs.fs.filesystem import Filesystem
from wardfs.fs.handles import FreeHandle, Handle, TextHandle
from wardfs.fs.handover import calls
from wardfs.fs.handover.codec import Codec
from wardfs.fs.nodes import Node
from wardfs.fs.saves.handle import SurfaceHandle
from wardfs.gate.change import Meta, Writer
from wardfs.keeper.journal import Call

F = TypeVar("F", bound=Callable[..., Any])

_CHANGE_NOTHING = ("statfs", "getxattr", "listxattr", "readlink")


def recorded(handler: F) -> F:
    """Make a handler of `WardOperations` write what it has changed, whatever its outcome."""
    if (name := handler.__name__.lstrip("_")) in _CHANGE_NOTHING:
        return handler
    is_write = name == "write"

    @functools.wraps(handler)
    def handle(operations: Any, *arguments: Any) -> Any:
        recorder = operations.recorder
        recorder.calls += 1
        try:
            return handler(operations, *arguments)
        finally:
            if recorder.changed_handles or recorder.changed_nodes or recorder.pending:
                recorder.flush()

    @functools.wraps(handler)
    def handle_once(operations: Any, *arguments: Any) -> Any:
        recorder, changes = operations.recorder, operations.fs.changes
        call = name, arguments[0], arguments[1] if is_write else arguments[-1].pid
        outer, changes.call = changes.call, call
        recorder.calls += 1
        try:
            return handler(operations, *arguments)
        finally:
            changes.call = outer
            if call in changes.intents:
                del changes.intents[call]
            recorder.flush(call)

    return cast(F, handle_once if name in calls.KNOWN else handle)


def pin_name(node: int) -> str:
    return f"pin {node}"


class Recorder:
    def __init__(self, fs: Filesystem, listings: dict[int, Listing]) -> None:
        self._fs, self.listings = fs, listings
        self._journal = journal = fs.changes.journal
        self._nodes, self._handles = journal.table("nodes"), journal.table("handles")
        self.changed_nodes, self.changed_handles = fs.nodes.changed, fs.changes.handles
        self.pending = journal.pending
        self.calls = 0  # that show the ward to be in use
        self.kept_pins: set[int] = set()
        self.keep: Callable[[str, int], None] = lambda name, descriptor: None
        self.drop: Callable[[str], None] = lambda name: None
        fs.changes.keep_pin = self._keep_pin

    def flush(self, call: Call | None = None) -> None:
        while self.changed_handles:
            number = self.changed_handles.pop()
            if handle := self._fs.handles.get(number):
                self._handles.put(number, _of_handle(handle))
                if handle.node.pin is not None:
                    self._keep_pin(handle.node.id, handle.node.pin)
            elif listing := self.listings.get(number):
                self._handles[number] = "listing", *listing.facts()
            elif number in self._handles:
                del self._handles[number]
        while self.changed_nodes:
            self._note(self.changed_nodes.pop())
        self._journal.flush(call)

    def leave(self, codec: Codec) -> None:
        """Write what a death would have lost. No call may be served after this."""
        self.flush()
        fs, left = self._fs, self._journal.table("left")
        left["lookups"] = {node.id: node.lookups for node in fs.nodes}
        left["processes"] = codec.dumps(fs.callers.details())
        for number, handle in fs.handles.items():
            if isinstance(handle, SurfaceHandle):
                left[number] = codec.dumps((_without_base(handle), handle.details()))
        self._journal.rewrite()

    def _note(self, node: Node) -> None:
        """Record the node that has this one's number now, which may be another, or none."""
        if not (now := self._fs.nodes.get(node.id)):
            self._nodes.pop(node.id, None)
        else:
            self._nodes[node.id] = _of_node(node := now)
        if node.pin is None and node.id in self.kept_pins:
            self.kept_pins.remove(node.id)
            self.drop(pin_name(node.id))
        elif node.pin is not None and node.handles:
            self._keep_pin(node.id, node.pin)

    def _keep_pin(self, node: int, descriptor: int) -> None:
        """Have the keeper hold a free file that is open and has no name, or soon will have none."""
        if node not in self.kept_pins:
            self.kept_pins.add(node)
            self.keep(pin_name(node), descriptor)


def _of_node(node: Node) -> tuple[Any, ...]:
    new, like = node.new_file, node.likeness
    return (
        node.kind.name,
        [(parent.id, name) for parent, name in node.links],
        node.backing,
        new and (_of_meta(new.meta), key_of(new.creator), new.public, new.failed),
        like and (key_of(like.process), like.number, like.until),
        node.last._asdict() if node.last and not node.links else None,
        node.replaced_at,
        node.stale,
    )


def _of_handle(handle: Handle) -> tuple[Any, ...]:
    node = handle.node.id
    if isinstance(handle, SurfaceHandle):
        save, source, writing = handle.save, handle.reading.source, None
        if handle.writer.chain or save.staged:
            ref = handle.ref
            of_ref = ref.name, ref.proposal, ref.append_held, ref.made_private, ref.sole_version
            writing = save.state.name, save.error, of_ref, handle.remakes, _of_meta(handle.meta)
        base = source and (source.path, source.version, source.size, source.hash)
        reading = base, save.base.number, save.base.size, save.reads
        return "surface", node, handle.flags, _of_writer(handle.writer), reading, writing
    if isinstance(handle, FreeHandle):
        return "free", node, handle.flags, handle.writer and _of_writer(handle.writer)
    if isinstance(handle, DoorHandle):
        return "door", node, _of_writer(handle.writer), *handle.facts()
    return ("text", node, handle.text) if isinstance(handle, TextHandle) else ("lost", node)


def _of_writer(writer: Writer) -> tuple[Any, ...]:
    key, chain = key_of(writer.process), writer.chain
    return key, writer.name, writer.uid, writer.gid, chain, writer.is_unconfined, writer.script


def _of_meta(meta: Meta) -> tuple[int | None, ...]:
    return meta.mode, meta.uid, meta.gid, meta.atime, meta.mtime


def _without_base(handle: SurfaceHandle) -> object:
    """Its save, less the committed text, which the next daemon has."""
    save = handle.save
    staged = save.staged and replace(save.staged, base=save.staged.base._replace(text=b""))
    return replace(save, base=save.base._replace(text=b""), staged=staged)
