"""Listening on loopback, until the process is told to stop."""

import logging
import signal
import socket
from collections.abc import Callable
from typing import cast

import trio
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from hypercorn.config import Config
from hypercorn.trio import serve
from hypercorn.typing import Framework

from wardfs.cockpit.access import Access
from wardfs.cockpit.app import Cockpit
from wardfs.errors import BadInput


class CockpitServer:
    def __init__(self, port: int, on_link: Callable[[str], None]) -> None:
        """Listen on `port` (0 is any free one). `on_link` gets each link that lets a browser in."""
        try:
            self._listener = socket.create_server(("127.0.0.1", port))
        except OSError as error:
            cause = (error.strerror or "").partition(" (")[0].lower()
            raise BadInput(
                f"The cockpit cannot listen on port {port}: {cause}. "
                "Name another with --port, or leave that out."
            ) from None
        self.access = Access("{}:{}".format(*self._listener.getsockname()), on_link)

    def run(self, first_ward: str, key: Ed25519PrivateKey | str) -> None:
        """Serve until stopped. `key` is the principal's, or else why there is none."""
        config = Config()
        config.bind = [f"fd://{self._listener.detach()}"]
        config.include_server_header = False
        config.graceful_timeout = 0.5
        logging.disable(logging.WARNING)  # a page that fails says why in the terminal
        app = cast(Framework, self.access.guard(Cockpit(first_ward, key).app))
        trio.run(lambda: serve(app, config, shutdown_trigger=_stopped))


async def _stopped() -> None:
    with trio.open_signal_receiver(signal.SIGINT, signal.SIGTERM) as signals:
        await anext(signals)
