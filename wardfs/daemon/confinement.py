"""What a system ward's daemon gives up once it has mounted.

The vault's files belong to the familiar, and keep their owners and modes. So the daemon keeps the
four capabilities that make it any file's owner. They would be as good as root, so it also moves
into a root of its own, where nothing but its ward can be written, and no home or socket is found.
"""

import os
import pwd
import struct
from pathlib import Path

from wardfs import exposure, libc, mountpoint
from wardfs.home import Record
from wardfs.store.files.sandboxes import Sandboxes

_KEPT = {"CHOWN": 0, "DAC_OVERRIDE": 1, "FOWNER": 3, "FSETID": 4}
_SYSTEM = ("/usr", "/bin", "/lib", "/lib64", "/etc")
_DEVICES = ("/dev/null", "/dev/urandom")
_STAGE = Path("/dev/shm")  # any folder that holds nothing of what is wanted

_NEW_MOUNTS = 0x20000
_READ_ONLY, _NOSUID, _NODEV = 1, 2, 4  # the same for mount(2) and mount_setattr(2)
_BIND, _RECURSIVE, _PRIVATE, _DETACH = 1 << 12, 1 << 14, 1 << 18, 2
_MOUNT_SETATTR, _AT_RECURSIVE = 442, 0x8000  # the call has this number on every architecture
_DROP_BOUND, _SET_SECUREBITS, _NO_NEW_PRIVILEGES, _AMBIENT, _RAISE = 24, 28, 38, 47, 2
_NO_ROOT_AND_NO_FIXUP = 0b1111  # both locked. Without the second, access(2) ignores capabilities
_CAPABILITIES_V3 = 0x20080522


def enter(record: Record, account: pwd.struct_passwd, *, with_mount: bool = True) -> None:
    """Give up root's rights. Call it before any thread starts: capabilities are per thread."""
    last = int(Path("/proc/sys/kernel/cap_last_cap").read_text())
    _move_in(record, with_mount)
    libc.call("prctl", _SET_SECUREBITS, _NO_ROOT_AND_NO_FIXUP, 0, 0, 0)
    os.setgroups([])
    os.setgid(account.pw_gid)
    os.setuid(account.pw_uid)
    for each in set(range(last + 1)) - set(_KEPT.values()):
        libc.call("prctl", _DROP_BOUND, each, 0, 0, 0)
    kept = sum(1 << each for each in _KEPT.values())
    libc.call(
        "capset", struct.pack("Ii", _CAPABILITIES_V3, 0), struct.pack("6I", *[kept] * 3, 0, 0, 0)
    )
    for each in _KEPT.values():  # for the helper that wakes file watchers
        libc.call("prctl", _AMBIENT, _RAISE, each, 0, 0)
    libc.call("prctl", _NO_NEW_PRIVILEGES, 1, 0, 0, 0)


def _move_in(record: Record, with_mount: bool) -> None:
    shown = {*filter(Path.exists, map(Path, _SYSTEM)), *exposure.code(), *_resolver()}
    shown.add(Sandboxes(record.state).folder)  # where `wardfs run` names its writers
    libc.call("unshare", _NEW_MOUNTS)
    libc.call("mount", None, b"/", None, _RECURSIVE | _PRIVATE, None)
    libc.call("mount", b"wardfs", bytes(_STAGE), b"tmpfs", _NOSUID | _NODEV, b"mode=755")
    (_STAGE / "tmp").mkdir(0o1777)
    for each in sorted(shown):
        if each.exists():
            _show(each, _READ_ONLY | _NODEV)
    for each in map(Path, _DEVICES):
        _show(each, _READ_ONLY)
    _show(Path("/proc"), _READ_ONLY | _NODEV)
    _show(record.state, _NODEV)
    _show(record.file, _READ_ONLY)  # root reads in it where to mount
    if with_mount:
        with mountpoint.pinned(record.directory) as place:
            _inside(record.directory).mkdir(parents=True, exist_ok=True)
            libc.call("mount", bytes(place), bytes(_inside(record.directory)), None, _BIND, None)
    os.chdir(_STAGE)
    libc.call("pivot_root", b".", b".")
    libc.call("umount2", b".", _DETACH)
    os.chdir("/")


def _resolver() -> list[Path]:
    """Where alerts look names up. The file is replaced now and then, and may be missing."""
    folder = Path("/etc/resolv.conf").resolve().parent
    if folder.parent != Path("/run") and folder != Path("/run/systemd/resolve"):
        return []
    folder.mkdir(0o755, parents=True, exist_ok=True)
    return [folder]


def _inside(path: Path) -> Path:
    return _STAGE / path.relative_to("/")


def _show(path: Path, flags: int) -> None:
    inside = _inside(path)
    if not os.path.lexists(inside):
        inside.parent.mkdir(0o755, parents=True, exist_ok=True)
        if path.is_symlink() and not path.is_dir():
            inside.symlink_to(path.resolve())
        else:
            inside.mkdir(0o755) if path.is_dir() else inside.touch()
    if not inside.is_symlink():  # what it leads to is shown under its own name
        libc.call("mount", bytes(path), bytes(inside), None, _BIND | _RECURSIVE, None)
        wanted = struct.pack("4Q", _NOSUID | flags, 0, 0, 0)
        libc.call("syscall", _MOUNT_SETATTR, -1, bytes(inside), _AT_RECURSIVE, wanted, len(wanted))
