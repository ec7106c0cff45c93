"""Committed bytes in memory. Nothing gets in without matching the committed hash."""

from collections import OrderedDict
from contextlib import suppress
from weakref import WeakValueDictionary

from blake3 import blake3

from coven_threads import manifest_entry_hasher
from wardfs import meanwhile, paths
from wardfs.errors import StoreBroken
from wardfs.store.catalog import Surface
from wardfs.store.files.vault import Vault
from wardfs.store.texts.contents import Contents
from wardfs.text import Bytes, argument, visible

_CACHE_BYTES = 32 << 20
_OVERHEAD = 4096  # two hashers
_MOST_CACHED = 1024  # a small text is soon loaded again, and costs more than its size to keep


def thread_surface(path: str) -> str:
    """The core's name for a path. Its hashes need valid UTF-8."""
    return paths.encode(path).decode("utf-8", "backslashreplace")


class Body:
    """One version and the appends that followed it. It only ever grows.

    A reader keeps the body that was current when it opened the file. That is its snapshot.
    """

    __slots__ = ("__weakref__", "_content", "_entry", "data")

    def __init__(self, path: str, data: Bytes) -> None:
        self.data = bytearray(len(data))  # grown by pieces, it leaves holes as large as itself
        self._content = blake3()
        self._entry = manifest_entry_hasher(thread_surface(path))
        for start, end in meanwhile.pieces(0, len(data)):
            self.data[start:end] = piece = data[start:end]
            self._hash(piece)

    def hashes(self, appended: bytes = b"") -> tuple[bytes, bytes]:
        """The content hash and the manifest entry that it would have with `appended`."""
        return (
            self._content.copy().update(appended).digest(),
            self._entry.copy().update(appended).digest(),
        )

    def extend(self, appended: Bytes) -> None:
        self.data += appended
        self._hash(appended)

    def _hash(self, more: Bytes) -> None:
        self._content.update(more)
        self._entry.update(more)


class Bodies:
    def __init__(self, contents: Contents, vault: Vault) -> None:
        self._contents = contents
        self._vault = vault
        self._current: WeakValueDictionary[str, Body] = WeakValueDictionary()
        self._recent: OrderedDict[str, tuple[Body, int]] = OrderedDict()
        self._cached = 0
        self.unvouched: set[str] = set()  # neither the signature nor the ledger backs the hash

    def of(self, surface: Surface) -> Body:
        if recent := self._recent.get(surface.path):
            self._recent.move_to_end(surface.path)
            return recent[0]
        body = self._current.get(surface.path)
        if body is None:
            body = self._load(surface)
        self.put(surface.path, body)
        return body

    def is_current(self, path: str, body: Body) -> bool:
        return self._current.get(path) is body

    def put(self, path: str, body: Body) -> None:
        self.drop(path)
        cost = len(body.data) + _OVERHEAD
        self._current[path] = body
        self._recent[path] = (body, cost)
        self._cached += cost
        while self._cached - cost > _CACHE_BYTES or len(self._recent) > _MOST_CACHED:
            self._cached -= self._recent.popitem(last=False)[1][1]

    def drop(self, path: str) -> None:
        self._current.pop(path, None)
        if cached := self._recent.pop(path, None):
            self._cached -= cached[1]

    def _load(self, surface: Surface) -> Body:
        """Read a text from the vault or from history, whichever has the committed hash."""
        path = surface.path
        if path not in self.unvouched:
            with suppress(OSError):
                plain = Body(path, self._vault.read(path, surface.size, is_link=surface.is_link))
                if plain.hashes()[0] == surface.hash:
                    return plain
            stored = Body(path, self._contents.load(surface.content))
            if stored.hashes()[0] == surface.hash:
                return stored
        raise StoreBroken(
            f"{visible(surface.path)} has no intact copy of its current version. `wardfs reweave "
            f"{argument(surface.path)} --reason ...` goes back to the last one that has."
        )
