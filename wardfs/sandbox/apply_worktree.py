"""For `apply` in a linked worktree: a copy of the repository's folder, which lies outside the ward.

The command works on the copy, and its changes are carried back only once the ward's are committed.
"""

import os
import shutil
import stat
from collections.abc import Iterator
from contextlib import ExitStack, closing, suppress
from pathlib import Path

from wardfs import paths
from wardfs.errors import Refused, WardError
from wardfs.setup import transfer
from wardfs.setup.repository import Worktree
from wardfs.store.files.vault import Stamp, Vault, stamp_of
from wardfs.text import some, visible

CONFIG = "config"

_OBJECTS = "objects"
# All else, such as hooks, could make git run a program outside the sandbox, and is left out.
_SHARED = (
    _OBJECTS,
    "refs",
    "logs",
    "reftable",
    "rr-cache",
    "lfs",
    "packed-refs",
    "shallow",
    CONFIG,
)
_LINKS = ("commondir", "gitdir", "config.worktree", "modules")
_LONGEST_CONFIG = 1 << 20


class WorktreeCopy:
    def __init__(self, worktree: Worktree, copy: Path, stack: ExitStack) -> None:
        self.place, self.copy = worktree.shared, copy
        self.changed: list[str] = []
        self.left_out: list[str] = []
        self._own = str(worktree.own.relative_to(worktree.shared))
        self._was: dict[str, tuple[Stamp, Stamp]] = {}  # of each file, and of its copy
        self._folders: list[str] = []
        copy.mkdir(0o700)
        self._real, self._copy = (
            stack.enter_context(closing(Vault(p))) for p in (self.place, copy)
        )

    def weight(self) -> int:
        return sum(transfer.weight(found) for _, found in _walk(self._real))

    def fill(self, user: tuple[int, int] | None) -> None:
        for path, found in _walk(self._real):
            target = transfer.at(self.copy, path)
            with suppress(FileNotFoundError):  # it has gone since
                if stat.S_ISDIR(found.st_mode):
                    os.mkdir(target)
                    self._folders.append(path)
                elif stat.S_ISLNK(found.st_mode):
                    os.symlink(os.readlink(transfer.at(self.place, path)), target)
                elif stat.S_ISREG(found.st_mode):
                    _transcribe(self._real, path, self._copy, path, user)
                    self._was[path] = stamp_of(found), stamp_of(os.lstat(target))
                    continue
                if user:
                    os.lchown(target, *user)
        if user:
            os.chown(self.copy, *user)

    def settings(self) -> tuple[bytes, bytes]:
        """The repository's config, and the copy's."""
        return _config(self._real), _config(self._copy)

    def pack(self) -> None:
        """Once the command is dead: find what it changed."""
        now = {p: stamp_of(s) for p, s in _walk(self._copy) if stat.S_ISREG(s.st_mode)}
        for path in sorted({*now, *self._was}):
            if now.get(path) != (self._was[path][1] if path in self._was else None):
                (self.changed if self._is_carried(path) else self.left_out).append(path)
        if CONFIG in self.changed and len(self.settings()[1]) == _LONGEST_CONFIG:
            raise Refused("Nothing was changed: the command left a git config too long to show.")

    def must_be_as_copied(self) -> None:
        """Refuse if git, in any worktree, has meanwhile changed what the command changed."""
        moved = []
        for path in self.changed:
            found, was = self._real.lstat(path), self._was.get(path)
            is_same = (found and stamp_of(found)) == (was and was[0])
            if not paths.is_within(path, _OBJECTS) and (not is_same or self._is_locked(path)):
                moved.append(path)
        if moved:
            raise Refused(
                f"Nothing was changed: while the command ran, git changed {some(moved)} in "
                f"{visible(str(self.place))}. Run it again."
            )

    def carry_back(self) -> None:
        """Objects go first, so that no branch ever names a commit that is not there."""
        kept = {path for path in self.changed if _is_file(self._copy, path)}
        # No object is deleted: another worktree may have come to need it.
        gone = [p for p in self.changed if p not in kept and not paths.is_within(p, _OBJECTS)]
        try:
            for path in sorted(kept, key=lambda p: (not paths.is_within(p, _OBJECTS), p)):
                self._put(path)
            for path in gone:
                with suppress(FileNotFoundError), self._real.at(path) as (folder, name):
                    os.unlink(name, dir_fd=folder)
        except OSError as error:
            raise WardError(
                f"The ward's files were changed, but git's records in {visible(str(self.place))} "
                f"only in part: {error.strerror}. Mend that, and look at `git status`."
            ) from error
        for path in reversed(self._folders):  # git takes an empty rebase-merge for a rebase
            if self._is_carried(path) and not self._copy.lstat(path):
                with suppress(OSError), self._real.at(path) as (folder, name):
                    os.rmdir(name, dir_fd=folder)

    def _put(self, path: str) -> None:
        """Replace a file as git does, by way of its lock."""
        top = self.place.stat()
        owner = (top.st_uid, top.st_gid) if os.geteuid() == 0 else None
        for each in sorted(paths.folders_of(path), key=len):
            with self._real.at(each) as (folder, name), suppress(FileExistsError):
                os.mkdir(name, dir_fd=folder)
                if owner:
                    os.chown(name, *owner, dir_fd=folder, follow_symlinks=False)
        _transcribe(self._copy, path, self._real, f"{path}.lock", owner)
        self._real.rename(f"{path}.lock", path)

    def _is_locked(self, path: str) -> bool:
        return self._real.lstat(f"{path}.lock") is not None

    def _is_carried(self, path: str) -> bool:
        is_own = paths.is_within(path, self._own)
        parts = path.removeprefix(f"{self._own}/").split("/")
        if path.endswith((".lock", "alternates")) or parts[0] in _LINKS:
            return False
        return is_own or parts[0] in _SHARED


def _walk(tree: Vault) -> Iterator[tuple[str, os.stat_result]]:
    return tree.walk("", lambda _: True)


def _is_file(tree: Vault, path: str) -> bool:
    return (found := tree.lstat(path)) is not None and stat.S_ISREG(found.st_mode)


def _config(tree: Vault) -> bytes:
    return tree.read(CONFIG, _LONGEST_CONFIG) if _is_file(tree, CONFIG) else b""


def _transcribe(
    source: Vault, path: str, target: Vault, name: str, owner: tuple[int, int] | None
) -> None:
    """Copy a file with its time, by which git judges whether to trust its index."""
    with (
        open(source.open(path, os.O_RDONLY), "rb") as old,
        open(target.open(name, os.O_WRONLY | os.O_CREAT | os.O_EXCL), "wb") as new,
    ):
        shutil.copyfileobj(old, new)
        new.flush()
        found = os.fstat(old.fileno())
        os.fchmod(new.fileno(), found.st_mode & 0o777)
        os.utime(new.fileno(), ns=(found.st_atime_ns, found.st_mtime_ns))
        if owner:
            os.fchown(new.fileno(), *owner)
