"""An open surface: it carries out the steps of its `Save`, and takes them to the gate."""

import errno
import logging
import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import cached_property
from typing import Any

from wardfs import meanwhile
from wardfs.errors import Held, Refused, WardError
from wardfs.fs.callers import key_of
from wardfs.fs.capacity import Capacity
from wardfs.fs.changes import Changes
from wardfs.fs.handles import Handle, is_writing
from wardfs.fs.nodes import Node
from wardfs.fs.replies import CallFailed
from wardfs.fs.saves import processes
from wardfs.fs.saves.pauses import Pauses
from wardfs.fs.saves.reading import Reading
from wardfs.fs.saves.save import Save, SaveCall, SaveState, SaveStep
from wardfs.fs.saves.staged import NO_FILE, Committed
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
from wardfs.text import visible

log = logging.getLogger(__name__)

_UNSET = Meta()
_CHANGING = (SaveCall.WRITE, SaveCall.APPEND, SaveCall.TRUNCATE)
_KILLED = Unfinished("its writer was killed before it had closed the file")
_UNMOUNTED = Unfinished("the folder was unmounted before its writer had closed the file")
_LOST = (
    "{} was not changed: wardfs lost its daemon before the file was closed, and with it what had "
    "been written.\nSave it again."
)


class SurfaceHandle(Handle):
    def __init__(
        self,
        reading: Reading,
        writer: Writer,
        gate: Gate,
        capacity: Capacity,
        pauses: Pauses,
        handles_of: Callable[[Node], list["SurfaceHandle"]],
        drop_attributes: Callable[[Node], None],
        changes: Changes,
        changed_nodes: set[Node],
    ) -> None:
        self.reading = reading
        self.node, self.flags, self.save = reading.node, reading.flags, reading.save
        self.writer = writer
        self._gate = gate
        self._capacity = capacity
        self._pauses = pauses
        self._handles_of = handles_of
        self._drop_attributes = drop_attributes
        self._changes, self._changed_nodes = changes, changed_nodes
        self.meta = _UNSET  # set through this handle, and committed with its bytes
        self.remakes = False  # its writer has deleted the file, and takes this for a new one
        self.used = reading.opened
        self._locks: set[str] = set()  # the descriptors under whose lock its text was staged
        self._was_told = False  # an fsync has reported that its text was turned down

    @cached_property
    def ref(self) -> SaveRef:
        return SaveRef(appends=bool(self.flags & os.O_APPEND))

    def shown_meta(self) -> Meta:
        """What a file that it remakes looks like to its writer."""
        uid, gid = self.meta.uid, self.meta.gid
        uid, gid = self.writer.uid if uid is None else uid, self.writer.gid if gid is None else gid
        return replace(self.meta, uid=uid, gid=gid)

    def details(self) -> tuple[Any, ...]:
        """What the next daemon needs besides its `Save`, and a death may lose."""
        return self.used, self._locks, self._was_told, self.reading.opened, self.reading.next_read

    def take_details(self, save: Save, details: tuple[Any, ...]) -> None:
        self.save = self.reading.save = save
        self.used, self._locks, self._was_told, *of_reading = details
        self.reading.opened, self.reading.next_read = of_reading
        self.reading.account()
        if save.is_pending:
            self._pauses.note_write(self._on_pause, time.monotonic())

    def lose_text(self) -> None:
        """Fail from now on, since a daemon has died with its staged text."""
        self.save.broke(errno.EIO)
        self._fail_new_file()
        self.reading.account()
        if path := self.reading.path:
            self._gate.notices.add(_LOST.format(visible(path)), self.writer)

    def read(self, offset: int, size: int) -> bytes:
        path = self.reading.path
        if len(self.node.handles) > 1:
            self._settle_neighbours()
        if self.save.staged and path:
            self._make_readable(path, offset)
        self.used = time.monotonic()
        return self.reading.read(offset, size, path)

    def write(self, offset: int, data: bytes) -> int:
        if self._changes.was_carried_out():
            return len(data)
        appends = self.flags & os.O_APPEND
        step = self._step(SaveCall.APPEND if appends else SaveCall.WRITE)
        path = self.reading.writable_path()
        if path and step in (SaveStep.SUBMIT, SaveStep.JOIN):
            self._append(path, data, joins=step is SaveStep.JOIN)
            return len(data)
        save = self.save
        with self._staging(path, None if appends else offset, len(data)) as now:
            knows_base = self.writer.process.seen.get(path or "") == save.base.number
            save.write(None if appends else offset, data, now, self.used, knows_base=knows_base)
        self.meta = replace(self.meta, mtime=None) if self.meta.mtime else self.meta
        return len(data)

    def truncate(self, size: int) -> None:
        self._step(SaveCall.TRUNCATE)
        if self.save.state is SaveState.APPENDS_HELD:
            self.ref = SaveRef(
                appends=self.ref.appends
            )  # or its next text would take the place of those lines
        with self._staging(self.reading.writable_path(), size, 0) as now:
            self.save.truncate(size, now, self.used)

    def empty(self) -> None:
        """Stage the truncation of O_TRUNC, as the file is opened."""
        self._settle_neighbours()
        self.save.take(self.reading.now())
        self._check_staging(self.reading.path, 0, 0)
        self.save.empty(self.used)
        self.reading.account()

    def flush(self) -> None:
        if self.save.state is SaveState.CLEAN and not is_writing(self.flags):
            return
        if path := self.reading.path:
            self._gate.note_close(path, self.ref)
        step = self._step(SaveCall.FLUSH)
        if self.save.is_pending and self._is_killed():
            self._judge(_KILLED)
        elif step is SaveStep.JUDGE:
            self._judge()

    def fsync(self, data_only: bool) -> None:
        try:
            self.judge()
        finally:
            self._was_told = self.save.state is SaveState.TURNED_DOWN

    def judge(self) -> None:
        """Judge the staged text, as an fsync does. A new file is made, even if it is empty."""
        if self._step(SaveCall.FSYNC) is SaveStep.JUDGE or self.node.new_file:
            self._judge()

    def release(self) -> None:
        if not (is_writing(self.flags) or self.save.staged or self.node.new_file):
            self.reading.close()
            return
        self._end(None)

    def abandon(self) -> None:
        self._end(_UNMOUNTED)

    def discard(self) -> None:
        """Give back the memory that it holds."""
        self._pauses.forget(self._on_pause)
        self.save.landed(NO_FILE)
        self.reading.account()

    def staged_text(self) -> bytes | None:
        """What it would make of the file, which has just ceased to be a surface."""
        return self.save.result(self.reading.now()).data if self.save.is_pending else None

    def settle(self) -> None:
        """Judge text that was staged under a lock, if the lock has been given up.

        The kernel keeps locks by itself, and the next holder must find what this one wrote.
        """
        pid, inode = self.writer.process.pid, self.node.id
        if not (self._locks and self.save.is_pending):
            return
        if not any(processes.is_locking(pid, each, inode) for each in self._locks):
            with suppress(WardError, CallFailed):  # its own next fsync or close reports it
                self._judge()

    def _neighbours(self) -> list["SurfaceHandle"]:
        return [handle for handle in self._handles_of(self.node) if handle is not self]

    def _settle_neighbours(self) -> None:
        for handle in self._neighbours():
            handle.settle()

    def _step(self, call: SaveCall) -> SaveStep:
        save = self.save
        if call in _CHANGING:
            self._settle_neighbours()
        if save.state is SaveState.TURNED_DOWN and save.was_approved(now := self.reading.now()):
            self._landed(now)
        if (step := save.step(call)) is SaveStep.FAIL:
            raise CallFailed(save.error)
        return step

    def _make_readable(self, path: str, offset: int) -> None:
        """Judge, drop or withhold staged text, which is read only if it is open nowhere else.

        What is read here can reach the shared page cache, which each `open` empties.
        """
        if self._locks and self.save.is_pending and len(self.node.handles) > 1:
            self._judge()  # the others wait for the lock
        elif self.save.state is SaveState.TURNED_DOWN and self._was_told and not offset:
            self._landed(self.reading.now())
            self.ref = SaveRef(appends=self.ref.appends)
        elif len(self.node.handles) > 1:
            cause = "it has unsaved writes, and is open elsewhere too"
            self._gate.notices.add(f"{visible(path)} could not be read back: {cause}", self.writer)
            raise CallFailed(errno.EBUSY)

    def _is_killed(self) -> bool:
        """Is a signal ending its writer? Not asked of text that only adds: that lands anyway."""
        staged, now = self.save.staged, self.reading.now()
        self.reading.account()
        only_adds = staged and staged.data.startswith(now.text)
        return not only_adds and processes.is_being_killed(self.writer.process.pid)

    def _must_have_memory(self) -> None:
        if not self._capacity.has_memory():
            raise self._capacity.refuse(self.writer)

    def _check_staging(self, path: str | None, size: int, memory: int) -> None:
        others = self._capacity.staged - self.reading.counted
        self._gate.check_staging(self.writer, path, size, others + memory)

    @contextmanager
    def _staging(self, path: str | None, offset: int | None, length: int) -> Iterator[Committed]:
        """Check and count a write, or with no `length` a truncation. No offset means the end."""
        save, self.used = self.save, time.monotonic()
        try:
            self._must_have_memory()
            now = self.reading.now()
            if not save.is_pending:
                self._locks = self.reading.locks_held() if path else set()
            if self._locks and not (save.staged or save.has_read):
                save.take(now)
            end = (save.end(now) if offset is None else offset) + length
            start = save.memory if save.staged else 0 if end == 0 else save.base.size
            self._check_staging(path, end, max(end, start))
            with meanwhile.reads_served(but=[path or ""]):
                yield now
        except WardError as error:
            save.broke(error.errno)
            self._fail_new_file()
            raise
        finally:
            self.reading.account()
        self._pauses.note_write(self._on_pause, self.used)

    def _append(self, path: str, data: bytes, *, joins: bool) -> None:
        save = self.save
        self._must_have_memory()
        if joins:
            size = save.held.memory_with(data)
            self._check_staging(path, size, size)
            if self._gate.holds.is_decided(self.ref):
                save.held.decided()
                self.ref = SaveRef(appends=self.ref.appends)
            save.held.add(data)
            self.reading.account()
            if not (text := save.held.text):
                raise CallFailed(save.error)
        else:
            text = data
        try:
            self._submit(self._addition(path, text), adds=True, is_the_call=True)
        except Held as error:
            self.ref.append_held = True
            if not joins:
                save.append_held(data, error.errno)
                self.reading.account()
            raise
        readers = [
            each for each in self._neighbours() if each.save.has_read and is_writing(each.flags)
        ]
        for other in readers if readers and self.reading.locks_held() else ():
            other.save.meet(save, was_locked=True)
        self._landed(self.reading.now())

    def _judge(self, making: Making | None = None) -> None:
        save, new_file = self.save, self.node.new_file
        if not (path := self.reading.writable_path()):
            return
        if new_file and save.state in (SaveState.CLEAN, SaveState.EMPTIED):
            if not new_file.failed and (save.staged or new_file.creator is self.writer.process):
                self._submit(Write(path, b"", new_file.meta), adds=True)
                self._landed(self.reading.now())
            return
        if not save.staged:
            return
        now, base = self.reading.now(), save.staged.base
        with meanwhile.reads_served(but=[path]):
            result = save.result(now)
        if result.conflict:
            making = Conflicted(result.conflict, base.number)
        elif result.is_replayed:
            making = making or Replayed(base.number)
        in_place = not save.has_truncated or result.is_replayed
        edit = Write(path, result.data, new_file.meta if new_file else self.meta, in_place=in_place)
        try:
            self._submit(edit, making, adds=in_place)
        except WardError as error:
            save.turned_down(error.errno, now)
            self.reading.account()
            raise
        for other in self._neighbours():
            other.save.meet(save, was_locked=bool(self._locks))
        self._landed(self.reading.now(), result.own_size)

    def _on_pause(self) -> None:
        """Land a save whose lock is given up, or the whole lines of a log if they would pass."""
        try:
            self.settle()
            if self.meta == _UNSET and (path := self.reading.writable_path()):
                self._offer_lines(path)
            if self._locks and self.save.is_pending:
                self._pauses.note_write(self._on_pause, time.monotonic())
        except (Refused, CallFailed):
            pass  # its close reports it
        except (WardError, OSError) as error:
            log.error("The lines of an open file could not be landed: %s", error)
        finally:
            self.reading.account()

    def _offer_lines(self, path: str) -> None:
        has_failed = self.node.new_file and self.node.new_file.failed
        if has_failed or not (lines := self.save.whole_lines(self.reading.now())):
            return
        edit = self._addition(path, lines)
        if self._gate.would_land(Change((edit,), self.writer, Saving(self.ref))):
            self._submit(edit, adds=True, is_all=False)
            self.save.lines_landed(self.reading.now())

    def _addition(self, path: str, text: bytes) -> Write | Append:
        new_file = self.node.new_file
        return Write(path, text, new_file.meta) if new_file else Append(path, text)

    def _submit(
        self,
        edit: Write | Append,
        making: Making | None = None,
        *,
        adds: bool,
        is_all: bool = True,
        is_the_call: bool = False,
    ) -> None:
        """`is_all` if nothing stays staged, and `is_the_call` if this is all that a write does."""
        node, was_new, changes = self.node, self.node.new_file is not None, self._changes
        call = changes.call if is_the_call else None
        self._intend(edit.path, call, is_all, adds=adds, is_replayed=isinstance(making, Replayed))
        try:
            self._gate.submit(Change((edit,), self.writer, Saving(self.ref, making)))
        except BaseException as error:
            changes.give_up(self.number)
            if isinstance(error, WardError):
                self._fail_new_file()
            raise
        finally:
            changes.handles.add(self.number)
            self._drop_attributes(node)
        del changes.intents[self.number]
        if was_new:
            node.new_file = None
            self._changed_nodes.add(node)
        for other in self._neighbours() if was_new and adds else ():
            other.save.follow(NO_FILE, other.reading.now())
            other.reading.account()

    def _intend(
        self, path: str, call: object, is_all: bool, *, adds: bool, is_replayed: bool
    ) -> None:
        """Note a commit beforehand, with what the gate would remember of it afterwards."""
        process, surface = self.writer.process, self._gate.tree.surface(path)
        has_seen = not surface or process.seen.get(path) == surface.version
        knows_all = not is_replayed and (has_seen or not adds)
        is_temporary = not surface and self._gate.recent.is_named_as_temporary(path, self.ref)
        facts = call, is_all, key_of(process), knows_all, is_temporary
        self._changes.intend(self.number, path, "commit", *facts)

    def _landed(self, now: Committed, own_size: int | None = None) -> None:
        self._pauses.forget(self._on_pause)
        self.save.landed(now, own_size)
        self.meta, self._was_told, self.remakes = _UNSET, False, False
        self.reading.account()

    def _end(self, making: Making | None) -> None:
        try:
            is_due = self.save.step(SaveCall.RELEASE) is SaveStep.JUDGE
            if is_due or (self.node.new_file and self.save.state is SaveState.CLEAN):
                with suppress(WardError, CallFailed):  # nobody hears an error from here
                    self._judge(making)
        finally:
            self.discard()

    def _fail_new_file(self) -> None:
        if self.node.new_file:
            self.node.new_file.failed = True
            self._changed_nodes.add(self.node)
