"""Gives a running sandbox a ward's new mount, once its daemon has restarted."""

import os
import select
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from wardfs.home import Record
from wardfs.sandbox import attach

Tell = Callable[[Path, str | None], None]


@contextmanager
def followed(wards: list[Record], pid: int, tell: Tell) -> Iterator[None]:
    """Pass on new mounts meanwhile. `tell` gets the folder, and the cause of a failure or None."""
    mounts = os.open(f"/proc/{pid}/ns/mnt", os.O_RDONLY)
    stop = os.eventfd(0)
    had = {record: _device(record, f"/proc/{pid}/mountinfo") for record in wards}
    follower = threading.Thread(target=_follow, args=(had, mounts, stop, tell))
    follower.start()
    try:
        yield
    finally:
        os.eventfd_write(stop, 1)
        follower.join()
        os.close(stop)
        os.close(mounts)


def _follow(had: dict[Record, bytes | None], mounts: int, stop: int, tell: Tell) -> None:
    """Attach each new mount. The old one stays underneath, so the bare folder is never in reach."""
    script = [sys.executable, "-I", "-S", attach.__file__, str(mounts)]
    with open("/proc/self/mountinfo", "rb") as table:
        changes = select.poll()
        changes.register(table, select.POLLPRI)
        changes.register(stop, select.POLLIN)
        while True:
            for record, before in had.items():
                if (now := _device(record, "/proc/self/mountinfo")) and now != before:
                    command = [*script, str(record.directory), now.decode()]
                    done = subprocess.run(
                        command, pass_fds=[mounts], capture_output=True, text=True, check=False
                    )
                    tell(record.directory, done.stderr.strip() if done.returncode else None)
                    had[record] = before if done.returncode else now
            if stop in dict(changes.poll()):
                return


def _device(record: Record, table: str) -> bytes | None:
    """The ward's newest mount's device. No number is reused while a sandbox holds its mount."""
    with open(table, "rb") as lines:
        ours = [line for line in lines if f" - fuse.wardfs {record.id} ".encode() in line]
    return ours[-1].split()[2] if ours else None
