"""Makes a ward at a new place and mounts it, or leaves nothing: for `recover` and `import`.

The ward is built under `arriving/`, where no command looks, and becomes one by a single rename.
"""

import os
import re
import stat
import uuid
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from wardfs import home, mountpoint
from wardfs.errors import BadInput, Refused, StoreBroken
from wardfs.home import Phase, Record
from wardfs.setup import preflight, protect, survey, transfer
from wardfs.setup.service import autostart, launch, system
from wardfs.setup.service.units import Unit
from wardfs.text import argument, visible

Owner = tuple[int, int] | None
# Fills an empty state folder, for files of this owner if one is given, and returns the ward's id.
Build = Callable[[Path, Owner], str]

_ARRIVING = "arriving"


def check_place(directory: Path) -> None:
    why = survey.unfit(directory, "Give a new folder outside it.") or _occupied(directory)
    if why:
        raise BadInput(f"No ward was made at {visible(str(directory))}: {why}")


@contextmanager
def opened(file: Path) -> Iterator[BinaryIO]:
    try:
        descriptor = os.open(file, os.O_RDONLY | os.O_NONBLOCK)
    except OSError as error:
        raise BadInput(f"{visible(str(file))} cannot be read: {error.strerror}.") from error
    if not stat.S_ISREG(os.fstat(descriptor).st_mode):
        os.close(descriptor)
        raise BadInput(f"{visible(str(file))} is not a regular file. Name the file itself.")
    with open(descriptor, "rb") as source:
        yield source


@contextmanager
def refusing(file: Path, done: str) -> Iterator[None]:
    """Names the file, before what is wrong with it."""
    try:
        yield
    except (BadInput, Refused, StoreBroken) as error:
        # The store's own advice is about a ward's folder, and this one is about to go.
        cause = str(error)
        for data in (home.data_folder(), home.SYSTEM):
            cause = cause.replace(f"{data / _ARRIVING}/", "")
        cause = re.split(r" (?=Put (?:it|the right one|back)|Check the disk)", cause)[0]
        raise BadInput(
            f"{visible(str(file))} was not {done}, and nothing was made.\n{cause}"
        ) from error


def make(directory: Path, build: Build, *, is_system: bool = False) -> Record:
    if is_system:
        system.require(directory)
    preflight.require(trial=True)
    data = home.SYSTEM if is_system else home.data_folder()
    with ExitStack() as held, protect.explained("Nothing was made."), ExitStack() as undo:
        if is_system:
            undo.callback(system.tidy)
            system.prepare()
        held.enter_context(protect.one_at_a_time(data))
        check_place(directory)
        transfer.remove(data, _ARRIVING)  # what a run that was killed has left
        undo.callback(transfer.remove, data, _ARRIVING)
        (data / _ARRIVING).mkdir(0o700)
        _make_folder(directory, undo)
        ward_id = build(data / _ARRIVING, _owner(directory))
        built = Record(data / _ARRIVING, ward_id, directory, Phase.PROTECTED).enter(Phase.PROTECTED)
        if is_system:  # a key that the familiar holds can be removed only once the ward is up
            system.vet(directory, built.familiar, [home.key_file()], ())
        transfer.sync(data / _ARRIVING)
        # A recovered ward keeps its id, and the original may be here too.
        state = data / "wards" / ward_id
        if os.path.lexists(state) or os.path.lexists(data / "retired" / ward_id):
            state = state.with_name(f"{ward_id}-{uuid.uuid4().hex[:8]}")
        record = Record((data / _ARRIVING).rename(state), ward_id, directory, Phase.PROTECTED)
        undo.callback(_take_back, record, directory.stat())
        autostart.arrange(record, wanted=True)
        launch.start(record, is_on_trial=True)
        undo.pop_all()
    return record


def _occupied(directory: Path) -> str | None:
    if not os.path.lexists(directory):
        return None
    if not directory.is_dir():
        return "it is not a folder. Give a new or empty one."
    if (names := os.listdir(directory)) == [mountpoint.NOTE]:
        name = argument(str(directory))
        return (
            f"it is the mount point of a ward that is kept elsewhere, as {mountpoint.NOTE} in it "
            f"says. If that ward is lost, clear it: `sudo chattr -i {name}; sudo rm -r {name}`."
        )
    return "it is not empty. Give a new or empty folder." if names else None


def _make_folder(directory: Path, undo: ExitStack) -> None:
    for folder in reversed((directory, *directory.parents)):
        if not os.path.lexists(folder):
            folder.mkdir()
            undo.callback(_remove_if_empty, folder)


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()


def _owner(directory: Path) -> Owner:
    """The files' owner: the folder's. Root can give files any owner, and so leaves them theirs."""
    found = directory.stat()
    if os.geteuid():
        return os.geteuid(), os.getegid()
    return (found.st_uid, found.st_gid) if found.st_uid else None


def _take_back(record: Record, was: os.stat_result) -> None:
    Unit(record).remove()
    with record.locked(60):
        if record.is_system:
            system.withdraw(record)
        mountpoint.detach_dead(record.directory)
        mountpoint.open_up(record.directory)
        (record.directory / mountpoint.NOTE).unlink(missing_ok=True)
        os.chown(record.directory, was.st_uid, -1)
        record.directory.chmod(stat.S_IMODE(was.st_mode))
        record.state.rename(record.data / _ARRIVING)
