"""The file that `backup` or `export` writes: private, whole or not at all, and over no other."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from wardfs import disk, home
from wardfs.errors import BadInput, Refused
from wardfs.text import argument, visible


def check(file: Path) -> None:
    """Refuse a file that cannot be made, before anything is signed or logged."""
    name = visible(str(file))
    if any(file.is_relative_to(data / "wards") for data in (home.data_folder(), home.SYSTEM)):
        raise BadInput(f"{name} is among wardfs's own files. Name a file elsewhere.")
    if os.path.lexists(file):
        what = "is a folder" if os.path.isdir(file) else "is there already, and is left as it is"
        raise BadInput(f"{name} {what}. Name a new file.")
    if not file.parent.is_dir():
        raise BadInput(f"There is no folder {visible(str(file.parent))}. Make it first.")
    if not os.access(file.parent, os.W_OK | os.X_OK):
        raise BadInput(f"This user may not write in {visible(str(file.parent))}. Choose another.")


def check_for_backup(file: Path) -> None:
    """As `check`, and refuse any place in a ward, since a backup holds the ledger's key."""
    if around := home.holding(file):
        raise BadInput(
            f"{file} is in the ward at {around.directory}, where the agent could read the keys in "
            f"it. Name a file outside, such as {argument(str(Path.home() / file.name))}."
        )
    check(file)


@contextmanager
def room_at(folder: Path) -> Iterator[Path]:
    """An empty folder for one process's drafts. What a killed one has left in it is removed."""
    folder.mkdir(0o700, exist_ok=True)
    flags = os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW
    with disk.closed_after(os.open(folder, flags)) as descriptor:
        if not home.wait_for_lock(descriptor, 0):
            raise Refused("The backup before it is still being written.")
        try:
            _empty(descriptor)
            yield folder
        finally:
            with suppress(OSError):
                _empty(descriptor)
                folder.rmdir()


def _empty(folder: int) -> None:
    for name in os.listdir(folder):
        os.unlink(name, dir_fd=folder)


@contextmanager
def draft_beside(file: Path) -> Iterator[Path]:
    descriptor, name = tempfile.mkstemp(prefix=".wardfs-", suffix=".tmp", dir=file.parent)
    os.close(descriptor)
    try:
        yield Path(name)
    finally:
        Path(name).unlink(missing_ok=True)


@contextmanager
def writing(file: Path) -> Iterator[IO[bytes]]:
    with draft_beside(file) as draft:
        with draft.open("r+b") as out:
            yield out
            out.flush()
            os.fsync(out.fileno())
        # A link would do this in one step, but the FAT of a USB stick has none.
        file.touch(0o600, exist_ok=False)
        try:
            draft.replace(file)
        except OSError:
            file.unlink()
            raise
    with suppress(OSError):  # it may be write-only
        disk.sync_folder(file.parent)
