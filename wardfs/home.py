"""Where wards and the principal's key are kept, and which ward a folder belongs to."""

import fcntl
import grp
import json
import os
import re
import socket
import time
from collections.abc import Container, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from enum import StrEnum
from pathlib import Path

import platformdirs

from wardfs import disk
from wardfs.errors import BadInput, NoDaemon, Refused, StoreBroken, WardError
from wardfs.keeper import children, pid_file
from wardfs.text import argument, visible

SYSTEM = Path("/var/lib/wardfs/system").resolve()  # the data folder of `protect --system`
ACCOUNT = "wardfs"  # the user of those wards' daemons, and the group that may talk to them
IN_SANDBOX = "WARDFS_SANDBOX"  # only for messages: nothing is decided by it

_RECORD = "ward.json"
_SOCKET = "control.sock"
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
    def file(self) -> Path:
        return self.state / _RECORD

    @property
    def log(self) -> Path:
        return self.state / "daemon.log"

    @property
    def data(self) -> Path:
        """The data folder that it is kept in."""
        return self.state.parent.parent

    @property
    def is_system(self) -> bool:
        return self.data == SYSTEM

    @property
    def is_out_of_reach(self) -> bool:
        """Whether it is a system ward whose state folder we may not look into, as only root may."""
        return self.is_system and not os.access(self.state, os.R_OK | os.X_OK)

    @property
    def front(self) -> Path:
        """The folder with the socket, and for a system ward a public copy of its record."""
        return SYSTEM / "public" / self.state.name if self.is_system else self.state

    @property
    def socket_file(self) -> Path:
        return self.front / _SOCKET

    @property
    def scratch(self) -> Path:
        """The folder for the principal's drafts: not /tmp, where the familiar could change them."""
        if not self.is_out_of_reach:
            return self.state
        data_folder().mkdir(0o700, parents=True, exist_ok=True)
        return data_folder()

    @property
    def familiar(self) -> int:
        """The uid that owns the ward's folder."""
        if self.is_out_of_reach:
            return int(json.loads((self.front / _RECORD).read_bytes())["familiar"])
        return self.vault.stat().st_uid

    @property
    def program(self) -> str:
        """What to type in order to manage it."""
        return "sudo wardfs" if self.is_system else "wardfs"

    def command(self, rest: str) -> str:
        return f"`{self.program} -C {argument(str(self.directory))} {rest}`"

    def must_be_in_reach(self) -> None:
        if self.is_out_of_reach:
            raise Refused(
                f"{visible(str(self.directory))} is a system ward, and this needs its store, "
                "which only root can open. Run the same command with sudo."
            )

    def must_have_its_place(self) -> None:
        """Refuse to make the folders above anew. A system ward does, so as to hide any stand-in."""
        if not self.is_system and not os.path.lexists(self.directory.parent):
            old, above = argument(str(self.directory)), argument(str(self.directory.parent))
            raise WardError(
                f"{visible(str(self.directory))} was not mounted: the folder above it is gone. "
                f"No file is lost. If it was renamed or moved, run `wardfs move {old} NEW`, with "
                f"the ward's path as it is now. If it was deleted, run `mkdir -p {above}` first."
            )

    def publish(self) -> None:
        """Copy the record to where other users can tell that the folder is a system ward."""
        said = json.dumps({**self._said(Phase.PROTECTED), "familiar": self.familiar})
        file = self.front / _RECORD
        if not file.exists() or file.read_text() != said:  # a full disk must not stop a mount
            self.front.mkdir(parents=True, exist_ok=True)
            self.front.chmod(0o755)
            disk.replace(file, said.encode(), 0o644, sync=False)

    def _said(self, phase: Phase) -> dict[str, object]:
        return {"format": _FORMAT, "id": self.id, "directory": str(self.directory), "phase": phase}

    @classmethod
    def read(cls, state: Path) -> "Record":
        try:
            said = json.loads((state / _RECORD).read_bytes())
            if said["format"] > _FORMAT:
                raise StoreBroken(f"The ward in {state} needs a newer wardfs. Upgrade it.")
            if not isinstance(said["id"], str):
                raise TypeError("its id is no text")
            return cls(state, said["id"], Path(said["directory"]), Phase(said["phase"]))
        except (ValueError, KeyError, TypeError) as error:
            raise StoreBroken(
                f"{state / _RECORD} is damaged. Put it back from a backup. "
                "Your files are also in the `vault` folder beside it."
            ) from error

    def enter(self, phase: Phase) -> "Record":
        disk.replace(self.file, json.dumps(self._said(phase), indent=2).encode(), 0o644)
        for folder in (self.state, self.state.parent):
            disk.sync_folder(folder)
        return replace(self, phase=phase)

    def must_be_whole(self) -> None:
        if self.phase is not Phase.PROTECTED:
            name = argument(str(self.directory))
            going_in = self.phase in (Phase.COPYING, Phase.CLEARING)
            command = f"`{self.program} protect {name}`"
            command = command if going_in else self.command("unprotect")
            raise NoDaemon(
                f"The files of {name} were being moved when wardfs was interrupted. "
                f"None is lost. Run {command} to finish."
            )

    @contextmanager
    def locked(self, patience: float = 10, by_way_of: Path | None = None) -> Iterator[int]:
        """Hold the lock for having the store open: the daemon does, or a command without it."""
        self.must_be_in_reach()
        with disk.opened_folder(by_way_of or self.state) as descriptor:
            if not wait_for_lock(descriptor, patience):
                raise NoDaemon(
                    f"The ward at {visible(str(self.directory))} is in use by a wardfs process "
                    f"that does not answer. Try again, or read {self.log}."
                )
            yield descriptor

    @contextmanager
    def socket_address(self) -> Iterator[str]:
        """The socket's address, by way of a descriptor: its path may have only 107 bytes."""
        if self.is_out_of_reach and not _may_ask_the_system():
            raise Refused(
                f"{visible(str(self.directory))} is a system ward, which only its owner manages, "
                f"with sudo or as a member of the group {ACCOUNT}.\nTo learn why a write failed, "
                f"read {visible(str(self.directory / '.ward/last'))}"
            )
        with disk.opened_folder(self.front) as descriptor:
            yield f"/proc/self/fd/{descriptor}/{_SOCKET}"

    def listener(self) -> int | None:
        """The daemon's pid, from the kernel, and so even if it hangs. It wakes a ward that sleeps.

        While no daemon serves the ward, this is its keeper's pid.
        """
        with suppress(OSError), socket.socket(socket.AF_UNIX) as link:
            link.setblocking(False)
            with self.socket_address() as address:
                link.connect(address)
            return link.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED)
        return None

    def keeper_command(self, mode: str) -> list[str]:
        places = str(self.state), str(self.front)
        return children.command("wardfs.keeper", *places, mode, is_system=self.is_system)

    def keeper(self) -> int | None:
        """The keeper's pid, or 0 if it is in another namespace. None if the ward has no keeper."""
        return found[0] if (found := pid_file.read(self.front)) else None

    def asleep_at(self) -> int | None:
        """If the ward sleeps, the number of its newest ledger event. Asking does not wake it."""
        return found[1] if (found := pid_file.read(self.front)) else None


