"""Held changes, each kept whole. Closing a proposal marks it; only a prune drops its text."""

import json
import posixpath
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import astuple, dataclass, field
from typing import Any, Literal, NamedTuple

from blake3 import blake3

from wardfs import paths
from wardfs.errors import StoreBroken
from wardfs.steps import Work
from wardfs.store.database import Database
from wardfs.store.permit import Move
from wardfs.store.texts.contents import Contents, Pruned, pruned_by
from wardfs.text import visible

Closed = Literal["approved", "rejected", "vetoed", "merged", "superseded", "withdrawn"]
_EDIT = "path, base_version, base_hash, read_version, content, hash, mode"


class Proposed(NamedTuple):
    """One file of a proposal. With no content, it is a removal."""

    path: str
    base_version: int | None
    base_hash: bytes | None
    read_version: int | None  # the last one that the writer had read
    content: int | None
    hash: bytes | None
    mode: int | None


class Origin(NamedTuple):
    writer: str
    chain: tuple[str, ...]
    channel: str
    reason: str
    uid: int | None
    gid: int | None


@dataclass(frozen=True, slots=True)
class Proposal:
    id: int
    state: str
    path: str  # its file, or the folder that holds all of its files
    origin: Origin
    move: Move | None
    files: int
    repeats: int
    created: int
    updated: int
    # In a burst, the free name to which each of its removals moves its file, if it does.
    targets: Mapping[str, str] = field(default_factory=dict)


