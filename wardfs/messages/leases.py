"""Requests about leases, and their answers. A lease's id is the number of its first event."""

from typing import Annotated, Literal

from blake3 import blake3
from pydantic import Field

from wardfs import paths
from wardfs.messages import Binary, Message
from wardfs.messages.requests import Command, Number, Query, Reason, WardPath

LONGEST_UNLOCK = 3600  # seconds
MOST_PATHS = 100
# The group that `as-owner` gives a command which runs as the familiar's user. Debian reserves it.
FOREIGN_GID = 65533
_LONGEST_KEPT = 1 << 15

# Files and folders. An empty list is the whole ward.
Paths = Annotated[list[WardPath], Field(max_length=MOST_PATHS)]

Action = Literal["created", "changed", "deleted"]


def kept_of(data: bytes) -> str:
    """What is remembered of one of git's files: its text, or a NUL and the hash of a long one."""
    is_text = len(data) <= _LONGEST_KEPT and b"\0" not in data
    return paths.decode(data) if is_text else hash_of(data)


def hash_of(data: bytes) -> str:
    return "\0" + blake3(data).hexdigest()


class AsOwner(Command):
    op: Literal["as-owner"] = "as-owner"
    pid: Annotated[int, Field(gt=0, lt=1 << 31)]  # process 1 of the command's sandbox
    command: Reason  # for the record
    paths: Paths = []
    # JSON: `kept_of` each config and hook that git may use. As bytes, it stays out of the ledger.
    git_files: Binary = b"{}"
    has_seen: bool = False  # the owner has seen them, and need not be shown them again


class Unlock(Command):
    op: Literal["unlock"] = "unlock"
    paths: Paths
    seconds: Annotated[int, Field(ge=1, le=LONGEST_UNLOCK)]


class Lock(Command):
    op: Literal["lock"] = "lock"
    commands_too: bool = False


class Undoing(Message):
    lease: Number
    reason: Reason | None = None


class UndoLease(Undoing, Command):
    op: Literal["undo-lease"] = "undo-lease"


class PlanUndoLease(Undoing, Query):
    op: Literal["plan-undo-lease"] = "plan-undo-lease"


class Summarize(Query):
    op: Literal["lease-summary"] = "lease-summary"
    lease: Number


class SeenByOwner(Query):
    """Which of git's files the owner has seen, and as what."""

    op: Literal["seen-by-owner"] = "seen-by-owner"


class Seen(Message):
    texts: dict[str, list[str]]  # name: `kept_of` each text that needs no showing
    before: int  # a file with no entry needs none if it last changed before this, in nanoseconds


class Lease(Message):
    id: int
    kind: Literal["as-owner", "unlock"]
    paths: list[str]
    since: str
    until: str | None = None
    command: str | None = None


class Summary(Message):
    """What was done under one lease."""

    lease: Lease
    files: dict[str, Action]
    turned_down: dict[str, str] = {}  # path: why a change of it was held or refused
    ended: str | None = None  # how
    left: dict[str, str] = {}  # after an undo. path: why it stays as it is
