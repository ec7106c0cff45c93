"""Whoever started the ward and waits to hear from it: a command, by a pipe, or systemd."""

import os
import socket
import time
from contextlib import suppress

SILENCE = 120  # seconds after which a start that shows no progress is given up


class Readiness:
    def __init__(self, pipe: int | None = None) -> None:
        self._pipe = pipe
        self._told = time.monotonic()
        self._systemd: socket.socket | None = None
        if address := os.environ.pop("NOTIFY_SOCKET", None):
            self._systemd = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
            self._systemd.connect(f"\0{address[1:]}" if address[0] == "@" else address)
        self.watchdog = int(os.environ.get("WATCHDOG_USEC", 0)) / 1e6  # seconds, or 0 for none

    @property
    def is_systemd(self) -> bool:
        return self._systemd is not None

    def working(self) -> None:
        if (now := time.monotonic()) - self._told > 1:
            self._told = now
            self._write("\0")
            self._notify(f"EXTEND_TIMEOUT_USEC={SILENCE * 10**6}")

    def ready(self) -> None:
        self._end("ready")
        self._notify("READY=1\nSTATUS=Mounted")

    def failed(self, why: str) -> None:
        self._end(why)
        line = "".join(char if char.isprintable() else " " for char in why[:900])
        self._notify(f"STATUS={line}")

    def alive(self) -> None:
        self._notify("WATCHDOG=1")

    def _notify(self, text: str) -> None:
        if self._systemd:
            with suppress(OSError):  # systemd draws its own conclusions from silence
                self._systemd.send(text.encode(), socket.MSG_DONTWAIT)

    def _write(self, text: str) -> None:
        if self._pipe is not None:
            with suppress(BrokenPipeError):  # it has gone, which does not stop the mount
                os.write(self._pipe, text.encode(errors="backslashreplace"))

    def _end(self, text: str) -> None:
        self._write(text)
        if self._pipe is not None:
            os.close(self._pipe)
            self._pipe = None
