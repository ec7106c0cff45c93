"""A stretch of the ledger exactly as it was signed, so that another machine can check it."""

from typing import Annotated, Literal

from pydantic import Field

from wardfs.messages import Binary, Message
from wardfs.messages.requests import Number, Query

Hash = Annotated[str, Field(pattern="^([0-9a-f]{64})?$")]  # "" if there is no such event


class TakeExcerpt(Query):
    op: Literal["excerpt"] = "excerpt"
    after: Number | None  # None asks only where the ledger ends


class Excerpt(Message):
    """The events that follow one. Each is hashed onto the last, so one signature covers all."""

    key: Annotated[str, Field(max_length=200)]  # the ward's own, as an OpenSSH line
    head: Number  # the length of the whole ledger
    after: Number
    previous: Hash  # of the event `after`
    bodies: list[str]
    last: Number
    hash: Hash  # of the event `last`
    signature: Binary
    is_abridged: bool = False  # its one event is too large to travel, and has a stand-in
