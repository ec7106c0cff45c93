"""Sees the mount as the familiar does: is it still in its place, and does it answer?

Only a daemon that systemd watches, or a confined one, looks. Any other sleeps while it is idle.
"""

import logging
import os
import re
import select

import trio

from wardfs import mountpoint
from wardfs.daemon.keeper_link import NoKeeper
from wardfs.home import Record
from wardfs.text import visible

log = logging.getLogger(__name__)

UNMOUNTED = "something other than wardfs unmounted the folder"

_EVERY = 10  # seconds, at the most: a rename raises no event


class MountWatcher:
    def __init__(self, record: Record, readiness: NoKeeper) -> None:
        self._record, self._readiness = record, readiness
        self.was_moved = False
        self.number: int | None = None  # of our mount
        # Opened now, it shows the machine's mounts from inside the confinement too. There the
        # daemon holds a mount of its own, and so the kernel does not tell it of a `umount`.
        self._table = mountpoint.TABLE.open("rb", buffering=0)

    def close(self) -> None:
        self._table.close()

    @property
    def _looks(self) -> bool:
        return self._readiness.is_systemd or self._record.is_system

    def find(self) -> None:
        """Learn the number of the mount that has just been made."""
        wanted = (self._record.directory, mountpoint.FILESYSTEM, self._record.id)
        mounts = self._mounts() if self._looks else []
        self.number = next((each.number for each in mounts if each[2:] == wanted), None)

    def for_the_keeper(self) -> str:
        """What the keeper is to look for in the kernel's table, while the ward sleeps."""
        place = os.fsencode(self._record.directory)
        spelled = re.sub(rb"[ \t\n\\]", lambda odd: rb"\%03o" % odd[0][0], place)
        return f"{self.number} {spelled.hex()}" if self._looks else ""

    async def run(self) -> str:
        """Report readiness once all is well, keep watch, and return why the daemon must stop."""
        readiness = self._readiness
        if not self._looks:
            readiness.ready()
            await trio.sleep_forever()
        while not (readiness.is_successor or await self._answers()):
            await trio.sleep(1)
        readiness.ready()
        with select.epoll() as changes:
            changes.register(self._table, select.EPOLLPRI)
            while True:
                with trio.move_on_after(min(_EVERY, readiness.watchdog / 4 or _EVERY)):
                    while not (cause := self._displacement()):
                        await trio.lowlevel.wait_readable(changes)
                        await trio.sleep(0.05)  # mounts come and go in bursts
                    return cause
                if readiness.watchdog and await self._answers():
                    readiness.alive()

    def _mounts(self) -> list[mountpoint.Mount]:
        self._table.seek(0)
        return mountpoint.table(self._table.readall())

    def _displacement(self) -> str | None:
        ours = (self.number, self._record.id)
        place = next((m.place for m in self._mounts() if (m.number, m.source) == ours), None)
        if place in (None, self._record.directory):
            return None if place else UNMOUNTED
        self.was_moved = True
        return f"a folder above the mount was renamed, which moved it to {visible(str(place))}"

    async def _answers(self) -> bool:
        """Try the mount from a process: a thread that waited on it would outlive `kill -9`."""
        try:
            command = mountpoint.probe_command(self._record.directory)
            code = (await trio.run_process(command, check=False)).returncode
        except OSError as error:
            code = error.errno or 1
        if code:
            log.warning("The mount did not answer its probe (error %d)", code)
        return not code
