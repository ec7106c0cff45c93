"""Requests about history and the ledger, and their answers."""

from typing import Any, Literal

from wardfs.messages import Binary, Message
from wardfs.messages.requests import Number, Query, WardPath


class Log(Query):
    op: Literal["log"] = "log"
    path: WardPath | None = None
    before: Number | None = None
    limit: Number


class Show(Query):
    op: Literal["show"] = "show"
    path: WardPath
    version: Number | None = None


class Verify(Query):
    op: Literal["verify"] = "verify"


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
