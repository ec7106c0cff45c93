"""The folder under the mount: sealed against writes, and holding only a note."""

import array
import errno
import fcntl
import os
import re
import select
import signal
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from wardfs import disk, libc
from wardfs.disk import opened_folder
from wardfs.errors import WardError
from wardfs.home import Record
from wardfs.text import counted, some, visible

NOTE = "WARDFS-NOT-MOUNTED.txt"
FILESYSTEM = "fuse.wardfs"
STRAYED = "appeared in the folder while it was not mounted"
IMMUTABLE, APPEND_ONLY = 0x10, 0x20

_LONG = array.array("l").itemsize
_GET_FLAGS, _SET_FLAGS = 0x80006601 | _LONG << 16, 0x40006602 | _LONG << 16

_DETACH, _NO_FOLLOW = 2, 8
_OPEN_TREE, _CLONE = 428, 1  # the call has this number on every architecture
_PROBE = "import os, sys\ntry: os.statvfs(sys.argv[1])\nexcept OSError as e: sys.exit(e.errno)"

TABLE = Path("/proc/self/mountinfo")


class Mount(NamedTuple):
    number: int
    parent: int
    place: Path
    kind: str
    source: str


def table(text: bytes | None = None) -> list[Mount]:
    """Read the kernel's mount table. This touches no mount, so a dead one cannot block it."""
    found = []
    for line in (TABLE.read_bytes() if text is None else text).split(b"\n")[:-1]:
        before, _, after = line.partition(b" - ")
        number, parent, _, _, place, *_ = before.split(b" ")
        kind, source, *_ = map(os.fsdecode, after.split(b" "))
        found.append(Mount(int(number), int(parent), unescaped(place), kind, source))
    return found


def unescaped(field: bytes) -> Path:
    """Read a path as the kernel's table and fstab spell it."""
    raw = re.sub(rb"\\([0-3][0-7]{2})", lambda octal: bytes([int(octal[1], 8)]), field)
    return Path(os.fsdecode(raw))


def mounts() -> list[tuple[Path, str]]:
    return [(each.place, each.kind) for each in table()]


def is_mounted(directory: Path) -> bool:
    return (directory, FILESYSTEM) in mounts()


def probe_command(directory: Path) -> list[str]:
    """A command that makes the one call that the kernel never answers from its cache."""
    return [sys.executable, "-I", "-S", "-c", _PROBE, str(directory)]


def probe(directory: Path, patience: float) -> int:
    """0 if the mount answers, or else an errno. A daemon that hangs holds only another process."""
    quiet = [(os.POSIX_SPAWN_OPEN, each, os.devnull, os.O_RDWR, 0) for each in range(3)]
    pid = os.posix_spawn(sys.executable, probe_command(directory), {}, file_actions=quiet)
    with open(libc.pidfd_open(pid), "rb", buffering=0) as ended:
        (waiting := select.poll()).register(ended, select.POLLIN)
        if waiting.poll(patience * 1000):
            return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    os.kill(pid, signal.SIGKILL)
    return errno.ETIMEDOUT


def moved(record: Record) -> list[Path]:
    """Where the mount may have gone, if a folder above it was renamed.

    A copy of the ward has the same id, so these can be another daemon's.
    """
    if is_mounted(record.directory) or os.path.lexists(record.directory / NOTE):
        return []
    ours = (FILESYSTEM, record.id, record.directory.name)
    return [each.place for each in table() if (each.kind, each.source, each.place.name) == ours]


def clear(record: Record) -> None:
    """Remove the ward's dead mount, wherever it is now. The caller holds the lock."""
    for place in moved(record):
        if probe(place, 2) == errno.ENOTCONN:
            detach_dead(place)
    detach_dead(record.directory)


def detach_dead(directory: Path) -> None:
    """Unmount what is left. The caller holds the ward's lock, so no daemon stands behind it."""
    while is_mounted(directory):
        if why := _detach(directory):
            raise WardError(
                f"A dead mount is left at {visible(str(directory))}, and could not be removed: "
                f"{why}. Run `umount -l` on it as root, then try again."
            )


def _detach(directory: Path) -> str | None:
    if os.geteuid():
        command = ["fusermount3", "-u", "-z", str(directory)]
        done = subprocess.run(command, capture_output=True, text=True, cwd="/", check=False)
        return (done.stderr.strip() or "fusermount3 failed") if done.returncode else None
    try:
        with pinned(directory.parent) as parent:
            libc.call("umount2", os.fsencode(parent / directory.name), _DETACH | _NO_FOLLOW)
    except OSError as error:
        return error.strerror
    return None


@contextmanager
def pinned(directory: Path, *, make: bool = False) -> Iterator[Path]:
    """A name for this very folder. Whoever owns one above it may have put a link in the way,
    and root must not be led to seal some other folder, or to mount over it."""
    folder, here = os.open("/", os.O_PATH), Path("/")
    try:
        for name in directory.parts[1:]:
            here /= name
            with suppress(FileExistsError):
                if make:
                    os.mkdir(name, 0o755, dir_fd=folder)
            try:
                inner = os.open(name, os.O_PATH | os.O_DIRECTORY | os.O_NOFOLLOW, dir_fd=folder)
            except NotADirectoryError:
                raise WardError(
                    f"{visible(str(here))} was a folder, and is now a symlink or a file. "
                    "wardfs does not follow it. Put the folder back, or remove what is there."
                ) from None
            os.close(folder)
            folder = inner
        yield Path(f"/proc/self/fd/{folder}")
    finally:
        os.close(folder)


@contextmanager
def bare(folder: Path) -> Iterator[Path]:
    """For root: a view of the folder with no mount inside it, and with no way up from it."""
    view = libc.call("syscall", _OPEN_TREE, -100, os.fsencode(folder), _CLONE | os.O_CLOEXEC)
    with disk.closed_after(view):
        yield Path(f"/proc/self/fd/{view}")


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
    """Close a folder to writes: by its mode, and for root, who ignores that, the immutable flag.

    Root also takes the folder: not every filesystem has the flag, and an owner can change a mode.
    """
    if not flags_of(descriptor) & IMMUTABLE:
        with suppress(OSError):
            os.fchown(descriptor, os.geteuid(), -1)
        os.fchmod(descriptor, 0o555)
        _set_immutable(descriptor, True)


def unseal(descriptor: int) -> None:
    _set_immutable(descriptor, False)
    os.fchmod(descriptor, 0o700)


def open_up(directory: Path) -> None:
    with pinned(directory) as place, opened_folder(place) as descriptor:
        unseal(descriptor)


def close_up(record: Record) -> None:
    """Leave the note, and seal the folder. Both may have been done before."""
    with pinned(record.directory, make=True) as place, opened_folder(place) as descriptor:
        note = place / NOTE
        if not (os.path.lexists(note) and note.lstat().st_size):
            seal(descriptor)  # so that it is ours, and nobody can put a link in the note's place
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


def told_of(strays: list[str]) -> str:
    return (
        f"{counted(len(strays), 'stray file')} {STRAYED}: {some(strays)}. "
        "The mount hides them, and they are not adopted. Unmount to see them."
    )
