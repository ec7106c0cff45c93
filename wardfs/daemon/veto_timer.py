"""Ends each window when its time is up: a veto window, or the wait of a journal's new lines."""

from collections.abc import Awaitable, Callable

import trio

from coven_threads import Channel
from wardfs.gate.gate import Gate
from wardfs.gate.landed import Landed
from wardfs.operations.review import merging, promotion
from wardfs.store.failures import logged
from wardfs.store.store import Store
from wardfs.store.windows import JOURNAL

# Trio's clock stops in sleep, where a window's does not, and a power cut loses the unsaved count.
_TICK = 60  # seconds


async def run(store: Store, gate: Gate, announce: Callable[[Landed], Awaitable[None]]) -> None:
    while True:
        opened = trio.Event()
        gate.on_window = opened.set
        pause: float = _TICK
        with logged("The veto windows could not be saved"):
            pause = await _tick(store, gate, announce)
        with trio.move_on_after(pause):
            await opened.wait()


async def _tick(store: Store, gate: Gate, announce: Callable[[Landed], Awaitable[None]]) -> float:
    """End the veto windows that are due, and return the seconds until the next, if any."""
    while gate.unannounced:
        await announce(gate.unannounced.pop(0))
    due = {window.proposal: None for window in store.windows.all() if window.seconds_left <= 0}
    for number in due:
        window = store.windows.get(number)  # it may have closed, or begun anew, while we were away
        if not window or window.seconds_left > 0:
            continue
        # During a compaction no word may be lost, so all but an append wait for a later tick.
        if window.label == JOURNAL or gate.channel is not Channel.FORCED:
            end = merging.end if window.label == JOURNAL else promotion.end
            # One that fails stays open for the next tick, and holds up no other.
            with logged(f"The veto window of proposal {number} could not be ended"):
                if landed := end(store, gate, window):
                    await announce(landed)
            await trio.lowlevel.checkpoint()
    if not (left := store.windows.all()):
        return float("inf")
    store.windows.save()
    return min([_TICK, *(max(0, w.seconds_left) for w in left if w.proposal not in due)])
