"""What a client can ask. A `Command` changes something, and needs the principal's signature."""

from typing import Annotated, Literal

from pydantic import AfterValidator, ConfigDict, Field

from wardfs import paths
from wardfs.errors import BadInput
from wardfs.messages import Binary, Message

_LONGEST_REASON = 2000


def _number(value: int) -> int:
    if not 0 <= value < 1 << 63:
        raise BadInput(f"{value} is out of range. Numbers here count up from 1.")
    return value


def _reason(text: str) -> str:
    if not text.strip() or len(text) > _LONGEST_REASON:
        raise BadInput(f"A reason must say something, in at most {_LONGEST_REASON:,} characters.")
    return text


WardPath = Annotated[str, AfterValidator(paths.checked)]
Number = Annotated[int, AfterValidator(_number)]
Reason = Annotated[str, AfterValidator(_reason)]
How = Literal["merged", "edited", "merged and edited"]


class Query(Message):
    model_config = ConfigDict(extra="forbid")


class Command(Message):
    model_config = ConfigDict(extra="forbid")


class Status(Query):
    op: Literal["status"] = "status"
    brief: bool = False  # with no surfaces, and so with no look at their files


class Explain(Query):
    op: Literal["explain"] = "explain"
    path: WardPath


class Proposals(Query):
    op: Literal["proposals"] = "proposals"
    closed: bool = False
    previews: bool = False  # each takes a reading of its text


class Proposal(Query):
    op: Literal["proposal"] = "proposal"
    which: Number | WardPath


class Sides(Query):
    """What a merge of a proposal needs."""

    op: Literal["sides"] = "sides"
    id: Number


class Losses(Query):
    """What this ward.toml would protect less."""

    op: Literal["losses"] = "losses"
    data: Binary


class Thread(Query):
    op: Literal["thread"] = "thread"
    id: str


class Upload(Command):
    """The request proper comes next, on a line of so many bytes."""

    op: Literal["upload"] = "upload"
    length: Number


class Put(Command):
    op: Literal["put"] = "put"
    path: WardPath
    data: Binary
    base: str | None = None


class Remove(Command):
    op: Literal["rm"] = "rm"
    path: WardPath


class Approve(Command):
    op: Literal["approve"] = "approve"
    id: Number
    digest: str
    reason: Reason | None = None
    always: bool = False  # and give a standing approval


class Split(Command):
    """Take these files or folders out of a proposal, into a new one."""

    op: Literal["split"] = "split"
    id: Number
    digest: str
    paths: Annotated[list[WardPath], Field(min_length=1, max_length=1000)]


class Amend(Command):
    """Approve, with another text in place of the proposal's."""

    op: Literal["amend"] = "amend"
    id: Number
    digest: str
    reason: Reason | None = None
    data: Binary
    base: Annotated[str, Field(pattern="^([0-9a-f]{64})?$")]  # the hash of what it replaces
    how: How
    base_size: Number | None = None  # with this, what has been appended to `base` since is kept
    always: bool = False


class Rehearse(Command):
    """The checks of a text in place of a proposal's. It changes nothing, but may be an upload."""

    op: Literal["rehearse"] = "rehearse"
    id: Number
    data: Binary


class Reject(Command):
    op: Literal["reject"] = "reject"
    id: Number
    also: list[Number] = []
    reason: Reason | None = None


class Repair(Command):
    op: Literal["repair"] = "repair"
    path: WardPath
    adopt: bool = False


class Snap(Command):
    op: Literal["snap"] = "snap"
    path: WardPath
    reason: Reason | None = None


class Reweave(Command):
    op: Literal["reweave"] = "reweave"
    path: WardPath
    reason: Reason


class Unmount(Command):
    op: Literal["unmount"] = "unmount"


class Restart(Command):
    op: Literal["restart"] = "restart"


class Unprotect(Command):
    op: Literal["unprotect"] = "unprotect"
