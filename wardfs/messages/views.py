"""Requests for one page's worth of a ward. None costs more as the ledger grows, unless asked to."""

from typing import Annotated, Literal

from pydantic import Field

from wardfs.messages import Binary, Message
from wardfs.messages.history import Event
from wardfs.messages.requests import Command, Number, Query, WardPath

LONGEST_SEARCH = 200

Tension = Literal["Holds", "Frayed", "Snapped"]
Kind = Literal["held", "refused", "damage", "compaction", "principal"]
Words = Annotated[str, Field(max_length=LONGEST_SEARCH)]
PageSize = Annotated[int, Field(ge=1, le=200)]


class Pulse(Query):
    op: Literal["pulse"] = "pulse"


class Beat(Message):
    mark: str  # differs after anything that a page could show has changed
    events: int
    surfaces: int
    pending: int
    frayed: int
    snapped: int
    channel: str


class Weave(Query):
    """What stands in one folder or, with `words`, the files below it that have them in the name."""

    op: Literal["weave"] = "weave"
    folder: WardPath | None = None
    words: Words = ""
    skip: Number = 0
    limit: PageSize


class Weft(Message):
    """A file, or all the files of a folder that hold, as one."""

    path: str
    is_folder: bool = False
    files: int = 1
    size: int | None
    tension: Tension = "Holds"
    tiers: list[int]
    is_kept: bool
    admission: bool
    writers: list[str]


class Cloth(Message):
    rows: list[Weft]
    total: int


class Threads(Query):
    op: Literal["threads"] = "threads"
    path: WardPath
    deep: bool  # check every strand, which reads the file's text from history


class Strand(Message):
    kind: str
    evidence: str
    fault: str | None


class Knot(Message):
    """A surface's threads. They share their strands and their tension."""

    weft: Weft
    version: int | None  # None for a file that was planted in the vault
    ids: dict[str, str]  # writer: its thread
    strands: list[Strand]
    channels: list[str]
    message: str | None
    detected_on: str | None
    is_revoked: bool  # snapped by the principal
    in_vault: Binary | None  # what stands there in place of the committed text
    in_vault_hash: str | None


class Adopt(Command):
    """`repair --adopt`, of just the bytes that were shown."""

    op: Literal["adopt"] = "adopt"
    path: WardPath
    hash: str


class Timeline(Query):
    op: Literal["timeline"] = "timeline"
    path: WardPath
    skip: Number = 0
    limit: PageSize


class Point(Message):
    version: int
    time: str
    size: int
    removed: str | None


class Made(Point):
    is_pruned: bool
    by: Event | None


class HeldChange(Message):
    proposal: int
    time: str
    state: str
    size: int | None  # None if it is not known


class Life(Message):
    latest: int
    exists: bool
    tension: Tension
    versions: list[Made]  # a page of them, newest first
    points: list[Point]  # from first to last; of very many, an even sample
    held: list[HeldChange]
    compactions: list[Event]


class Search(Query):
    op: Literal["search"] = "search"
    words: Words = ""
    kind: Kind | None = None
    path: WardPath | None = None
    before: Number | None = None
    limit: PageSize
    quick: bool  # look only so far back as takes no time


class Found(Message):
    events: list[Event]  # newest first
    is_whole: bool


class Chain(Query):
    """Checks the hash and the signature of up to `limit` events."""

    op: Literal["chain"] = "chain"
    after: Number
    limit: Number


class Checked(Message):
    upto: int
    events: int
    broken_at: int | None
