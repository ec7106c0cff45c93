"""Attributes as the kernel takes them, and how long it may keep them."""

import errno
import os
import stat

import pyfuse3
from pyfuse3 import EntryAttributes

from wardfs.fs.nodes import Node
from wardfs.gate.change import Meta
from wardfs.gate.tree import Surface

# Every change comes through this daemon, which tells the kernel what to drop.
CACHED_SECONDS = 60


def drop_attributes(node: Node) -> None:
    """Only attributes: dropping pages from inside a handler deadlocks, beyond `kill -9`."""
    try:
        pyfuse3.invalidate_inode(node.id, attr_only=True)
    except OSError as error:
        # The kernel has forgotten the node, or has not yet greeted us and so has cached nothing.
        if error.errno not in (errno.ENOENT, errno.ENOSYS):
            raise


def of_stat(node: Node, found: os.stat_result) -> EntryAttributes:
    entry = EntryAttributes()
    entry.st_ino = node.id
    entry.entry_timeout = entry.attr_timeout = CACHED_SECONDS
    entry.st_mode = found.st_mode
    entry.st_nlink = found.st_nlink
    entry.st_uid = found.st_uid
    entry.st_gid = found.st_gid
    entry.st_rdev = found.st_rdev
    entry.st_size = found.st_size
    entry.st_blocks = found.st_blocks
    entry.st_atime_ns = found.st_atime_ns
    entry.st_mtime_ns = found.st_mtime_ns
    entry.st_ctime_ns = found.st_ctime_ns
    return entry


def of_surface(node: Node, surface: Surface, size: int) -> EntryAttributes:
    entry = _entry(node, stat.S_IFREG | surface.mode, surface.uid, surface.gid, size)
    entry.entry_timeout = entry.attr_timeout = CACHED_SECONDS
    entry.st_atime_ns = surface.atime
    entry.st_mtime_ns = surface.mtime
    entry.st_ctime_ns = surface.ctime
    return entry


def uncached(node: Node, file_type: int, meta: Meta, size: int, now: int) -> EntryAttributes:
    """For what is not committed: the kernel must ask again each time."""
    uid = os.geteuid() if meta.uid is None else meta.uid
    gid = os.getegid() if meta.gid is None else meta.gid
    entry = _entry(node, file_type | (meta.mode or 0), uid, gid, size)
    entry.entry_timeout = entry.attr_timeout = 0
    entry.st_atime_ns = now if meta.atime is None else meta.atime
    entry.st_mtime_ns = now if meta.mtime is None else meta.mtime
    entry.st_ctime_ns = now
    return entry


def _entry(node: Node, mode: int, uid: int, gid: int, size: int) -> EntryAttributes:
    entry = EntryAttributes()
    entry.st_ino = node.id
    entry.st_mode = mode
    entry.st_uid = uid
    entry.st_gid = gid
    entry.st_size = size
    entry.st_blocks = -(-size // 512)
    return entry
