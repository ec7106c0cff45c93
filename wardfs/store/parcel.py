"""The free files of an `apply`, which follow its commit as the vault's surfaces do.

Their parcel is put in one known place, and the commit's transaction notes that it is owed. Each
step can be made twice, so after a crash all are made again.
"""

import io
import json
import logging
import os
import shutil
import stat
from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from blake3 import blake3

from wardfs import disk, paths
from wardfs.errors import WardError
from wardfs.messages.apply import State, Step
from wardfs.store.files.vault import Vault
from wardfs.store.store import Store

log = logging.getLogger(__name__)

_OWED = "owed.json"
_CHUNK = 1 << 20


def state_of(
    tree: Vault, path: str, copy: BinaryIO | None = None
) -> Generator[None, None, State | None]:
    """Hash what stands at a path, a chunk a step. `copy` gets the very bytes hashed."""
    if (found := tree.lstat(path)) is None:
        return None
    mode, digest = found.st_mode & 0o777, blake3()
    if stat.S_ISDIR(found.st_mode):
        return State(kind="folder", mode=mode)
    with _content(tree, path, found) as source:
        if source is None:
            return State(kind="special")
        while chunk := source.read(_CHUNK):
            digest.update(chunk)
            if copy:
                copy.write(chunk)
            yield
    if stat.S_ISLNK(found.st_mode):
        return State(kind="symlink", hash=digest.hexdigest())
    return State(kind="file", mode=mode, hash=digest.hexdigest())


@contextmanager
def _content(tree: Vault, path: str, found: os.stat_result) -> Iterator[BinaryIO | None]:
    if stat.S_ISLNK(found.st_mode):
        with tree.at(path) as (folder, name):
            yield io.BytesIO(os.readlink(name, dir_fd=folder))
    elif stat.S_ISREG(found.st_mode):
        with open(tree.open(path, os.O_RDONLY), "rb") as source:
            yield source
    else:
        yield None


class Delivery:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._place = store.vault.location.with_name("applying")

    def prepare(self, parcel: Path, steps: dict[int, Step]) -> None:
        """Take from the parcel what its free files and folders need. `steps` are by number."""
        self.discard()
        parcel.rename(self._place)
        owed = json.dumps({number: step.model_dump() for number, step in steps.items()})
        disk.replace(self._place / _OWED, owed.encode(), 0o600)
        with closing(Vault(self._place.parent)) as state:
            for each in (self._place.name, ""):
                state.sync(each)

    def owe(self) -> None:
        """Note, inside the commit, that these steps are due."""
        self._store.db.rows("REPLACE INTO meta VALUES ('applying', '')")

    def discard(self) -> None:
        (self._place / _OWED).unlink(missing_ok=True)
        shutil.rmtree(self._place, ignore_errors=True)

    def finish(self) -> list[str]:
        """Make what is owed. Returns a line for each step that the vault would not take."""
        store, troubles = self._store, []
        if store.db.row("SELECT 1 FROM meta WHERE key = 'applying'") is None:
            return []
        steps: dict[str, Step] = {}
        with suppress(FileNotFoundError):
            owed = json.loads((self._place / _OWED).read_bytes())
            steps = {number: Step.model_validate(step) for number, step in owed.items()}
        forwards = list(steps.items())
        rounds = (self._clear, forwards[::-1]), (self._put, forwards), (self._seal, forwards[::-1])
        for make, ordered in rounds:
            for number, step in ordered:
                try:
                    make(self._place / number, step)
                except OSError as error:
                    troubles.append(f"{step.path!r} was not brought back: {error.strerror}.")
                    log.warning("%s", troubles[-1])
        for folder in {paths.split(step.path)[0] for step in steps.values()}:
            with suppress(OSError):
                store.vault.sync(folder)
        self.discard()
        with suppress(WardError), store.db.transaction():
            store.db.rows("DELETE FROM meta WHERE key = 'applying'")
        with suppress(WardError, OSError):
            store.settle()
        return troubles

    def _clear(self, _: Path, step: Step) -> None:
        """Take away what stands at a name. A folder stays if something has been put in it since."""
        store, before, after = self._store, step.before, step.after
        found = store.vault.lstat(step.path)
        was_folder = before is not None and before.kind == "folder"
        if found is None or before is None or stat.S_ISDIR(found.st_mode) != was_folder:
            return
        if was_folder and not (after and after.kind == "folder"):
            if not store.vault.names(step.path):
                store.mirror.remove_folder(step.path)
        elif not was_folder and (after is None or after.kind == "folder"):
            with store.mirror.writable_folder(step.path) as (folder, name):
                os.unlink(name, dir_fd=folder)

    def _put(self, content: Path, step: Step) -> None:
        store, after = self._store, step.after
        if after is None:
            return
        nearest = (store.vault.lstat(p) for p in (step.path, *paths.folders_of(step.path), ""))
        like = next(found for found in nearest if found is not None)
        if after.kind == "folder":
            store.mirror.make_folders(f"{step.path}/_", like.st_uid, like.st_gid)
        elif store.catalog.get(step.path):
            store.catch_up(step.path)  # it had to wait for a folder to leave its place
        elif os.path.lexists(content):
            with suppress(PermissionError):
                os.lchown(content, like.st_uid, like.st_gid)
            store.mirror.make_folders(step.path, like.st_uid, like.st_gid)
            with store.mirror.writable_folder(step.path) as (folder, name):
                os.rename(content, name, dst_dir_fd=folder)

    def _seal(self, _: Path, step: Step) -> None:
        if step.after and step.after.kind == "folder":
            with self._store.vault.opened(step.path, os.O_PATH | os.O_DIRECTORY) as folder:
                special = os.fstat(folder).st_mode & (stat.S_ISGID | stat.S_ISVTX)
                os.chmod(f"/proc/self/fd/{folder}", step.after.mode | special)
