"""What the gate is asked: who wants which edits."""

import secrets
from collections.abc import Mapping
from dataclasses import dataclass, field

from wardfs.store.permit import Append, Edit, Meta, Move, Remove, Restat, Write

__all__ = ["Append", "Change", "Meta", "Process", "Remove", "Restat", "Save", "Write", "Writer"]

FAMILIAR = "familiar"
PRINCIPAL = "principal"
PEER = "peer:"  # starts the name of another agent, which only ever proposes


@dataclass(slots=True, eq=False)
class Process:
    """What the gate remembers about one running process."""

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
class Save:
    """One open handle, which may be judged many times before it is closed."""

    name: str = field(default_factory=lambda: secrets.token_hex(4))
    proposal: int | None = None
    append_held: bool = False  # later lines must not land without the earlier one


@dataclass(frozen=True, slots=True)
class Change:
    edits: tuple[Edit, ...]
    writer: Writer
    move: Move | None = None
    save: Save | None = None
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
