"""Lays a mount over the same folder in a sandbox, as a bare script: attach.py FD FOLDER DEV.

FD is the sandbox's mount namespace. It takes no privilege: a user is root of the user namespace
that owns it, and may there take a copy of the mounts outside. DEV is the mount's MAJOR:MINOR.
"""

import ctypes
import fcntl
import os
import sys

_GET_OWNER = 0xB701  # NS_GET_USERNS
_NEW_MOUNTS = 0x20000
_OPEN_TREE, _MOVE_MOUNT = 428, 429  # the same on every architecture
_HERE, _CLONE, _NO_FOLLOW, _FROM_DESCRIPTOR = -100, 1, 0x100, 4


def checked(result: int) -> int:
    if result < 0:
        sys.exit(os.strerror(ctypes.get_errno()))
    return result


def main() -> None:
    libc = ctypes.CDLL(None, use_errno=True)
    mounts, folder = int(sys.argv[1]), os.fsencode(sys.argv[2])
    owner = fcntl.ioctl(mounts, _GET_OWNER)
    if not os.path.samestat(os.fstat(owner), os.stat("/proc/self/ns/user")):
        checked(libc.setns(owner, 0))
        checked(libc.unshare(_NEW_MOUNTS))
    copy = checked(libc.syscall(_OPEN_TREE, _HERE, folder, _CLONE | _NO_FOLLOW))
    device = os.fstat(copy).st_dev
    if f"{os.major(device)}:{os.minor(device)}" != sys.argv[3]:  # this is the bare folder
        sys.exit("it has gone again")
    checked(libc.setns(mounts, 0))
    checked(libc.syscall(_MOVE_MOUNT, copy, b"", _HERE, folder, _FROM_DESCRIPTOR))


if __name__ == "__main__":
    main()
