"""Serves the kernel's requests in bursts, and in the middle of long work.

A round of trio's scheduler costs more than most requests do, and long work is no coroutine that
could wait for one. So pyfuse3's loop is driven by hand, a request at a time. It reaches trio by
its module's `trio` attribute, which its own asyncio support swaps too.

Long work drives further copies of that loop. A request that must wait for the work stays in its
copy, unstarted, and runs before the next is read.

Only this module knows these insides, and pyproject.toml holds pyfuse3 to one minor version for its
sake.
"""

import select
import types
from collections import deque
from collections.abc import Callable, Coroutine, Generator
from contextlib import suppress
from enum import Enum, auto
from time import monotonic
from types import SimpleNamespace

import pyfuse3
import trio

from wardfs import meanwhile

_BURST = 0.002  # seconds, after which every other task has its turn
_LINGER = 1  # milliseconds to wait for the next request: a caller's come one after another
# Waking a core that sleeps costs more than a request. So the next one is first watched for, awake.
# If it does not come, its caller may be waiting for this very core, and spinning has a rest,
# which is twice as long each time.
_SPIN = 50e-6  # seconds
_LONGEST_REST = 512  # requests
_SHARE = 0.0005  # seconds that requests get, each time that long work gives way
_MOST_PUT_OFF = 128  # requests. Each keeps a buffer of libfuse's
_NO_LIMIT = 1 << 30  # so that a copy neither starts nor ends others by pyfuse3's count of them


class Stop(Enum):
    """Why a copy of the loop stands still."""

    IDLE = auto()
    # Until a request has stood still once, pyfuse3 keeps it only in a global, and would free it
    # under our feet as it read the next.
    BEGUN = auto()
    PUT_OFF = auto()  # until the work that it has interrupted is over


Loop = Coroutine[Stop, None, None]


@types.coroutine
def stand(stop: Stop) -> Generator[Stop, None, None]:
    """Hand a request back to the pump. No others are taken during one that has not stood so."""
    yield stop


class _NoLock:
    """Stands in for the lock on the device, which its one reader does not need."""

    async def __aenter__(self) -> None:
        pass

    async def __aexit__(self, *_: object) -> None:
        pass


class Loops:
    """The copies of pyfuse3's loop."""

    def __init__(self, answered: Callable[[], None]) -> None:
        self.device = -1
        self.put_off = deque[Loop]()
        self.on_put_off: Callable[[], None] = lambda: None
        self.has_ended = False  # the folder has been unmounted
        self._answered = answered
        self._idle: list[Loop] = []
        self._may_read = True  # no request is running, or it has stood still

    @types.coroutine
    def wait_readable(self, device: int) -> Generator[Stop, None, None]:
        self.device = device
        yield Stop.IDLE

    def add(self) -> None:
        self._drive(vars(pyfuse3)["_session_loop"](None, _NO_LIMIT, -_NO_LIMIT))

    def take_one(self) -> None:
        """Read a request, which must be there, and answer it or put it off."""
        if not self._idle:
            self.add()
        if not self.has_ended:
            self._drive(self._idle.pop(), has_stood=False)

    def catch_up(self) -> None:
        """Answer the oldest request that was put off."""
        self._drive(self.put_off.popleft())
        while len(self._idle) > 2:
            self._end_one()

    def meanwhile(self, until: int | None) -> None:
        """Take requests for a moment or, given a descriptor, until that can be read."""
        ready, end, last = select.poll(), monotonic() + _SHARE, 0.0
        for each in (self.device,) if until is None else (self.device, until):
            ready.register(each, select.POLLIN)
        while self._may_read and len(self.put_off) < _MOST_PUT_OFF and not self.has_ended:
            found = dict(ready.poll(0 if until is None else None))
            if until in found or (until is None and monotonic() > end):
                return
            if found:
                self.take_one()
                last = monotonic()
            elif monotonic() - last > _SPIN:
                return

    def close(self) -> None:
        """Answer what was put off, since nobody else could, and end the copies."""
        while self.put_off:
            self.catch_up()
        while self._idle:
            self._end_one()

    def _drive(self, loop: Loop, *, has_stood: bool = True) -> None:
        self._may_read = has_stood
        try:
            while (stop := loop.send(None)) is Stop.BEGUN:
                self._may_read = True
        except StopIteration:
            self.has_ended = True
            return
        finally:
            self._may_read = True
        if stop is Stop.IDLE:
            self._idle.append(loop)
            self._answered()
        else:
            self.put_off.append(loop)
            self.on_put_off()

    def _end_one(self) -> None:
        """End an idle copy in the way that lets it free its buffer."""
        with suppress(StopIteration):
            self._idle.pop().throw(trio.ClosedResourceError())


class Bursts:
    def __init__(self, loops: Loops) -> None:
        self._loops = loops
        self._ready = select.poll()
        self._ready.register(loops.device, select.POLLIN)
        self._rest = self._last_rest = 0

    async def run(self) -> None:
        loops = self._loops
        while not loops.has_ended:
            with trio.CancelScope() as sleep:
                loops.on_put_off = sleep.cancel  # by another task's long work
                if not loops.put_off:
                    await trio.lowlevel.wait_readable(loops.device)
                else:
                    await trio.lowlevel.checkpoint()
            until = monotonic() + _BURST
            while not loops.has_ended and monotonic() < until:
                if loops.put_off:
                    loops.catch_up()
                elif self._has_request():
                    loops.take_one()
                else:
                    break

    def _has_request(self) -> bool:
        poll, began = self._ready.poll, monotonic()
        if self._rest:
            self._rest -= 1
        elif poll(0):
            return True
        else:
            while monotonic() - began < _SPIN:
                if poll(0):
                    self._last_rest = 0
                    return True
            self._rest = self._last_rest = min(2 * self._last_rest + 1, _LONGEST_REST)
        return bool(poll(_LINGER))


async def serve(answered: Callable[[], None] = lambda: None) -> None:
    """Answer the kernel until the folder is unmounted. `answered` follows each answer."""
    loops, hooks = Loops(answered), vars(pyfuse3)
    lowlevel = SimpleNamespace(**vars(trio.lowlevel) | {"wait_readable": loops.wait_readable})
    hooks["trio"] = SimpleNamespace(**vars(trio) | {"Lock": _NoLock, "lowlevel": lowlevel})
    try:
        loops.add()
        if not loops.has_ended:
            with meanwhile.served_by(loops.meanwhile):
                await Bursts(loops).run()
    finally:
        loops.close()
        hooks["trio"] = trio
