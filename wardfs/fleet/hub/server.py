"""The settings that a NATS server needs to carry a fleet, and the hub's own such server."""

import asyncio
import json
import logging
import os
import re
import shutil
import signal
import socket
import subprocess
from contextlib import suppress
from typing import NoReturn

from wardfs import disk, libc
from wardfs.errors import BadInput, WardError
from wardfs.fleet import protocol
from wardfs.fleet.credentials import public
from wardfs.fleet.hub import identity
from wardfs.fleet.hub.identity import Identity
from wardfs.fleet.membership import Servers, is_loopback
from wardfs.text import visible

log = logging.getLogger(__name__)

LOWEST_VERSION = (2, 9, 10)
_SET_PARENT_DEATH_SIGNAL = 1


def how_to_set_up() -> str:
    return (
        f"Each server must include a copy of {identity.folder() / 'fleet.conf'}, "
        "and have `jetstream` and a `resolver` of type full."
    )


def write_shared_settings(hub: Identity) -> None:
    """Write what every server of the fleet includes. It holds no secret."""
    text = f"""\
# Written by wardfs. Each NATS server of the fleet includes this file.
max_payload: {protocol.LARGEST}
ping_interval: "10s"
operator: "{hub.operator_jwt()}"
system_account: "{public(hub.system_account)}"
resolver_preload: {{
  {public(hub.system_account)}: "{hub.system_jwt()}"
  {public(hub.fleet_account)}: "{hub.fleet_jwt()}"
}}
"""
    disk.replace(identity.folder() / "fleet.conf", text.encode(), 0o644)


class OwnServer:
    """A `nats-server` with TLS, which ends when the hub does, however that ends."""

    def __init__(self, hub: Identity, address: str, port: int) -> None:
        if not re.fullmatch(r"[\w.-]+|[0-9a-fA-F]*:[0-9a-fA-F]*:[0-9a-fA-F:]*", address, re.ASCII):
            raise BadInput(
                f"{visible(address)} is no host name or IP address. Give the port by --port."
            )
        self._hub, self._port = hub, port
        # A public address is often on no interface, and a host's own name often on loopback.
        self._interface = address if is_loopback(address) else ""
        self._here = self._interface or "127.0.0.1"
        url = f"tls://[{address}]:{port}" if ":" in address else f"tls://{address}:{port}"
        self.servers = Servers(urls=[url], certificate=hub.certificate, tls_name=identity.TLS_NAME)
        self.log = identity.folder() / "nats-server.log"

    @property
    def from_here(self) -> Servers:
        if self._interface:
            return self.servers
        return self.servers.model_copy(update={"urls": [f"tls://127.0.0.1:{self._port}"]})

    def settings(self) -> str:
        return f"""\
# Written by `wardfs fleet serve` at each start. Paths are relative to this folder.
include "fleet.conf"
host: {json.dumps(self._interface or "0.0.0.0")}
port: {self._port}
tls: {{ cert_file: "tls.pem", key_file: "tls.pem", timeout: 10 }}
authorization: {{ timeout: 10 }}
resolver: {{ type: full, dir: "accounts" }}
jetstream: {{ store_dir: "store" }}
log_file: "{self.log.name}"
logfile_size_limit: 10MB
"""

    async def start(self) -> None:
        """Start it, and return once it listens."""
        program, folder, hub = _program(), identity.folder(), self._hub
        self._must_have_the_port()
        disk.replace(folder / "tls.pem", (hub.certificate + hub.certificate_key).encode(), 0o600)
        disk.replace(folder / "server.conf", self.settings().encode(), 0o600)
        self._process = await asyncio.create_subprocess_exec(
            *(program, "--config", "server.conf"),
            cwd=folder,
            stdin=subprocess.DEVNULL,
            start_new_session=True,  # Ctrl-C is for the hub, which then stops it
            preexec_fn=_end_with_parent,
        )
        while self._process.returncode is None:
            with suppress(OSError), socket.create_connection((self._here, self._port), 1):
                return
            await asyncio.sleep(0.02)
        raise WardError(f"nats-server could not start. {self.log} has why.")

    async def keep_running(self) -> NoReturn:
        try:
            while True:
                status = await self._process.wait()
                log.error("nats-server ended with status %d, and is started again", status)
                await asyncio.sleep(1)
                await self.start()
        finally:
            if self._process.returncode is None:
                self._process.terminate()
                await self._process.wait()

    def _must_have_the_port(self) -> None:
        family = socket.AF_INET6 if ":" in self._interface else socket.AF_INET
        try:
            socket.create_server((self._interface, self._port), family=family).close()
        except OSError as error:
            raise BadInput(
                f"The hub cannot listen on port {self._port}: "
                f"{os.strerror(error.errno or 0).lower()}. Name another with --port."
            ) from None


def _end_with_parent() -> None:
    libc.call("prctl", _SET_PARENT_DEATH_SIGNAL, signal.SIGKILL, 0, 0, 0)


def _program() -> str:
    """Debian has it in /usr/sbin, which is not on most users' PATH."""
    lowest = ".".join(map(str, LOWEST_VERSION))
    way_on = f"Install {lowest} or later, as by `apt install nats-server`, or give --nats."
    program = shutil.which("nats-server") or shutil.which("nats-server", path="/usr/sbin")
    if program is None:
        raise BadInput(f"The hub needs the program nats-server. {way_on}")
    said = subprocess.run([program, "--version"], capture_output=True, text=True).stdout
    if tuple(map(int, re.findall(r"\d+", said)[:3])) < LOWEST_VERSION:
        raise BadInput(f"{program} is too old. {way_on}")
    return program
