"""Where wards and the principal's key are kept, and which ward a folder belongs to."""

import fcntl
import json
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from enum import StrEnum
from pathlib import Path

import platformdirs

from wardfs.errors import BadInput, NoDaemon, StoreBroken
from wardfs.text import argument, visible

_RECORD = "ward.json"
_FORMAT = 1
_MOST_LINKS = 40  # as in the kernel


def data_folder() -> Path:
    given = os.environ.get("WARDFS_HOME")
    return (Path(given).expanduser() if given else platformdirs.user_data_path("wardfs")).resolve()


def key_file() -> Path:
    if named := os.environ.get("WARDFS_KEY"):
        return Path(named).expanduser().absolute()
    is_moved = os.environ.get("WARDFS_HOME")
    folder = data_folder() if is_moved else platformdirs.user_config_path("wardfs")
    return folder / "principal_ed25519"


class Phase(StrEnum):
    """Which copy of the files counts. Each is on disk before the step that it allows."""

    COPYING = "copying"  # the folder; the vault is being filled
    CLEARING = "clearing"  # the vault; the folder is being emptied
    PROTECTED = "protected"  # the vault
    RESTORING = "restoring"  # the vault; the folder is being filled
    RELEASED = "released"  # the folder; the vault is being removed


@dataclass(frozen=True, slots=True)
class Record:
    """One ward, and the state folder that holds all of it."""

    state: Path
    id: str
    directory: Path
    phase: Phase

    @property
    def vault(self) -> Path:
        return self.state / "vault"

    @property
    def log(self) -> Path:
        return self.state / "daemon.log"

    def command(self, rest: str) -> str:
        return f"`wardfs -C {argument(str(self.directory))} {rest}`"

    @classmethod
    def read(cls, state: Path) -> "Record":
        try:
            said = json.loads((state / _RECORD).read_bytes())
            if said["format"] > _FORMAT:
                raise StoreBroken(f"The ward in {state} needs a newer wardfs. Upgrade it.")
            return cls(state, said["id"], Path(said["directory"]), Phase(said["phase"]))
        except (ValueError, KeyError, TypeError) as error:
            raise StoreBroken(
                f"{state / _RECORD} is damaged. Put it back from a backup. "
                "Your files are also in the `vault` folder beside it."
            ) from error

    def enter(self, phase: Phase) -> "Record":
        said = {"format": _FORMAT, "id": self.id, "directory": str(self.directory), "phase": phase}
        draft = self.state / f"{_RECORD}.new"
        with draft.open("w") as out:
            json.dump(said, out, indent=2)
            out.flush()
            os.fsync(out.fileno())
        draft.replace(self.state / _RECORD)
        for folder in (self.state, self.state.parent):
            with opened_folder(folder) as descriptor:
                os.fsync(descriptor)
        return replace(self, phase=phase)

    def must_be_whole(self) -> None:
        if self.phase is not Phase.PROTECTED:
            name = argument(str(self.directory))
            going_in = self.phase in (Phase.COPYING, Phase.CLEARING)
            command = f"`wardfs protect {name}`" if going_in else self.command("unprotect")
            raise NoDaemon(
                f"The files of {name} were being moved when wardfs was interrupted. "
                f"None is lost. Run {command} to finish."
            )

    @contextmanager
    def locked(self, patience: float = 10) -> Iterator[None]:
        """Held by whoever has the store open: the daemon, or a command that runs without it."""
        with opened_folder(self.state) as descriptor:
            if not wait_for_lock(descriptor, patience):
                raise NoDaemon(
                    f"The ward at {visible(str(self.directory))} is in use by a wardfs process "
                    f"that does not answer. Try again, or read {self.log}."
                )
            yield

    @contextmanager
    def socket_address(self) -> Iterator[str]:
        """By way of a descriptor, since a socket's path may have only 107 bytes."""
        with opened_folder(self.state) as descriptor:
            yield f"/proc/self/fd/{descriptor}/control.sock"


@contextmanager
def opened_folder(folder: Path) -> Iterator[int]:
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


def wait_for_lock(descriptor: int, patience: float) -> bool:
    deadline = time.monotonic() + patience
    while True:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            if time.monotonic() >= deadline:
                return False
            time.sleep(0.02)
        else:
            return True


def survey() -> tuple[list[Record], list[StoreBroken]]:
    """Every ward, and what is wrong with the records that cannot be read."""
    found, unreadable = [], []
    for file in (data_folder() / "wards").glob(f"*/{_RECORD}"):
        try:
            found.append(Record.read(file.parent))
        except StoreBroken as error:
            unreadable.append(error)
    return sorted(found, key=lambda record: record.directory), unreadable


def holding(place: Path) -> Record | None:
    """The ward that `place`, a real path, is or lies in."""
    records, unreadable = survey()
    found = next((each for each in records if place.is_relative_to(each.directory)), None)
    if found is None and unreadable:
        raise unreadable[0]
    return found


def resolved(place: str | os.PathLike[str]) -> Path:
    """The real path, without a look into any ward: its daemon may hang, and so would we."""
    wards = [record.directory for record in survey()[0]]
    here, ahead, links = Path("/"), list(Path(place).absolute().parts), 0
    while ahead:
        here = Path(os.path.normpath(here / ahead.pop(0).replace("//", "/")))
        if links < _MOST_LINKS and not any(here.is_relative_to(each) for each in wards):
            with suppress(OSError):
                ahead[:0] = here.readlink().parts
                here, links = here.parent, links + 1
    return here


def find(directory: str | os.PathLike[str]) -> Record:
    place = resolved(directory)
    if record := holding(place):
        return record
    raise BadInput(
        f"{visible(str(place))} is not in a ward. `wardfs list` shows the wards, "
        "and `wardfs protect DIR` makes one."
    )
