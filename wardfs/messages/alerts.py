"""Requests about who receives alerts. A URL travels one way only: no reply holds it."""

import re
from typing import Annotated, Literal, NamedTuple

from pydantic import AfterValidator, Field

from wardfs.errors import BadInput
from wardfs.messages import Message
from wardfs.messages.requests import Command, Query

LONGEST_URL = 4096
MOST_RECEIVERS = 10
PATIENCE = 30  # seconds for a receiver to take a message


class Failure(NamedTuple):
    """Why a message was not sent, as the sending process tells the daemon."""

    cause: str
    is_of_the_text: bool = False  # the service works, and may take another message


def checked_name(name: str) -> str:
    """Pass a receiver's name. No message quotes it: it may be a URL, given by mistake."""
    if not re.fullmatch(r"[^\W_][\w.-]{0,39}", name):
        raise BadInput(
            "A receiver's name is one word of up to 40 letters, digits, dots or dashes, "
            "such as `phone`."
        )
    return name.lower()


Name = Annotated[str, AfterValidator(checked_name)]


class Receivers(Query):
    op: Literal["receivers"] = "receivers"


class AddReceiver(Command):
    op: Literal["add-receiver"] = "add-receiver"
    name: Name
    service: Annotated[str, Field(max_length=100)]
    url: Annotated[str, Field(max_length=LONGEST_URL, repr=False)]
    # The ledger keeps one hash of the URL and this, which must not confirm a guess at the URL.
    salt: Annotated[str, Field(repr=False)]


class RemoveReceiver(Command):
    op: Literal["remove-receiver"] = "remove-receiver"
    name: Name


class SetDigest(Command):
    """Start, change or stop the daily digest, for one receiver or for all."""

    op: Literal["set-digest"] = "set-digest"
    name: Name | None = None
    at: Annotated[str, Field(pattern=r"^([01][0-9]|2[0-3]):[0-5][0-9]$")] | None  # None stops it
    text: bool = False


class TryReceivers(Command):
    """Send a test. The answer is a number, which each receiver's `test` takes with its result."""

    op: Literal["test-receivers"] = "test-receivers"
    name: Name | None = None


class Receiver(Message):
    name: str
    service: str
    added: str
    tried: str | None
    failure: str | None  # of the last try
    queued: int
    test: int
    test_failure: str | None
    digest_at: str | None = None
    digest_text: bool = False
