"""Requests about where lines came from, and about taking back what one writer wrote."""

from typing import Annotated, Literal, TypedDict

from blake3 import blake3
from pydantic import Field

from wardfs.messages import Binary, Message
from wardfs.messages.replies import Outcome, ProposedFile
from wardfs.messages.requests import Command, Number, Query, Reason, WardPath


class Blame(Query):
    """Its answer has `origins`, and `lines` as pairs of a text and the place of its origin."""

    op: Literal["blame"] = "blame"
    path: WardPath


class Origin(TypedDict):
    """The change that first wrote a line. It is a plain mapping, as a file may have thousands."""

    version: int
    time: str
    writer: str
    process: str | None
    session: str | None  # "unknown" if two could have written
    path: str  # of the file that has that version
    program: str | None
    script: str | None
    sources: list[str]  # what its session had read from outside
    proposal: int | None


class Who(Message):
    kind: Literal["process", "session"]
    id: Annotated[str, Field(min_length=1, max_length=200)]


class PlanUndo(Who, Query):
    op: Literal["plan-undo"] = "plan-undo"


class Unsettled(Message):
    path: str
    why: str
    text: str | None = None


class Copy(Message):
    path: str
    line: int  # after the undo
    text: str
    like: str


class UndoPlan(Message):
    files: list[ProposedFile]
    unsettled: list[Unsettled]
    copies: list[Copy]
    free_files: list[str]
    children: list[str]  # the processes that it started, and that wrote too


class NewText(Message):
    path: WardPath
    data: Binary | None  # None deletes the file
    base: Annotated[str, Field(pattern="^([0-9a-f]{64})?$")]  # the hash of what it replaces
    base_size: Number
    mode: Annotated[int, Field(ge=0, le=0o7777)] | None

    @classmethod
    def of(cls, file: ProposedFile) -> "NewText":
        """What to sign for a file of a plan."""
        base = "" if file.before is None else blake3(file.before).hexdigest()
        size = len(file.before or b"")
        return cls(path=file.path, data=file.after, base=base, base_size=size, mode=file.mode)


class Undo(Who, Command):
    op: Literal["undo"] = "undo"
    files: Annotated[list[NewText], Field(min_length=1)]
    reason: Reason | None = None


class Undone(Outcome):
    undo_at: int  # a moment just before
