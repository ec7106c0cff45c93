"""Patterns made of other patterns."""

from dataclasses import dataclass, replace
from typing import assert_never

from .identity import IdentityContext, Invariants
from .pattern import Broken, Coherence, Coherent, Degraded, Descriptor, Pattern, requirements
from .weave import Weave


@dataclass(frozen=True, slots=True)
class IdentityAware:
    """`structural`, but broken as well unless the request's identity facts meet `invariants`."""

    structural: Pattern
    invariants: Invariants

    def coherence(
        self, weave: Weave, context: IdentityContext | None = None, about: str | None = None
    ) -> Coherence:
        structure = self.structural.coherence(weave, context, about)
        if isinstance(structure, Broken):
            return structure
        identity = self.invariants.evaluate(context)
        return identity if isinstance(identity, Broken) else structure

    def describe(self, weave: Weave) -> Descriptor:
        inner = self.structural.describe(weave)
        return replace(inner, name=f"identity-aware({inner.name})")


@dataclass(frozen=True, slots=True)
class Composite:
    """As bad as the worst of `components`.

    The format withholds the identity context from components, so an `IdentityAware` among them is
    always broken. Put the composite inside the `IdentityAware` instead.
    """

    name: str
    components: tuple[Pattern, ...]

    def coherence(
        self, weave: Weave, context: IdentityContext | None = None, about: str | None = None
    ) -> Coherence:
        broken: list[Broken] = []
        degraded: list[Degraded] = []
        for component in self.components:
            match part := component.coherence(weave, None, about):
                case Broken():
                    broken.append(part)
                case Degraded():
                    degraded.append(part)
                case Coherent():
                    pass
                case _:
                    assert_never(part)
        if broken:
            return Broken("; ".join(part.reason for part in broken))
        if degraded:
            surfaces = tuple(s for part in degraded for s in part.degraded_surfaces)
            return Degraded(surfaces, "; ".join(part.reason for part in degraded))
        return Coherent()

    def describe(self, weave: Weave) -> Descriptor:
        parts = [component.describe(weave) for component in self.components]
        needs = (need for part in parts for need in part.strand_requirements)
        return Descriptor(
            self.name,
            tuple(dict.fromkeys(s for part in parts for s in part.protected_surfaces)),
            tuple(dict.fromkeys(c for part in parts for c in part.channels_required)),
            requirements((need.kind, c) for need in needs for c in need.required_on_channels),
        )
