"""Open files that need no judging: free files, and texts that the daemon makes up."""

import errno
import os
from abc import ABC, abstractmethod
from functools import partial

from wardfs import meanwhile
from wardfs.fs.nodes import Node
from wardfs.fs.replies import CallFailed
from wardfs.gate.change import Writer


def is_writing(flags: int) -> bool:
    return bool(flags & (os.O_WRONLY | os.O_RDWR | os.O_TRUNC))


class Handle(ABC):
    node: Node
    number = 0  # by which the kernel knows it
    is_direct = True  # for readers too: through the page cache they would see unjudged bytes

    @abstractmethod
    def read(self, offset: int, size: int) -> bytes: ...

    @abstractmethod
    def write(self, offset: int, data: bytes) -> int: ...

    @abstractmethod
    def truncate(self, size: int) -> None: ...

    def flush(self) -> None:
        return None

    def fsync(self, data_only: bool) -> None:
        return None

    def release(self) -> None:
        return None

    def abandon(self) -> None:
        """Close a file that is still open as the daemon stops."""
        self.release()


class FreeHandle(Handle):
    """An open free file. It keeps its writer and flags, in case it takes a surface's name."""

    is_direct = False

    def __init__(self, node: Node, descriptor: int, flags: int, writer: Writer | None) -> None:
        self.node = node
        self.descriptor = descriptor
        self.flags = flags
        self.writer = writer  # None for a reader
        self._unsynced = 0  # bytes

    def read(self, offset: int, size: int) -> bytes:
        return os.pread(self.descriptor, size, offset)

    def write(self, offset: int, data: bytes) -> int:
        self._unsynced += len(data)
        return os.pwrite(self.descriptor, data, offset)

    def truncate(self, size: int) -> None:
        os.ftruncate(self.descriptor, size)

    def fsync(self, data_only: bool) -> None:
        size, self._unsynced = self._unsynced, 0
        with meanwhile.reads_served():
            meanwhile.aside(size, partial(os.fdatasync if data_only else os.fsync, self.descriptor))

    def release(self) -> None:
        os.close(self.descriptor)


class TextHandle(Handle):
    """Fixed bytes. Only the file events' helper can write to one, which changes nothing."""

    def __init__(self, node: Node, text: bytes) -> None:
        self.node = node
        self.text = text

    def read(self, offset: int, size: int) -> bytes:
        return self.text[offset : offset + size]

    def write(self, offset: int, data: bytes) -> int:
        return len(data)

    def truncate(self, size: int) -> None:
        return None


class LostHandle(Handle):
    """A file that an earlier daemon had open, and that this one could not find again."""

    def __init__(self, node: Node) -> None:
        self.node = node

    def read(self, offset: int, size: int) -> bytes:
        raise CallFailed(errno.ESTALE)

    def write(self, offset: int, data: bytes) -> int:
        raise CallFailed(errno.ESTALE)

    def truncate(self, size: int) -> None:
        raise CallFailed(errno.ESTALE)

    def flush(self) -> None:
        raise CallFailed(errno.ESTALE)

    def fsync(self, data_only: bool) -> None:
        raise CallFailed(errno.ESTALE)
