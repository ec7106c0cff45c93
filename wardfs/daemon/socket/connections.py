"""Shares the control socket out, so that a flood of it costs only the one who floods.

Anyone who can reach the socket may connect and ask. Connections are told apart by user, and then by
session: a harness's children share its session, and the principal's terminal has its own.
"""

import os
import time
from collections import Counter
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from dataclasses import dataclass, field
from weakref import WeakValueDictionary

import trio

MOST_UNSIGNED = 128
# Queries at work at once. Each may hold a few copies of a surface until its answer is taken.
_FOR_A_SESSION = 2
_FOR_A_USER = 4
_LONGEST_REST = 1  # seconds, for one wasted answer


@dataclass(slots=True, eq=False)
class Connection:
    pid: int
    uid: int
    gid: int
    session: int = 0
    has_asked: bool = False
    stay: trio.CancelScope = field(default_factory=trio.CancelScope)


@dataclass
class _Turns:
    free: trio.CapacityLimiter
    not_before: float = 0


class Connections:
    def __init__(self) -> None:
        self._unsigned: dict[Connection, None] = {}  # oldest first
        self._turns: WeakValueDictionary[object, _Turns] = WeakValueDictionary()

    @contextmanager
    def admitted(self, connection: Connection) -> Iterator[None]:
        """Let a connection in. If there is no room, whoever takes the most of it must leave."""
        with suppress(OSError):
            connection.session = os.getsid(connection.pid)
        self._unsigned[connection] = None
        if len(self._unsigned) > MOST_UNSIGNED:
            users = Counter(each.uid for each in self._unsigned)
            sessions = Counter((each.uid, each.session) for each in self._unsigned)
            crowding = max(
                (each for each in self._unsigned if each is not connection),
                key=lambda each: (
                    users[each.uid],
                    sessions[each.uid, each.session],
                    not each.has_asked,
                ),
            )
            del self._unsigned[crowding]
            crowding.stay.cancel()
        try:
            with connection.stay:
                yield
        finally:
            self._unsigned.pop(connection, None)

    def trust(self, connection: Connection) -> None:
        """Spare a connection that has shown the principal's signature from ever leaving."""
        self._unsigned.pop(connection, None)

    @asynccontextmanager
    async def turn(self, connection: Connection) -> AsyncIterator[None]:
        """Wait for a turn. An answer that nobody takes costs a rest as long as the work was.

        Such turns end at once, so without it they would follow each other with no gap, and each
        connection in the backlog would wait for one.
        """
        connection.has_asked = True
        session = self._turns.setdefault(
            (connection.uid, connection.session), _Turns(trio.CapacityLimiter(_FOR_A_SESSION))
        )
        user = self._turns.setdefault(connection.uid, _Turns(trio.CapacityLimiter(_FOR_A_USER)))
        async with session.free, user.free:
            await trio.sleep_until(user.not_before)
            began = time.thread_time()
            try:
                yield
            except (trio.Cancelled, trio.BrokenResourceError):
                rest = min(time.thread_time() - began, _LONGEST_REST)
                user.not_before = max(user.not_before, trio.current_time()) + rest
                raise
