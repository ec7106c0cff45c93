"""Each path's past: its numbered versions, and the peaks that `keep` measures erosion against."""

from collections.abc import Iterator
from heapq import nsmallest
from itertools import pairwise
from typing import NamedTuple

from blake3 import blake3

from wardfs import paths
from wardfs.errors import StoreBroken
from wardfs.store.database import Database
from wardfs.store.modes import LINK_MODE
from wardfs.store.texts.contents import Contents, Delta, Pruned, pruned_by
from wardfs.text import argument, visible

BASELINE_SPAN = 24 * 3600 * 10**9
_MOST_PEAKS = 48  # of one file
_GAINERS = 2
_COLUMNS = "number, content, hash, size, mode, seq, committed, removed"
# A piece like these stands in an event only as its own field: in a text, the quotes are escaped.
_REMOVAL = """
SELECT seq FROM events WHERE path = ? AND seq > ? AND instr(body, '"decision":"permitted"') AND (
    instr(body, ',"event":"delete",') OR instr(body, ',"event":"release",')
    OR instr(body, '"deleted":true')
) ORDER BY seq LIMIT 1
"""


class Version(NamedTuple):
    number: int
    content: int
    hash: bytes
    size: int
    mode: int
    seq: int
    committed: int
    removed: int | None = None  # when the file was deleted or let go, if this was its version

    @property
    def is_link(self) -> bool:
        return self.mode == LINK_MODE


class Peak(NamedTuple):
    """A version that `keep` measures later edits against, for a day after it was replaced."""

    content: int
    weight: int


class _PeakRow(NamedTuple):
    id: int
    content: int
    weight: int
    until: int


def _distance(pair: tuple[_PeakRow, _PeakRow]) -> float:
    earlier, later = pair
    gain = max(0, later.weight - earlier.weight) / max(1, later.weight)
    return gain + (later.until - earlier.until) / BASELINE_SPAN


