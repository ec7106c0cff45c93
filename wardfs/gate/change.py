"""What the gate is asked: who wants which edits."""

import secrets
import time
from collections import deque
from dataclasses import dataclass, field, replace
from typing import Literal

from coven_threads import Channel
from wardfs.gate.authority import Authority, Familiar, Lease, Peer, Principal
from wardfs.store.events.ledger import Entry
from wardfs.store.permit import Append, Edit, Meta, Move, Remove, Restat, Write

# The mount takes the store's edits from here.
__all__ = ["Append", "Meta", "Remove", "Restat", "Write"]

FAMILIAR = "familiar"
PRINCIPAL = "principal"
PEER = "peer:"  # starts the name of another agent, which only ever proposes
_READS_REMEMBERED = 16


@dataclass(slots=True, eq=False)
class Process:
    """What the gate remembers about one running process."""

    pid: int = 0  # 0 if it cannot be seen
    seen: dict[str, int] = field(default_factory=dict)  # path: the version it read or wrote
    removals: dict[str, int] = field(default_factory=dict)  # path: the proposal that holds it
    means: str | None = None  # the path that it has said it is about to add to, on purpose
    lease: int = 0  # the `as-owner` in whose sandbox it runs
    line: tuple[int, ...] = ()  # its pid in there, and those of its ancestors
    token: str | None = None  # names it in the ledger, and no other process ever
    started: float | None = None  # in seconds since boot, as are the moments below
    terminal: int | None = None  # its kernel session, which is 0 if that has no leader in sight
    # For a harness with several sessions: for which one it last wrote each file, and when, and
    # when it has read that file since.
    written_for: dict[str, tuple[str, float]] = field(default_factory=dict)
    reads: dict[str, deque[float]] = field(default_factory=dict)
    free_files: dict[tuple[str | None, str], None] = field(default_factory=dict)  # with the session
    has_written: bool = False  # to a guarded file

    def note_read(self, path: str, version: int) -> None:
        self.seen[path] = version
        if path in self.written_for:
            now = time.clock_gettime(time.CLOCK_BOOTTIME)
            self.reads.setdefault(path, deque(maxlen=_READS_REMEMBERED)).append(now)


@dataclass(frozen=True, slots=True)
class Writer:
    name: str = FAMILIAR
    uid: int | None = None
    gid: int | None = None
    chain: tuple[str, ...] = ()  # "program[pid]", the caller first
    process: Process = field(default_factory=Process)
    authority: Authority = field(default_factory=Familiar)
    is_unconfined: bool = False  # a live process that is in no sandbox
    script: str | None = None  # that its interpreter runs
    session: str | None = None  # of its harness
    sources: tuple[str, ...] = ()  # what that session has read from outside

    @property
    def is_principal(self) -> bool:
        by = self.authority
        return isinstance(by, Principal) or (isinstance(by, Lease) and by.is_principal)

    def entry(
        self,
        event: str,
        decision: str,
        reason: str | None = None,
        channel: Channel | None = None,
        *,
        path: str | None = None,
        proposal: int | None = None,
        **detail: object,
    ) -> Entry:
        """The ledger's record of something that this writer did, with its proof."""
        match self.authority:
            case Principal(proof):
                detail = {"authorization": proof, **detail}
            case Lease(number):
                detail = {"lease": number, **detail}
            case Peer(origin):
                detail = {"peer": origin, **detail}
        on = channel.value if isinstance(channel, Channel) else channel
        is_signed = isinstance(self.authority, Principal)
        return Entry(
            *(event, self.name, path, on, decision, reason, self.uid, self.chain),
            proposal=proposal,
            detail=detail,
            process=None if is_signed else self.process.token,
            script=None if is_signed else self.script,
            session=self.session,
            sources=self.sources,
        )


@dataclass(slots=True, eq=False)
class SaveRef:
    """Stands for one open file, which may be judged many times before it is closed."""

    name: str = field(default_factory=lambda: secrets.token_hex(4))
    proposal: int | None = None
    appends: bool = False  # it was opened to append
    append_held: bool = False  # later lines must not land without the earlier one
    made_private: bool = False  # it made its file as mkstemp does: exclusively, for its user alone
    sole_version: tuple[str, int] | None = None  # path and event, while no other has written it


@dataclass(frozen=True, slots=True)
class Replayed:
    """The text was made from this earlier version, and has all that was committed since."""

    base: int


@dataclass(frozen=True, slots=True)
class Conflicted:
    """The text is not what a plain disk would hold. It was made from version `base`, or none."""

    cause: str
    base: int


@dataclass(frozen=True, slots=True)
class Unfinished:
    """The writer was cut off, so the text may lack its end."""

    cause: str


Making = Replayed | Conflicted | Unfinished


@dataclass(frozen=True, slots=True)
class Saving:
    """The change is what an open file has written."""

    ref: SaveRef
    making: Making | None = None  # how its text came about, if not plainly


@dataclass(frozen=True, slots=True)
class Proposing:
    """Its writer asks for a review, whatever the tier."""

    reason: str


@dataclass(frozen=True, slots=True)
class Order:
    """The change carries out a command, or settles a proposal. `event` names it in the ledger."""

    event: Literal[
        "adopt", "import", "apply", "approve", "repair", "reweave", "restore", "append", "write"
    ]
    reason: str | None = None
    proposal: int | None = None
    set_aside: str | None = None  # where a mend has kept what stood in the vault


@dataclass(frozen=True, slots=True)
class Change:
    """Edits that land together or not at all."""

    edits: tuple[Edit, ...]
    writer: Writer
    intent: Saving | Proposing | Order | None = None
    move: Move | None = None

    @property
    def authority(self) -> Authority:
        return self.writer.authority

    @property
    def save(self) -> SaveRef | None:
        return self.intent.ref if isinstance(self.intent, Saving) else None

    @property
    def making(self) -> Making | None:
        return self.intent.making if isinstance(self.intent, Saving) else None

    @property
    def order(self) -> str | None:
        return self.intent.event if isinstance(self.intent, Order) else None

    @property
    def mends(self) -> bool:
        """Is it a repair or a reweave? Tension does not judge those, and holds afterwards."""
        return self.order in ("repair", "reweave")

    def entry(self, event: str, decision: str, channel: Channel, cause: str | None = None) -> Entry:
        """The ledger's record of a verdict on it. With no cause, the reason is the order's."""
        order = self.intent if isinstance(self.intent, Order) else None
        reason, proposal = (cause or order.reason, order.proposal) if order else (cause, None)
        entry = self.writer.entry(event, decision, reason, channel, proposal=proposal)
        if order and order.set_aside:
            entry = replace(entry, detail={**entry.detail, "set_aside": order.set_aside})
        return replace(entry, handle=self.save.name) if self.save else entry
