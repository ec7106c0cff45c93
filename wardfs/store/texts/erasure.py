"""Takes pruned text off the disk, in steps that each leave the store whole.

1. Each row of `contents` that is still needed comes to stand on needed rows alone.
2. The others are deleted, and their pages zeroed and given back.
3. The rest move to fresh pages. SQLite leaves stale copies of rows in the pages that it has
   rearranged, which `secure_delete` does not reach, and `VACUUM` would stall the mount.
4. The write-ahead log is emptied.
"""

from collections.abc import Generator, Iterator
from contextlib import suppress

from wardfs.errors import DiskFull, Refused, StoreBroken
from wardfs.steps import Work
from wardfs.store.database import Database
from wardfs.store.schema import SWAP_CONTENTS
from wardfs.store.texts.contents import Contents
from wardfs.store.texts.history import History

_STEP_ROWS = 500
_STEP_BYTES = 2 << 20
_STEP_PAGES = 512


class Erasure:
    def __init__(self, db: Database, contents: Contents, history: History) -> None:
        self._db = db
        self._contents = contents
        self._history = history
        self.is_running = False

    def owe(self, spares_since: int = 0) -> None:
        """Note that an erasure is due, before anything is pruned, so that no crash forgets it.

        It takes all refused texts, unless it is given a time from which on it spares them.
        """
        if not (spares_since and self.is_owed()):
            self._db.rows("REPLACE INTO meta VALUES ('unerased', ?)", str(spares_since or ""))

    def is_owed(self) -> bool:
        return self._db.row("SELECT 1 FROM meta WHERE key = 'unerased'") is not None

    def steps(self) -> Work[None]:
        """Erase the pruned text. Commits may come between the steps, but no other prune."""
        yield from self._empty_spare()
        unneeded = yield from self._detach()
        yield from self._delete("contents", unneeded)
        try:
            yield from self._copy()
        except DiskFull as error:
            yield from self._empty_spare()
            raise DiskFull(
                "The prune is made, but the disk has no room to rewrite the rest of history, and "
                "scraps of the text may remain. Free some space, and run the command again."
            ) from error
        yield from self._empty_spare()
        if not self._db.checkpoint():
            raise Refused(
                "The prune is made, but its text is still on disk: another program, such as a "
                "backup, is reading the store. Run the command again when that has ended."
            )
        self._db.rows("DELETE FROM meta WHERE key = 'unerased'")

    def _detach(self) -> Generator[None, None, set[int]]:
        # A row is only ever added on top of one of these, so they are read in one step.
        newest = self._db.value("SELECT max(id) FROM contents") or 0
        needed = {
            content
            for table in ("surfaces", "peaks", "proposed_edits")
            for (content,) in self._db.rows(f"SELECT content FROM {table}")
        }
        for _, version in self._history.everything():
            needed.add(version.content)
            yield
        needed |= yield from self._spared()
        below: dict[int, int | None] = {}  # an unneeded row: the nearest needed one under it
        query = "SELECT id, base FROM contents WHERE id > ? AND id <= ? ORDER BY id LIMIT ?"
        last = 0
        while rows := self._db.rows(query, last, newest, _STEP_ROWS):
            for last, base in rows:
                if last not in needed:
                    below[last] = below.get(base, base)
                elif base in below:
                    with suppress(StoreBroken):  # it was damaged before, as `verify` says
                        self._contents.rebase(last, below[base])
                yield
        return set(below)

    def _spared(self) -> Work[set[int]]:
        """The refused texts that are to stay. Only their events name them."""
        found: set[int] = set()
        if since := self._db.value("SELECT value FROM meta WHERE key = 'unerased'"):
            query = (
                "SELECT json_extract(body, '$.detail.refused_text.content') FROM events "
                "WHERE seq BETWEEN ? AND ? AND instr(body, '\"refused_text\":') "
                "AND json_valid(body) AND json_extract(body, '$.time') >= CAST(? AS INTEGER)"
            )
            for first in range(1, self._db.value("SELECT max(seq) FROM events") + 1, _STEP_ROWS):
                rows = self._db.rows(query, first, first + _STEP_ROWS - 1, since)
                found.update(content for (content,) in rows)
                yield
        return found

    def _batches(self, table: str) -> Iterator[list[int]]:
        query = f"SELECT id, length(data) FROM {table} WHERE id > ? ORDER BY id LIMIT ?"
        last = 0
        while rows := self._db.rows(query, last, _STEP_ROWS):
            batch, carried = [], 0
            for last, length in rows:
                batch.append(last)
                if (carried := carried + length) > _STEP_BYTES:
                    break
            yield batch

    def _delete(self, table: str, only: set[int] | None = None) -> Iterator[None]:
        for batch in self._batches(table):
            with self._db.transaction():
                for row in batch if only is None else only.intersection(batch):
                    self._db.rows(f"DELETE FROM {table} WHERE id = ?", row)
            yield
        while self._db.shrink(_STEP_PAGES):
            yield
        self._db.checkpoint()

    def _copy(self) -> Iterator[None]:
        query = "INSERT INTO spare_contents SELECT * FROM contents WHERE id BETWEEN ? AND ?"
        for batch in self._batches("contents"):
            self._db.rows(query, batch[0], batch[-1])
            yield
        self._db.script(SWAP_CONTENTS)

    def _empty_spare(self) -> Iterator[None]:
        yield from self._delete("spare_contents")
        self._db.rows("DELETE FROM spare_contents")  # with no WHERE, it zeroes the root page too
