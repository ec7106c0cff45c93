"""`.ward/door`: write one request, then read its answer to the end.

No call on the mount may wait, so each read does a slice of long work, and gives a blank until the
answer is ready.
"""

import errno
import time
from collections.abc import Callable, Generator

from wardfs.fs.changes import Changes
from wardfs.fs.handles import Handle
from wardfs.fs.nodes import Node
from wardfs.fs.replies import CallFailed
from wardfs.gate.change import Writer
from wardfs.steps import Stepper

NAME = "door"
Answer = Callable[[bytes, Writer], Generator[None, None, bytes]]

_MOST_OPEN = 32
_LARGEST_REQUEST = 1 << 20
_SLICE = 0.002  # seconds


class DoorHandle(Handle):
    def __init__(
        self,
        node: Node,
        writer: Writer,
        answer: Answer,
        changes: Changes,
        request: bytes = b"",
        given: tuple[int, bytes] | None = None,
    ) -> None:
        """`request` and `given` are the `facts` of one that an earlier daemon had open."""
        if len(node.handles) >= _MOST_OPEN:
            raise CallFailed(errno.ENFILE)
        self.node = node
        self.writer = writer
        self._answer, self._changes = answer, changes
        self._request = bytearray(request)
        self._given = given  # the answer, and the offset at which it was first read
        self._steps: Stepper[None, bytes] | None = None
        self._unread: bytes | None = None

    @property
    def is_at_work(self) -> bool:
        return self._steps is not None and self._given is None

    def facts(self) -> tuple[bytes, tuple[int, bytes] | None]:
        return bytes(self._request), self._given

    def write(self, offset: int, data: bytes) -> int:
        if self._steps or self._given:
            raise CallFailed(errno.EINVAL)
        if len(self._request) + len(data) > _LARGEST_REQUEST:
            raise CallFailed(errno.EFBIG)
        self._request += data
        self._changes.handles.add(self.number)
        return len(data)

    def read(self, offset: int, size: int) -> bytes:
        if not self._request:
            return b""
        if self._given is None:
            self._steps = self._steps or Stepper(self._answer(bytes(self._request), self.writer))
            began = time.monotonic()
            for _ in self._steps:
                if time.monotonic() - began > _SLICE:
                    return b" "
            self._given = offset, getattr(self._steps, "result", b"")  # none, after a failure
            self._changes.handles.add(self.number)
        if self._unread is None:
            self._unread = self._given[1][max(0, offset - self._given[0]) :]
        part, self._unread = self._unread[:size], self._unread[size:]
        return part

    def truncate(self, size: int) -> None:
        raise CallFailed(errno.EINVAL)

    def release(self) -> None:
        if self._steps:
            self._steps.close()
