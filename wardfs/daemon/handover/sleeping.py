"""When an idle daemon ends, so that a ward which nobody uses costs only its keeper."""

import logging
import math
import os
from collections.abc import Callable

import trio

from wardfs.store.failures import logged

log = logging.getLogger(__name__)

SETTING = "WARDFS_SLEEP_AFTER"

_IDLE = 60  # seconds
_MOST_PATIENT = 16  # times that
_LOOKS = 4  # in each such time


def patience(last: float | None, slept: float | None) -> float:
    """For how long to be idle first. A ward that is soon woken again stays up for twice as long."""
    try:
        least = float(os.environ.get(SETTING) or _IDLE)
        if not least >= 0:
            raise ValueError
    except ValueError:
        log.warning("%s must be a number of seconds, or 0 for never. It is ignored.", SETTING)
        least = _IDLE
    if not least:
        return math.inf
    if last is None or slept is None or slept >= last:
        return least
    return max(least, min(2 * last, _MOST_PATIENT * least))


async def wait_until_idle(
    seconds: float, activity: Callable[[], object], until_due: Callable[[], float]
) -> None:
    """Return once `activity` has stayed the same for so long, and nothing is due for as long."""
    last, quiet = activity(), 0
    while True:
        await trio.sleep(seconds / _LOOKS)
        last, quiet = (now := activity()), quiet + 1 if now == last else 0
        with logged("The ward stays awake, as its store could not be read"):
            if quiet >= _LOOKS and until_due() > seconds / _LOOKS:
                return
