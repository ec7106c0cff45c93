"""The folder under the mount: sealed against writes, and holding only a note."""

import array
import fcntl
import os
import re
import subprocess
from contextlib import suppress
from pathlib import Path

from wardfs.errors import WardError
from wardfs.home import Record, opened_folder
from wardfs.text import visible

NOTE = "WARDFS-NOT-MOUNTED.txt"
FILESYSTEM = "fuse.wardfs"
IMMUTABLE, APPEND_ONLY = 0x10, 0x20

_LONG = array.array("l").itemsize
_GET_FLAGS, _SET_FLAGS = 0x80006601 | _LONG << 16, 0x40006602 | _LONG << 16


def mounts() -> list[tuple[Path, str]]:
    """Each mount point and its type. This touches no mount, so a dead one cannot block it."""
    found = []
    for line in Path("/proc/self/mounts").read_bytes().split(b"\n")[:-1]:
        _, place, kind, *_ = line.split(b" ")
        raw = re.sub(rb"\\([0-7]{3})", lambda octal: bytes([int(octal[1], 8)]), place)
        found.append((Path(os.fsdecode(raw)), os.fsdecode(kind)))
    return found


def is_mounted(directory: Path) -> bool:
    return (directory, FILESYSTEM) in mounts()


def detach_dead(directory: Path) -> None:
    """The caller holds the ward's lock, so no daemon stands behind a mount that is still there."""
    while is_mounted(directory):
        command = ["fusermount3", "-u", "-z", str(directory)]
        done = subprocess.run(command, capture_output=True, text=True, cwd="/", check=False)
        if done.returncode:
            raise WardError(
                f"A dead mount is left at {visible(str(directory))}, and could not be removed: "
                f"{done.stderr.strip()}. Run `umount -l` on it as root, then try again."
            )


def flags_of(descriptor: int) -> int:
    flags = array.array("i", [0, 0])
    with suppress(OSError):  # a filesystem that has none
        fcntl.ioctl(descriptor, _GET_FLAGS, flags)
    return flags[0]


def _set_immutable(descriptor: int, wanted: bool) -> None:
    flags = flags_of(descriptor)
    with suppress(OSError):  # not root, or a filesystem that has no such flag
        changed = flags | IMMUTABLE if wanted else flags & ~IMMUTABLE
        fcntl.ioctl(descriptor, _SET_FLAGS, array.array("i", [changed, 0]))


def seal(descriptor: int) -> None:
    """The mode stops an ordinary user. Root ignores modes, but not the immutable flag."""
    if not flags_of(descriptor) & IMMUTABLE:
        os.fchmod(descriptor, 0o555)
        _set_immutable(descriptor, True)


def unseal(descriptor: int) -> None:
    _set_immutable(descriptor, False)
    os.fchmod(descriptor, 0o700)


def open_up(directory: Path) -> None:
    with opened_folder(directory) as descriptor:
        unseal(descriptor)


def close_up(record: Record) -> None:
    """Leave the note, and seal the folder. Both may have been done before."""
    record.directory.mkdir(parents=True, exist_ok=True)
    with opened_folder(record.directory) as descriptor:
        note = record.directory / NOTE
        if not (os.path.lexists(note) and note.lstat().st_size):
            unseal(descriptor)
            note.unlink(missing_ok=True)
            note.write_text(
                "This folder is guarded by wardfs, and is not mounted now. No file is lost.\n"
                "Do not make new ones here. To get them back, the owner runs\n"
                f"{record.command('mount')}.\n\nThe ward is kept in {visible(str(record.state))}\n",
                "utf-8",
            )
            note.chmod(0o444)
        seal(descriptor)


def strays(directory: Path) -> list[str]:
    return sorted(set(os.listdir(directory)) - {NOTE})
