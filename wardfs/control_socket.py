"""The client's end of a daemon's control socket. It loads no library, so `status` can be quick."""

import json
import socket
import struct
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, BinaryIO, NamedTuple

from wardfs import errors, mountpoint
from wardfs.errors import NoDaemon, WardError
from wardfs.home import Record
from wardfs.text import visible

OnProgress = Callable[[int, int], None]

_KINDS: dict[str, type[WardError]] = {
    "BadInput": errors.BadInput,
    "PolicyError": errors.BadInput,
    "Refused": errors.Refused,
    "ReadOnly": errors.ReadOnly,
    "OverLimit": errors.OverLimit,
}


class NotRunning(NoDaemon):
    """There is no daemon at all, as against one that is stuck."""


class Link(NamedTuple):
    socket: socket.socket
    answers: BinaryIO
    greeting: Any

    def result(self, on_progress: OnProgress | None = None) -> Any:
        """Wait for the daemon's answer, and raise it if it is an error."""
        while "progress" in (answer := json.loads(self.answers.readline())):
            if on_progress:
                on_progress(*answer["progress"])
        if "error" in answer:
            kind, message = answer["error"]
            raise _KINDS.get(kind, WardError)(message)
        return answer["result"]


@contextmanager
def connected(record: Record, patience: int) -> Iterator[Link]:
    name = visible(str(record.directory))
    with socket.socket(socket.AF_UNIX) as link, link.makefile("rb") as answers:
        # With Python's own timeout, `connect` would fail at once whenever the backlog is full.
        link.setsockopt(socket.SOL_SOCKET, socket.SO_SNDTIMEO, struct.pack("ll", patience, 0))
        try:
            with record.socket_address() as address:
                link.connect(address)
            link.settimeout(patience)
            yield Link(link, answers, json.loads(answers.readline()))
        except (FileNotFoundError, ConnectionRefusedError):
            record.must_be_whole()
            is_dead = mountpoint.is_mounted(record.directory)
            state = "has lost its daemon" if is_dead else "is not mounted"
            raise NotRunning(f"{name} {state}. Run {record.command('mount')}.") from None
        except (OSError, ValueError) as error:
            raise NoDaemon(
                f"The daemon of {name} does not answer. Try again, or read {record.log}."
            ) from error
