"""What the daemon answers. Times are RFC 3339, in UTC. Later releases may add fields."""

from typing import Literal

from wardfs.messages import Binary, Message, health
from wardfs.messages.leases import Lease
from wardfs.messages.standing import StandingApproval

NOT_RESTARTED = "No new daemon took over"  # starts a warning


class SurfaceStatus(Message):
    path: str
    tier: int
    tension: Literal["Holds", "Frayed", "Snapped"]
    threads: list[str]
    version: int | None = None  # None for a file that was planted in the vault
    size: int | None = None
    keep: float | None = None
    message: str | None = None  # what failed
    link: str | None = None  # its target, if it is a symlink
    unguarded: str | None = None  # why what is read through that link is not guarded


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
    store_failure: str | None = None  # why it takes no writes, or cannot be trusted to
    leases: list[Lease] = []
    lease_run_out: str | None = None  # what the last unlock changed, if it ended by itself
    ledger_broken_at: int | None = None  # the first event that is known to be altered or missing
    displaced: str | None = None  # where the mount has gone, if a folder above it was renamed

    @property
    def causes(self) -> list[health.Cause]:
        """What is wrong, apart from its not being mounted."""
        tensions = [surface.tension for surface in self.surfaces]
        damage = tensions.count("Snapped"), tensions.count("Frayed")
        known = health.causes(self.store_failure, self.ledger_broken_at, *damage)
        return [health.moved(self.displaced), *known] if self.displaced else known

    @property
    def healthy(self) -> bool:
        return self.mounted and not self.causes


class Explanation(Message):
    path: str
    tier: int
    keep: float | None
    writers: list[str] | None
    admission: bool
    scratch: bool
    why: str
    approval_path: str | None  # of a held change
    veto_hours: float | None
    probes: list[str]
    exists: bool  # as a guarded file
    has_surfaces: bool  # as a folder
    link: str | None = None  # its target, if it is a guarded symlink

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
    applies_at: str | None = None  # when its veto window ends, or its new lines are appended
    first_files: list[str] = []  # up to three
    merges: bool = False  # it is a journal's: at that time only its new lines land
    preview: str | None = None  # a line that it adds or drops, in the command line's list
    amended: str | None = None  # how the owner changed its text, if it was approved so


class ProposedFile(Message):
    path: str
    before: Binary | None
    after: Binary | None
    mode: int | None
    moves_to: str | None = None  # the free name that a burst moves it to
    was_link: bool = False  # `before` is a symlink's target
    is_link: bool = False  # `after` is


class Check(Message):
    """What a probe or an identity invariant found."""

    probe: str
    path: str
    status: Literal["passed", "failed", "unscored"]
    detail: str


class ProposalDetail(Proposal):
    digest: str  # names exactly these edits: an approval must quote it
    edits: list[ProposedFile]
    checks: list[Check] = []
    moved: list[str] = []  # the edits that have `moves_to`, in the order that `digest` has them
    note: str | None = None  # why it needs a human after all, or why it was closed
    sources: list[str] = []  # what the session that wrote it had read from outside
    standing: StandingApproval | None = None  # what approving it with `always` would allow
    no_standing: str | None = None  # why it cannot be approved with `always`
    landed: ProposedFile | None = None  # if it was amended or merged: what that did to its file


class Sides(Message):
    current: Binary | None
    hash: str  # of `current`: "" if there is no file
    ancestor: Binary  # the last version that the writer read, or else the one that it wrote over
    is_kept: bool
    is_blind: bool = False  # the writer had not read the version that it wrote over

    def appended_to(self, earlier: bytes | None) -> bytes | None:
        """What the file has gained at its end since it had that text. None if more has changed."""
        if self.current is None or earlier is None:
            return b"" if self.current == earlier else None
        return self.current[len(earlier) :] if self.current.startswith(earlier) else None


class Outcome(Message):
    changed: list[str] = []
    version: int | None = None  # of the file that the request named
    now_guarded: list[str] = []
    now_free: list[str] = []
    set_aside: str | None = None
    warnings: list[str] = []


class Amended(Outcome):
    checks: list[Check] = []  # of the text that landed
    carried: int = 0  # bytes after the signed text, for what had been appended meanwhile
