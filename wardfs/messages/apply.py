"""`apply`. The client leaves a parcel beside the vault, and signs the hash of its plan.

A parcel is a folder with the plan, and the new content of the plan's Nth step under the name N.
"""

from typing import Annotated, Literal

from pydantic import Field

from wardfs.messages import Message
from wardfs.messages.requests import Command, Reason, WardPath

PLAN = "plan.json"
BOX_PREFIX = "apply-"
PARCEL = "parcel"


class State(Message):
    """What stands at a name."""

    kind: Literal["file", "folder", "symlink", "special"]
    mode: Annotated[int, Field(ge=0, le=0o777)] = 0
    hash: str = ""  # BLAKE3, of a file's bytes or of a symlink's target


class Step(Message):
    path: WardPath
    before: State | None
    after: State | None


class Plan(Message):
    steps: list[Step]  # a folder before what is in it


class Apply(Command):
    op: Literal["apply"] = "apply"
    box: Annotated[str, Field(pattern=rf"^{BOX_PREFIX}\w+$")]  # holds the parcel
    digest: str  # BLAKE3 of the plan
    command: Reason  # for the record
