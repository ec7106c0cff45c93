"""What the gate is asked: who wants which edits."""

import secrets
from collections.abc import Mapping
from dataclasses import dataclass, field

from wardfs.store.permit import Append, Edit, Meta, Move, Remove, Restat, Write

__all__ = [
    "Append",
    "Change",
    "Conflicted",
    "Making",
    "Meta",
    "Process",
    "Remove",
    "Replayed",
    "Restat",
    "SaveRef",
    "Unfinished",
    "Write",
    "Writer",
]

FAMILIAR = "familiar"
PRINCIPAL = "principal"
PEER = "peer:"  # starts the name of another agent, which only ever proposes


@dataclass(slots=True, eq=False)
class Process:
    """What the gate remembers about one running process."""

    pid: int = 0  # 0 if it cannot be seen
    seen: dict[str, int] = field(default_factory=dict)  # path: the version it read or wrote
    removals: dict[str, int] = field(default_factory=dict)  # path: the proposal that holds it
    last_removal: tuple[int, int] | None = None  # proposal, time
    means: str | None = None  # the path that it has said it is about to add to, on purpose


@dataclass(frozen=True, slots=True)
class Writer:
    name: str = FAMILIAR
    uid: int | None = None
    gid: int | None = None
    chain: tuple[str, ...] = ()  # "program[pid]", the caller first
    process: Process = field(default_factory=Process)
    # The checked signature behind a request. It, and nothing else, makes the principal.
    authorization: Mapping[str, str] | None = None
    is_unconfined: bool = False  # a live process that is in no sandbox
    origin: Mapping[str, str] | None = None  # of a peer's message

    @property
    def is_principal(self) -> bool:
        return self.authorization is not None


@dataclass(slots=True, eq=False)
class SaveRef:
    """Stands for one open file, which may be judged many times before it is closed."""

    name: str = field(default_factory=lambda: secrets.token_hex(4))
    proposal: int | None = None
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
class Change:
    edits: tuple[Edit, ...]
    writer: Writer
    move: Move | None = None
    save: SaveRef | None = None
    making: Making | None = None  # how a save's text came about, if not plainly
    proposed_for: str | None = None  # the writer's reason, if it asks for a review
    promoted: bool = False  # its veto window has run out, which stands for a review
    # Only for the principal's changes, and promoted ones:
    event: str | None = None
    reason: str | None = None
    proposal: int | None = None
    sets_tension: bool = False  # the tension does not judge it, and holds afterwards
    new_threads: bool = False
    adopts: bool = False  # its new files are in the vault already, and are no strangers
    clears_way: bool = False  # what stands in a new file's place is taken away with it
