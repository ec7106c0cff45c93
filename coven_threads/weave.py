"""One familiar's threads, indexed by surface, with the pattern that judges them."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from typing import Self
from uuid import UUID

from .hashing import merkle_root
from .leaf import leaf
from .pattern import Pattern
from .thread import Thread


class DuplicateThread(ValueError):
    """Two threads bind the same writer to the same surface."""

    def __init__(self, surface: str, writer: str) -> None:
        super().__init__(f"{surface!r} has two threads for {writer!r}")
        self.surface, self.writer = surface, writer


class TopologyChanged(ValueError):
    """An update changed which writers are bound to which surfaces."""


@dataclass(frozen=True, slots=True)
class Weave:
    """`threads` may come in any order, and are kept sorted by surface and then writer."""

    id: UUID
    familiar_id: UUID
    threads: tuple[Thread, ...]
    pattern: Pattern
    coven_ref: UUID | None = None
    _index: dict[str, dict[str, Thread]] = field(init=False, repr=False, compare=False)
    _hash: bytes | None = field(init=False, repr=False, compare=False)

    def __post_init__(self) -> None:
        threads = tuple(sorted(self.threads, key=_binding))
        index: dict[str, dict[str, Thread]] = {}
        for thread in threads:
            writers = index.setdefault(thread.surface, {})
            if thread.writer in writers:
                raise DuplicateThread(thread.surface, thread.writer)
            writers[thread.writer] = thread
        object.__setattr__(self, "threads", threads)
        object.__setattr__(self, "_index", index)
        object.__setattr__(self, "_hash", None)

    @property
    def hash(self) -> bytes:
        """The Merkle root of the threads. Computed on first use; a verdict never needs it."""
        root = self._hash
        if root is None:
            root = merkle_root(leaf(thread) for thread in self.threads)
            object.__setattr__(self, "_hash", root)
        return root

    @property
    def surfaces(self) -> Iterable[str]:
        return self._index.keys()

    def has(self, surface: str) -> bool:
        return surface in self._index

    def threads_on(self, surface: str) -> Iterable[Thread]:
        return self._index.get(surface, {}).values()

    def thread(self, surface: str, writer: str) -> Thread | None:
        return self._index.get(surface, {}).get(writer)

    def update(self, edit: Callable[[Thread], Thread]) -> Self:
        """A copy with `edit` applied to every thread. It may not grant or withdraw a binding."""
        threads = tuple(edit(thread) for thread in self.threads)
        if sorted(map(_binding, threads)) != list(map(_binding, self.threads)):
            raise TopologyChanged("an update cannot rebind surfaces or writers: build a new weave")
        return replace(self, threads=threads)


def _binding(thread: Thread) -> tuple[str, str]:
    return thread.surface, thread.writer
