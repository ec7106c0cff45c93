"""Requests about the principal's keys. Recovery is not among them: no socket offers it."""

from typing import Literal

from wardfs.messages import Message
from wardfs.messages.requests import Command, Query


class Keys(Query):
    op: Literal["keys"] = "keys"


class AddKey(Command):
    op: Literal["add-key"] = "add-key"
    public_key: str  # an OpenSSH line or a passkey's, perhaps with a comment


class RemoveKey(Command):
    op: Literal["remove-key"] = "remove-key"
    fingerprint: str


class Key(Message):
    fingerprint: str
    public_key: str
    comment: str
    added: str
    removed: str | None
    passkey_at: str | None = None  # the address of the cockpit on whose pages a passkey signs
