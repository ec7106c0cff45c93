"""What a decision is made from, and what it can be besides the store's `Permit`."""

from collections.abc import Callable, Mapping, Sequence, Set
from dataclasses import dataclass
from typing import NamedTuple

import coven_threads as core
from wardfs.errors import Refused
from wardfs.policy import Rule
from wardfs.store.catalog import Surface
from wardfs.store.permit import Edit, Move, Remove
from wardfs.text import Bytes

PLACEHOLDER = "placeholder"  # the key, in an event's detail, that marks the making of one
Baseline = Callable[[], Bytes]  # reads a version of the last day
# Finds which of some lines count as moved, by the note that they stand in.
Copies = Callable[[Set[bytes]], Mapping[str, Set[bytes]]]


class Flag(NamedTuple):
    """What a screen found."""

    kind: str
    cause: str  # it continues "this change ...", and quotes nothing of the text
    holds: bool  # under `screen = true`


@dataclass(frozen=True, slots=True)
class Case:
    """One edit, and all that is known of the name that it would change."""

    edit: Edit
    rule: Rule
    verdict: core.Permit | core.DegradeToProposal | core.Reject
    surface: Surface | None
    committed: Callable[[], Bytes]
    baselines: Callable[[], Sequence[Baseline]]
    trouble: str | None = None  # why it is frayed or snapped
    seen: bool = False  # the writer's process has read or written the current version
    is_established: Callable[[], bool] = bool  # `keep` must remember this version if it grows
    young: bool = False  # it may be a temp file under a name that we do not know
    moves_to: Rule | None = None
    invariants: tuple[str, ...] = ()
    standing: int | None = None  # the standing approval that covers it
    copies: Copies | None = None  # None unless moved and doubled lines count
    archive: Callable[[], str | None] = lambda: None  # where its lines could be moved to
    is_placeholder: bool = False  # it makes or removes an empty file that no harness would mind
    allows_same_bytes: bool = False
    is_a_rename: bool = False  # of a kept note to a new name, so its text has been screened
    returns: Callable[[], bool] = bool  # it brings back a text that the policy lets return

    @property
    def deletes(self) -> bool:
        return isinstance(self.edit, Remove) and self.edit.moved_to is None

    def hold(self, cause: str, advice: str = "", *, is_loss: bool = False) -> "Hold":
        # A removal brings no text that would be lost if there were no room for it.
        is_memory = self.rule.keep is not None and not isinstance(self.edit, Remove)
        return Hold(self.edit.path, cause, advice, is_memory, is_loss)


@dataclass(frozen=True, slots=True)
class Refuse:
    path: str
    cause: str
    advice: str
    error: type[Refused] = Refused


@dataclass(frozen=True, slots=True)
class Hold:
    path: str
    cause: str
    advice: str = ""
    is_memory: bool = False
    is_loss: bool = False  # it is held only for what it would drop from the file
    is_an_addition: bool = False  # it is held for what it adds to a logged file
    flags: tuple[Flag, ...] = ()
    edits: tuple[Edit, ...] = ()  # what the proposal keeps
    move: Move | None = None
