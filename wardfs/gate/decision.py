"""What a decision is made from, and what it can be besides the store's `Permit`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import coven_threads as core
from wardfs.errors import Refused
from wardfs.policy import Rule
from wardfs.store.catalog import Surface
from wardfs.store.permit import Edit, Move
from wardfs.text import Bytes

Baseline = Callable[[], Bytes]  # reads a version of the last day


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
    edits: tuple[Edit, ...] = ()  # what the proposal keeps
    move: Move | None = None
