"""What the hub and the link share as processes: they run until a signal, and outlast outages."""

import asyncio
import logging
import signal
from collections.abc import Awaitable, Callable, Coroutine
from contextlib import suppress
from typing import Any, NoReturn

from wardfs.errors import NoDaemon

log = logging.getLogger(__name__)

_PAUSES = (0.2, 0.5, 1, 1, 2, 2, 5)  # seconds before each further try, and the last from then on
_STEADY = 10  # seconds after which a connection counts as having worked


def until_stopped(work: Coroutine[Any, Any, object]) -> None:
    logging.getLogger("asyncio").setLevel(logging.ERROR)  # it warns at each end of a TLS connection

    async def run() -> None:
        task = asyncio.create_task(work)
        for number in (signal.SIGINT, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(number, task.cancel)
        with suppress(asyncio.CancelledError):
            await task

    asyncio.run(run())


async def again_and_again(attempt: Callable[[], Awaitable[object]]) -> NoReturn:
    """Try anew whenever the other end is away. An outage is logged once, not at each try."""
    clock, failures, told = asyncio.get_running_loop().time, 0, ""
    while True:
        began = clock()
        try:
            await attempt()
        except NoDaemon as error:
            if clock() - began > _STEADY:
                failures, told = 0, ""
            if told != (told := str(error)):
                log.warning("%s", told)
        await asyncio.sleep(_PAUSES[min(failures, len(_PAUSES) - 1)])
        failures += 1
