"""Patterns that ask whether each surface has a thread that holds on each guarded channel."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import chain
from typing import TYPE_CHECKING

from .channels import FLOOR, Channel
from .failures import Failure, explain
from .pattern import Broken, Coherence, Coherent, Degraded, Descriptor, requirements
from .weave import Weave

if TYPE_CHECKING:
    from .identity import IdentityContext

_GUARDED = (Channel.FORCED, Channel.SERIALIZATION, Channel.MUTATION)


@dataclass(frozen=True, slots=True)
class SurfaceBySurface:
    """Each surface of the weave stands or falls alone, so the weave is never broken."""

    def coherence(
        self, weave: Weave, context: "IdentityContext | None" = None, about: str | None = None
    ) -> Coherence:
        return _survey(weave, weave.surfaces if about is None else (about,), _GUARDED)

    def describe(self, weave: Weave) -> Descriptor:
        return _describe("surface-by-surface", tuple(weave.surfaces), _GUARDED)


@dataclass(frozen=True, slots=True)
class AllSurfacesHold:
    """The listed surfaces degrade one by one, and the weave breaks when the last one does."""

    name: str = "rfc0001-protected-floor"
    surfaces: tuple[str, ...] = ("SOUL.md", "IDENTITY.md", "MEMORY.md", "ward.toml")
    channels: tuple[Channel, ...] = _GUARDED
    _listed: frozenset[str] = field(init=False, repr=False, compare=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "_listed", frozenset(self.surfaces))

    def coherence(
        self, weave: Weave, context: "IdentityContext | None" = None, about: str | None = None
    ) -> Coherence:
        if about is not None:
            # One sound surface rules out a break, and then only `about` is of interest.
            asked = (about,) if about in self._listed else ()
            if any(not _fault(weave, s, self.channels) for s in chain(asked, self.surfaces)):
                return _survey(weave, asked, self.channels)
        match _survey(weave, self.surfaces, self.channels):
            case Degraded(surfaces, reason) if len(surfaces) == len(self.surfaces):
                return Broken(f"every protected surface is degraded: {reason}")
            case coherence:
                return coherence

    def describe(self, weave: Weave) -> Descriptor:
        return _describe(self.name, self.surfaces, self.channels)


def _survey(
    weave: Weave, surfaces: Iterable[str], channels: tuple[Channel, ...]
) -> Coherent | Degraded:
    faults = [(s, fault) for s in surfaces if (fault := _fault(weave, s, channels))]
    if not faults:
        return Coherent()
    return Degraded(tuple(s for s, _ in faults), "; ".join(fault for _, fault in faults))


def _fault(weave: Weave, surface: str, channels: tuple[Channel, ...]) -> str | None:
    """Say which channel none of the surface's threads serves, if there is one."""
    for channel in channels:
        first: Failure | None = None
        for thread in weave.threads_on(surface):
            failure = thread.failure(channel)
            if failure is None:
                break
            first = first or failure
        else:
            cause = explain(first) if first else "it has no thread"
            return f"{surface} fails on {channel.value} because {cause}"
    return None


def _describe(name: str, surfaces: tuple[str, ...], channels: tuple[Channel, ...]) -> Descriptor:
    needs = ((kind, channel) for channel in channels for kind in FLOOR[channel])
    return Descriptor(name, surfaces, channels, requirements(needs))
