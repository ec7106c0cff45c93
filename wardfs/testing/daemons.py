"""Finds and ends the daemons of a test's own WARDFS_HOME."""

import os
import signal
import socket
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from wardfs import mountpoint
from wardfs.errors import WardError
from wardfs.home import Record

HOME = "state"

_SWEEP = "import sys; from wardfs.testing import daemons; daemons.sweep(sys.argv[1])"


def pid_of(record: Record) -> int:
    """The daemon's pid, from the kernel's side of the socket, so one that hangs is found too."""
    with socket.socket(socket.AF_UNIX) as link, record.socket_address() as address:
        link.settimeout(10)
        link.connect(address)
        return link.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED)


def kill(record: Record) -> None:
    """End the keeper with all that it has started, so that the mount is dead and no alarm rings."""
    with suppress(OSError):
        if keeper := record.keeper():
            (os.killpg if os.getpgid(keeper) == keeper else os.kill)(keeper, signal.SIGKILL)
    with suppress(OSError):
        if pid := pid_of(record):  # 0 if it is in a namespace that we cannot see into
            os.kill(pid, signal.SIGKILL)


def sweep(data: str | Path) -> None:
    """Leave each ward of a data folder fit to be deleted: no daemon, no mount and no seal."""
    for file in Path(data).glob("wards/*/ward.json"):
        try:
            record = Record.read(file.parent)
        except WardError:
            continue
        kill(record)
        with record.locked():
            mountpoint.detach_dead(record.directory)
        with suppress(OSError, WardError):
            mountpoint.open_up(record.directory)


@contextmanager
def looked_after(base: Path) -> Iterator[None]:
    """Sweeps on the way out. If this process is killed first, a shell that waits does it."""
    command = ["/bin/sh", "-c", 'read -r _ || exec "$@"', "sh", sys.executable, "-P", "-c", _SWEEP]
    with subprocess.Popen(
        [*command, base / HOME],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        cwd="/",
        start_new_session=True,
    ) as waiter:
        try:
            yield
        finally:
            waiter.kill()
            sweep(base / HOME)
