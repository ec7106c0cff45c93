"""Hashes that bind content to the name of its surface, and one root over many of them."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Self
from uuid import UUID

from blake3 import blake3

from .hashing import LEAF_DOMAIN, merkle_root


def manifest_entry_hasher(surface: str) -> blake3:
    """A hasher that lacks only the content: feed it that, and its digest is the entry."""
    return blake3(LEAF_DOMAIN + b"manifest-entry\n" + surface.encode() + b"\0")


@dataclass(frozen=True, slots=True)
class Manifest:
    id: UUID
    entries: Mapping[str, bytes] = field(default_factory=dict)

    def record(self, surface: str, content: bytes) -> Self:
        """A copy in which `content` is what `surface` should hold."""
        return replace(self, entries={**self.entries, surface: _entry(surface, content)})

    def verifies(self, surface: str, content: bytes) -> bool:
        return self.entries.get(surface) == _entry(surface, content)

    @property
    def root(self) -> bytes:
        entries = sorted(self.entries.items())
        return merkle_root(surface.encode() + b"\0" + entry for surface, entry in entries)


def _entry(surface: str, content: bytes) -> bytes:
    return manifest_entry_hasher(surface).update(content).digest()
