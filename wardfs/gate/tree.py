"""What the mount shows: the committed surfaces, laid over the vault's free files."""

import os
import stat

from wardfs import paths
from wardfs.gate.in_force import InForce
from wardfs.gate.integrity.tension import is_planted
from wardfs.store.catalog import Surface
from wardfs.store.store import Store
from wardfs.store.texts.bodies import Body

__all__ = ["Body", "Surface", "Tree"]


class Tree:
    def __init__(self, store: Store, in_force: InForce) -> None:
        self._in_force = in_force
        self._store = store
        self.surface = store.catalog.get
        self.is_link = store.catalog.is_link
        self.body = store.bodies.of
        self.is_current = store.bodies.is_current
        self.inode = store.mirror.inode

    def find(self, path: str) -> Surface | os.stat_result | None:
        if surface := self.surface(path):
            return surface
        found = self._store.vault.lstat(path)
        if found is not None and stat.S_ISDIR(found.st_mode):
            return found
        if self._store.catalog.names_in(path):
            return _missing_folder()
        if found is None or is_planted(self._store, self._in_force.policy, path, found):
            return None
        return found

    def names(self, folder: str) -> set[str]:
        """The names that may be in a folder. `find` has the last word on each."""
        names = self._store.catalog.names_in(folder).union(self._store.vault.names(folder))
        return names if folder else names - {paths.NOTICE_FOLDER}

    def space(self) -> os.statvfs_result:
        with self._store.vault.opened("", os.O_PATH) as top:
            return os.statvfs(top)


def _missing_folder() -> os.stat_result:
    """A stand-in for a folder that is gone from the vault, so that its surfaces can be read."""
    fields = (stat.S_IFDIR | 0o755, 0, 0, 2, os.geteuid(), os.getegid(), 0, 0, 0, 0)
    extra = ("st_atime_ns", "st_mtime_ns", "st_ctime_ns", "st_blocks", "st_rdev")
    return os.stat_result(fields, dict.fromkeys(extra, 0))
