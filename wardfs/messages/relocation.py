"""The request behind `wardfs move`."""

from typing import Annotated, Literal

from pydantic import Field

from wardfs.messages.requests import Command


class Relocate(Command):
    """Stop, so that the ward can be mounted at another path."""

    op: Literal["relocate"] = "relocate"
    file: Annotated[str, Field(max_length=4096)]  # that path
