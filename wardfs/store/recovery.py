"""After a crash: bring the vault up to the database, without taking tampering for a crash."""

import stat
from contextlib import suppress
from typing import TYPE_CHECKING

from wardfs import paths
from wardfs.errors import DiskFull, StoreBroken, Unwritable
from wardfs.store.contents import Pruned
from wardfs.store.vault import stamp_of

if TYPE_CHECKING:
    from wardfs.store.store import Store


def roll_forward(store: "Store") -> None:
    """With a store that cannot be written, it goes as far as it can: reads need none of it."""
    unsettled = store.db.rows("SELECT path, since FROM unsettled")
    if unsettled:
        # The last commit may have been killed before its sync, and the vault must never be ahead.
        with suppress(DiskFull, Unwritable):
            store.db.checkpoint()
    moves = "SELECT source, target, exchange, stamp FROM unsettled_moves ORDER BY rowid"
    for source, target, exchange, stamp in store.db.rows(moves):
        found = store.vault.lstat(paths.decode(source))
        # A rename changes the stamp, so one that was made is not made twice.
        if found is not None and str(stamp_of(found)) == stamp:
            store.move_in_vault(paths.decode(source), paths.decode(target), bool(exchange))
    for raw, since in unsettled:
        path = paths.decode(raw)
        store.mirror.unsettled.add(path)
        try:
            if _a_crash_explains(store, path, since):
                store.catch_up(path)
        except (StoreBroken, OSError):
            continue  # the check of strands that follows reports it
    with suppress(DiskFull, Unwritable, OSError):
        store.mirror.settle()


def _a_crash_explains(store: "Store", path: str, since: int) -> bool:
    """A crash leaves no file, or the start of a recent version, perhaps with unwritten blocks."""
    found = store.vault.lstat(path)
    if found is None:
        return True
    if not stat.S_ISREG(found.st_mode):
        return False
    for number in range(store.history.latest(path), max(since, 1) - 1, -1):
        if version := store.history.version(path, number):
            written = store.vault.read(path, version.size + 1).partition(b"\0")[0]
            with suppress(Pruned):
                if store.history.read(path, version).startswith(written):
                    return True
    return False
