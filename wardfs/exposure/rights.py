"""What another user may do to a path, going by owners, modes and ACLs."""

import grp
import os
import pwd
import stat
import struct
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

_MOST_LINKS = 40
_ACL_USER, _ACL_OWN_GROUP, _ACL_GROUP = 2, 4, 8


@dataclass(frozen=True, slots=True)
class Account:
    uid: int
    name: str
    groups: frozenset[int]
    home: Path | None

    @classmethod
    def of(cls, uid: int) -> "Account":
        try:
            user = pwd.getpwuid(uid)
        except KeyError:
            return cls(uid, str(uid), frozenset({uid}), None)
        groups = frozenset(os.getgrouplist(user.pw_name, user.pw_gid))
        return cls(uid, user.pw_name, groups, Path(user.pw_dir))

    def is_in(self, group: str) -> bool:
        with suppress(KeyError):
            return grp.getgrnam(group).gr_gid in self.groups
        return False

    def may(self, path: Path | str, right: int) -> bool:
        """Whether it has os.R_OK, W_OK or X_OK. An owner has all three: it can change the mode."""
        found = os.stat(path)
        if self.uid in (0, found.st_uid) or found.st_mode & right:
            return True
        if not found.st_mode >> 3 & right:  # the group's bits, or the mask of an ACL
            return False
        try:
            entries = struct.iter_unpack("<HHI", os.getxattr(path, "system.posix_acl_access")[4:])
        except OSError:
            return found.st_gid in self.groups
        return any(
            (tag, who) == (_ACL_USER, self.uid)
            or (tag == _ACL_GROUP and who in self.groups)
            or (tag == _ACL_OWN_GROUP and found.st_gid in self.groups)
            for tag, rights, who in entries
            if rights & right
        )

    def reads(self, file: Path) -> bool:
        real = file.resolve()
        return self.may(real, os.R_OK) and all(self.may(each, os.X_OK) for each in real.parents)

    def rules(self, folder: Path) -> bool:
        """May it rename the entries of others? In a sticky folder, such as /tmp, only the owner."""
        if not os.path.exists(folder):
            return False
        if (found := folder.stat()).st_mode & stat.S_ISVTX:
            return self.uid in (0, found.st_uid)
        return self.may(folder, os.W_OK)

    def replaces(self, path: Path) -> Path | None:
        """The first folder on the way to `path` in which this user could swap the next step."""
        for step in way(path):
            is_anothers = os.path.lexists(step) and step.lstat().st_uid != self.uid
            if self.rules(step.parent) or (not is_anothers and self.may(step.parent, os.W_OK)):
                return step.parent
        return None

    def changes(self, path: Path) -> Path | None:
        """What would let this user alter, replace or plant `path`."""
        is_open = os.path.exists(path) and self.may(path, os.W_OK)
        return self.replaces(path) or (path if is_open else None)


def way(path: Path) -> Iterator[Path]:
    """Each name that the kernel looks up to reach `path`, up to the first that is missing."""
    here, ahead, links = Path("/"), list(path.parts), 0
    while ahead and links < _MOST_LINKS:
        name = ahead.pop(0)
        if name.startswith("/") or name == "..":
            here = here.parent if name == ".." else Path("/")
            continue
        yield (step := here / name)
        if os.path.islink(step):
            ahead[:0], links = step.readlink().parts, links + 1
        elif os.path.isdir(step):
            here = step
        else:
            return
