"""Requests for one page's worth of a ward. None costs more as the ledger grows, unless asked to."""

from typing import Annotated, Literal

from pydantic import Field

from wardfs.messages import Binary, Message, health
from wardfs.messages.history import Event
from wardfs.messages.requests import Command, Number, Query, Reason, WardPath

ADOPTED = "the change made behind the mount is adopted"  # the reason of such a repair
LONGEST_SEARCH = 200
MOST_APPROVED = 100  # with one signature, during which the mount waits
MOST_REPAIRED = 200

Tension = Literal["Holds", "Frayed", "Snapped"]
# "failed" stands for a strand other than the text's hash, and "frozen" for the owner's own snap.
Harm = Literal["changed", "deleted", "planted", "failed", "frozen"]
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
    landing: int = 0  # of those pending, so many will land by themselves
    store_failure: str | None = None
    ledger_broken_at: int | None = None

    @property
    def causes(self) -> list[health.Cause]:
        return health.causes(self.store_failure, self.ledger_broken_at, self.snapped, self.frayed)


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
    harm: Harm | None = None
    harmed_at: str | None = None  # when that was found
    tiers: list[int]
    is_kept: bool
    admission: bool
    writers: list[str]


class Cloth(Message):
    rows: list[Weft]
    total: int


class Absences(Query):
    """The files below a folder, with `words` in their names, that are gone or wait to be made."""

    op: Literal["absences"] = "absences"
    folder: WardPath | None = None
    words: Words = ""
    skip: Number = 0
    limit: PageSize


class Absence(Message):
    path: str
    time: str
    proposal: int | None = None  # that would make it
    ended_by: Event | None = None  # or else its deletion or its move
    version: int = 0  # its last


class Absent(Message):
    files: list[Absence]  # those that wait, and then the others, the latest first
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


class RepairMany(Command):
    """Repair the frayed files among these, and reweave the snapped ones with that reason."""

    op: Literal["repair-many"] = "repair-many"
    paths: Annotated[list[WardPath], Field(min_length=1, max_length=MOST_REPAIRED)]
    reason: Reason


class Shown(Message):
    id: Number
    digest: Annotated[str, Field(max_length=64)]


class ApproveMany(Command):
    op: Literal["approve-many"] = "approve-many"
    proposals: Annotated[list[Shown], Field(min_length=1, max_length=MOST_APPROVED)]
    reason: Reason | None = None


class Batch(Message):
    """How a command for many proposals or files has gone."""

    done: int
    left: dict[str, str]  # an id or a path: why it was not done
    warnings: list[str]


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
    renamed_from: str | None = None  # a guarded file, and not the temporary one of a save
    ended_by: Event | None = None  # the deletion or the move after which the file was gone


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
