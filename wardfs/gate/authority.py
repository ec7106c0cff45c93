"""The authority by which a change is made, which decides the rules that it is judged by."""

from collections.abc import Mapping
from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Familiar:
    """Any writer with no signature. Every rule applies."""


@dataclass(frozen=True, slots=True)
class Principal:
    """A request whose signature has been checked. Nothing else makes the principal."""

    proof: Mapping[str, object]


@dataclass(frozen=True, slots=True)
class Promotion:
    """A proposal whose veto window has run out, which stands for a review."""


@dataclass(frozen=True, slots=True)
class Peer:
    """Another agent's message, which can only propose."""

    origin: Mapping[str, str]


@dataclass(frozen=True, slots=True)
class Lease:
    """A signed lease that covers this one change. Under `as-owner`, the writer is the principal."""

    id: int
    is_principal: bool


Authority = Familiar | Principal | Promotion | Peer | Lease
