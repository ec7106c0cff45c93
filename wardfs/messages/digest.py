"""The digest: what happened in a ward since a time."""

from typing import Literal

from wardfs.messages import Message
from wardfs.messages.requests import Query

How = Literal["merged", "superseded", "standing", "promoted", "approved", "rejected"]


class TakeDigest(Query):
    op: Literal["digest"] = "digest"
    since: int  # nanoseconds since the epoch
    until: int | None = None  # what waits, and what is damaged, is as of now in any case


class Lines(Message):
    """The lines that one file has gained, or lost."""

    path: str
    count: int
    lines: list[str]  # of very many, the first
    is_deleted: bool = False


class Rewording(Message):
    before: str
    after: str


class Reworded(Message):
    path: str
    count: int
    lines: list[Rewording]


class Settled(Message):
    path: str
    how: How
    count: int


class Refusal(Message):
    path: str | None
    count: int
    reason: str  # of the last
    programs: list[str]


class Flag(Message):
    path: str  # "." for the ward as a whole
    kind: str


class Secret(Message):
    path: str
    erase: str  # the shell command that takes it out of the file and its history


class Outside(Message):
    """A file that a session wrote after it had read these."""

    path: str
    sources: list[str]


class Waiting(Message):
    id: int
    path: str
    action: str
    files: int
    time: str
    reason: str
    needs_you: bool
    # Of its first file, unless that cannot be shown as lines:
    adds: int = 0
    drops: int = 0
    line: str | None = None  # the first that it would add or, with none, drop


class Digest(Message):
    directory: str
    since: str
    until: str
    learnt: list[Lines]
    changed: list[Reworded]
    lost: list[Lines]
    moved: list[Lines]  # to this file, from another
    other_files: list[str]  # the familiar changed them, and no line of them is shown
    your_files: list[str]
    leased_files: list[str]  # written under a lease, by anyone
    standing_given: list[str]  # the notes and skills that you gave a standing approval for
    settled: list[Settled]
    refused: list[Refusal]
    flags: list[Flag]
    waiting: list[Waiting]
    secrets: list[Secret] = []
    outside: list[Outside] = []
