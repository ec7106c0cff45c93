"""Taking a ward elsewhere. The daemon checks and logs; the client writes the file."""

from typing import Literal

from wardfs.messages import Message
from wardfs.messages.requests import Command


class Backup(Command):
    op: Literal["backup"] = "backup"
    file: str  # for the record


class Export(Command):
    op: Literal["export"] = "export"
    file: str  # for the record


class Carried(Message):
    """One surface that the gate lets out. Its bytes are read from the store, not the socket."""

    path: str
    content: int
    hash: str
    size: int
    mode: int
    mtime: int
    threads: str  # JSON, encoded a surface at a time so that the mount is served in between
    trouble: str | None


class Cargo(Message):
    """The ward at one instant."""

    carried: list[Carried]
    left_out: dict[str, str]  # guarded path: why
    most_bytes: int
    older_versions: int
    proposals: int
