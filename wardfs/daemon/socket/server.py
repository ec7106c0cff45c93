"""The control socket: one greeting, one request and one answer for each connection."""

import logging
import os
import secrets
import socket
import struct
import time
from collections.abc import Awaitable, Callable, Iterable
from contextlib import AbstractContextManager, closing, nullcontext, suppress

import trio

from wardfs import meanwhile
from wardfs.daemon.socket.connections import Connection, Connections
from wardfs.daemon.socket.dispatch import Dispatcher
from wardfs.errors import BadInput, OverLimit, WardError
from wardfs.fs.callers import Callers
from wardfs.gate.change import Writer
from wardfs.gate.landed import Landed
from wardfs.home import Record
from wardfs.messages import LONGEST_UNANNOUNCED, PROTOCOL, Greeting, Message, line, requests
from wardfs.operations.call import Progress
from wardfs.signing import FORM
from wardfs.steps import Stepper
from wardfs.text import size

log = logging.getLogger(__name__)

_PATIENCE = 30  # seconds for a client to send its request, and so the life of a nonce
_SLICE = 0.0004  # seconds of long work between turns for the mount
# However busy the mount is, long work gets so much time for each second that it has waited.
_SHARE = 0.5
_LONGEST_SLICE = 0.005
_PROGRESS_EVERY = 0.1
_STALL = 10  # seconds for a client to take one chunk of its answer
_CHUNK = 1 << 18
_BESIDES_TEXT = 16 << 20  # of an upload


def listen(record: Record) -> socket.socket:
    listener = socket.socket(socket.AF_UNIX)
    with record.socket_address() as address:
        with suppress(FileNotFoundError):
            os.unlink(address)
        listener.bind(address)
        os.chmod(address, 0o600)
    listener.listen(128)
    return listener


class Server:
    def __init__(
        self,
        dispatcher: Dispatcher,
        callers: Callers,
        announce: Callable[[Landed], Awaitable[None]],
        stop: Callable[[], None],
    ) -> None:
        self._dispatcher = dispatcher
        self._callers = callers
        self._announce = announce
        self._stop = stop
        self._connections = Connections()
        self._large = trio.Lock()  # so that many uploads cannot fill the memory between them
        self._accepting: dict[trio.Nursery, trio.CancelScope] = {}

    async def run(self, listener: socket.socket) -> None:
        # Trio closes its copy on a failure, and callers then wait in the original's queue.
        wrapped = trio.SocketListener(trio.socket.from_stdlib_socket(listener.dup()))
        async with trio.open_nursery() as nursery:
            with self._accepting.setdefault(nursery, trio.CancelScope()):
                await trio.serve_listeners(self._converse, [wrapped], handler_nursery=nursery)

    def conversations(self) -> set[trio.lowlevel.Task]:
        return {task for each in self._accepting for task in each.child_tasks}

    def stop_accepting(self) -> None:
        """Leave new connections in the queue, for the next daemon."""
        for scope in self._accepting.values():
            scope.cancel()

    async def _converse(self, stream: trio.SocketStream) -> None:
        credentials = stream.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12)
        connection, link = Connection(*struct.unpack("iII", credentials)), _Link(stream)
        with (
            suppress(trio.BrokenResourceError, trio.TooSlowError),
            self._connections.admitted(connection),
        ):
            try:
                await self._serve(link, connection)
            except WardError as error:
                await link.send({"error": [type(error).__name__, str(error)]})
            except OSError as error:
                await link.send({"error": ["WardError", f"The daemon could not do it: {error}"]})
            except (trio.BrokenResourceError, trio.TooSlowError):
                raise
            except Exception:
                log.exception("A request failed")
                message = "The daemon failed, and refused. daemon.log beside the vault has why."
                await link.send({"error": ["WardError", message]})

    async def _serve(self, link: "_Link", connection: Connection) -> None:
        caller, limits = self._callers.writer(connection), self._dispatcher.gate.policy.limits
        nonce = secrets.token_hex(16)
        largest = limits.surface_bytes
        await link.send(Greeting(protocol=PROTOCOL, nonce=nonce, most_bytes=largest, form=FORM))
        said = await link.receive(LONGEST_UNANNOUNCED)
        request, writer = self._dispatcher.admit(said, nonce, caller)
        if not writer.is_principal:
            async with self._connections.turn(connection):
                await self._answer(link, request, writer)
            return
        self._connections.trust(connection)
        if isinstance(request, requests.Upload):
            most = max(limits.surface_bytes, limits.staged_bytes) * 4 // 3 + _BESIDES_TEXT
            if request.length > most:
                raise OverLimit("That request is too large. Raise max_staged_bytes under [wardfs].")
            async with self._large:
                said = await link.receive(request.length)
                request, writer = self._dispatcher.admit(said, nonce, caller)
                del said
        await self._answer(link, request, writer)

    async def _answer(self, link: "_Link", request: Message, writer: Writer) -> None:
        told, seconds = time.monotonic(), _SLICE
        # A command serves reads only inside its commit, where the gate knows what is changing.
        is_query = isinstance(request, requests.Query)
        around = meanwhile.reads_served if is_query else nullcontext
        with closing(Stepper(self._dispatcher.carry_out(request, writer))) as stepper:
            while progress := _work(stepper, seconds, around()):
                if (now := time.monotonic()) - told > _PROGRESS_EVERY:
                    await link.send({"progress": progress})
                    told = now
                await trio.lowlevel.checkpoint()
                seconds = min(max(_SLICE, (time.monotonic() - now) * _SHARE), _LONGEST_SLICE)
        done = stepper.result
        if done.landed:
            await self._announce(done.landed)
        try:
            await link.send({"result": done.result})
        finally:
            if done.stops:
                self._stop()


def _work(
    steps: Iterable[Progress], seconds: float, around: AbstractContextManager[None]
) -> Progress | None:
    """Take steps for so long. None if there are no more."""
    end = time.monotonic() + seconds
    with around:
        return next((progress for progress in steps if time.monotonic() > end), None)


class _Link:
    def __init__(self, stream: trio.SocketStream) -> None:
        self._stream = stream
        self._ahead = bytearray()

    async def receive(self, most: int) -> bytearray:
        """Read one line."""
        received, searched = self._ahead, 0
        with trio.fail_after(_PATIENCE):
            while (end := received.find(b"\n", searched)) < 0:
                if (searched := len(received)) >= most:
                    raise BadInput(
                        f"That request has over {size(most)}, and no upload announced it. "
                        "If wardfs was upgraded, unmount the ward and mount it again."
                    )
                chunk = await self._stream.receive_some(min(most - searched, _CHUNK))
                received += chunk or b"\n"
        self._ahead = received[end + 1 :]
        del received[end:]
        return received

    async def send(self, value: object) -> None:
        """Send one line. A client that stops reading times out long before a slow one does."""
        data = memoryview(line(value))
        with trio.fail_after(_PATIENCE):
            for start in range(0, len(data), _CHUNK):
                with trio.fail_after(_STALL):
                    await self._stream.send_all(data[start : start + _CHUNK])
