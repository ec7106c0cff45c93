"""Patterns that break the weave unless one surface carries exactly the pinned hash."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import islice

from .channels import Channel
from .failures import explain
from .identity import IdentityContext
from .pattern import Broken, Coherence, Coherent, Descriptor, requirements
from .strands import ContentHash, ManifestEntry, StrandKind
from .thread import Thread
from .weave import Weave

_NAME_CHANNELS = (Channel.MUTATION, Channel.SERIALIZATION)
_MANIFEST_CHANNELS = (Channel.FORCED, Channel.SERIALIZATION)


@dataclass(frozen=True, slots=True)
class NamePin:
    """Pins the content hash of the surface that names the familiar."""

    surface: str
    expected_hash: bytes
    description: str

    def coherence(
        self, weave: Weave, context: IdentityContext | None = None, about: str | None = None
    ) -> Coherence:
        fault = _fault(weave, self.surface, _NAME_CHANNELS, _content_hashes, self.expected_hash)
        return Broken(f"the name pin on {self.surface} fails: {fault}") if fault else Coherent()

    def describe(self, weave: Weave) -> Descriptor:
        needs = requirements((StrandKind.CONTENT_HASH, channel) for channel in _NAME_CHANNELS)
        name = f"familiar-name-invariant({self.surface})"
        return Descriptor(name, (self.surface,), _NAME_CHANNELS, needs)


@dataclass(frozen=True, slots=True)
class ManifestPin:
    """Pins a surface's manifest entry."""

    surface: str
    expected_entry_hash: bytes
    description: str

    def coherence(
        self, weave: Weave, context: IdentityContext | None = None, about: str | None = None
    ) -> Coherence:
        fault = _fault(weave, self.surface, _MANIFEST_CHANNELS, _entries, self.expected_entry_hash)
        return Broken(f"the manifest pin on {self.surface} fails: {fault}") if fault else Coherent()

    def describe(self, weave: Weave) -> Descriptor:
        kinds = (StrandKind.CONTENT_HASH, StrandKind.MANIFEST_ENTRY)
        needs = requirements((kind, Channel.FORCED) for kind in kinds)
        name = f"manifest-anchored-invariant({self.surface})"
        return Descriptor(name, (self.surface,), _MANIFEST_CHANNELS, needs)


def _fault(
    weave: Weave,
    surface: str,
    channels: tuple[Channel, ...],
    hashes: Callable[[Thread], list[bytes]],
    pinned: bytes,
) -> str | None:
    # A second thread or strand is a fault even if it agrees: a pin must name one authority.
    threads = list(islice(weave.threads_on(surface), 2))
    if len(threads) != 1:
        return "it has more than one thread" if threads else "it has no thread"
    for channel in channels:
        if failure := threads[0].failure(channel):
            return explain(failure)
    found = hashes(threads[0])
    if len(found) != 1:
        return f"its thread has {len(found)} strands of the pinned kind instead of one"
    if found[0] != pinned:
        return f"its thread carries {found[0].hex()} instead of {pinned.hex()}"
    return None


def _content_hashes(thread: Thread) -> list[bytes]:
    return [strand.value for strand in thread.strands if isinstance(strand, ContentHash)]


def _entries(thread: Thread) -> list[bytes]:
    return [strand.entry_hash for strand in thread.strands if isinstance(strand, ManifestEntry)]
