"""Tells each open file with staged text when its writer has paused, so that a log can land."""

import math
import time
from collections.abc import Callable

import trio

_IDLE = 2.0  # seconds since the last write
_LONGEST = 10.0  # seconds since the first, for a writer that never pauses


class Pauses:
    def __init__(self) -> None:
        self._waiting: dict[Callable[[], None], tuple[float, float]] = {}  # first and last write
        self._woken = trio.Event()

    def __bool__(self) -> bool:
        return bool(self._waiting)

    def note_write(self, on_pause: Callable[[], None], at: float) -> None:
        if not self._waiting:
            self._woken.set()
        self._waiting[on_pause] = self._waiting.get(on_pause, (at,))[0], at

    def forget(self, on_pause: Callable[[], None]) -> None:
        self._waiting.pop(on_pause, None)

    async def run(self) -> None:
        """Report each pause. With nothing staged it sleeps: an idle ward takes no CPU."""
        while True:
            if not self._waiting:
                self._woken = trio.Event()
                await self._woken.wait()
            soonest = min(map(self._due, self._waiting), default=time.monotonic() + _IDLE)
            await trio.sleep(max(0, soonest - time.monotonic()))
            for on_pause in list(self._waiting):
                if self._due(on_pause) <= time.monotonic():
                    self.forget(on_pause)
                    on_pause()
                    await trio.lowlevel.checkpoint()

    def _due(self, on_pause: Callable[[], None]) -> float:
        first, last = self._waiting.get(on_pause, (math.inf, math.inf))
        return min(first + _LONGEST, last + _IDLE)
