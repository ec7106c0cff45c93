"""What the daemon answers. Times are RFC 3339, in UTC. Later releases may add fields."""

from typing import Literal

from wardfs.messages import Binary, Message


class SurfaceStatus(Message):
    path: str
    tier: int
    tension: Literal["Holds", "Frayed", "Snapped"]
    threads: list[str]
    version: int | None = None  # None for a file that was planted in the vault
    size: int | None = None
    keep: float | None = None
    message: str | None = None  # what failed


class Status(Message):
    version: str
    directory: str
    mounted: bool
    pid: int | None
    vault: str
    level: str
    pending: int
    oldest_pending: str | None
    store_bytes: int
    surfaces: list[SurfaceStatus]
    warnings: list[str] = []

    @property
    def healthy(self) -> bool:
        return self.mounted and all(surface.tension == "Holds" for surface in self.surfaces)


class Explanation(Message):
    path: str
    tier: int
    keep: float | None
    writers: list[str] | None
    admission: bool
    scratch: bool
    why: str
    exists: bool  # as a guarded file
    has_surfaces: bool  # as a folder

    @property
    def is_free(self) -> bool:
        return self.tier == 3


class Proposal(Message):
    id: int
    path: str
    writer: str
    reason: str
    approval_path: str
    state: str
    action: Literal["create", "edit", "delete", "move"]
    moves_to: str | None
    files: int
    stale: bool  # a file has changed since, so it cannot be approved as it is
    channel: str
    chain: list[str]
    time: str


class ProposedFile(Message):
    path: str
    before: Binary | None
    after: Binary | None
    mode: int | None


class ProposalDetail(Proposal):
    digest: str  # names exactly these edits: an approval must quote it
    edits: list[ProposedFile]


class Outcome(Message):
    changed: list[str] = []
    version: int | None = None  # of the file that the request named
    now_guarded: list[str] = []
    now_free: list[str] = []
    set_aside: str | None = None
    warnings: list[str] = []
