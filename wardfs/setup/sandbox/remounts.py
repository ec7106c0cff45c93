"""Gives a running sandbox the ward's new mount, once its daemon has restarted."""

import os
import select
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from wardfs.home import Record
from wardfs.setup.sandbox import attach


@contextmanager
def followed(record: Record, pid: int, tell: Callable[[str | None], None]) -> Iterator[None]:
    """`tell` gets None for each success, and else the cause."""
    mounts = os.open(f"/proc/{pid}/ns/mnt", os.O_RDONLY)
    stop = os.eventfd(0)
    had = _device(record, f"/proc/{pid}/mountinfo")
    follower = threading.Thread(target=_follow, args=(record, had, mounts, stop, tell))
    follower.start()
    try:
        yield
    finally:
        os.eventfd_write(stop, 1)
        follower.join()
        os.close(stop)
        os.close(mounts)


def _follow(
    record: Record, had: bytes | None, mounts: int, stop: int, tell: Callable[[str | None], None]
) -> None:
    """The old mount stays underneath, so the bare folder is never in reach."""
    command = [sys.executable, "-I", "-S", attach.__file__, str(mounts), str(record.directory)]
    with open("/proc/self/mountinfo", "rb") as table:
        changes = select.poll()
        changes.register(table, select.POLLPRI)
        changes.register(stop, select.POLLIN)
        while True:
            if (now := _device(record, "/proc/self/mountinfo")) not in (None, had):
                done = subprocess.run(
                    [*command, now], pass_fds=[mounts], capture_output=True, text=True, check=False
                )
                tell(done.stderr.strip() if done.returncode else None)
                had = had if done.returncode else now
            if stop in dict(changes.poll()):
                return


def _device(record: Record, table: str) -> bytes | None:
    """Of the ward's newest mount. A number is not used again while a sandbox holds its mount."""
    with open(table, "rb") as lines:
        ours = [line for line in lines if f" - fuse.wardfs {record.id} ".encode() in line]
    return ours[-1].split()[2] if ours else None
