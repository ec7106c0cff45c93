"""Sockets: a thread for each connection, and HTTP as far as JSON-RPC by POST needs it."""

import errno
import json
import logging
import os
import socket
import socketserver
import stat
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from typing import Any

from wardfs.disk import opened_folder
from wardfs.errors import BadInput, Refused
from wardfs.mesh import rpc
from wardfs.text import size, visible

log = logging.getLogger(__name__)

Answer = Callable[[bytes, str | None], dict[str, Any]]  # a body and its Authorization header

_MOST_CONNECTIONS = 128
_SILENCE = 30  # seconds
_LINGER = 1


@contextmanager
def short_address(path: Path) -> Iterator[str]:
    """A socket's address by way of a descriptor, since its path may have only 107 bytes."""
    with opened_folder(path.parent) as folder:
        yield f"/proc/self/fd/{folder}/{path.name}"


@contextmanager
def bound(where: Path | int, owner: int = -1) -> Iterator[socket.socket]:
    """A Unix socket that only its owner can use, or a port on loopback."""
    is_port = isinstance(where, int)
    with socket.socket(socket.AF_INET if is_port else socket.AF_UNIX) as listener:
        try:
            if isinstance(where, int):
                listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
                listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                listener.bind(("127.0.0.1", where))
            else:
                with short_address(where) as address:
                    _clear(address)
                    os.fchmod(listener.fileno(), 0o600)  # its file is made with this mode
                    listener.bind(address)
                    os.chown(address, owner, -1, follow_symlinks=False)
        except OSError as error:
            name = f"Port {where}" if is_port else visible(str(where))
            if error.errno == errno.EADDRINUSE:
                raise Refused(f"{name} is taken. Stop what has it, or name another.") from error
            raise BadInput(f"{name} cannot be listened on: {error.strerror or error}.") from error
        listener.listen(_MOST_CONNECTIONS)
        try:
            yield listener
        finally:
            if isinstance(where, Path):
                where.unlink(missing_ok=True)


def _clear(address: str) -> None:
    """Remove what is at the address, but only if it is a socket that a dead server left."""
    with suppress(FileNotFoundError), socket.socket(socket.AF_UNIX) as probe:
        probe.setblocking(False)
        is_socket = stat.S_ISSOCK(os.lstat(address).st_mode)
        if is_socket and probe.connect_ex(address) == errno.ECONNREFUSED:
            os.unlink(address)


class _Threads(socketserver.ThreadingTCPServer):
    def __init__(self, listener: socket.socket, converse: Callable[..., Any]) -> None:
        socketserver.BaseServer.__init__(self, listener.getsockname(), converse)
        self.socket = listener
        self.links: set[Any] = set()

    def verify_request(self, request: Any, client_address: Any) -> bool:
        request.settimeout(_SILENCE)
        self.links.add(request)
        return len(self.links) <= _MOST_CONNECTIONS

    def shutdown_request(self, request: Any) -> None:
        self.links.discard(request)
        super().shutdown_request(request)

    def handle_error(self, request: Any, client_address: Any) -> None:
        if not isinstance(sys.exception(), OSError):  # as when a client goes away
            log.exception("A connection failed")


@contextmanager
def serving(listener: socket.socket, converse: Callable[..., Any]) -> Iterator[None]:
    """Calls `converse` with each connection first. On the way out, waits for those under way."""
    server = _Threads(listener, converse)
    threading.Thread(target=server.serve_forever, args=(0.25,), daemon=True).start()
    try:
        yield
    finally:
        listener.shutdown(socket.SHUT_RD)  # wakes it
        server.shutdown()
        for link in list(server.links):
            with suppress(OSError):
                link.shutdown(socket.SHUT_RD)
        server.server_close()


class Http(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def __init__(self, answer: Answer, *connection: Any) -> None:
        self._answer = answer
        super().__init__(*connection)

    def do_POST(self) -> None:
        length = self.headers.get("Content-Length", "").strip()
        if "Transfer-Encoding" in self.headers or not (length.isascii() and length.isdigit()):
            self.send_error(HTTPStatus.LENGTH_REQUIRED, "it needs a Content-Length, and no chunks")
        elif len(length) > 18 or int(length) > rpc.LARGEST:
            self.send_error(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, f"it has over {size(rpc.LARGEST)}")
        else:
            body = self.rfile.read(int(length))
            self._send(HTTPStatus.OK, self._answer(body, self.headers.get("Authorization")))

    def send_error(self, code: int, message: str | None = None, explain: str | None = None) -> None:
        """Answer in the protocol's terms, whatever is wrong."""
        if code == HTTPStatus.NOT_IMPLEMENTED:
            code, message = HTTPStatus.METHOD_NOT_ALLOWED, "it must be a POST"
        self.close_connection = True
        cause = ValueError((message or HTTPStatus(code).phrase)[:200])
        self._send(HTTPStatus(code), rpc.failure(None, rpc.invalid(cause)))
        # Closing with input unread resets the connection, and the client would not see why.
        self.request.shutdown(socket.SHUT_WR)
        self.request.settimeout(_LINGER)
        end = time.monotonic() + _LINGER
        while time.monotonic() < end and self.request.recv(1 << 20):
            pass

    def log_message(self, format: str, *args: Any) -> None:
        pass

    def _send(self, status: HTTPStatus, response: dict[str, Any]) -> None:
        body = json.dumps(response, separators=(",", ":")).encode()
        head = (
            f"HTTP/1.1 {status} {status.phrase}\r\nContent-Type: application/json\r\n"
            f"Content-Length: {len(body)}\r\n"
        ) + ("Connection: close\r\n" if self.close_connection else "")
        self.wfile.write(f"{head}\r\n".encode() + body)