class History:
    def __init__(self, db: Database, contents: Contents) -> None:
        self._db = db
        self._contents = contents

    def add(self, path: str, version: Version) -> None:
        self._db.rows(
            "INSERT INTO versions VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
            *(paths.encode(path), *version),
        )

    def end(self, path: str, number: int, now: int) -> None:
        self._db.rows(
            "UPDATE versions SET removed = ? WHERE path = ? AND number = ?",
            *(now, paths.encode(path), number),
        )

    def latest(self, path: str) -> int:
        query = "SELECT max(number) FROM versions WHERE path = ?"
        return int(self._db.value(query, paths.encode(path)) or 0)

    def version(self, path: str, number: int) -> Version | None:
        query = f"SELECT {_COLUMNS} FROM versions WHERE path = ? AND number = ?"
        row = self._db.row(query, paths.encode(path), number)
        return Version(*row) if row else None

    def text(self, path: str, number: int | None) -> bytes | None:
        """The text of a version, or None if there is no such version."""
        version = self.version(path, number or 0)
        return self.read(path, version) if version else None

    def had(self, path: str, digest: bytes, before: int) -> bool:
        """Was that text a version of the file before that event?"""
        query = "SELECT 1 FROM versions WHERE path = ? AND hash = ? AND seq < ?"
        return self._db.row(query, paths.encode(path), digest, before) is not None

    def read(self, path: str, version: Version) -> bytes:
        if seq := pruned_by(version.content):
            raise Pruned(
                f"Version {version.number} of {visible(path)} was pruned, so its text is gone. "
                f"See event {seq} in `wardfs log {argument(path)}`."
            )
        data = self._contents.load(version.content)
        if blake3(data).digest() != version.hash:
            raise StoreBroken(
                f"Version {version.number} of {path} is damaged in the store. "
                "`wardfs verify` lists what else is."
            )
        return bytes(data)

    def everything(self, top: str = "") -> Iterator[tuple[str, Version]]:
        """The versions within `top`, by path and number, a page at a time so commits may go on."""
        after: tuple[bytes, int] = (paths.encode(top), 0)
        query = (
            f"SELECT path, {_COLUMNS} FROM versions WHERE (path, number) > (?, ?) "
            f"{'AND path < ?' if top else ''} ORDER BY path, number LIMIT 200"
        )
        end = [paths.encode(top) + b"0"] if top else []  # "0" follows "/"
        while rows := self._db.rows(query, *after, *end):
            for raw, *rest in rows:
                if paths.is_within(path := paths.decode(raw), top):
                    yield path, Version(*rest)
            after = rows[-1][:2]

    def with_deltas(self, path: str) -> Iterator[tuple[Version, Delta]]:
        """A file's versions with their stored rows, a page at a time. A whole text is left out."""
        query = (
            f"SELECT {_COLUMNS}, base, head, tail, packed, CASE WHEN base THEN data END "
            "FROM versions LEFT JOIN contents ON id = content "
            "WHERE path = ? AND number > ? ORDER BY number LIMIT 200"
        )
        last = 0
        while rows := self._db.rows(query, paths.encode(path), last):
            yield from ((Version(*row[:-5]), Delta(*row[-5:])) for row in rows)
            last = rows[-1][0]

    def before(self, path: str, seq: int) -> Version | None:
        """The last version that was made before an event."""
        query = "SELECT max(number) FROM versions WHERE path = ? AND seq < ?"
        return self.version(path, self._db.value(query, paths.encode(path), seq) or 0)

    def removal(self, path: str, version: Version) -> int:
        """The first event after a version by which its file was deleted, moved or let go, or 0."""
        return int(self._db.value(_REMOVAL, paths.encode(path), version.seq) or 0)

    def beginning(self, path: str) -> Version | None:
        """The version with which the file last came to be."""
        query = "SELECT max(number) FROM versions WHERE path = ? AND removed AND number < ?"
        return self.version(
            path, (self._db.value(query, paths.encode(path), self.latest(path)) or 0) + 1
        )

    def paths(self, top: str) -> list[str]:
        every = (
            paths.decode(raw) for (raw,) in self._db.rows("SELECT DISTINCT path FROM versions")
        )
        return [path for path in every if paths.is_within(path, top)]

    def changed_since(self, seq: int) -> dict[str, int]:
        """The files that have had a version from that event on, each with its largest size."""
        return self._largest("max(seq) >= ?", seq)

    def shrunk(self) -> dict[str, int]:
        """The files that may ever have lost a line, each with its largest size."""
        return self._largest(
            "max(removed IS NOT NULL OR (number > 1 AND (base IS NULL OR tail OR head < earlier)))"
        )

    def _largest(self, condition: str, *values: object) -> dict[str, int]:
        rows = self._db.rows(
            "SELECT path, max(size) FROM (SELECT *, lag(size) OVER (PARTITION BY path ORDER BY "
            "number) AS earlier FROM (SELECT path, number, size, seq, removed, base, head, tail "
            f"FROM versions LEFT JOIN contents ON id = content)) GROUP BY path HAVING {condition}",
            *values,
        )
        return {paths.decode(path): size for path, size in rows}

    def prune(self, path: str, first: int, last: int, seq: int) -> None:
        """Mark versions as pruned by event `seq`, in its transaction. `Erasure` does the rest."""
        which = "path = ? AND number BETWEEN ? AND ? AND content > 0"
        values = paths.encode(path), first, last
        self._db.rows(
            f"DELETE FROM peaks WHERE content IN (SELECT content FROM versions WHERE {which})",
            *values,
        )
        self._db.rows(f"UPDATE versions SET content = ? WHERE {which}", -seq, *values)

    def peak_contents(self, now: int) -> set[int]:
        query = "SELECT content FROM peaks WHERE until > ?"
        return {content for (content,) in self._db.rows(query, now - BASELINE_SPAN)}

    def unlisted(self) -> list[str]:
        """Paths whose last version never ended, and that have no current one."""
        query = (
            "SELECT path FROM (SELECT path, removed, max(number) FROM versions GROUP BY path) "
            "WHERE removed IS NULL AND path NOT IN (SELECT path FROM surfaces)"
        )
        return [paths.decode(path) for (path,) in self._db.rows(query)]

    def count(self) -> int:
        return int(self._db.value("SELECT count(*) FROM versions"))

    def baselines(self, path: str, now: int) -> list[Peak]:
        """A few of the last day's peaks: the oldest, the heaviest, and those that gained most.

        Any other has little that the one before it lacks, so that one stands for it.
        """
        if not (rows := self._peaks(path, now)):
            return []
        gains = sorted(pairwise(rows), key=lambda pair: pair[0].weight - pair[1].weight)
        gainers = [later for earlier, later in gains[:_GAINERS] if later.weight >= earlier.weight]
        chosen = dict.fromkeys([rows[0], max(rows, key=lambda row: row.weight), *gainers])
        return [Peak(row.content, row.weight) for row in chosen]

    def has_peak_since(self, path: str, moment: int) -> bool:
        query = "SELECT 1 FROM peaks WHERE path = ? AND until > ? LIMIT 1"
        return self._db.value(query, paths.encode(path), moment) is not None

    def add_peak(self, path: str, peak: Peak, now: int) -> None:
        """Add one. Of too many, drop the closest to the one before it, in time and in weight."""
        raw = paths.encode(path)
        self._db.rows("DELETE FROM peaks WHERE path = ? AND until <= ?", raw, now - BASELINE_SPAN)
        self._db.rows("INSERT INTO peaks VALUES (?, ?, ?, ?)", raw, *peak, now)
        rows = self._peaks(path, now)
        pairs = pairwise(rows[:-1])
        for _, row in nsmallest(len(rows) - _MOST_PEAKS, pairs, key=_distance):
            self._db.rows("DELETE FROM peaks WHERE rowid = ?", row.id)

    def _peaks(self, path: str, now: int) -> list[_PeakRow]:
        rows = self._db.rows(
            "SELECT rowid, content, weight, until FROM peaks WHERE path = ? AND until > ? "
            "ORDER BY until, rowid",
            *(paths.encode(path), now - BASELINE_SPAN),
        )
        return list(map(_PeakRow._make, rows))

    def copy_peaks(self, source: str, target: str) -> None:
        self._db.rows(
            "INSERT INTO peaks SELECT ?1, content, weight, until FROM peaks WHERE path = ?2 "
            "EXCEPT SELECT * FROM peaks WHERE path = ?1",
            *(paths.encode(target), paths.encode(source)),
        )

    def drop_peaks(self, path: str) -> None:
        self._db.rows("DELETE FROM peaks WHERE path = ?", paths.encode(path))
