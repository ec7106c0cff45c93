"""An open surface: it carries out the steps of its `Save`, and takes them to the gate."""

import errno
import logging
import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import cached_property

from pyfuse3 import FUSEError

from wardfs.errors import Held, Refused, WardError
from wardfs.fs import processes
from wardfs.fs.handles import Handle, is_writing
from wardfs.fs.kernel import drop_attributes
from wardfs.fs.nodes import Kind, Node
from wardfs.fs.pauses import Pauses
from wardfs.fs.room import Room
from wardfs.fs.save import Call, Save, State, Step
from wardfs.fs.staged import NO_FILE, Version
from wardfs.gate.change import (
    Append,
    Change,
    Conflicted,
    Making,
    Meta,
    Replayed,
    SaveRef,
    Saving,
    Unfinished,
    Write,
    Writer,
)
from wardfs.gate.gate import Gate
from wardfs.gate.tree import Body, Tree
from wardfs.text import visible

log = logging.getLogger(__name__)

_UNSET = Meta()
_BETWEEN_OPEN_AND_READ = 1.0  # seconds
_A_CHUNK = 1 << 16  # the least that is read at once by a program that reads a file whole
KILLED = Unfinished("its writer was killed before it had closed the file")
UNMOUNTED = Unfinished("the folder was unmounted before its writer had closed the file")


