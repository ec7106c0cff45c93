"""Tells the kernel, and through it the file watchers, of a change that came by the socket."""

import logging
import os
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import trio

from wardfs import libc, paths
from wardfs.daemon import file_events_helper
from wardfs.fs import file_events
from wardfs.fs.adapter import WardOperations

log = logging.getLogger(__name__)

_PATIENCE = 5  # seconds


class FileEvents:
    def __init__(self, operations: WardOperations, directory: Path) -> None:
        self._operations = operations
        self._top = os.fsencode(directory) + b"/"
        self._turn = trio.Lock()

    async def announce(self, calls: list[file_events.FileEvent]) -> None:
        if calls:
            async with self._turn:
                try:
                    for each in file_events.rounds(calls):
                        await self._echo(each)
                except (OSError, trio.BrokenResourceError, trio.TooSlowError) as error:
                    log.warning("File watchers may have missed a change: %r", error)

    async def see_out(self) -> None:
        """Wait for the helper of a daemon that has died, and play along with it until then."""
        async with self._turn:
            if (pid := self._operations.helper_calls.pid) > 0:
                with suppress(OSError), open(libc.pidfd_open(pid), "rb", buffering=0) as helper:
                    await trio.lowlevel.wait_readable(helper)
                self._operations.helper_calls.end()

    async def _echo(self, calls: list[file_events.FileEvent]) -> None:
        command = [sys.executable, "-I", "-S", file_events_helper.__file__]
        helper = await trio.lowlevel.open_process(command, stdin=subprocess.PIPE)
        assert helper.stdin
        self._operations.helper_calls.begin(helper.pid, calls)
        try:
            with trio.fail_after(_PATIENCE + len(calls) / 100):
                async with helper.stdin:
                    said = (f"{call}\0".encode() + self._top + paths.encode(p) for call, p in calls)
                    await helper.stdin.send_all(b"\0".join(said))
                await helper.wait()
        finally:
            helper.kill()
            self._operations.helper_calls.end()
