"""Serves the kernel's requests in bursts, without a round of trio's scheduler for each.

That round costs more than most requests do. pyfuse3's loop reaches trio through its module's
`trio` attribute, which its own asyncio support swaps too. Only this module knows that, and
pyproject.toml holds pyfuse3 to one minor version for its sake.
"""

import select
from collections.abc import Callable
from time import monotonic
from types import SimpleNamespace

import pyfuse3
import trio

_BURST = 0.002  # seconds, after which every other task has its turn
_LINGER = 1  # milliseconds to wait for the next request: a caller's come one after another
# Waking a core that sleeps costs more than a request. So the next one is first watched for, awake.
# If it does not come, its caller may be waiting for this very core, and spinning has a rest,
# which is twice as long each time.
_SPIN = 50e-6  # seconds
_LONGEST_REST = 512  # requests


class _NoLock:
    """Stands in for the lock on the device, which its one reader does not need."""

    async def __aenter__(self) -> None:
        pass

    async def __aexit__(self, *_: object) -> None:
        pass


class Bursts:
    def __init__(self, before_read: Callable[[], None] = lambda: None) -> None:
        self._before_read = before_read
        self._device = select.poll()
        self._until = 0.0
        self._rest = self._last_rest = 0

    async def wait_readable(self, device: int) -> None:
        self._before_read()
        if (now := monotonic()) < self._until:
            poll = self._device.poll
            if self._rest:
                self._rest -= 1
            elif poll(0):
                return
            else:
                while monotonic() - now < _SPIN:
                    if poll(0):
                        self._last_rest = 0
                        return
                self._rest = self._last_rest = min(2 * self._last_rest + 1, _LONGEST_REST)
            if poll(_LINGER):
                return
        await trio.lowlevel.wait_readable(device)
        self._device.register(device, select.POLLIN)
        self._until = monotonic() + _BURST


async def serve(before_read: Callable[[], None] = lambda: None) -> None:
    """Answer the kernel until the folder is unmounted. `before_read` follows each answer."""
    wait_readable = Bursts(before_read).wait_readable
    lowlevel = SimpleNamespace(**vars(trio.lowlevel) | {"wait_readable": wait_readable})
    hooks = vars(pyfuse3)
    hooks["trio"] = SimpleNamespace(**vars(trio) | {"Lock": _NoLock, "lowlevel": lowlevel})
    try:
        await pyfuse3.main(max_tasks=1)
    finally:
        hooks["trio"] = trio
