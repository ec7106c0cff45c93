"""The files of a rescue: making and renaming them safely, and finishing one that was cut off."""

import os
from collections.abc import Iterable
from pathlib import Path

from wardfs.disk import opened_folder
from wardfs.store import failures
from wardfs.store.files.mirror import new_box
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
    box = new_box(folder)
    for name in found:
        os.rename(folder / name, box / name)
    return box


def remove(folder: Path, *names: str) -> None:
    for name in names:
        if os.path.lexists(folder / name):  # a read-only disk refuses even for a missing file
            (folder / name).unlink(missing_ok=True)


def rename(folder: Path, source: str, target: str) -> None:
    """Put the file on disk, and all that was done in the folder, and then its new name."""
    with open(folder / source, "rb") as file, opened_folder(folder) as descriptor:
        os.fsync(file.fileno())
        os.fsync(descriptor)
        os.rename(folder / source, folder / target)
        os.fsync(descriptor)
