"""After a crash: bring the vault up to the database, without taking tampering for a crash."""

from collections.abc import Callable
from contextlib import suppress

from wardfs import paths
from wardfs.errors import DiskFull, StoreBroken, Unwritable
from wardfs.store.database import Database
from wardfs.store.files.mirror import Mirror
from wardfs.store.files.vault import Vault, is_kind, stamp_of
from wardfs.store.texts.contents import Pruned
from wardfs.store.texts.history import History


def roll_forward(
    db: Database, vault: Vault, mirror: Mirror, history: History, catch_up: Callable[[str], None]
) -> None:
    """Finish what a crash left, as far as the store can be written: reads need none of it."""
    unsettled = db.rows("SELECT path, since FROM unsettled")
    if unsettled:
        # The last commit may have been killed before its sync, and the vault must never be ahead.
        with suppress(DiskFull, Unwritable):
            db.checkpoint()
    moves = "SELECT source, target, exchange, stamp FROM unsettled_moves ORDER BY rowid"
    for source, target, exchange, stamp in db.rows(moves):
        found = vault.lstat(paths.decode(source))
        # A rename changes the stamp, so one that was made is not made twice.
        if found is not None and str(stamp_of(found)) == stamp:
            mirror.move(paths.decode(source), paths.decode(target), bool(exchange))
    for raw, since in unsettled:
        path = paths.decode(raw)
        mirror.unsettled.add(path)
        try:
            if _a_crash_explains(vault, history, path, since):
                catch_up(path)
        except (StoreBroken, OSError):
            continue  # the check of strands that follows reports it
    with suppress(DiskFull, Unwritable, OSError):
        mirror.settle()


def _a_crash_explains(vault: Vault, history: History, path: str, since: int) -> bool:
    """Is the vault file gone, or the start of a recent version, perhaps with unwritten blocks?"""
    found = vault.lstat(path)
    if found is None:
        return True
    for number in range(history.latest(path), max(since, 1) - 1, -1):
        version = history.version(path, number)
        if version and is_kind(found, is_link=version.is_link):
            there = vault.read(path, version.size + 1, is_link=version.is_link)
            with suppress(Pruned):
                text = history.read(path, version)
                is_cut_short = not version.is_link and text.startswith(there.partition(b"\0")[0])
                if there == text or is_cut_short:
                    return True
    return False
