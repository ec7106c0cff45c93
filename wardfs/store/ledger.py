"""The record of everything: each event is hashed onto the one before it, and signed."""

import json
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, fields
from typing import Any

from blake3 import blake3

from wardfs import paths
from wardfs.store.database import Database
from wardfs.store.keys import WardKey

Clock = Callable[[], int]
_PAGE = 200


@dataclass(frozen=True, slots=True)
class Entry:
    """What an event says. The ledger adds `seq` and `time`."""

    event: str
    writer: str = "wardfs"
    path: str | None = None
    channel: str | None = None
    decision: str | None = None
    reason: str | None = None
    uid: int | None = None
    chain: tuple[str, ...] = ()
    version: int | None = None
    hash: str | None = None
    proposal: int | None = None
    handle: str | None = None
    detail: Mapping[str, object] = field(default_factory=dict)


_FIELDS = tuple(each.name for each in fields(Entry))


class Ledger:
    def __init__(self, db: Database, key: WardKey, ward_id: str, clock: Clock) -> None:
        self._db = db
        self._key = key
        self._clock = clock
        # Told of each verdict, inside its transaction, which may yet be rolled back.
        self.listeners: list[Callable[[Entry], None]] = []
        self._origin = blake3(f"wardfs:ledger:v1 {ward_id}".encode()).digest()

    def append(self, entry: Entry) -> int:
        with self._db.transaction():
            last = self._db.row("SELECT seq, hash FROM events ORDER BY seq DESC LIMIT 1")
            seq, previous = (last[0] + 1, last[1]) if last else (1, self._origin)
            said = {
                name: value
                for name in _FIELDS
                if (value := getattr(entry, name)) not in (None, (), {})
            }
            body = json.dumps({"seq": seq, "time": self._clock(), **said}, separators=(",", ":"))
            digest = blake3(previous + body.encode()).digest()
            path = None if entry.path is None else paths.encode(entry.path)
            self._db.rows(
                "INSERT INTO events VALUES (?, ?, ?, ?, ?)",
                *(seq, path, body, digest, self._key.sign(b"event", digest)),
            )
        self.tell(entry)
        return int(seq)

    def tell(self, entry: Entry) -> None:
        for listener in self.listeners:
            listener(entry)

    def head(self) -> int:
        return int(self._db.value("SELECT max(seq) FROM events") or 0)

    def newest(self, path: str | None, before: int, limit: int) -> list[dict[str, Any]]:
        """Events before `before`, newest first: all, or those of a file or a folder's files."""
        query, values = "SELECT seq, CAST(body AS BLOB) FROM events WHERE seq < ?", []
        if path is not None:
            raw = paths.encode(path)
            query += " AND (path = ? OR (path > ? AND path < ?))"
            values = [raw, raw + b"/", raw + b"0"]
        rows = self._db.rows(f"{query} ORDER BY seq DESC LIMIT ?", before, *values, limit)
        return [_parsed(seq, body) for seq, body in rows]

    def vouched(self, seq: int) -> dict[str, Any] | None:
        """One event, if it follows its predecessor and carries the ward's signature."""
        rows = self._page(seq - 1, 2)
        if seq == 1 and rows:
            return None if self._fault(self._origin, 1, rows[0]) else _parsed(1, rows[0][2])
        if len(rows) == 2 and not self._fault(rows[0][3], seq, rows[1]):
            return _parsed(seq, rows[1][2])
        return None

    def faults(self) -> Iterator[str | None]:
        """Check the whole chain, one event a step: None, or what is wrong with it."""
        expected, previous = 1, self._origin
        while rows := self._page(expected, _PAGE):
            for row in rows:
                yield self._fault(previous, expected, row)
                expected, previous = row[0] + 1, row[3]

    def _page(self, first: int, limit: int) -> list[Any]:
        return self._db.rows(
            "SELECT seq, path, CAST(body AS BLOB), CAST(hash AS BLOB), CAST(signature AS BLOB) "
            "FROM events WHERE seq >= ? ORDER BY seq LIMIT ?",
            *(first, limit),
        )

    def _fault(self, previous: bytes, expected: int, row: Any) -> str | None:
        seq, path, body, digest, signature = row
        if seq != expected:
            return f"ledger event {expected} is missing"
        if blake3(previous + body).digest() != digest:
            return f"ledger event {seq} was edited or moved: its hash does not follow the chain"
        if not self._key.signed(b"event", digest, signature):
            return f"ledger event {seq} does not carry this ward's signature"
        named = _parsed(seq, body).get("path")
        if path != (None if named is None else paths.encode(named)):
            return f"ledger event {seq} is filed under the wrong path"
        return None


def _parsed(seq: int, body: bytes) -> dict[str, Any]:
    try:
        return {**json.loads(body), "seq": seq}
    except (ValueError, TypeError):
        return {"seq": seq, "time": 0, "event": "unreadable", "writer": "unknown"}
