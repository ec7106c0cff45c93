"""Lends the large folders of free files to `apply`'s copy, so that they need not be copied.

The copy becomes the upper layer of an overlay on the vault. The command reads a lent file from the
vault, and the kernel copies it up at the first write, so the vault is never written. Whatever the
copy does not lend is hidden, by the overlay's own marks: a *whiteout* stands for a name that is
gone, and an *opaque* folder hides the vault's folder of that name. Afterwards the same marks say
what the command has removed.

An unprivileged overlay cannot rename a lent folder. So small folders are copied as ever, and so is
any that the command line names.
"""

import os
import re
import stat
import subprocess
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Set

from wardfs import paths
from wardfs.setup import transfer
from wardfs.store.files.vault import Vault

Scan = dict[str, os.stat_result]  # each folder comes before what is in it

_COPIED_ANYWAY = 2 << 20  # of `transfer.weight`: about 500 small files
# What git would run stays as it was when the owner was warned of it.
_NEVER_LENT = (".git/config", ".git/hooks")
_KINDS = (stat.S_IFREG, stat.S_IFDIR, stat.S_IFLNK)
_MARKS = "user.overlay."
_OPAQUE = f"{_MARKS}opaque"
_PATIENCE = 30  # seconds


def to_lend(free: Scan, owner: tuple[int, int], command: Iterable[str]) -> Scan:
    """Choose among the free files. The kernel could not copy up one that is not the owner's."""
    weights, foreign = Counter[str](), set[str]()
    for path, found in free.items():
        weights[top := path.partition("/")[0]] += transfer.weight(found)
        if (found.st_uid, found.st_gid) != owner:
            foreign.add(top)
    large, room = set[str](), _COPIED_ANYWAY
    for top, weight in reversed(weights.most_common()):
        if (room := room - weight) < 0 and top not in foreign:
            large.add(top)
    named = {
        name for word in command for name in (*word.split("/"), *re.findall(r"[\w.+-]+", word))
    }
    lent: Scan = {}
    for path, found in free.items() if large else ():
        folder, _, name = path.rpartition("/")
        is_named = name in named and stat.S_ISDIR(found.st_mode)
        is_fit = stat.S_IFMT(found.st_mode) in _KINDS and not is_named and path not in _NEVER_LENT
        if is_fit and (folder in lent if folder else path in large):
            lent[path] = found
    return lent


def is_whiteout(found: os.stat_result) -> bool:
    return stat.S_ISCHR(found.st_mode) and not found.st_rdev


class Overlay:
    def __init__(self, vault: Vault, copy: Vault, lent: Scan) -> None:
        self.lent = lent
        self._vault, self._copy = vault, copy
        self._box = copy.location.parent
        self.layers = vault.location, copy.location, self._box / "work"

    def works(self) -> bool:
        """Try one. It takes bubblewrap 0.11, Linux 5.11 and a disk that is no overlay itself."""
        upper, work, place = (self._box / f"trial-{name}" for name in ("upper", "work", "place"))
        try:
            for folder in (upper, work, place, self.layers[2]):
                folder.mkdir(0o700)
            os.setxattr(place, _OPAQUE, b"y")
            os.mknod(upper / "gone", stat.S_IFCHR)
            layers = ("--overlay-src", self._vault.location, "--overlay", upper, work, place)
            trial = ["bwrap", "--ro-bind", "/", "/", *map(str, layers), "--cap-drop", "ALL", "true"]
            subprocess.run(trial, capture_output=True, timeout=_PATIENCE, check=True)
        except (OSError, subprocess.SubprocessError):
            return False
        return True

    def in_sight(self, names: Iterable[str]) -> list[str]:
        """Those of the vault's names that would show through, though they are not lent."""
        others = (path for path in names if path not in self.lent)
        return [path for path in others if "/" not in path or paths.split(path)[0] in self.lent]

    def hide(self, path: str) -> None:
        """Keep what the vault has at this name out of sight, once the copy is filled."""
        found = self._copy.lstat(path)
        if found is None:
            with self._copy.at(path) as (folder, name):
                os.mknod(name, stat.S_IFCHR, dir_fd=folder)
        elif stat.S_ISDIR(found.st_mode):
            with self._copy.pinned(path) as pinned:
                os.setxattr(pinned, _OPAQUE, b"y")

    def removed(self, left: Mapping[str, os.stat_result], whiteouts: Set[str]) -> Iterator[str]:
        """The lent names that the command has taken away, given all that it left in the copy."""
        cut = {path for path in self.lent.keys() & left if self._hides(path, left[path])}
        cut |= self.lent.keys() & whiteouts
        for path in self.lent if cut else ():
            if path in cut or path.rpartition("/")[0] in cut:
                cut.add(path)
                if path not in left:
                    yield path

    def unmark(self, file: str) -> None:
        """Take the overlay's notes off a file that is to go into the vault. It must be writable."""
        for name in os.listxattr(file):
            if name.startswith(_MARKS):
                os.removexattr(file, name)

    def _hides(self, path: str, found: os.stat_result) -> bool:
        """Does this keep all that was lent below it out of sight?"""
        if not stat.S_ISDIR(found.st_mode):
            return stat.S_ISDIR(self.lent[path].st_mode)
        with self._copy.pinned(path) as pinned:
            return _OPAQUE in os.listxattr(pinned) and os.getxattr(pinned, _OPAQUE) == b"y"
