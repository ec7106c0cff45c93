"""Runs a command line, and turns each failure into a message and an exit status."""

import io
import logging
import os
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, TextIO

from wardfs.cli.render import output
from wardfs.errors import WardError

if TYPE_CHECKING:
    import typer
    from _typeshed import ReadableBuffer


def new_app(summary: str) -> "typer.Typer":
    import typer

    return typer.Typer(
        help=summary,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )


class _Outlet(io.FileIO):
    """Output that outlasts its reader: `head` must not cut `protect` off half-way."""

    def write(self, data: "ReadableBuffer", /) -> int:
        try:
            return super().write(data)
        except OSError as error:
            with open(os.devnull, "wb") as nowhere:  # so that it fails once, and not again at exit
                os.dup2(nowhere.fileno(), self.fileno())
            if not isinstance(error, BrokenPipeError):
                raise
            return super().write(data)


def _steady(stream: TextIO | None) -> TextIO:
    raw = _Outlet(stream.fileno(), "w", closefd=False) if stream else _Outlet(os.devnull, "w")
    encoding = stream.encoding if stream else None
    return io.TextIOWrapper(
        io.BufferedWriter(raw), encoding, "backslashreplace", line_buffering=True
    )


def run(app: Callable[[], object]) -> None:
    logging.disable()  # what the store would log with no daemon, the commands say themselves
    sys.stdout, sys.stderr = _steady(sys.stdout), _steady(sys.stderr)
    try:
        try:
            app()
        finally:
            sys.stdout.flush()
    except WardError as error:
        output.failure(error)
        sys.exit(error.exit_code)
    except MemoryError:
        output.warn("There is not enough memory for that. Free some, and try again.", "red")
        sys.exit(1)
    except OSError as error:
        name = f"{os.fsdecode(error.filename)}: " if isinstance(error.filename, str | bytes) else ""
        output.warn(f"{name}{error.strerror or error}. Put that right, and try again.", "red")
        sys.exit(1)
