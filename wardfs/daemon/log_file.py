"""daemon.log, which never grows past twice `_LARGEST` with the one before it."""

import logging
import os
import sys
from contextlib import suppress
from logging.handlers import RotatingFileHandler
from pathlib import Path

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


def keep(file: Path | None, *, aloud: bool) -> None:
    """Log to `file`, and to standard error if `aloud`."""
    handlers: list[logging.Handler] = [logging.StreamHandler()] * aloud
    if file:
        with suppress(OSError):
            file.touch(0o600)
        handlers.append(_Log(file, "a", _LARGEST, 1, "utf-8", True, "backslashreplace"))
    logging.basicConfig(
        level=logging.INFO, format="%(asctime)s %(levelname)s %(message)s", handlers=handlers
    )
    sys.excepthook = lambda *failure: logging.critical("The daemon failed", exc_info=failure)
