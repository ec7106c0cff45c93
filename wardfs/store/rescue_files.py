"""The files of a rescue: making and renaming them safely, and finishing one that was cut off."""

import os
import tempfile
import time
from collections.abc import Iterable
from pathlib import Path

from wardfs.home import opened_folder
from wardfs.store import failures
from wardfs.store.snapshot import DATABASE

DRAFT, COPY = "rescue.draft", "rescue.db"
LOG, INDEX = f"{DATABASE}-wal", f"{DATABASE}-shm"
SQLITES = (LOG, INDEX, DATABASE)


def finish(folder: Path) -> None:
    """Before a store is opened: complete, or clear away, a rescue that was cut off."""
    try:
        remove(folder, DRAFT, f"{DRAFT}-wal", f"{DRAFT}-shm")
        if os.path.lexists(folder / COPY):
            set_aside(folder, SQLITES)
            rename(folder, COPY, DATABASE)
    except OSError as error:
        raise failures.explain(folder / DATABASE, error) from error


def set_aside(folder: Path, names: Iterable[str]) -> Path | None:
    if not (found := [name for name in names if os.path.lexists(folder / name)]):
        return None
    (aside := folder / "set-aside").mkdir(0o700, exist_ok=True)
    box = Path(tempfile.mkdtemp(prefix=time.strftime("%Y%m%d-%H%M%S-"), dir=aside))
    for name in found:
        os.rename(folder / name, box / name)
    return box


def remove(folder: Path, *names: str) -> None:
    for name in names:
        if os.path.lexists(folder / name):  # a read-only disk refuses even for a missing file
            (folder / name).unlink(missing_ok=True)


def create(file: Path, mode: int, data: bytes) -> None:
    file.unlink(missing_ok=True)
    with open(os.open(file, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode), "wb") as out:
        out.write(data)


def rename(folder: Path, source: str, target: str) -> None:
    """Put the file on disk, and all that was done in the folder, and then its new name."""
    with open(folder / source, "rb") as file, opened_folder(folder) as descriptor:
        os.fsync(file.fileno())
        os.fsync(descriptor)
        os.rename(folder / source, folder / target)
        os.fsync(descriptor)