class Proposals:
    def __init__(self, db: Database, contents: Contents) -> None:
        self._db = db
        self._contents = contents

    def open(self, path: str, origin: Origin, move: Move | None, now: int) -> int:
        return self._db.insert(
            "INSERT INTO proposals VALUES (NULL, 'pending', ?, ?, ?, 0, 0, ?, ?)",
            *(paths.encode(path), json.dumps(origin), move and json.dumps(astuple(move)), now, now),
        )

    def put(
        self, number: int, path: str, origin: Origin, edits: Iterable[Proposed], now: int
    ) -> None:
        added = 0
        for edit in edits:
            key = number, paths.encode(edit.path)
            query = "SELECT 1 FROM proposed_edits WHERE proposal = ? AND path = ?"
            added += self._db.row(query, *key) is None
            self._db.rows(
                "REPLACE INTO proposed_edits VALUES (?, ?, 1, ?, ?, ?, ?, ?, ?)", *key, *edit[1:]
            )
        self._db.rows(
            "UPDATE proposals SET path = ?, origin = ?, updated = ?, files = files + ? "
            "WHERE id = ?",
            *(paths.encode(path), json.dumps(origin), now, added, number),
        )

    def take_out(self, number: int, *names: str) -> None:
        """Take some of its files out. It is then named after the folder that holds the rest."""
        for name in map(paths.encode, names):
            self._db.rows(
                "DELETE FROM proposed_edits WHERE proposal = ? AND path = ?", number, name
            )
        query = "SELECT count(*), min(path), max(path) FROM proposed_edits WHERE proposal = ?"
        files, *ends = self._db.rows(query, number)[0]
        query = "UPDATE proposals SET files = ?, path = ? WHERE id = ?"
        self._db.rows(query, files, posixpath.commonpath(ends), number)

    def set_targets(self, number: int, targets: Mapping[str, str]) -> None:
        """Say where a burst moves files to. These take the place of any single move."""
        said = json.dumps(targets) if targets else None
        self._db.rows("UPDATE proposals SET move = ? WHERE id = ?", said, number)

    def mark_repeated(self, number: int) -> None:
        """Note that a proposal now stands for another writer's change too."""
        self._db.rows("UPDATE proposals SET repeats = 1 WHERE id = ? AND NOT repeats", number)

    def close(self, number: int, state: Closed, now: int) -> None:
        self._db.rows(
            "UPDATE proposals SET state = ?, updated = ? WHERE id = ?", state, now, number
        )
        self._db.rows("UPDATE proposed_edits SET pending = 0 WHERE proposal = ?", number)

    def get(self, number: int) -> Proposal | None:
        return next(iter(self._where("id = ?", number)), None)

    def pending(self) -> list[Proposal]:
        return self._where("state = 'pending' ORDER BY id")

    def closed(self, limit: int) -> list[Proposal]:
        """The proposals that no longer wait, newest first."""
        return self._where("state != 'pending' ORDER BY id DESC LIMIT ?", limit)

    def everything(self) -> Iterator[Proposal]:
        """All proposals, oldest first, a page at a time so that commits may go on."""
        last = 0
        while page := self._where("id > ? ORDER BY id LIMIT 200", last):
            yield from page
            last = page[-1].id

    def by_file(self) -> Work[list[tuple[Proposal, Proposed]]]:
        """Every edit with its proposal, in the order in which a `Replay` reads them quickest."""
        found: list[tuple[Proposal, Proposed]] = []
        for proposal in self.everything():
            found += ((proposal, edit) for edit in self.edits(proposal.id))
            yield
        return sorted(found, key=lambda pair: pair[1].path)

    def prune(self, number: int, seq: int) -> None:
        """Mark its text as pruned by event `seq`, in its transaction. `Erasure` does the rest."""
        query = "UPDATE proposed_edits SET content = ? WHERE proposal = ? AND content > 0"
        self._db.rows(query, -seq, number)

    def vetoed(self, path: str) -> list[int]:
        """The ids of a file's vetoed proposals, newest first. No flood of events can bury one."""
        query = "SELECT id FROM proposals WHERE state = 'vetoed' AND path = ? ORDER BY id DESC"
        return [number for (number,) in self._db.rows(query, paths.encode(path))]

    def waiting(self) -> int:
        return int(self._db.value("SELECT count(*) FROM proposals WHERE state = 'pending'"))

    def on(self, path: str) -> list[tuple[int, Proposed]]:
        """The pending edits of one file, newest first, each with its proposal's id."""
        rows = self._db.rows(
            f"SELECT proposal, {_EDIT} FROM proposed_edits WHERE pending AND path = ? "
            "ORDER BY proposal DESC",
            paths.encode(path),
        )
        return [(row[0], Proposed(path, *row[2:])) for row in rows]

    def edits(self, number: int) -> list[Proposed]:
        query = f"SELECT {_EDIT} FROM proposed_edits WHERE proposal = ? ORDER BY path"
        return [Proposed(paths.decode(row[0]), *row[1:]) for row in self._db.rows(query, number)]

    def digest(self, number: int) -> str:
        """Names exactly what would be applied, so that an approval cannot outlive it."""
        said = [
            (
                edit.path,
                edit.base_hash and edit.base_hash.hex(),
                edit.hash and edit.hash.hex(),
                edit.mode,
            )
            for edit in self.edits(number)
        ]
        move = self._db.value("SELECT move FROM proposals WHERE id = ?", number)
        return blake3(json.dumps([number, move, said]).encode()).hexdigest()

    def read(self, edit: Proposed) -> bytes | None:
        if edit.content is None:
            return None
        if seq := pruned_by(edit.content):
            raise Pruned(
                f"The proposed text of {visible(edit.path)} was pruned, so it is gone. "
                f"See event {seq} in `wardfs log`."
            )
        data = self._contents.load(edit.content)
        if blake3(data).digest() != edit.hash:
            raise StoreBroken(f"The proposed text of {edit.path} is damaged. Reject the proposal.")
        return bytes(data)

    def _where(self, condition: str, *values: object) -> list[Proposal]:
        found = []
        for row in self._db.rows(f"SELECT * FROM proposals WHERE {condition}", *values):
            writer, chain, *rest = json.loads(row[3])
            origin = Origin(writer, tuple(chain), *rest)
            said = json.loads(row[4] or "{}")  # one move as a list, or a burst's as an object
            move, targets = (Move(*said), {}) if isinstance(said, list) else (None, said)
            fixed: list[Any] = [
                row[0],
                row[1],
                paths.decode(row[2]),
                origin,
                move,
                *row[5:],
                targets,
            ]
            found.append(Proposal(*fixed))
        return found
