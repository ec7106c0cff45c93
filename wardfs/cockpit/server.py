"""Listening on loopback, until the process is told to stop."""

import logging
import os
import signal
import socket
from collections.abc import Awaitable, Callable
from functools import partial
from typing import cast

import trio
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from hypercorn.config import Config
from hypercorn.trio import serve
from hypercorn.typing import Framework

from wardfs.client import invitation
from wardfs.cockpit.access import Access, LinkAccess
from wardfs.cockpit.app import Cockpit
from wardfs.cockpit.wards import LocalWards, Wards
from wardfs.errors import BadInput

_FROM_SYSTEMD = 3  # the descriptor of the socket that a unit is given


class CockpitServer:
    def __init__(self, port: int, wards: Wards | None = None) -> None:
        """Listen on `port` (0 is any free one), for those wards or else for this machine's."""
        self._wards = wards or LocalWards()
        self._listener = _listener(port)
        self.host = "{}:{}".format(*self._listener.getsockname())

    def by_link(self, on_link: Callable[[str], None]) -> LinkAccess:
        """Make the way in on loopback. `on_link` gets each further link that lets a browser in."""
        return LinkAccess(self.host, on_link)

    def run(self, access: Access, first_ward: str, key: Ed25519PrivateKey | str) -> None:
        """Serve until stopped. `key` is the principal's, or else why there is none."""
        trio.run(self._serve, access, Cockpit(first_ward, key, self._wards))

    def run_behind(self, url: str, first_ward: str, on_ready: Callable[[], None]) -> None:
        """Serve passkeys until stopped, behind the TLS proxy that answers at `url`."""
        from wardfs.cockpit.remote.sign_in import PasskeyAccess

        access = PasskeyAccess(url, self.host, self._wards)
        cockpit = Cockpit(first_ward, "Sign in with your passkey.", self._wards)
        with invitation.listen() as listener:
            on_ready()
            trio.run(self._serve, access, cockpit, partial(access.enrolments.serve, listener))

    async def _serve(
        self, access: Access, cockpit: Cockpit, *beside: Callable[[], Awaitable[None]]
    ) -> None:
        config = Config()
        config.bind = [f"fd://{self._listener.detach()}"]
        config.include_server_header = False
        config.graceful_timeout = 0.5
        logging.disable(logging.WARNING)  # a page that fails says why in the terminal
        app = cast(Framework, access.guard(cockpit.app))
        async with trio.open_nursery() as tasks:
            for task in beside:
                tasks.start_soon(task)
            await serve(app, config, shutdown_trigger=_stopped)
            tasks.cancel_scope.cancel()


def _listener(port: int) -> socket.socket:
    if os.environ.get("LISTEN_PID") == str(os.getpid()):
        return socket.socket(fileno=_FROM_SYSTEMD)
    try:
        return socket.create_server(("127.0.0.1", port))
    except OSError as error:
        cause = (error.strerror or "").partition(" (")[0].lower()
        raise BadInput(
            f"The cockpit cannot listen on port {port}: {cause}. Name another with --port."
        ) from None


async def _stopped() -> None:
    with trio.open_signal_receiver(signal.SIGINT, signal.SIGTERM) as signals:
        await anext(signals)
