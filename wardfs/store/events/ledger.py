"""The record of everything: each event is hashed onto the one before it, and signed."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, fields
from operator import attrgetter
from typing import Any

from blake3 import blake3

from wardfs import paths
from wardfs.store.database import Database
from wardfs.store.keys import WardKey

Clock = Callable[[], int]
Event = dict[str, Any]
DAEMON = "wardfs"  # the writer of what nobody asked for
_PAGE = 200
_SCANNED = 5000  # events that one step of a search reads
_REMOVALS = ("delete", "release")
_REMEMBERED = 64  # requests: only a few are ever under way
_KEPT_ONCE = ("request", "plan")  # parts of a proof


@dataclass(frozen=True, slots=True)
class Entry:
    """What an event says. The ledger adds `seq` and `time`."""

    event: str
    writer: str = DAEMON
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
    process: str | None = None
    script: str | None = None
    session: str | None = None
    sources: tuple[str, ...] = ()
    detail: Mapping[str, object] = field(default_factory=dict)


_FIELDS = tuple(each.name for each in fields(Entry))
_values = attrgetter(*_FIELDS)
_encoded = json.JSONEncoder(separators=(",", ":")).encode


class Ledger:
    def __init__(self, db: Database, key: WardKey, ward_id: str, clock: Clock) -> None:
        self._db = db
        self._key = key
        self._clock = clock
        # Told of each verdict, inside its transaction, which may yet be rolled back.
        self.listeners: list[Callable[[Entry], None]] = []
        self.origin = blake3(f"wardfs:ledger:v1 {ward_id}".encode()).digest()
        self._quoted: dict[str, tuple[int, bytes]] = {}  # statement: the event with its request
        self._last_read: tuple[int, Mapping[str, Any]] = 0, {}

    def append(self, entry: Entry) -> int:
        with self._db.transaction():
            last = self._db.row("SELECT seq, hash FROM events ORDER BY seq DESC LIMIT 1")
            seq, previous = (last[0] + 1, last[1]) if last else (1, self.origin)
            said: dict[str, object] = {"seq": seq, "time": self._clock()}
            for name, value in zip(_FIELDS, _values(entry), strict=True):
                if value or (value is not None and value not in ((), {})):
                    said[name] = value
            proof: Any = entry.detail.get("authorization", {})
            if first := self._quoting(proof):
                brief = {name: part for name, part in proof.items() if name not in _KEPT_ONCE}
                said["detail"] = {**entry.detail, "authorization": {**brief, "request_in": first}}
            body = _encoded(said)
            digest = blake3(previous + body.encode()).digest()
            path = None if entry.path is None else paths.encode(entry.path)
            self._db.rows(
                "INSERT INTO events VALUES (?, ?, ?, ?, ?)",
                *(seq, path, body, digest, self._key.sign(b"event", digest)),
            )
            if "request" in proof and not first:
                self._quoted[proof["statement"]] = seq, digest
                if len(self._quoted) > _REMEMBERED:
                    del self._quoted[next(iter(self._quoted))]
        self.tell(entry)
        return int(seq)

    def _quoting(self, proof: Mapping[str, str]) -> int | None:
        """The event that has this proof's request already, unless that was rolled back."""
        if "request" not in proof or not (known := self._quoted.pop(proof["statement"], None)):
            return None
        self._quoted[proof["statement"]] = known  # the last to be forgotten
        return known[0] if self.hash_of(known[0]) == known[1] else None

    def request_of(self, proof: Mapping[str, Any]) -> str | None:
        """The text that was signed. Only the first event of a request has it."""
        if isinstance(first := proof.get("request_in"), int):
            if first != self._last_read[0]:
                found = self.newest(None, first + 1, 1, first - 1) or [{}]
                self._last_read = first, found[0].get("detail", {}).get("authorization", {})
            proof = self._last_read[1]
        return proof.get("request")

    def tell(self, entry: Entry) -> None:
        for listener in self.listeners:
            listener(entry)

    def head(self) -> int:
        return int(self._db.value("SELECT max(seq) FROM events") or 0)

    def newest(
        self, path: str | None, before: int, limit: int, after: int = 0
    ) -> list[dict[str, Any]]:
        """Events between the two, newest first: all, or those of a file or a folder's files."""
        query, values = "SELECT seq, CAST(body AS BLOB) FROM events WHERE seq < ? AND seq > ?", []
        if path is not None:
            raw = paths.encode(path)
            query += " AND (path = ? OR (path > ? AND path < ?))"
            values = [raw, raw + b"/", raw + b"0"]
        rows = self._db.rows(f"{query} ORDER BY seq DESC LIMIT ?", before, after, *values, limit)
        return [_parsed(seq, body) for seq, body in rows]

    def backwards(self, path: str | None = None) -> Iterator[Event]:
        """All events, or those of a file or a folder's files, newest first."""
        before, limit = self.head() + 1, 16
        while page := self.newest(path, before, limit):
            yield from page
            before, limit = page[-1]["seq"], _PAGE

    def having(self, key: str, value: str | None = None) -> Iterator[list[Event]]:
        """All events with this key, and this value if one is given: oldest first, in pages."""
        query = "SELECT seq, CAST(body AS BLOB) FROM events WHERE seq BETWEEN ? AND ?"
        piece = f'"{key}":{"" if value is None else _encoded(value)}'
        for first in range(1, self.head() + 1, _SCANNED):
            rows = self._db.rows(
                f"{query} AND instr(body, ?) ORDER BY seq", first, first + _SCANNED - 1, piece
            )
            events = (_parsed(seq, body) for seq, body in rows)
            yield [each for each in events if value is None or each.get(key) == value]

    def naming(
        self, path: str, key: str, within: int = -1, value: int | None = None
    ) -> list[Event]:
        """The events of a path that have this key, newest first, of its last `within`."""
        rows = self._db.rows(
            "SELECT seq, CAST(body AS BLOB) FROM (SELECT seq, body FROM events WHERE path = ? "
            "ORDER BY seq DESC LIMIT ?) WHERE instr(body, ?) ORDER BY seq DESC",
            *(paths.encode(path), within, f'"{key}":{value or ""}'),
        )
        events = (_parsed(seq, body) for seq, body in rows)
        return [each for each in events if value is None or each.get(key) == value]

    def removals(self, path: str) -> list[Event]:
        """The events by which a file was deleted, moved away or let go, oldest first."""
        rows = self._db.rows(
            "SELECT seq, CAST(body AS BLOB) FROM events WHERE path = ? AND NOT instr(body, ?) "
            "AND instr(body, ?) ORDER BY seq",
            *(paths.encode(path), '"version":', '"decision":"permitted"'),
        )
        events = (_parsed(seq, body) for seq, body in rows)
        return [e for e in events if e["event"] in _REMOVALS or "deleted" in e.get("detail", {})]

    def commits_by(self, writer: str, path: str, limit: int) -> list[dict[str, Any]]:
        """The newest events in which this writer changed this file, newest first."""
        rows = self._db.rows(
            "SELECT seq, CAST(body AS BLOB) FROM events WHERE path = ? AND instr(body, ?) "
            "AND instr(body, ?) ORDER BY seq DESC LIMIT ?",
            *(paths.encode(path), f'"writer":"{writer}"', '"decision":"permitted"', limit),
        )
        found = (_parsed(seq, body) for seq, body in rows)
        return [x for x in found if (x.get("writer"), x.get("decision")) == (writer, "permitted")]

    def closing_of(self, path: str, proposal: int) -> Event:
        """The event that closed a proposal, if it is among its file's latest."""
        events = self.newest(path, self.head() + 1, _PAGE)
        closes = (
            e for e in events if (e.get("event"), e.get("proposal")) == ("proposal", proposal)
        )
        return next(closes, {})

    def last(self, event: str) -> int:
        """The newest event of that name, or 0."""
        query = "SELECT seq FROM events WHERE instr(body, ?) ORDER BY seq DESC LIMIT 1"
        return int(self._db.value(query, f',"event":"{event}",') or 0)

    def entries(self, events: Iterable[str], after: int) -> Iterator[Entry]:
        """The events of each name that the chain vouches for, oldest first."""
        query = "SELECT seq FROM events WHERE seq > ? AND instr(body, ?) ORDER BY seq"
        for name in events:
            for (seq,) in self._db.rows(query, after, f',"event":"{name}",'):
                if said := self.vouched(seq):
                    yield Entry(**{key: said[key] for key in _FIELDS if key in said})

    def last_mode(self, path: str, after: int, before: int, until: int) -> int | None:
        """The last mode that the file was given between two events, and by a time."""
        rows = self._db.rows(
            "SELECT seq FROM events WHERE path = ? AND seq > ? AND seq < ? "
            'AND instr(body, \'"mode":"0o\') ORDER BY seq DESC',
            *(paths.encode(path), after, before),
        )
        for (seq,) in rows:
            event = self.vouched(seq)
            if event and event["time"] <= until:
                return int(event["detail"]["mode"], 8)
        return None

    def last_repeat(self, seq: int) -> int:
        """When the flood that began with this event was last seen, or 0."""
        return int(self._db.value("SELECT last FROM repeats WHERE seq = ?", seq) or 0)

    def hash_of(self, seq: int) -> bytes | None:
        query = "SELECT CAST(hash AS BLOB) FROM events WHERE seq = ?"
        found: bytes | None = self._db.value(query, seq)
        return found

    def vouched(self, seq: int) -> dict[str, Any] | None:
        """One event, if it follows its predecessor and carries the ward's signature."""
        rows = self.page(seq - 2, 2)
        if seq == 1 and rows:
            event, fault = self._judged(self.origin, 1, rows[0])
        elif len(rows) == 2:
            event, fault = self._judged(rows[0][3], seq, rows[1])
        else:
            return None
        return None if fault else event

    def checked(self) -> Iterator[tuple[dict[str, Any], str | None]]:
        """Each event of the whole chain, with None, or with what is wrong at its place."""
        expected, previous = 1, self.origin
        while rows := self.page(expected - 1, _PAGE):
            for row in rows:
                yield self._judged(previous, expected, row)
                expected, previous = row[0] + 1, row[3]

    def page(self, after: int, limit: int) -> list[Any]:
        """Rows as they are stored: the number, path, body, hash and signature of each event."""
        return self._db.rows(
            "SELECT seq, path, CAST(body AS BLOB), CAST(hash AS BLOB), CAST(signature AS BLOB) "
            "FROM events WHERE seq > ? ORDER BY seq LIMIT ?",
            *(after, limit),
        )

    def _judged(self, previous: bytes, expected: int, row: Any) -> tuple[Event, str | None]:
        event = _parsed(row[0], row[2])
        return event, self._fault(previous, expected, row, event)

    def _fault(self, previous: bytes, expected: int, row: Any, event: Event) -> str | None:
        seq, path, body, digest, signature = row
        if seq != expected:
            return f"ledger event {expected} is missing"
        if blake3(previous + body).digest() != digest:
            return f"ledger event {seq} was edited or moved: its hash does not follow the chain"
        if not self._key.signed(b"event", digest, signature):
            return f"ledger event {seq} does not carry this ward's signature"
        named = event.get("path")
        if path != (None if named is None else paths.encode(named)):
            return f"ledger event {seq} is filed under the wrong path"
        return None


def _parsed(seq: int, body: bytes) -> dict[str, Any]:
    try:
        return {**json.loads(body), "seq": seq}
    except (ValueError, TypeError):
        return {"seq": seq, "time": 0, "event": "unreadable", "writer": "unknown"}
