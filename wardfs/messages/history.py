"""Requests about history and the ledger, and their answers."""

from typing import Annotated, Any, Literal

from pydantic import Field

from wardfs.messages import Binary, Message
from wardfs.messages.requests import Command, Number, Query, Reason, WardPath

Spans = list[tuple[int, int]]  # of version numbers, both ends included
RESCUED = "The daemon saved the whole history again"  # in the warning that `doctor` looks for


class Log(Query):
    op: Literal["log"] = "log"
    path: WardPath | None = None
    before: Number | None = None
    after: Number = 0
    limit: Number
    writers: list[str] = []
    events: list[str] = []
    decisions: list[str] = []
    since: int | None = None  # times in requests are nanoseconds since the epoch
    until: int | None = None
    grep: Annotated[str, Field(min_length=1, max_length=1000)] | None = None


class RefusedText(Query):
    """Its answer is a `ProposedFile`, though nothing can apply it."""

    op: Literal["refused-text"] = "refused-text"
    event: Number


class AuditRecords(Query):
    op: Literal["audit-records"] = "audit-records"
    events: list[Number]


class Show(Query):
    op: Literal["show"] = "show"
    path: WardPath
    version: Number | None = None


class Diff(Query):
    """Ask which versions differ: with neither `version` nor `since`, the last change."""

    op: Literal["diff"] = "diff"
    path: WardPath | None = None
    version: Number | None = None
    to: Number | None = None
    since: int | None = None


class Checkpoint(Message):
    """How far the ledger had come. Files that users keep hold this, so it never changes."""

    format: Literal["wardfs-checkpoint-1"]
    ward: str
    seq: Number
    hash: str
    time: str
    key: str
    signature: Binary


class TakeCheckpoint(Query):
    op: Literal["checkpoint"] = "checkpoint"
    replaces: Checkpoint | None = None


class Verify(Query):
    op: Literal["verify"] = "verify"
    checkpoint: Checkpoint | None = None


class WayBack(Message):
    """Where to go back to: a version, a time, or how it would be without some changes."""

    path: WardPath | None = None
    version: Number | None = None
    at: int | None = None
    without: tuple[Number, Number] | Literal["last"] | None = None
    reason: Reason | None = None


class Restore(WayBack, Command):
    op: Literal["restore"] = "restore"


class PlanRestore(WayBack, Query):
    op: Literal["plan-restore"] = "plan-restore"


class Unwanted(Message):
    """What to prune: some versions of a file, a proposal's text, or what is older than a time."""

    path: WardPath | None = None
    versions: tuple[Number, Number] | None = None
    proposal: Number | None = None
    before: int | None = None
    reason: Reason | None = None


class Prune(Unwanted, Command):
    op: Literal["prune"] = "prune"


class PlanPrune(Unwanted, Query):
    op: Literal["plan-prune"] = "plan-prune"


class Event(Message):
    seq: int
    time: str
    event: str
    path: str | None = None
    version: int | None = None
    writer: str
    channel: str | None = None
    decision: str | None = None
    reason: str | None = None
    count: int = 1  # a flood of the same verdict is one event
    uid: int | None = None
    chain: list[str] = []
    hash: str | None = None
    proposal: int | None = None
    handle: str | None = None
    process: str | None = None
    script: str | None = None
    session: str | None = None
    sources: list[str] = []
    detail: dict[str, Any] = {}


class Content(Message):
    path: str
    version: int
    hash: str
    data: Binary


class Verification(Message):
    ok: bool
    surfaces: int
    versions: int
    events: int
    problems: list[str]
    partly_checked: int = 0  # events with a good signature, whose request could not be compared
    warnings: list[str] = []


class Difference(Message):
    """One file, from one version to another. None stands for no file."""

    path: str
    before: int | None
    after: int | None
    mode_before: int | None
    mode_after: int | None


class Differences(Message):
    began: int  # the ward, in nanoseconds since the epoch
    files: list[Difference]


class Restoration(Message):
    """What a restore does. Each file's `after` is the old version that is put back."""

    files: list[Difference]
    left: dict[str, str]  # path: why it stays as it is
    warnings: list[str] = []
    undo_at: int | None = None  # a moment just before, unless there was nothing then


class Holders(Message):
    versions: dict[str, Spans] = {}
    current: list[str] = []
    proposals: list[int] = []


class Pruning(Message):
    versions: dict[str, Spans] = {}
    proposals: list[int] = []
    kept: int = 0  # old enough, but still needed
    resets_baseline: bool = False
    # Where the pruned text lives on: that which its file has since lost, and that which it added.
    lost_text_in: Holders = Holders()
    added_text_in: Holders = Holders()
    freed_bytes: int = 0
