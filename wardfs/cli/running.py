"""Runs a command line, and turns each failure into a message and an exit status."""

import io
import logging
import os
import sys

import typer

from wardfs.cli import output
from wardfs.errors import WardError


def new_app(summary: str) -> typer.Typer:
    return typer.Typer(
        help=summary,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )


def run(app: typer.Typer) -> None:
    logging.disable()  # what the store would log with no daemon, the commands say themselves
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    try:
        app()
    except WardError as error:
        output.warn("\n".join([str(error), *getattr(error, "__notes__", ())]), "red")
        sys.exit(error.exit_code)
    except OSError as error:
        name = f"{os.fsdecode(error.filename)}: " if isinstance(error.filename, str | bytes) else ""
        output.warn(f"{name}{error.strerror or error}. Put that right, and try again.", "red")
        sys.exit(1)
