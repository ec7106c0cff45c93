"""Finds the proposals for one file that the principal has vetoed."""

from wardfs import paths
from wardfs.store.database import Database


def vetoed(db: Database, path: str) -> list[int]:
    """The ids of a file's vetoed proposals, newest first. No flood of events can bury one."""
    query = "SELECT id FROM proposals WHERE state = 'vetoed' AND path = ? ORDER BY id DESC"
    return [number for (number,) in db.rows(query, paths.encode(path))]


def is_approved_since(db: Database, path: str, seq: int) -> bool:
    """Has the principal approved a change to the file after that event?"""
    query = "SELECT 1 FROM events WHERE path = ? AND seq > ? AND instr(body, ?) LIMIT 1"
    return bool(
        db.value(query, paths.encode(path), seq, ',"event":"approve","writer":"principal",')
    )
