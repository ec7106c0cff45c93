"""The log lines of every wardfs process that keeps running: JSON, or plain text at a terminal."""

import json
import logging
import os
import sys
from collections.abc import Iterable
from datetime import UTC, datetime

_PLAIN = "%(asctime)s %(levelname)s %(message)s"


class JsonLines(logging.Formatter):
    """One object a line, all ASCII, so that no message can forge a line or steer a terminal.

    A call may name another ward or host than the process's own: `extra={"ward": ..., "host": ...}`.
    """

    def __init__(self, program: str, ward: str | None, host: str) -> None:
        super().__init__()
        self._program, self._ward, self._host = program, ward, host

    def format(self, record: logging.LogRecord) -> str:
        moment = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
        said = {
            "time": moment.replace("+00:00", "Z"),
            "level": record.levelname,
            "message": record.getMessage(),
            "ward": getattr(record, "ward", self._ward),
            "host": getattr(record, "host", self._host),
            "program": self._program,
        }
        if record.exc_info:
            said["traceback"] = self.formatException(record.exc_info)
        return json.dumps(said, default=str)


def start(
    program: str,
    *,
    ward: str | os.PathLike[str] | None = None,
    host: str | None = None,
    aloud: bool = True,
    also: Iterable[logging.Handler] = (),
) -> None:
    """Send this process's log to standard error if `aloud`, and to the handlers in `also`.

    Warnings and an uncaught exception go the same way. A second call replaces the first.
    """
    lines = JsonLines(program, None if ward is None else os.fspath(ward), host or os.uname()[1])
    handlers = list(also)
    for handler in handlers:
        handler.setFormatter(lines)
    if aloud:
        handlers.append(stderr := logging.StreamHandler())
        stderr.setFormatter(logging.Formatter(_PLAIN) if os.isatty(2) else lines)
    logging.basicConfig(level=logging.INFO, handlers=handlers, force=True)
    logging.disable(logging.NOTSET)  # a command starts with its log turned off
    logging.captureWarnings(True)
    sys.excepthook = lambda *failure: logging.critical("The %s failed", program, exc_info=failure)
