"""The current version of every surface. It, not the vault, says which surfaces exist."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from wardfs import paths
from wardfs.store.database import Database
from wardfs.store.modes import LINK_MODE


class Surface(NamedTuple):
    path: str
    version: int
    content: int
    hash: bytes
    size: int
    mode: int
    uid: int
    gid: int
    atime: int
    mtime: int
    ctime: int
    manifest_entry: bytes
    signature: bytes
    marker: bytes
    seq: int  # the ledger event that vouches for this version
    woven: int  # when its threads were made

    @property
    def is_link(self) -> bool:
        return self.mode == LINK_MODE

    def signed_part(self, ward_id: str) -> bytes:
        """What its signature is over."""
        said = f"{ward_id} {self.version} {self.hash.hex()} ".encode() + paths.encode(self.path)
        return b"symlink " + said if self.is_link else said


_TYPES = list(Surface.__annotations__.values())[1:]
_SAVE = f"REPLACE INTO surfaces VALUES ({', '.join('?' * len(Surface._fields))})"


def surface_of(row: tuple[Any, ...]) -> Surface:
    """Make a row a `Surface`, checking its types: damage must not get as far as the kernel."""
    path, *rest = row
    if list(map(type, rest)) != _TYPES:
        raise TypeError("a column of `surfaces` holds the wrong kind of value")
    return Surface(paths.decode(path), *rest)


class Catalog:
    """The surfaces, in memory and in their table. `save` and `delete` write inside a transaction;
    `put` and `drop` follow once it commits."""

    def __init__(self, db: Database) -> None:
        self._db = db
        self._surfaces: dict[str, Surface] = {}
        self._folders: dict[str, set[str]] = {}
        self.get = self._surfaces.get
        for row in db.rows("SELECT * FROM surfaces"):
            self.put(surface_of(row))

    def __iter__(self) -> Iterator[Surface]:
        return iter(list(self._surfaces.values()))

    def __len__(self) -> int:
        return len(self._surfaces)

    def is_link(self, path: str) -> bool:
        surface = self._surfaces.get(path)
        return surface is not None and surface.is_link

    def names_in(self, folder: str) -> set[str]:
        """The surfaces, and the folders on the way to one, that stand directly in `folder`."""
        return self._folders.get(folder, set())

    def below(self, folder: str) -> Iterator[Surface]:
        waiting = [folder]
        while waiting:
            folder = waiting.pop()
            for name in sorted(self.names_in(folder)):
                path = paths.join(folder, name)
                if surface := self._surfaces.get(path):
                    yield surface
                else:
                    waiting.append(path)

    def save(self, surface: Surface) -> None:
        self._db.rows(_SAVE, paths.encode(surface.path), *surface[1:])

    def delete(self, path: str) -> None:
        self._db.rows("DELETE FROM surfaces WHERE path = ?", paths.encode(path))

    def put(self, surface: Surface) -> None:
        path = surface.path
        known = path in self._surfaces
        self._surfaces[path] = surface
        while path and not known:
            path, name = paths.split(path)
            known = path in self._folders
            self._folders.setdefault(path, set()).add(name)

    def drop(self, path: str) -> None:
        del self._surfaces[path]
        while path and path not in self._folders and path not in self._surfaces:
            path, name = paths.split(path)
            self._folders[path].discard(name)
            if not self._folders[path]:
                del self._folders[path]