def _may_ask_the_system() -> bool:
    with suppress(KeyError):
        return not os.geteuid() or grp.getgrnam(ACCOUNT).gr_gid in (os.getegid(), *os.getgroups())
    return not os.geteuid()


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


def survey(*, everyones: bool = False) -> tuple[list[Record], list[StoreBroken]]:
    """Every ward that this user manages, and what is wrong with the records that cannot be read.

    `everyones` adds the system's wards for any user, and under any WARDFS_HOME.
    """
    files = set((data_folder() / "wards").glob(f"*/{_RECORD}"))
    if everyones or (not os.environ.get("WARDFS_HOME") and _may_ask_the_system()):
        kept = "wards" if os.access(SYSTEM / "wards", os.R_OK) else "public"
        if os.access(SYSTEM / kept, os.R_OK):
            files.update((SYSTEM / kept).glob(f"*/{_RECORD}"))
    found, unreadable = [], {}
    for file in files:
        try:
            found.append(Record.read(file.parent))
        except StoreBroken as error:
            unreadable[file.parent] = error
    records = (
        replace(each, state=SYSTEM / "wards" / each.state.name) if each.is_system else each
        for each in _without_copies(found, unreadable)
    )
    return sorted(records, key=lambda record: record.directory), list(unreadable.values())


def _without_copies(records: list[Record], damaged: Container[Path]) -> Iterable[Record]:
    """Leave out a state folder such as ID.bak: it names the ward's folder, but has another store.

    wardfs names a state folder ID, or ID-xxxxxxxx if it was recovered beside its original.
    """

    def is_misnamed(record: Record) -> bool:
        return not re.fullmatch("(-[0-9a-f]{8})?", record.state.name.removeprefix(record.id))

    chosen: dict[tuple[Path, str, Path], Record] = {}
    for each in sorted(records, key=lambda record: (is_misnamed(record), record.state)):
        if not (is_misnamed(each) and each.state.parent / each.id in damaged):
            chosen.setdefault((each.data, each.id, each.directory), each)
    return chosen.values()


def holding(place: Path) -> Record | None:
    """The ward that `place`, a real path, is or lies in."""
    records, unreadable = survey(everyones=True)
    found = next((each for each in records if place.is_relative_to(each.directory)), None)
    if found is None and unreadable:
        raise unreadable[0]
    return found


def resolved(place: str | os.PathLike[str]) -> Path:
    """The real path, without a look into any ward: its daemon may hang, and so would we."""
    wards = [record.directory for record in survey(everyones=True)[0]]
    here, ahead, links = Path("/"), list(Path(place).absolute().parts), 0
    while ahead:
        here = Path(os.path.normpath(here / ahead.pop(0).replace("//", "/")))
        if links < _MOST_LINKS and not any(here.is_relative_to(each) for each in wards):
            with suppress(OSError):
                ahead[:0] = here.readlink().parts
                here, links = here.parent, links + 1
    return here


def must_be_in_sight() -> None:
    """Refuse in a sandbox, which hides wards and FUSE. Call it before saying either is missing."""
    if os.environ.get(IN_SANDBOX):
        raise Refused(
            "This is a sandbox, from which no ward can be managed. Ask the owner to run the "
            "command. To learn why a write failed, read .ward/last in the ward's folder."
        )


def find(directory: str | os.PathLike[str]) -> Record:
    named = [each for each in survey(everyones=True)[0] if each.directory == Path(directory)]
    if named:  # even if a folder above it has been renamed, and a symlink left in its place
        return named[0]
    place = resolved(directory)
    if record := holding(place):
        return record
    must_be_in_sight()
    raise BadInput(
        f"{visible(str(place))} is not in a ward. `wardfs list` shows the wards, "
        "and `wardfs protect DIR` makes one."
    )
