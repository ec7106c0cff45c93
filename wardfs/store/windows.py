"""How long each open veto window has still to run.

Time is counted on the kernel's clock of time since boot, which nobody can set and which runs on
in sleep. Across a reboot the count resumes from its last saving: time switched off does not count.
"""

import time
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from wardfs.store.database import Database

Uptime = Callable[[], tuple[str, float]]  # which boot, and the seconds since
JOURNAL = "journal"  # the label of a window at whose end only the new lines land


class Window(NamedTuple):
    proposal: int
    seq: int  # the event that opened it, which holds the evidence hash
    label: str
    seconds_left: float

    @property
    def approval_path(self) -> str:
        return "auto" if self.label == JOURNAL else self.label


@cache
def _boot() -> str:
    return Path("/proc/sys/kernel/random/boot_id").read_text().strip()


def machine_uptime() -> tuple[str, float]:
    return _boot(), time.clock_gettime(time.CLOCK_BOOTTIME)


class Windows:
    def __init__(self, db: Database) -> None:
        self._db = db
        self.uptime: Uptime = machine_uptime

    def put(self, window: Window) -> None:
        self._db.rows("REPLACE INTO windows VALUES (?, ?, ?, ?, ?, ?)", *window, *self.uptime())

    def get(self, proposal: int) -> Window | None:
        row = self._db.row("SELECT * FROM windows WHERE proposal = ?", proposal)
        return self._now(row) if row else None

    def all(self) -> list[Window]:
        """The open veto windows, in the order in which they end."""
        found = map(self._now, self._db.rows("SELECT * FROM windows"))
        return sorted(found, key=lambda window: (window.seconds_left, window.proposal))

    def delete(self, proposal: int) -> None:
        self._db.rows("DELETE FROM windows WHERE proposal = ?", proposal)

    def save(self) -> None:
        with self._db.transaction():
            for window in self.all():
                self.put(window)

    def _now(self, row: Any) -> Window:
        *fixed, left, boot, then = row
        this_boot, now = self.uptime()
        passed = max(0.0, now - then) if boot == this_boot else 0.0
        return Window._make((*fixed, left - passed))
