"""Finds a ward's folder again, after it or a folder above it was renamed.

A mounted folder is known by the kernel's table, and an unmounted one by the note in it.
"""

import os
import stat
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from wardfs import home, mountpoint
from wardfs.errors import BadInput
from wardfs.home import Record
from wardfs.text import argument, visible

_LONGEST_NOTE = 1 << 14


def is_gone(record: Record) -> bool:
    """Is there nothing at the ward's path, or does a symlink above it lead elsewhere?"""
    directory = record.directory
    if mountpoint.is_mounted(directory):
        return False
    return not os.path.lexists(directory) or home.resolved(directory) != directory


def is_in_place(record: Record) -> bool:
    """Is the ward's own folder at its path, mounted or not?"""
    return mountpoint.is_mounted(record.directory) or (
        not is_gone(record) and has_its_note(record, record.directory)
    )


def has_its_note(record: Record, folder: Path) -> bool:
    """Did this ward leave the folder sealed? Another user's note, which may be forged, is not."""
    if any(folder.is_relative_to(each) for each in _mounted()):
        return False
    with suppress(OSError):
        found = (note := folder / mountpoint.NOTE).lstat()
        is_ours = stat.S_ISREG(found.st_mode) and found.st_uid in (0, os.geteuid())
        if is_ours and found.st_size < _LONGEST_NOTE:
            return note.read_bytes().endswith(f" {visible(str(record.state))}\n".encode())
    return False


def mounted_elsewhere(record: Record) -> list[Path]:
    """Where its mount has gone. A copy of the ward has the same id, but a record of its own."""
    known = {each.directory for each in home.survey(everyones=True)[0]}
    return [place for place in mountpoint.moved(record) if place not in known]


def places(record: Record) -> list[Path]:
    """Where a folder that is gone may be now."""
    nearby = (each for each in _nearby(record.directory) if has_its_note(record, each))
    return mounted_elsewhere(record) or sorted(set(map(home.resolved, nearby)))


def ward_at(place: Path) -> tuple[Record, Path] | None:
    """The ward whose folder, no longer at its recorded path, is or holds `place`."""
    for record in home.survey()[0]:
        for top in mounted_elsewhere(record):
            if place.is_relative_to(top):
                return record, top
        if place != record.directory and has_its_note(record, place):
            return record, place
    return None


def must_not_be_moved(place: Path) -> None:
    """Say what to do about a place that is not in a ward only because it was renamed."""
    if found := ward_at(place):
        record, top = found
        old, new = argument(str(record.directory)), argument(str(top))
        raise BadInput(
            f"{visible(str(top))} is the folder of the ward that is recorded at "
            f"{visible(str(record.directory))}, or a copy of it. No file is lost. "
            f"To keep the ward here, run `{record.program} move {old} {new}`."
        )


def _nearby(directory: Path) -> Iterator[Path]:
    """The path with another name for its first part that is missing, and where links lead."""
    yield home.resolved(directory)
    above = next(each for each in directory.parents if os.path.isdir(each))
    rest = directory.relative_to(above).parts[1:]
    with suppress(OSError):
        yield from (above.joinpath(name, *rest) for name in os.listdir(above))


def _mounted() -> list[Path]:
    return [place for place, kind in mountpoint.mounts() if kind == mountpoint.FILESYSTEM]
