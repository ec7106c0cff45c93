"""backup, recover, export, import."""

import os
from pathlib import Path
from typing import Annotated

import typer

from wardfs import home
from wardfs.cli import session, workdir
from wardfs.cli.custody import System
from wardfs.cli.output import AsJson
from wardfs.errors import BadInput

NewFile = Annotated[str, typer.Argument(metavar="FILE", help="The file to make.")]
OldFile = Annotated[str, typer.Argument(metavar="FILE", help="The file to read.")]
NewFolder = Annotated[str, typer.Argument(metavar="DIR", help="A new or empty folder.")]
MaxBytes = Annotated[
    int | None,
    typer.Option(metavar="N", min=1, help="The largest file to read. The default is 256 MiB."),
]


def backup(ctx: typer.Context, file: NewFile, as_json: AsJson = False) -> None:
    """Copy the whole ward to one file, while the agent goes on working."""
    from wardfs.cli import departing

    departing.backup(session.chosen(ctx).record, _place(file), as_json=as_json)


def recover(
    ctx: typer.Context,
    file: OldFile,
    folder: NewFolder,
    system: System = False,
    as_json: AsJson = False,
) -> None:
    """Bring a ward back from a backup, verify it, and mount it."""
    from wardfs.cli import arriving

    directory = session.starting_point(ctx, folder)
    arriving.recover(_place(file), directory, is_system=system, as_json=as_json)


def export(ctx: typer.Context, file: NewFile, as_json: AsJson = False) -> None:
    """Write the guarded files to a signed .weave file, or to a lossy .af for Letta."""
    from wardfs.cli import departing

    departing.export(session.chosen(ctx).record, _place(file), as_json=as_json)


def import_ward(
    ctx: typer.Context,
    file: OldFile,
    folder: NewFolder,
    max_bytes: MaxBytes = None,
    system: System = False,
    as_json: AsJson = False,
) -> None:
    """Make a ward from a .weave file, and mount it."""
    from wardfs.cli import arriving

    directory = session.starting_point(ctx, folder)
    arriving.import_ward(_place(file), directory, max_bytes, is_system=system, as_json=as_json)


def _place(given: str) -> Path:
    """From the working directory, not from -C: these files belong outside the ward."""
    if given == "-":
        raise BadInput("FILE must be a real file, and cannot be `-`. Give its name.")
    place = workdir.HERE / os.path.expanduser(given)
    return home.resolved(place.parent) / place.name


COMMANDS = (backup, recover, export, import_ward)
