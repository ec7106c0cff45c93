"""How `key add --passkey` gets a passkey from a browser, by way of a running `cockpit --url`.

They meet at a Unix socket, in a folder that only the owner can open. The cockpit sends a line
`{"link": ...}`, and once a browser has followed that, `{"passkey": ...}`. The command answers with
the byte `ADDED` if it has signed the passkey in, and hangs up.
"""

import json
import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from wardfs import disk, home, signing
from wardfs.errors import BadInput, NoDaemon, Refused
from wardfs.signing import Passkey

ADDED = b"+"
LIFE = 600  # seconds for which a link works
OF_THE_SYSTEM = Path("/run/wardfs-cockpit")  # the folder of the system's unit

_SOCKET = "cockpit.sock"
_GREETING_WITHIN = 30


class Invitation:
    def __init__(self, cockpit: socket.socket, lines: BinaryIO) -> None:
        self._cockpit, self._lines = cockpit, lines
        self.link = self._read("link", _GREETING_WITHIN, "The cockpit does not answer. Restart it.")

    def passkey(self) -> Passkey:
        """Wait for a browser to follow the link."""
        late = f"Nothing was changed: the link was not used in {LIFE // 60} minutes. Try again."
        key, _ = signing.parse_any(self._read("passkey", LIFE, late))
        if not (isinstance(key, Passkey) and self.link.startswith(f"{key.origin}/")):
            raise Refused(
                "Nothing was changed: the cockpit sent a key that is no passkey of its own."
            )
        return key

    def note_added(self) -> None:
        with suppress(OSError):  # the page then cannot say so, and that is all
            self._cockpit.sendall(ADDED)

    def _read(self, name: str, patience: int, if_late: str) -> str:
        self._cockpit.settimeout(patience)
        try:
            return str(json.loads(self._lines.readline())[name])
        except TimeoutError:
            raise Refused(if_late) from None
        except (OSError, ValueError):
            raise NoDaemon(
                "Nothing was changed: the cockpit has stopped. Start it again."
            ) from None


@contextmanager
def invited() -> Iterator[Invitation]:
    """Get a link from this user's cockpit, or else from the system's. It works until the exit."""
    folders = [home.data_folder(), *([] if os.environ.get("WARDFS_HOME") else [OF_THE_SYSTEM])]
    if (cockpit := next(filter(None, map(_connected, folders)), None)) is None:
        raise BadInput(
            "A passkey belongs to the cockpit's address, and no cockpit of yours serves one. "
            "Start `wardfs cockpit --url https://NAME` behind your TLS proxy, and try again."
        )
    with cockpit, cockpit.makefile("rb") as lines:
        yield Invitation(cockpit, lines)


def listen() -> socket.socket:
    """Make the socket at which the cockpit is found."""
    is_the_systems = os.environ.get("RUNTIME_DIRECTORY") == str(OF_THE_SYSTEM)
    folder = OF_THE_SYSTEM if is_the_systems else home.data_folder()
    folder.mkdir(0o700, parents=True, exist_ok=True)
    must_be_free(folder)
    (folder / _SOCKET).unlink(missing_ok=True)
    listener = socket.socket(socket.AF_UNIX)
    with _address(folder) as address:
        listener.bind(address)
        os.chmod(address, 0o660 if is_the_systems else 0o600)
    listener.listen()
    return listener


def is_served(folder: Path) -> bool:
    if cockpit := _connected(folder):
        cockpit.close()
    return cockpit is not None


def must_be_free(folder: Path) -> None:
    if is_served(folder):
        raise BadInput(
            "Another `wardfs cockpit --url` of yours is running. Stop it first or, if it is a "
            "unit, run `wardfs cockpit --uninstall`."
        )


def code_of(key: Passkey) -> str:
    """A few digits that the page and the terminal both show, for the owner to compare."""
    digits = f"{int(signing.digest_of(signing.public_line(key)), 16) % 10**6:06}"
    return f"{digits[:3]} {digits[3:]}"


def _connected(folder: Path) -> socket.socket | None:
    link = socket.socket(socket.AF_UNIX)
    with suppress(OSError), _address(folder) as address:
        link.connect(address)
        return link
    link.close()
    return None


@contextmanager
def _address(folder: Path) -> Iterator[str]:
    """The socket's address, by way of a descriptor: its path may have only 107 bytes."""
    with disk.opened_folder(folder) as descriptor:
        yield f"/proc/self/fd/{descriptor}/{_SOCKET}"
