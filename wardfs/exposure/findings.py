"""Each way round the guard that the set-up leaves open, with how to close it."""

import os
import subprocess
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives.serialization import load_ssh_private_key

from wardfs import home, mountpoint, signing
from wardfs.errors import BadInput, Refused
from wardfs.exposure import installation
from wardfs.exposure.rights import Account
from wardfs.home import Record
from wardfs.text import argument, visible

_MIGHTY_GROUPS = ("root", "sudo", "wheel", "admin", "docker", "lxd", "incus-admin", "disk")
_USUAL_KEYS = (".config/wardfs/*.pub", ".ssh/*.pub")


class Exposure(NamedTuple):
    check: str
    problem: str
    fix: str

    def __str__(self) -> str:
        return f"{self.problem} {self.fix}"


def refuse(directory: Path, findings: Iterable[Exposure]) -> None:
    if told := list(map(str, findings)):
        raise Refused("\n".join([f"{visible(str(directory))} cannot be a system ward:", *told]))


def of_ward(record: Record, trusted: Collection[str]) -> list[Exposure]:
    """All that keeps a system ward below the system level. `trusted` are its keys' fingerprints."""
    uid = record.familiar
    return [
        *of_account(uid),
        *of_installation(uid, record.state),
        *of_key(uid, home.key_file()),
        *of_trusted(uid, trusted),
        *of_parents(uid, record.directory),
        *of_mounts(record.directory),
    ]


def of_account(uid: int) -> Iterator[Exposure]:
    account = Account.of(uid)
    if groups := [name for name in _MIGHTY_GROUPS if account.is_in(name)]:
        why = f"is in the group {groups[0]}, and so as good as root"
    elif _may_sudo(account):
        why = "may use sudo"
    elif account.is_in(home.ACCOUNT):
        why = f"is in the group {home.ACCOUNT}, and so reaches the daemon"
    else:
        return
    yield Exposure("user", f"{_who(account)} {why}.", "Take that right away, and end its sessions.")


def _may_sudo(account: Account) -> bool:
    """Whether the account may use sudo. Only root may ask about another user."""
    if os.geteuid() == 0:
        with suppress(FileNotFoundError, subprocess.TimeoutExpired):
            command, env = ["sudo", "-n", "-l", "-U", account.name], {"PATH": "/usr/bin:/bin"}
            said = subprocess.run(command, capture_output=True, env=env, timeout=20, check=False)
            return b" may run " in said.stdout
    return False


def of_installation(uid: int, state: Path) -> Iterator[Exposure]:
    account = Account.of(uid)
    if uid == 0:
        yield Exposure(
            "user",
            "The folder belongs to root, and its owner counts as the agent's user.",
            "Give it to the user that the agent runs as, with `chown -R USER:`.",
        )
        return
    if weak := installation.changeable(account):
        yield Exposure(
            "code",
            f"{_who(account)} could change the code that the daemon runs, by way of {_name(weak)}.",
            "Install wardfs, and its Python, where only root can write, such as /opt/wardfs.",
        )
    weak = account.replaces(state if os.access(state.parent, os.X_OK) else state.parent)
    is_open = all(
        os.path.exists(each) and account.may(each, os.X_OK) for each in (state.parent, state)
    )
    if weak or is_open:
        yield Exposure(
            "vault",
            f"{_who(account)} could change the vault, by way of {_name(weak or state)}.",
            _take_back(weak, "go-w") if weak else _take_back(state, "go="),
        )


def of_key(uid: int, file: Path) -> Iterator[Exposure]:
    """Ways to read the key, or to replace it. A passphrase is enough only against reading."""
    account = Account.of(uid)
    if _is_bare_key(file) and account.reads(file):
        yield Exposure(
            "key",
            f"{_who(account)} can read the key {_name(file)}, and could sign as you.",
            f"Give it a passphrase with `ssh-keygen -p -f {argument(str(file))}`, "
            "or keep it where only you can read it.",
        )
    elif uid != os.geteuid() and (weak := account.changes(file)):
        yield Exposure(
            "key",
            f"{_who(account)} could replace the key {_name(file)}, by way of {_name(weak)}.",
            "Keep it where only you can write.",
        )


def of_trusted(uid: int, trusted: Collection[str]) -> Iterator[Exposure]:
    """Trusted keys in the familiar's home, as a ward that began as the familiar's own has."""
    account = Account.of(uid)
    for pattern in _USUAL_KEYS if account.home else ():
        with suppress(OSError):
            for public in sorted(Path(account.home or "/").glob(pattern))[:100]:
                if (name := _fingerprint(public)) in trusted and public.with_suffix("").exists():
                    yield Exposure(
                        "key",
                        f"The ward obeys {name}, a key in the home of {visible(account.name)}.",
                        f"Run `wardfs key add` with your own, then `wardfs key remove {name}`.",
                    )


def of_parents(uid: int, directory: Path) -> Iterator[Exposure]:
    """The folder itself is a mount point or sealed. Its parent is held to the same standard as
    those above, since it could be renamed or covered, and so could the folder between mounts."""
    account = Account.of(uid)
    parent = directory.parent
    if weak := account.replaces(parent) or (parent if account.rules(parent) else None):
        yield Exposure(
            "parent",
            f"{_who(account)} may write in {_name(weak)}, and so could rename a folder on the way "
            "to the ward and put plain files in its place.",
            f"{_take_back(weak, 'go-w')[:-1]}, or keep the ward under a folder such as /srv.",
        )


def of_mounts(directory: Path) -> Iterator[Exposure]:
    table = mountpoint.table()
    ours = [m.number for m in table if (m.place, m.kind) == (directory, mountpoint.FILESYSTEM)]
    for each in table:
        if each.parent in ours and each.kind != mountpoint.FILESYSTEM:
            yield Exposure(
                "covered",
                f"Another filesystem is mounted over {_name(each.place)}, and nothing guards it.",
                f"Run `sudo umount {argument(str(each.place))}`.",
            )


def _who(account: Account) -> str:
    return f"The agent's user, {visible(account.name)},"


def _name(path: Path) -> str:
    return visible(str(path))


def _take_back(path: Path, mode: str) -> str:
    name = argument(str(path))
    return f"Run `sudo chown root {name}` and `sudo chmod {mode} {name}`."


def _head(file: Path) -> bytes:
    """A file's start, read with care: the familiar may have put anything there, even a pipe."""
    with suppress(OSError):
        if file.is_file():
            with open(os.open(file, os.O_RDONLY | os.O_NONBLOCK), "rb") as source:
                return source.read(1 << 16) or b""
    return b""


def _is_bare_key(file: Path) -> bool:
    with suppress(TypeError, ValueError, UnsupportedAlgorithm):
        return load_ssh_private_key(_head(file), None) is not None
    return False


def _fingerprint(public: Path) -> str | None:
    with suppress(BadInput):
        return signing.fingerprint(
            signing.parse_public_line(_head(public).decode(errors="replace"))
        )
    return None
