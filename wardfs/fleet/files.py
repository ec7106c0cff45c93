"""The fleet's own files on this machine. They hold secrets, so only their user can read them."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal, TypeVar

from wardfs import disk, home
from wardfs.errors import BadInput, Refused, StoreBroken
from wardfs.messages import Message, line


class Stored(Message):
    """Something that a later release must be able to read."""

    format: Literal[1] = 1


S = TypeVar("S", bound=Stored)


def folder() -> Path:
    return home.data_folder() / "fleet"


def made(place: Path) -> Path:
    """Make a folder of the fleet's, and those above it, for this user alone."""
    for each in (home.data_folder(), folder(), place):
        each.mkdir(0o700, parents=True, exist_ok=True)
    return place


def read(kind: type[S], file: Path, way_on: str) -> S | None:
    """Read a file, if it is there. `way_on` says what to do if it is damaged."""
    try:
        return kind.model_validate(json.loads(file.read_bytes()))
    except FileNotFoundError:
        return None
    except (ValueError, BadInput):
        # With no cause: pydantic's would quote a secret.
        raise StoreBroken(f"{file} is damaged, or is from a newer wardfs. {way_on}") from None


def write(file: Path, value: Stored, *, sync: bool = True) -> None:
    made(file.parent)
    disk.replace(file, line(value), 0o600, sync=sync)
    if sync:
        disk.sync_folder(file.parent)


@contextmanager
def alone_in(place: Path, what: str) -> Iterator[None]:
    """Be the only hub, or the only link, that runs from this data folder."""
    with disk.opened_folder(made(place)) as descriptor:
        if not home.wait_for_lock(descriptor, 2):
            raise Refused(f"{what} is running on this machine already. Stop that one first.")
        yield


def is_in_use(place: Path) -> bool:
    with disk.opened_folder(made(place)) as descriptor:
        return not home.wait_for_lock(descriptor, 0)
