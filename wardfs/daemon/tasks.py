"""Runs the daemon's background tasks, so that a bug in one does not end the mount.

No verdict may rest on a task being alive. While one is down, each write still checks its file and
the store, a compaction stays open, and a veto window lands nothing.
"""

import logging
from collections import Counter
from collections.abc import Awaitable, Callable
from typing import TypeVarTuple

import trio

from wardfs.text import counted

log = logging.getLogger(__name__)

Arguments = TypeVarTuple("Arguments")

_FIRST_PAUSE = 1  # seconds
_LONGEST_PAUSE = 60


class Tasks:
    def __init__(self, nursery: trio.Nursery, warnings: list[str]) -> None:
        self._nursery = nursery
        self._warnings = warnings
        self._failures = Counter[str]()
        self._told: dict[str, str] = {}

    def start(
        self, job: str, run: Callable[[*Arguments], Awaitable[object]], *arguments: *Arguments
    ) -> None:
        """Call `run`, and again after a pause whenever it raises. One that returns is done.

        `job` completes "The daemon's task for ...", as "sending alerts" does.
        """
        self._nursery.start_soon(self._keep_running, job, lambda: run(*arguments), name=job)

    def report(self, job: str, error: BaseException) -> None:
        """Log a failure with its traceback, and count it in the job's warning in `status`."""
        log.error("The task for %s failed", job, exc_info=error)
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        self._failures[job] += 1
        if job in self._told:
            self._warnings.remove(self._told[job])
        self._told[job] = (
            f"The daemon's task for {job} has failed {counted(self._failures[job], 'time')} "
            f"({type(error).__name__}), and is tried again. Files are still guarded. This is a "
            "bug in wardfs: report it with daemon.log, which is beside the vault. Mounting the "
            "ward anew clears this warning."
        )
        self._warnings.append(self._told[job])

    async def _keep_running(self, job: str, run: Callable[[], Awaitable[object]]) -> None:
        pause = _FIRST_PAUSE
        while True:
            began = trio.current_time()
            try:
                await run()
                return
            except* Exception as errors:
                self.report(job, errors)
            if trio.current_time() - began > _LONGEST_PAUSE:
                pause = _FIRST_PAUSE
            await trio.sleep(pause)
            pause = min(2 * pause, _LONGEST_PAUSE)
