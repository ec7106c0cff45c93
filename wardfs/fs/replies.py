"""What a call answers: attributes and how long the kernel may keep them, or an errno."""

import os
import stat
import time
from dataclasses import dataclass

from wardfs.gate.change import Meta
from wardfs.gate.tree import Surface

# Every change comes through this daemon, which tells the kernel what to drop.
_CACHED_SECONDS = 60


class CallFailed(OSError):
    """An errno that the mount chose to give, and so no failure of the disk."""

    def __init__(self, code: int) -> None:
        super().__init__(code, os.strerror(code))


@dataclass(slots=True)
class Stat:
    """Stands in for the `os.stat_result` of what is not looked at on a disk."""

    st_mode: int
    st_uid: int = 0
    st_gid: int = 0
    st_size: int = 0
    st_atime_ns: int = 0
    st_mtime_ns: int = 0
    st_ctime_ns: int = 0
    st_nlink: int = 1
    st_rdev: int = 0

    @property
    def st_blocks(self) -> int:
        return -(-self.st_size // 512)


@dataclass(slots=True)
class Attributes:
    inode: int
    stat: os.stat_result | Stat
    name_timeout: int = _CACHED_SECONDS
    stat_timeout: int = _CACHED_SECONDS


def of_surface(inode: int, surface: Surface, size: int, links: int = 1) -> Attributes:
    mode = surface.mode if surface.is_link else stat.S_IFREG | surface.mode
    times = surface.atime, surface.mtime, surface.ctime
    return Attributes(inode, Stat(mode, surface.uid, surface.gid, size, *times, links))


def uncached(inode: int, file_type: int, meta: Meta, size: int, links: int = 1) -> Attributes:
    """Attributes for what is not committed, which the kernel must ask for again each time."""
    mode, now = file_type | (meta.mode or 0), time.time_ns()
    uid = os.geteuid() if meta.uid is None else meta.uid
    gid = os.getegid() if meta.gid is None else meta.gid
    atime = now if meta.atime is None else meta.atime
    mtime = now if meta.mtime is None else meta.mtime
    return Attributes(inode, Stat(mode, uid, gid, size, atime, mtime, now, links), 0, 0)
