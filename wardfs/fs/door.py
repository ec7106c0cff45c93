"""`.ward/door`: write one request, then read its answer to the end.

No call on the mount may wait, so each read does a slice of long work, and gives a blank until the
answer is ready.
"""

import errno
import time
from collections.abc import Callable, Generator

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
    def __init__(self, node: Node, writer: Writer, answer: Answer) -> None:
        if len(node.handles) >= _MOST_OPEN:
            raise CallFailed(errno.ENFILE)
        self.node = node
        self._writer = writer
        self._answer = answer
        self._request = bytearray()
        self._steps: Stepper[None, bytes] | None = None
        self._unread: bytes | None = None

    def write(self, offset: int, data: bytes) -> int:
        if self._steps:
            raise CallFailed(errno.EINVAL)
        if len(self._request) + len(data) > _LARGEST_REQUEST:
            raise CallFailed(errno.EFBIG)
        self._request += data
        return len(data)

    def read(self, offset: int, size: int) -> bytes:
        if not self._request:
            return b""
        self._steps = self._steps or Stepper(self._answer(bytes(self._request), self._writer))
        began = time.monotonic()
        for _ in self._steps:
            if time.monotonic() - began > _SLICE:
                return b" "
        if self._unread is None:
            self._unread = getattr(self._steps, "result", b"")  # none, after a failure
        part, self._unread = self._unread[:size], self._unread[size:]
        return part

    def truncate(self, size: int) -> None:
        raise CallFailed(errno.EINVAL)

    def release(self) -> None:
        if self._steps:
            self._steps.close()
