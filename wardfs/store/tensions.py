"""The paths that are frayed or snapped. A path that is not here holds."""

import json
from typing import NamedTuple

from coven_threads import Frayed, Snapped, tension_from_json, to_json
from wardfs import paths
from wardfs.errors import StoreBroken
from wardfs.store.database import Database


class Trouble(NamedTuple):
    tension: Frayed | Snapped
    message: str


class Tensions:
    """The damaged paths. `save` and `delete` write inside a transaction; `put` and `drop` change
    what is in force."""

    def __init__(self, db: Database) -> None:
        self._db = db
        self._troubles: dict[str, Trouble] = {}
        self.get = self._troubles.get
        for raw, stored, message in db.rows("SELECT path, tension, message FROM tensions"):
            path = paths.decode(raw)
            try:
                tension = tension_from_json(json.loads(stored))
            except ValueError as error:
                raise StoreBroken(f"The tension of {path!r} in {db.file} is damaged.") from error
            if isinstance(tension, Frayed | Snapped):
                self.put(path, Trouble(tension, message))

    def items(self) -> list[tuple[str, Trouble]]:
        return sorted(self._troubles.items())

    def save(self, path: str, trouble: Trouble) -> None:
        self._db.rows(
            "REPLACE INTO tensions VALUES (?, ?, ?)",
            *(paths.encode(path), json.dumps(to_json(trouble.tension)), trouble.message),
        )

    def delete(self, path: str) -> None:
        self._db.rows("DELETE FROM tensions WHERE path = ?", paths.encode(path))

    def put(self, path: str, trouble: Trouble) -> None:
        self._troubles[path] = trouble

    def drop(self, path: str) -> None:
        self._troubles.pop(path, None)
