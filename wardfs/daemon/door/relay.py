"""Passes a request from the familiar to the front end that listens in the ward's state folder.

The daemon reads neither the request nor the answer. It only vouches for who is asking.
"""

import select
import socket
import time
from collections.abc import Generator

from wardfs.disk import opened_folder
from wardfs.errors import NoDaemon, Refused
from wardfs.gate.change import Writer
from wardfs.gate.gate import Gate
from wardfs.messages.door import RELAY
from wardfs.store.store import Store

_PATIENCE = 20  # seconds
_STEP = 1  # milliseconds: no call on the mount may wait
_LONGEST = 1 << 20


def is_open(store: Store, gate: Gate, asker: Writer) -> bool:
    return _is_own(store, gate, asker) and (store.vault.location.parent / RELAY).is_socket()


def exchange(store: Store, gate: Gate, request: str, asker: Writer) -> Generator[None, None, str]:
    if not _is_own(store, gate, asker):
        raise Refused("This sandbox is another ward's, and cannot speak for this one.")
    unsent, answer, end = request.encode(), b"", time.monotonic() + _PATIENCE
    with socket.socket(socket.AF_UNIX, socket.SOCK_STREAM | socket.SOCK_NONBLOCK) as link:
        try:
            with opened_folder(store.vault.location.parent) as state:
                link.connect(f"/proc/self/fd/{state}/{RELAY}")
            (ready := select.poll()).register(link, select.POLLOUT)
            while time.monotonic() < end and len(answer) < _LONGEST:
                yield
                if not ready.poll(_STEP):
                    continue
                if unsent:
                    if not (unsent := unsent[link.send(unsent) :]):
                        link.shutdown(socket.SHUT_WR)
                        ready.modify(link, select.POLLIN)
                elif part := link.recv(_LONGEST):
                    answer += part
                elif answer:
                    return answer.decode(errors="replace")
                else:
                    break
        except (FileNotFoundError, ConnectionRefusedError):
            raise NoDaemon(
                "This ward is on no mesh that runs. The owner must run `wardfs mesh join` "
                "in it once, and keep `wardfs mesh serve` running."
            ) from None
        except OSError:
            pass
    raise NoDaemon("The mesh did not answer. The owner should look at `wardfs mesh serve`.")


def _is_own(store: Store, gate: Gate, asker: Writer) -> bool:
    """May the asker speak for this ward? A sandbox may only for the one it was started in."""
    if asker.is_unconfined:
        return True
    sandbox = gate.writers.sandbox_of(asker.process.pid)
    return sandbox is not None and sandbox.ward == store.id
