"""An open surface: a snapshot to read, and writes on their way to the gate.

An `O_APPEND` write is judged at once. All else is staged, and judged at each `flush` or `fsync`
that follows a write. A `flush` is not the last close (starting a subprocess sends one), and a shell
sends one between its truncation and its first write, so a truncation alone waits for `release`.
"""

import errno
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import cached_property

from pyfuse3 import FUSEError

from wardfs.errors import Held, WardError
from wardfs.fs.handles import Handle
from wardfs.fs.kernel import drop_attributes
from wardfs.fs.nodes import Kind, Node
from wardfs.fs.room import Room
from wardfs.fs.staging import Staged
from wardfs.gate.change import Append, Change, Meta, Save, Write, Writer
from wardfs.gate.gate import Gate
from wardfs.gate.tree import Body, Tree

_UNSET = Meta()


class SurfaceHandle(Handle):
    def __init__(
        self, node: Node, flags: int, writer: Writer, gate: Gate, tree: Tree, room: Room
    ) -> None:
        self.node = node
        self.flags = flags
        self.writer = writer
        self._gate = gate
        self._tree = tree
        self._room = room
        self.staged: Staged | None = None
        self.meta = _UNSET  # set through this handle, and committed with its bytes
        self.unread_since: float | None = None if flags & os.O_WRONLY else time.monotonic()
        self.told_end: int | None = None  # what `stat` said while more than that was staged
        self._wrote = False
        self._next_offset = 0
        self._held_line = b""
        self._verdict: int | None = None  # the errno that the staged bytes got, if they are judged
        self._broken: int | None = None  # the errno of a failed write: nothing commits after it
        self.body: Body | None = None
        self._version = 0
        self._take_snapshot()

    @cached_property
    def _save(self) -> Save:
        return Save()

    @property
    def path(self) -> str | None:
        """None once the file is deleted: it then lives on for this handle alone."""
        return self.node.replaced_at or self.node.path() if self.node.kind is Kind.SURFACE else None

    @property
    def snapshot(self) -> bytes | bytearray:
        return self.body.data if self.body else b""

    @property
    def is_pending(self) -> bool:
        return self.staged is not None and self._verdict is None and self._broken is None

    def read(self, offset: int, size: int) -> bytes:
        self.unread_since = None
        if self.staged and self.path:
            raise FUSEError(errno.EBUSY)  # what is read here can reach the shared page cache
        if self.body is None:
            self._must_have_memory()
            self._take_snapshot()
        data = self.staged.data if self.staged else self.snapshot
        if offset >= len(data):
            return b""
        if self.body and (path := self.path) and (surface := self._tree.surface(path)):
            saw_it_all = surface.version == self._version or offset + size >= len(data)
            if saw_it_all and self._tree.is_current(path, self.body):
                self.writer.process.seen[path] = surface.version
        return memoryview(data)[offset : offset + size].tobytes()

    def write(self, offset: int, data: bytes) -> int:
        path = self._writable_path()
        if self.flags & os.O_APPEND and path and not self.staged:
            self._append(path, data)
        elif path and self._save.append_held:
            self._join_held(path, data)
        else:
            if self.flags & os.O_APPEND:
                offset = len(self.staged.data if self.staged else self.snapshot)
            with self._staging(path, offset + len(data)) as staged:
                if path and offset == self.told_end != self._next_offset:
                    self._gate.refuse_stale_seek(self.writer, path)
                staged.write(offset, data)
            self._wrote, self._next_offset = True, offset + len(data)
            self.meta = replace(self.meta, mtime=None) if self.meta.mtime else self.meta
        return len(data)

    def truncate(self, size: int) -> None:
        with self._staging(self._writable_path(), size, fresh=size == 0) as staged:
            staged.resize(size)
        self.told_end = None

    def flush(self) -> None:
        if self._wrote or self._broken:
            self.judge()

    def fsync(self, data_only: bool) -> None:
        self.judge()

    def release(self) -> None:
        try:
            if self._broken is None and (self.staged or self.node.draft):
                with suppress(WardError, FUSEError):  # nobody hears an error from here
                    self.judge()
        finally:
            self.discard()

    def discard(self) -> None:
        """Give back the memory that it holds."""
        self.unstage()
        self._set_snapshot(None)

    def judge(self) -> None:
        if self._broken or self._verdict:
            raise FUSEError(self._broken or self._verdict or 0)
        draft = self.node.draft
        if not (self.staged or (draft and not draft.failed)) or not (path := self._writable_path()):
            return
        if self.staged:
            if self.staged.holes:
                with self._judging():
                    self._gate.refuse_stale_seek(self.writer, path)
            data, in_place = bytes(self.staged.data), self.staged.in_place
            self._submit(Write(path, data, self._meta(), in_place=in_place))
        elif draft and draft.creator is self.writer.process:
            self._submit(Write(path, b"", self._meta()))

    def follow_move(self) -> None:
        """If the moved file is still this snapshot, go on to see the appends at its new name."""
        surface = self._tree.surface(self.path or "")
        if surface and self._tree.body(surface).data == self.snapshot:
            self._take_snapshot()

    def unstage(self) -> None:
        if self.staged:
            self.staged.discard()
        self.staged, self.meta, self.told_end, self._verdict = None, _UNSET, None, None

    def _meta(self) -> Meta:
        return self.node.draft.meta if self.node.draft else self.meta

    def _take_snapshot(self) -> None:
        if (path := self.path) and (surface := self._tree.surface(path)):
            self._set_snapshot(self._tree.body(surface))
            self._version = surface.version

    def _set_snapshot(self, body: Body | None) -> None:
        self._room.swap_snapshot(self.body, body)
        self.body = body

    def _must_have_memory(self) -> None:
        if not self._room.has_memory():
            raise self._room.refuse(self.writer)

    def _writable_path(self) -> str | None:
        if self._broken:
            raise FUSEError(self._broken)
        lost = self.node.replaced_at and not self._tree.surface(self.node.replaced_at)
        if lost or self.node.stale:
            raise FUSEError(errno.ESTALE)  # rather than take bytes that would go nowhere
        return self.path

    def _append(self, path: str, data: bytes) -> None:
        self._must_have_memory()
        try:
            self._submit(Write(path, data, self._meta()) if self.node.draft else Append(path, data))
        except Held:
            surface = self._tree.surface(path)
            start = self._tree.body(surface).data if surface else b""
            self._save.append_held, self._held_line = True, data
            if self._room.staged + len(start) + len(data) > self._gate.policy.limits.staged_bytes:
                self._broken, self._verdict = errno.EFBIG, None  # no later line can join this one
            else:
                self.staged = Staged(start + data, self._room, in_place=False)
            raise

    def _join_held(self, path: str, data: bytes) -> None:
        # A buffered writer offers again what failed. That is not more text.
        fresh, self._held_line = data.removeprefix(self._held_line), data
        assert self.staged
        if fresh:
            with self._staging(path, len(self.staged.data) + len(fresh)) as staged:
                staged.write(len(staged.data), fresh)
        self.judge()

    @contextmanager
    def _staging(self, path: str | None, end: int, *, fresh: bool = False) -> Iterator[Staged]:
        try:
            self._must_have_memory()
            if self.body is None:
                self._take_snapshot()
            start = b"" if fresh else self.snapshot
            have = len(self.staged.data) if self.staged else 0
            need = max(end, have if self.staged else len(start))
            self._gate.check_staging(self.writer, path, end, self._room.staged + need - have)
            self.staged = self.staged or Staged(start, self._room, in_place=not fresh)
            yield self.staged
        except WardError as error:
            self.unstage()
            self._broken = error.errno
            self._fail_draft()
            raise
        self._verdict = None

    @contextmanager
    def _judging(self) -> Iterator[None]:
        try:
            yield
        except WardError as error:
            if self.staged or isinstance(error, Held):
                self._verdict = error.errno
            self._fail_draft()
            raise
        finally:
            drop_attributes(self.node)

    def _submit(self, edit: Write | Append) -> None:
        with self._judging():
            self._gate.submit(Change((edit,), self.writer, save=self._save))
        self.node.draft = None
        self.unstage()
        self._take_snapshot()

    def _fail_draft(self) -> None:
        if self.node.draft:
            self.node.draft.failed = True
