"""What a front end may ask for another agent. None of it takes authority, or changes a file."""

from typing import Annotated, Literal

from pydantic import Field

from wardfs.messages import Message
from wardfs.messages.door import Label
from wardfs.messages.requests import Query, WardPath

_Id = Annotated[str, Field(max_length=256)]


class Origin(Message):
    task: Label
    incarnation: _Id
    harness: Label
    authorship: Label
    message: _Id
    envelope: Label  # its digest
    grant: _Id


class Suggest(Query):
    """Propose a peer's text. The answer is the proposal's id, or None if nothing would change."""

    op: Literal["suggest"] = "suggest"
    path: WardPath
    text: Annotated[str, Field(max_length=20_000)]
    append: bool
    reason: Annotated[str, Field(max_length=2000)]
    origin: Origin


class Trace(Query):
    """Tell the ledger how far a suggestion of this ward's familiar has come."""

    op: Literal["trace"] = "trace"
    message: _Id
    target: Label
    envelope: Label
    state: Annotated[str, Field(pattern="^[a-z]{1,20}$")]
