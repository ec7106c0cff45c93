"""After a crash: bring the vault up to the database, without taking tampering for a crash."""

import stat
from contextlib import suppress
from typing import TYPE_CHECKING

from wardfs import paths
from wardfs.errors import StoreBroken
from wardfs.store.contents import Pruned
from wardfs.store.vault import stamp_of

if TYPE_CHECKING:
    from wardfs.store.store import Store


def roll_forward(store: "Store") -> None:
    moves = "SELECT source, target, exchange, stamp FROM unsettled_moves ORDER BY rowid"
    for source, target, exchange, stamp in store.db.rows(moves):
        found = store.vault.lstat(paths.decode(source))
        # A rename changes the stamp, so one that was made is not made twice.
        if found is not None and str(stamp_of(found)) == stamp:
            store.move_in_vault(paths.decode(source), paths.decode(target), bool(exchange))
    for raw, since in store.db.rows("SELECT path, since FROM unsettled"):
        path = paths.decode(raw)
        store.mirror.unsettled.add(path)
        try:
            if _a_crash_explains(store, path, since):
                store.catch_up(path)
        except StoreBroken:
            continue  # the check of strands that follows reports it
    store.mirror.settle()


def _a_crash_explains(store: "Store", path: str, since: int) -> bool:
    """A crash leaves no file, or the start of a recent version, perhaps with unwritten blocks."""
    found = store.vault.lstat(path)
    if found is None:
        return True
    if not stat.S_ISREG(found.st_mode):
        return False
    written = store.vault.read(path, found.st_size).partition(b"\0")[0]
    for number in range(store.history.latest(path), max(since, 1) - 1, -1):
        version = store.history.version(path, number)
        with suppress(Pruned):
            if version and store.history.read(path, version).startswith(written):
                return True
    return False
