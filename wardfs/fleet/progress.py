"""How far this host's link has come. It leaves that in a file, for `wardfs metrics` to read."""

import time
from pathlib import Path

from wardfs.fleet import files, membership


class Progress(files.Stored):
    host: str
    contact: float = 0  # when the hub last answered, in seconds since the epoch
    good_until: float = 0  # a link that is connected writes the file again before then
    stored: dict[str, int] = {}  # a ward's id: its last event that the hub has

    @property
    def is_connected(self) -> bool:
        return time.time() < self.good_until


def file() -> Path:
    return files.folder() / "progress.json"


def read() -> Progress | None:
    """Return None if this host is in no fleet."""
    if (member := membership.read("host")) is None:
        return None
    found = files.read(Progress, file(), "Delete it: the link writes it anew.")
    return found if found and found.host == member.name else Progress(host=member.name)
