"""Puts the end of each lease on the record. The gate does not wait for that to stop heeding it."""

import trio

from wardfs.gate.leases.book import Leases

_TICK = 1  # seconds


async def run(leases: Leases) -> None:
    leases.end_those_of_earlier_daemons()
    while True:
        opened = trio.Event()
        leases.on_open = opened.set
        if not leases:
            await opened.wait()
        await trio.sleep(_TICK)
        leases.end_those_run_out()
