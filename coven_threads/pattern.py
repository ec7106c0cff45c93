"""What a pattern is: a predicate that decides, and a descriptor that only displays."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol, TypeAlias

from .channels import Channel
from .strands import StrandKind

if TYPE_CHECKING:
    from .identity import IdentityContext
    from .weave import Weave


@dataclass(frozen=True, slots=True)
class Coherent:
    """The pattern has no objection."""


@dataclass(frozen=True, slots=True)
class Degraded:
    """The listed surfaces are closed, and the others are unaffected."""

    degraded_surfaces: tuple[str, ...]
    reason: str


@dataclass(frozen=True, slots=True)
class Broken:
    """Every surface is closed, even one that the pattern does not name."""

    reason: str


Coherence: TypeAlias = Coherent | Degraded | Broken


@dataclass(frozen=True, slots=True)
class StrandRequirement:
    kind: StrandKind
    required_on_channels: tuple[Channel, ...]


@dataclass(frozen=True, slots=True)
class Descriptor:
    """A pattern's account of itself. It is neither hashed nor consulted for a verdict."""

    name: str
    protected_surfaces: tuple[str, ...]
    channels_required: tuple[Channel, ...]
    strand_requirements: tuple[StrandRequirement, ...]


class Pattern(Protocol):
    def coherence(
        self, weave: "Weave", context: "IdentityContext | None" = None, about: str | None = None
    ) -> Coherence:
        """Judge the weave.

        `about` is the one surface that the caller cares for. The pattern may then overlook other
        degraded surfaces, which keeps a verdict cheap in a large weave, but never a break.
        """

    def describe(self, weave: "Weave") -> Descriptor: ...


def requirements(needs: Iterable[tuple[StrandKind, Channel]]) -> tuple[StrandRequirement, ...]:
    """Group by kind, without repeats, keeping kinds and channels in the order first seen."""
    grouped: dict[StrandKind, list[Channel]] = {}
    for kind, channel in dict.fromkeys(needs):
        grouped.setdefault(kind, []).append(channel)
    return tuple(StrandRequirement(kind, tuple(channels)) for kind, channels in grouped.items())
