"""What the familiar's hooks and tools can ask through `.ward/door`. None of it takes authority."""

from typing import Annotated, Literal

from pydantic import Field

from wardfs.messages import Message
from wardfs.messages.requests import Reason, WardPath

RELAY = "relay.sock"  # in a ward's state folder, where a front end may listen

Label = Annotated[str, Field(max_length=200)]


class News(Message):
    op: Literal["news"]
    is_own: bool = False  # the asker's familiar lives here, so earlier sessions were its own


class Waiting(Message):
    op: Literal["waiting"]


class Identity(Message):
    op: Literal["identity"]
    folder: WardPath | None = None  # a workspace inside the ward


class Compaction(Message):
    op: Literal["open", "close"]
    harness: Label
    session: Label
    trigger: Label
    failure: Reason | None = None  # why the harness cannot take the identity files


class Explain(Message):
    op: Literal["explain"]
    path: WardPath


class Propose(Message):
    op: Literal["propose"]
    path: WardPath
    text: str
    append: bool
    reason: Reason


class Archive(Message):
    """Which note can take this one's lines: `to`, or else one that the daemon suggests."""

    op: Literal["archive"]
    path: WardPath
    to: WardPath | None


class Session(Message):
    """What one session of the asker's harness is doing, and what it has just read from outside."""

    op: Literal["session"]
    session: Annotated[str, Field(min_length=1, max_length=200)]
    phase: Literal["turn", "tool", "done", "idle"]
    sources: Annotated[list[Label], Field(max_length=8)] = []


class Mean(Message):
    """Make this process's additions to that file Deliberate, until it names another or none."""

    op: Literal["mean"]
    path: WardPath | None


class Relay(Message):
    """Pass a request to the front end that listens at `RELAY`. With none, ask if one does."""

    op: Literal["relay"]
    request: Annotated[str, Field(min_length=1)] | None = None


Request = Annotated[
    News | Waiting | Identity | Compaction | Explain | Propose | Archive | Session | Mean | Relay,
    Field(discriminator="op"),
]
