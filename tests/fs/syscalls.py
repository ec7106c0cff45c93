"""System calls that the `os` module lacks."""

import ctypes
import os

NOREPLACE, EXCHANGE, WHITEOUT = 1, 2, 4
KEEP_SIZE, PUNCH_HOLE, COLLAPSE_RANGE, ZERO_RANGE = 1, 2, 8, 16
_AT_FDCWD, _AT_SYMLINK_FOLLOW = -100, 0x400

_libc = ctypes.CDLL(None, use_errno=True)


def rename(source, target, flags):
    _check(_libc.renameat2(_AT_FDCWD, os.fsencode(source), _AT_FDCWD, os.fsencode(target), flags))


def link_descriptor(descriptor, target):
    source = f"/proc/self/fd/{descriptor}".encode()
    _check(_libc.linkat(_AT_FDCWD, source, _AT_FDCWD, os.fsencode(target), _AT_SYMLINK_FOLLOW))


def fallocate(descriptor, mode, offset, length):
    """Unlike `os.posix_fallocate`, this does not fall back on writing."""
    _check(_libc.fallocate64(descriptor, mode, ctypes.c_int64(offset), ctypes.c_int64(length)))


def _check(result):
    if result:
        raise OSError(code := ctypes.get_errno(), os.strerror(code))
