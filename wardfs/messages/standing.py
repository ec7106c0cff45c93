"""Requests and replies about standing approvals."""

from typing import Annotated, Literal

from pydantic import Field

from wardfs.messages import Message
from wardfs.messages.requests import Command, Number, Query


class Standing(Query):
    op: Literal["standing"] = "standing"


class Revoke(Command):
    op: Literal["revoke"] = "revoke"
    ids: Annotated[list[Number], Field(min_length=1)]


class StandingApproval(Message):
    id: int  # of the proposal with which it was given
    kind: Literal["note", "skill"]
    path: str  # the note, or the skill's folder
    writer: str  # whose changes it covers
    time: str | None  # None for one that is only offered


def no_standing(proposal: int, cause: str) -> str:
    """The refusal of `always`, which the command line gives too, before it approves any."""
    return (
        f"Nothing was changed: proposal {proposal} cannot have a standing approval, since {cause}. "
        "Leave out --always to approve it this once."
    )
