"""The coordinator behind JSON-RPC: validate, authenticate, run."""

import logging
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from wardfs.errors import WardError
from wardfs.mesh import listening, rpc
from wardfs.mesh.coordinator import Clock, Coordinator, tokens, wall_clock
from wardfs.mesh.coordinator.call import Caller
from wardfs.mesh.errors import MeshError
from wardfs.mesh.models import AuthContext

log = logging.getLogger(__name__)


class Server:
    """A ThreadMesh coordinator whose state is in `database`, which is made if it is missing.

    `clock` gives the time, as an aware datetime. `tokens` maps bearer tokens to who they stand
    for; without it, those that `wardfs mesh token` has issued count.
    """

    def __init__(
        self,
        database: str | os.PathLike[str],
        *,
        clock: Clock = wall_clock,
        tokens: Mapping[str, AuthContext] | None = None,
    ) -> None:
        self._coordinator = Coordinator(Path(database), clock)
        self._bearer = _given(tokens).get if tokens is not None else self._issued

    def handle(self, request: bytes, authorization: str | None) -> dict[str, Any]:
        """The response to one request. `authorization` is like "Bearer TOKEN". It never raises."""
        value = None
        try:
            try:
                asked = rpc.request(value := rpc.parse(request))
            except ValueError as error:
                raise rpc.invalid(error) from error
            result = self._coordinator.answer(lambda: self._caller(authorization), asked)
            return rpc.success(rpc.id_of(value), asked.request.method, result)
        except MeshError as error:
            return rpc.failure(rpc.id_of(value), error)
        except Exception as error:
            log.error("A request failed: %s", error, exc_info=not isinstance(error, WardError))
            return rpc.failure(rpc.id_of(value), MeshError("internal_error"))

    @contextmanager
    def listening(self, where: str | os.PathLike[str] | int) -> Iterator[str]:
        """Serves HTTP from other threads, on a Unix socket or a loopback port (0 for any).

        Gives the address that `Client` takes.
        """
        place = where if isinstance(where, int) else Path(where).absolute()
        converse = partial(listening.Http, self.handle)
        with listening.bound(place) as listener, listening.serving(listener, converse):
            is_port = isinstance(place, int)
            yield f"http://127.0.0.1:{listener.getsockname()[1]}" if is_port else str(place)

    def close(self) -> None:
        self._coordinator.close()

    def _issued(self, token_hash: str) -> Caller | None:
        return tokens.bearer(self._coordinator.db, token_hash)

    def _caller(self, authorization: str | None) -> Caller:
        scheme, _, token = (authorization or "").strip().partition(" ")
        is_bearer = scheme.lower() == "bearer"
        if not (is_bearer and (caller := self._bearer(tokens.hashed(token.strip())))):
            raise MeshError("authentication_required")
        return caller


def _given(known: Mapping[str, AuthContext]) -> dict[str, Caller]:
    return {
        tokens.hashed(t): Caller(who.authentication_id, who.principal) for t, who in known.items()
    }
