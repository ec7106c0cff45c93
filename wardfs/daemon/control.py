"""The control socket: one greeting, one request and one answer for each connection."""

import logging
import os
import secrets
import socket
import struct
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import NamedTuple

import trio

from wardfs.daemon.handlers.call import Done
from wardfs.daemon.service import Service
from wardfs.errors import OverLimit, WardError
from wardfs.fs.callers import Callers
from wardfs.gate.principal import Landed
from wardfs.home import Record
from wardfs.messages import PROTOCOL, Greeting, line

log = logging.getLogger(__name__)

_PATIENCE = 30  # seconds for a client to send its request, and so the life of a nonce
_SLICE = 0.002  # seconds of long work between turns for the mount
_PROGRESS_EVERY = 0.1
_SMALL_REQUEST = 1 << 20


class _Peer(NamedTuple):
    pid: int
    uid: int
    gid: int


def listen(record: Record) -> socket.socket:
    listener = socket.socket(socket.AF_UNIX)
    with record.socket_address() as address:
        with suppress(FileNotFoundError):
            os.unlink(address)
        listener.bind(address)
        os.chmod(address, 0o600)
    listener.listen(128)
    return listener


class Control:
    def __init__(
        self,
        service: Service,
        callers: Callers,
        announce: Callable[[Landed], Awaitable[None]],
        stop: Callable[[], None],
    ) -> None:
        self._service = service
        self._callers = callers
        self._announce = announce
        self._stop = stop
        self._large = trio.Lock()  # so that many clients cannot fill the memory between them

    async def run(self, listener: socket.socket) -> None:
        wrapped = trio.SocketListener(trio.socket.from_stdlib_socket(listener))
        await trio.serve_listeners(self._converse, [wrapped])

    async def _converse(self, stream: trio.SocketStream) -> None:
        with suppress(trio.BrokenResourceError, trio.TooSlowError):
            try:
                done = await self._serve(stream)
            except WardError as error:
                await _send(stream, {"error": [type(error).__name__, str(error)]})
            except OSError as error:
                await _send(
                    stream, {"error": ["WardError", f"The daemon could not do it: {error}"]}
                )
            except (trio.BrokenResourceError, trio.TooSlowError):
                raise
            except Exception:
                log.exception("A request failed")
                message = "The daemon failed, and refused. daemon.log beside the vault has why."
                await _send(stream, {"error": ["WardError", message]})
            else:
                try:
                    await _send(stream, {"result": done.result})
                finally:
                    if done.stops:
                        self._stop()

    async def _serve(self, stream: trio.SocketStream) -> Done:
        credentials = stream.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12)
        caller = self._callers.writer(_Peer(*struct.unpack("iII", credentials)))
        nonce, most = secrets.token_hex(16), self._service.gate.policy.limits.surface_bytes
        await _send(stream, Greeting(protocol=PROTOCOL, nonce=nonce, most_bytes=most))
        with trio.fail_after(_PATIENCE):
            request = await self._receive(stream, most * 4 // 3 + _SMALL_REQUEST)
        steps = self._service.serve(request, nonce, caller)
        rested = told = time.monotonic()
        while True:
            try:
                progress = next(steps)
            except StopIteration as end:
                done: Done = end.value
                break
            if (now := time.monotonic()) - told > _PROGRESS_EVERY:
                await _send(stream, {"progress": progress})
                told = now
            if now - rested > _SLICE:
                await trio.sleep(_SLICE / 10)
                rested = time.monotonic()
        if done.landed:
            await self._announce(done.landed)
        return done

    async def _receive(self, stream: trio.SocketStream, most: int) -> bytes:
        received = bytearray()
        if not await _read_line(stream, received, _SMALL_REQUEST):
            async with self._large:
                if not await _read_line(stream, received, most):
                    raise OverLimit("That request is larger than any file that this ward takes.")
        return bytes(received)


async def _read_line(stream: trio.SocketStream, received: bytearray, most: int) -> bool:
    while len(received) <= most:
        chunk = await stream.receive_some(1 << 18)
        received += chunk
        if not chunk or b"\n" in chunk:
            return True
    return False


async def _send(stream: trio.SocketStream, value: object) -> None:
    with trio.fail_after(_PATIENCE):
        await stream.send_all(line(value))
