"""Which committed version an open surface reads, when it takes a newer one, and what that costs."""

import errno
import time

from wardfs.fs.capacity import Capacity
from wardfs.fs.changes import Changes
from wardfs.fs.handles import is_writing
from wardfs.fs.nodes import Kind, Node
from wardfs.fs.replies import CallFailed
from wardfs.fs.saves import processes
from wardfs.fs.saves.save import Save
from wardfs.fs.saves.staged import NO_FILE, Committed
from wardfs.gate.change import Process
from wardfs.gate.tree import Body, Surface, Tree

_BETWEEN_OPEN_AND_READ = 1.0  # seconds
_A_CHUNK = 1 << 16  # the least that is read at once by a program that reads a file whole


class Reading:
    def __init__(
        self,
        node: Node,
        flags: int,
        process: Process,
        tree: Tree,
        capacity: Capacity,
        changes: Changes,
    ) -> None:
        self.node = node
        self.flags = flags
        self._process = process
        self._tree = tree
        self._capacity = capacity
        self.opened = time.monotonic()
        self.counted = 0  # bytes of staged text that the capacity knows of
        self.number = 0  # of its handle
        self.source: Surface | None = None  # a version that has all of its base
        self.next_read: int | None = None
        self._changed = changes.handles
        self._is_writing = is_writing(flags)
        self._noted: object = False  # how its writes stood, when the journal was last told
        self._may_have_read = False  # under a daemon that died
        self._current: Surface | None = None
        self._snapshot: Body | None = None
        self._newest: Body | None = None
        self.save = Save(NO_FILE)
        self.save.take(self.now())
        self.account()

    @property
    def path(self) -> str | None:
        """Where the file is. None once it is deleted: it then lives on for this handle alone."""
        return self.node.replaced_at or self.node.path() if self.node.kind is Kind.SURFACE else None

    @property
    def _is_about_to_read(self) -> bool:
        """Has it just been opened? Some readers then ask for the size, and read only that much."""
        is_new = self.next_read is None and not self._is_writing
        return is_new and time.monotonic() - self.opened < _BETWEEN_OPEN_AND_READ

    @property
    def has_own_size(self) -> bool:
        """Might its process be told another size than the rest? Then the kernel may keep none."""
        if self.save.staged:
            return True
        body, path = self._snapshot, self.path
        return self._is_about_to_read and not (body and path and self._tree.is_current(path, body))

    def resume(self, base: Committed, body: Body | None, source: Surface | None) -> None:
        """Go on from the version that an earlier daemon was giving it."""
        self.save.base, self._newest, self._current, self.source = base, body, source, source
        self._may_have_read = True
        self.account()

    def size(self) -> int:
        """Where the file ends for this handle's process, which is asking."""
        save, now = self.save, self.now()
        is_bound = self.node.replaced_at or not self._capacity.has_memory()
        if self._is_about_to_read and not (is_bound or self._may_have_read):
            save.take(now)
        size = save.tell_size(now, time.monotonic())
        self.account()
        return len(save.base.text) if is_bound and not self._is_writing else size

    def read(self, offset: int, size: int, path: str | None) -> bytes:
        save, now = self.save, self.now(path)
        is_behind = now.text is not save.base.text
        if self._reads_newest(offset, size, now) if is_behind else not (offset or save.staged):
            save.take(now)
        part = save.read(offset, size, now)
        self.next_read = offset + len(part)
        self.account()
        is_current = now.text is save.base.text and now.size == save.base.size
        if path and part and is_current and not save.staged:
            self._process.note_read(path, now.number)
        return part

    def close(self) -> None:
        """Let go of its version, which is all that a reader holds."""
        self._capacity.swap_snapshot(self._snapshot, None)
        self._snapshot = None

    def follow_move(self) -> None:
        """If the moved file is still this snapshot, go on to see the appends at its new name."""
        base, now = self.save.base, self.now()
        if now.text == base.text:
            self.save.follow(base, now)
        self.account()

    def writable_path(self) -> str | None:
        lost = self.node.replaced_at and not self._tree.surface(self.node.replaced_at)
        if lost or self.node.stale:
            raise CallFailed(errno.ESTALE)  # rather than take bytes that would go nowhere
        return self.path

    def locks_held(self) -> set[str]:
        return processes.locking_descriptors(self._process.pid, self.node.id)

    def now(self, known_path: str | None = None) -> Committed:
        """What is committed. With no file any more, that is its own snapshot."""
        path, base = known_path or self.path, self.save.base
        if path and (surface := self._tree.surface(path)):
            self._newest, self._current = self._tree.body(surface), surface
            return Committed(surface.version, self._newest.data, surface.size)
        return Committed(base.number, base.text, len(base.text))

    def account(self) -> None:
        """Tell the capacity what it holds, and keep alive the body that its base is in."""
        save, newest = self.save, self._newest
        text, memory = save.base.text, save.memory
        self._capacity.staged += memory - self.counted
        self.counted, self._newest = memory, None
        if newest and newest.data is text:
            body: Body | None = newest
            source = self._current
        elif (body := self._snapshot) and body.data is text:
            source = self.source
        else:
            body, source = None, None
        writes = self._is_writing and (save.state, save.base.size, save.reads)
        if source is not self.source or writes != self._noted:
            self.source, self._noted = source, writes
            if self.number:
                self._changed.add(self.number)
        self._capacity.swap_snapshot(self._snapshot, body)
        self._snapshot = body

    def _reads_newest(self, offset: int, size: int, now: Committed) -> bool:
        """Does this read take the newest version? One from the start does, or a locked jump."""
        save = self.save
        if save.staged or self.node.replaced_at or not self._capacity.has_memory():
            return False
        if offset == self.next_read and offset:
            return False
        own = len(save.base.text)
        would_be_cut = self._is_about_to_read and min(own, _A_CHUNK) <= size <= own < now.size
        return not (offset or would_be_cut) or bool(self.locks_held())