class SurfaceHandle(Handle):
    def __init__(
        self,
        node: Node,
        flags: int,
        writer: Writer,
        gate: Gate,
        tree: Tree,
        room: Room,
        pauses: Pauses,
        handles_of: Callable[[Node], list["SurfaceHandle"]],
    ) -> None:
        self.node = node
        self.flags = flags
        self.writer = writer
        self._gate = gate
        self._tree = tree
        self._room = room
        self._pauses = pauses
        self._handles_of = handles_of
        self.meta = _UNSET  # set through this handle, and committed with its bytes
        self.used = self._opened = time.monotonic()
        self._next_read: int | None = None
        self._locks: set[str] = set()  # the descriptors under whose lock its text was staged
        self._was_told = False  # an fsync has reported that its text was turned down
        self._counted = 0  # bytes, in the room
        self._snapshot: Body | None = None
        self._newest: Body | None = None
        self.save = Save(NO_FILE)
        self.save.take(self._now())
        self._account()

    @cached_property
    def ref(self) -> SaveRef:
        return SaveRef()

    @property
    def path(self) -> str | None:
        """None once the file is deleted: it then lives on for this handle alone."""
        return self.node.replaced_at or self.node.path() if self.node.kind is Kind.SURFACE else None

    @property
    def is_about_to_read(self) -> bool:
        """Some readers open, ask for the size, and read only that much."""
        is_new = self._next_read is None and not is_writing(self.flags)
        return is_new and time.monotonic() - self._opened < _BETWEEN_OPEN_AND_READ

    @property
    def has_own_size(self) -> bool:
        """Might its process be told another size than the rest? Then the kernel may keep none."""
        if self.save.staged:
            return True
        body, path = self._snapshot, self.path
        return self.is_about_to_read and not (body and path and self._tree.is_current(path, body))

    def size(self) -> int:
        """Where the file ends for this handle's process, which is asking."""
        save, now = self.save, self._now()
        is_bound = self.node.replaced_at or not self._room.has_memory()
        if self.is_about_to_read and not is_bound:
            save.take(now)
        size = save.tell_size(now, time.monotonic())
        self._account()
        return len(save.base.text) if is_bound and not is_writing(self.flags) else size

    def read(self, offset: int, size: int) -> bytes:
        save, path = self.save, self.path
        if len(self.node.handles) > 1:
            self._settle_neighbours()
        if save.staged and path:
            self._make_readable(offset)
        now = self._now()
        is_behind = now.text is not save.base.text
        if self._reads_newest(offset, size, now) if is_behind else not (offset or save.staged):
            save.take(now)
        part = save.read(offset, size, now)
        self.used, self._next_read = time.monotonic(), offset + len(part)
        self._account()
        is_current = now.text is save.base.text and now.size == save.base.size
        if path and part and is_current and not save.staged:
            self.writer.process.seen[path] = now.number
        return part

    def write(self, offset: int, data: bytes) -> int:
        appends = self.flags & os.O_APPEND
        step, path = self._step(Call.APPEND if appends else Call.WRITE), self._writable_path()
        if path and step in (Step.SUBMIT, Step.JOIN):
            self._append(path, data, joins=step is Step.JOIN)
            return len(data)
        save = self.save
        with self._staging(path, None if appends else offset, len(data)) as now:
            knows_base = self.writer.process.seen.get(path or "") == save.base.number
            save.write(None if appends else offset, data, now, self.used, knows_base=knows_base)
        self.meta = replace(self.meta, mtime=None) if self.meta.mtime else self.meta
        return len(data)

    def truncate(self, size: int) -> None:
        self._step(Call.TRUNCATE)
        if self.save.state is State.APPENDS_HELD:
            self.ref = SaveRef()  # or its next text would take the place of those lines
        with self._staging(self._writable_path(), size, 0) as now:
            self.save.truncate(size, now, self.used)

    def empty(self) -> None:
        """For O_TRUNC, as it is opened."""
        self._settle_neighbours()
        self.save.take(self._now())
        self._gate.check_staging(self.writer, self.path, 0, self._room.staged)
        self.save.empty(self.used)
        self._account()

    def flush(self) -> None:
        if self.save.state is State.CLEAN and not is_writing(self.flags):
            return
        if path := self.path:
            self._gate.note_close(path, self.ref)
        step = self._step(Call.FLUSH)
        if self.save.is_pending and self._is_killed():
            self._judge(KILLED)
        elif step is Step.JUDGE:
            self._judge()

    def fsync(self, data_only: bool) -> None:
        try:
            self.judge()
        finally:
            self._was_told = self.save.state is State.TURNED_DOWN

    def judge(self) -> None:
        """As for an fsync. A new file is made, even with nothing in it."""
        if self._step(Call.FSYNC) is Step.JUDGE or self.node.draft:
            self._judge()

    def release(self) -> None:
        self._end(None)

    def abandon(self) -> None:
        self._end(UNMOUNTED)

    def discard(self) -> None:
        """Give back the memory that it holds."""
        self._pauses.forget(self._on_pause)
        self.save.landed(NO_FILE)
        self._account()

    def staged_text(self) -> bytes | None:
        """What it would make of the file, which has just ceased to be a surface."""
        return self.save.result(self._now()).data if self.save.is_pending else None

    def follow_move(self) -> None:
        """If the moved file is still this snapshot, go on to see the appends at its new name."""
        base, now = self.save.base, self._now()
        if now.text == base.text:
            self.save.follow(base, now)
        self._account()

    def settle(self) -> None:
        """Judge text that was staged under a lock, if the lock has been given up.

        The kernel keeps locks by itself, and the next holder must find what this one wrote.
        """
        pid, inode = self.writer.process.pid, self.node.id
        if not (self._locks and self.save.is_pending):
            return
        if not any(processes.is_locking(pid, each, inode) for each in self._locks):
            with suppress(WardError, FUSEError):  # its own next fsync or close reports it
                self._judge()

    def _neighbours(self) -> list["SurfaceHandle"]:
        return [handle for handle in self._handles_of(self.node) if handle is not self]

    def _settle_neighbours(self) -> None:
        for handle in self._neighbours():
            handle.settle()

    def _step(self, call: Call) -> Step:
        save = self.save
        if len(self.node.handles) > 1 and call in (Call.WRITE, Call.APPEND, Call.TRUNCATE):
            self._settle_neighbours()
        if save.state is State.TURNED_DOWN and save.was_approved(now := self._now()):
            self._landed(now)
        if (step := save.step(call)) is Step.FAIL:
            raise FUSEError(save.error)
        return step

    def _now(self) -> Version:
        """What is committed. With no file any more, that is its own snapshot."""
        path, base = self.path, self.save.base
        if path and (surface := self._tree.surface(path)):
            self._newest = self._tree.body(surface)
            return Version(surface.version, self._newest.data, surface.size)
        return Version(base.number, base.text, len(base.text))

    def _account(self) -> None:
        """Tell the room what it holds, and keep alive the body that its base is in."""
        text, newest, memory = self.save.base.text, self._newest, self.save.memory
        self._room.staged += memory - self._counted
        self._counted, self._newest = memory, None
        body = newest if newest and newest.data is text else self._snapshot
        body = body if body and body.data is text else None
        self._room.swap_snapshot(self._snapshot, body)
        self._snapshot = body

    def _reads_newest(self, offset: int, size: int, now: Version) -> bool:
        """A read from the start takes the newest version, and so does any jump under a lock."""
        save = self.save
        if save.staged or self.node.replaced_at or not self._room.has_memory():
            return False
        if offset == self._next_read and offset:
            return False
        own = len(save.base.text)
        would_be_cut = self.is_about_to_read and min(own, _A_CHUNK) <= size <= own < now.size
        return not (offset or would_be_cut) or bool(self._locks_held())

    def _make_readable(self, offset: int) -> None:
        """Staged text is read only while the file is open nowhere else.

        What is read here can reach the shared page cache, which each `open` empties.
        """
        if self._locks and self.save.is_pending and len(self.node.handles) > 1:
            self._judge()  # the others wait for the lock
        elif self.save.state is State.TURNED_DOWN and self._was_told and not offset:
            self._landed(self._now())
            self.ref = SaveRef()
        elif len(self.node.handles) > 1:
            cause = "it has unsaved writes, and is open elsewhere too"
            told = f"{visible(self.path or '')} could not be read back: {cause}"
            self._gate.notices.add(told, self.writer)
            raise FUSEError(errno.EBUSY)

    def _locks_held(self) -> set[str]:
        return processes.locking_descriptors(self.writer.process.pid, self.node.id)

    def _is_killed(self) -> bool:
        """Only asked where it could matter, since text that only adds lands either way."""
        staged, now = self.save.staged, self._now()
        self._account()
        only_adds = staged and staged.data.startswith(now.text)
        return not only_adds and processes.is_being_killed(self.writer.process.pid)

    def _must_have_memory(self) -> None:
        if not self._room.has_memory():
            raise self._room.refuse(self.writer)

    def _writable_path(self) -> str | None:
        lost = self.node.replaced_at and not self._tree.surface(self.node.replaced_at)
        if lost or self.node.stale:
            raise FUSEError(errno.ESTALE)  # rather than take bytes that would go nowhere
        return self.path

    @contextmanager
    def _staging(self, path: str | None, offset: int | None, length: int) -> Iterator[Version]:
        """Round a write of `length` bytes, or with none a truncation. No offset means the end."""
        save, self.used = self.save, time.monotonic()
        try:
            self._must_have_memory()
            now = self._now()
            if not save.is_pending:
                self._locks = self._locks_held() if path else set()
            if self._locks and not (save.staged or save.has_read):
                save.take(now)
            end = (save.end(now) if offset is None else offset) + length
            start = save.memory if save.staged else 0 if end == 0 else save.base.size
            total = self._room.staged - self._counted + max(end, start)
            self._gate.check_staging(self.writer, path, end, total)
            yield now
        except WardError as error:
            save.broke(error.errno)
            self._fail_draft()
            raise
        finally:
            self._account()
        self._pauses.note_write(self._on_pause, self.used)

    def _append(self, path: str, data: bytes, *, joins: bool) -> None:
        save = self.save
        self._must_have_memory()
        if joins:
            total = self._room.staged - self._counted + (size := save.held.memory_with(data))
            self._gate.check_staging(self.writer, path, size, total)
            if self._gate.holds.is_decided(self.ref):
                save.held.decided()
                self.ref = SaveRef()
            save.held.add(data)
            self._account()
            if not (text := save.held.text):
                raise FUSEError(save.error)
        else:
            text = data
        draft = self.node.draft
        try:
            self._submit(Write(path, text, draft.meta) if draft else Append(path, text), adds=True)
        except Held as error:
            self.ref.append_held = True
            if not joins:
                save.append_held(data, error.errno)
                self._account()
            raise
        readers = [
            each for each in self._neighbours() if each.save.has_read and is_writing(each.flags)
        ]
        for other in readers if readers and self._locks_held() else ():
            other.save.meet(save, was_locked=True)
        self._landed(self._now())

    def _judge(self, making: Making | None = None) -> None:
        save, draft = self.save, self.node.draft
        if not (path := self._writable_path()):
            return
        if draft and save.state in (State.CLEAN, State.EMPTIED):
            if not draft.failed and (save.staged or draft.creator is self.writer.process):
                self._submit(Write(path, b"", draft.meta), adds=True)
                self._landed(self._now())
            return
        if not save.staged:
            return
        now, base = self._now(), save.staged.base
        result = save.result(now)
        if result.conflict:
            making = Conflicted(result.conflict, base.number)
        elif result.is_replayed:
            making = making or Replayed(base.number)
        in_place = not save.has_truncated or result.is_replayed
        edit = Write(path, result.data, draft.meta if draft else self.meta, in_place=in_place)
        try:
            self._submit(edit, making, adds=in_place)
        except WardError as error:
            save.turned_down(error.errno, now)
            self._account()
            raise
        for other in self._neighbours():
            other.save.meet(save, was_locked=bool(self._locks))
        self._landed(self._now(), result.own_size)

    def _on_pause(self) -> None:
        """Land a save whose lock is given up, or the whole lines of a log if they would pass."""
        try:
            self.settle()
            if self.meta == _UNSET and (path := self._writable_path()):
                self._offer_lines(path)
            if self._locks and self.save.is_pending:
                self._pauses.note_write(self._on_pause, time.monotonic())
        except (Refused, FUSEError):
            pass  # its close reports it
        except (WardError, OSError) as error:
            log.error("The lines of an open file could not be landed: %s", error)
        finally:
            self._account()

    def _offer_lines(self, path: str) -> None:
        draft = self.node.draft
        if (draft and draft.failed) or not (lines := self.save.whole_lines(self._now())):
            return
        edit = Write(path, lines, draft.meta) if draft else Append(path, lines)
        if self._gate.would_land(Change((edit,), self.writer, Saving(self.ref))):
            self._submit(edit, adds=True)
            self.save.lines_landed(self._now())

    def _submit(self, edit: Write | Append, making: Making | None = None, *, adds: bool) -> None:
        node, was_draft = self.node, self.node.draft is not None
        try:
            self._gate.submit(Change((edit,), self.writer, Saving(self.ref, making)))
        except WardError:
            self._fail_draft()
            raise
        finally:
            drop_attributes(node)
        node.draft = None
        for other in self._neighbours() if was_draft and adds else ():
            other.save.follow(NO_FILE, other._now())
            other._account()

    def _landed(self, now: Version, own_size: int | None = None) -> None:
        self._pauses.forget(self._on_pause)
        self.save.landed(now, own_size)
        self.meta, self._was_told = _UNSET, False
        self._account()

    def _end(self, making: Making | None) -> None:
        try:
            is_due = self.save.step(Call.RELEASE) is Step.JUDGE
            if is_due or (self.node.draft and self.save.state is State.CLEAN):
                with suppress(WardError, FUSEError):  # nobody hears an error from here
                    self._judge(making)
        finally:
            self.discard()

    def _fail_draft(self) -> None:
        if self.node.draft:
            self.node.draft.failed = True
