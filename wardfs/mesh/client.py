"""The typed client of a ThreadMesh coordinator."""

import http.client
import json
import os
import socket
import time
from functools import cache
from pathlib import Path
from typing import Any, cast
from urllib.parse import urlsplit

from pydantic import TypeAdapter

from wardfs.errors import BadInput, NoDaemon
from wardfs.mesh import rpc
from wardfs.mesh.errors import PREFIX, MeshError
from wardfs.mesh.listening import short_address
from wardfs.mesh.methods import BeginSubmission, Command, R, Request
from wardfs.mesh.models.base import new_id
from wardfs.text import visible

_PATIENCE = 60  # seconds


class _OverUnix(http.client.HTTPConnection):
    def __init__(self, path: Path) -> None:
        super().__init__("localhost")
        self._path = path

    def connect(self) -> None:
        self.sock = socket.socket(socket.AF_UNIX)
        self.sock.settimeout(_PATIENCE)
        with short_address(self._path) as address:
            self.sock.connect(address)


class Client:
    """A client for one thread. `address` is a Unix socket's path, or like http://127.0.0.1:8741."""

    def __init__(self, address: str | os.PathLike[str], token: str) -> None:
        self._address, token = os.fspath(address), token.strip()
        if not (token.isascii() and token.isprintable()):
            raise BadInput("That is not a token. `wardfs mesh token` issues one.")
        self._headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}
        self._link: http.client.HTTPConnection
        if "://" not in self._address:
            self._link = _OverUnix(Path(address).absolute())
        elif (url := urlsplit(self._address)).scheme == "http":
            self._link = http.client.HTTPConnection(url.netloc, timeout=_PATIENCE)
        else:
            raise BadInput("A mesh's address is a socket's path, or starts with http://.")

    def call(self, request: Request[R], *, key: str | None = None) -> R:
        """The method's result. Raises `MeshError` for a refusal, and `NoDaemon` for no answer.

        A command gets a new idempotency key unless `key` is given. A replayed `BeginSubmission`
        comes without its `dispatch`, so whoever gets one may call the harness.
        """
        params = request.dump()
        if not isinstance(request, Command):
            value = self._exchange(request.method, params)
        else:
            # Keys that rise keep the coordinator's index of them cheap.
            params[rpc.KEY] = key or new_id(f"idem_{time.time_ns():x}")
            wrapped = self._exchange(request.method, params)
            value = wrapped["value"]
            if wrapped["operationReplay"] and isinstance(request, BeginSubmission):
                value = {"replay": True, "submission": value["submission"]}
        return cast(R, _reader(type(request)).validate_python(value))

    def close(self) -> None:
        self._link.close()

    def _exchange(self, method: str, params: dict[str, Any]) -> Any:
        body = json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}).encode()
        was_open = self._link.sock is not None
        try:
            self._link.request("POST", "/", body, self._headers)
            response = json.loads(self._link.getresponse().read())
            if "error" not in response:
                return response["result"]["value"]
            said = response["error"]["data"]
            raise MeshError(said["threadmeshCode"].removeprefix(PREFIX), said.get("detail"))
        except (OSError, http.client.HTTPException, ValueError, LookupError, TypeError) as error:
            self.close()
            if was_open:  # the server drops an idle connection. The key makes a second try safe
                return self._exchange(method, params)
            raise NoDaemon(
                f"No mesh answers at {visible(self._address)}. Run `wardfs mesh serve`."
            ) from error


@cache
def _reader(kind: type[Request[Any]]) -> TypeAdapter[Any]:
    return TypeAdapter(kind.result_type())
