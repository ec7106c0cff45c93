"""daemon.log, in JSON lines. It never grows past twice `_LARGEST` with the one before it."""

import logging
import os
from contextlib import suppress
from logging.handlers import RotatingFileHandler
from pathlib import Path

from wardfs import logs
from wardfs.errors import WardError
from wardfs.home import Record
from wardfs.keeper.children import BACKGROUND, FOREGROUND

_LARGEST = 4 << 20


class _Log(RotatingFileHandler):
    def emit(self, record: logging.LogRecord) -> None:
        """Start a new file if the old one has been taken away."""
        if self.stream and not os.path.lexists(self.baseFilename):
            with suppress(OSError):
                Path(self.baseFilename).touch(0o600)
                old, self.stream = self.stream, self._open()
                old.close()
        super().emit(record)

    def rotation_filename(self, default_name: str) -> str:
        return f"{self.baseFilename}.old"

    def rotate(self, source: str, dest: str) -> None:
        super().rotate(source, dest)
        Path(source).touch(0o600)

    def handleError(self, record: logging.LogRecord) -> None:
        """Drop a line that cannot be written: with a full disk, the ward goes on."""


def keep(file: Path | None, *, aloud: bool, ward: Path | None = None) -> None:
    """Log to `file`, and to standard error if `aloud`. Each line names the folder `ward`."""
    files = []
    if file:
        with suppress(OSError):
            file.touch(0o600)
        files.append(_Log(file, "a", _LARGEST, 1, "utf-8", True))
    logs.start("daemon", ward=ward, aloud=aloud, also=files)


def keep_for(state: Path, mode: str) -> None:
    """Log as the child of a keeper does that was started in this mode."""
    ward = None
    with suppress(WardError, OSError):
        ward = Record.read(state).directory
    keep(None if mode == FOREGROUND else state / "daemon.log", aloud=mode != BACKGROUND, ward=ward)
