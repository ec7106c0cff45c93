"""Look-ups for pages. Each reads a bounded number of rows, however old the ward is."""

import json
from collections.abc import Sequence

from wardfs import paths
from wardfs.store.database import Database

_RECENT = 1000  # proposals, or events that are about no file


def events_with(
    db: Database, pieces: Sequence[Sequence[str]], path: str | None, span: range, limit: int
) -> list[int]:
    """The events in `span`, newest first, with one piece of each group in any ASCII case."""
    query = "SELECT seq FROM events WHERE seq >= ? AND seq < ?"
    values: list[object] = [span.start, span.stop]
    if path is not None:
        query += " AND path = ?"
        values.append(paths.encode(path))
    for group in pieces:
        query += " AND ({})".format(" OR ".join(["body LIKE ? ESCAPE '^'"] * len(group)))
        values += (f"%{''.join('^' * (c in '^%_') + c for c in piece)}%" for piece in group)
    return [seq for (seq,) in db.rows(f"{query} ORDER BY seq DESC LIMIT ?", *values, limit)]


def piece(field: str, value: str) -> str:
    """A field and its value, as they stand in an event's JSON."""
    return f'"{field}":{json.dumps(value)}'


def compactions(db: Database, limit: int) -> list[int]:
    """The events that opened the latest compactions."""
    rows = db.rows(
        "SELECT seq FROM (SELECT seq, body FROM events WHERE path IS NULL ORDER BY seq DESC "
        "LIMIT ?) WHERE instr(body, ?) AND instr(body, ?) ORDER BY seq DESC LIMIT ?",
        *(_RECENT, piece("event", "compaction"), piece("decision", "opened"), limit),
    )
    return [seq for (seq,) in rows]


def proposals_for(db: Database, path: str, limit: int) -> list[int]:
    """A file's proposals, newest first: those that wait, and recent ones that no longer do."""
    rows = db.rows(
        "SELECT proposal FROM proposed_edits WHERE pending AND path = ?1 UNION "
        "SELECT proposal FROM proposed_edits WHERE path = ?1 "
        "AND proposal > (SELECT max(id) FROM proposals) - ?2 ORDER BY proposal DESC LIMIT ?3",
        *(paths.encode(path), _RECENT, limit),
    )
    return [number for (number,) in rows]


def is_approved_since(db: Database, path: str, seq: int) -> bool:
    """Has the principal approved a change to the file after that event?"""
    query = "SELECT 1 FROM events WHERE path = ? AND seq > ? AND instr(body, ?) LIMIT 1"
    return bool(
        db.value(query, paths.encode(path), seq, ',"event":"approve","writer":"principal",')
    )
