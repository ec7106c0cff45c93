"""verify, checkpoint."""

import json
from pathlib import Path
from typing import Annotated

import typer

from wardfs import home
from wardfs.cli import session, workdir
from wardfs.cli.arguments import AsJson
from wardfs.cli.render import output
from wardfs.cli.render.output import say
from wardfs.client import BadInput, Verification
from wardfs.messages import history
from wardfs.text import argument, counted, visible

_LARGEST = 1 << 16  # a checkpoint has some 400 bytes


def verify(
    ctx: typer.Context,
    file: Annotated[
        Path | None,
        typer.Option("--checkpoint", metavar="FILE", help="The ledger must reach this far."),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Check every guarded file, all history and the whole ledger."""
    ward = session.chosen(ctx)
    mark = _read(workdir.HERE / file) if file else None
    with output.progress() as update:
        asked = history.Verify(checkpoint=mark)
        answer = ward.ask(asked, lambda done, total: update("Verifying", done, total))
    found = Verification.model_validate(answer)
    checked = (
        f"{counted(found.surfaces, 'guarded file')}, {counted(found.versions, 'version')} "
        f"and {counted(found.events, 'event')}"
    )
    if as_json:
        output.print_json(found)
    elif found.ok:
        say(f"All is intact: {checked}.", "green")
        if mark:
            say(f"Up to event {mark.seq}, the ledger is as it was at {output.when(mark.time)}.")
    else:
        for problem in found.problems:
            say(visible(problem), "red")
        say(f"\n{counted(len(found.problems), 'problem')} in {checked}.")
        say("`wardfs status` says how to mend a file. Damaged history needs a backup.")
    if found.partly_checked and not as_json:
        say(
            f"{counted(found.partly_checked, 'signed event')} could be checked only in part. Each "
            "signature is good, but what it was for is not known: the event is from before the "
            "ledger kept requests, or its text has been pruned."
        )
    for warning in () if as_json else found.warnings:
        say(visible(warning), "yellow")
    raise typer.Exit(0 if found.ok else 1)


def checkpoint(
    ctx: typer.Context,
    file: Annotated[
        Path | None, typer.Argument(metavar="[FILE]", help="By default, standard output.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Note how far the ledger has come, so that `verify` can tell if its end is cut off."""
    ward = session.chosen(ctx)
    place = home.resolved(workdir.HERE / file) if file else None
    if place and any(map(place.is_relative_to, (ward.record.directory, ward.record.state))):
        raise BadInput(
            f"{visible(str(place))} is in the ward or its store, and would be lost or changed with "
            "them. Name a file elsewhere, best on another disk."
        )
    # Or one more checkpoint would hide a cut.
    old = _read(place) if place and place.is_file() and place.stat().st_size else None
    mark = history.Checkpoint.model_validate(ward.ask(history.TakeCheckpoint(replaces=old)))
    if place:
        place.write_text(json.dumps(mark.model_dump(), indent=2) + "\n")
    if as_json or not file:
        output.print_json(mark)
    else:
        say(f"Wrote a checkpoint of event {mark.seq}. Keep it where the agent cannot write.")
        say(f"To check against it: wardfs verify --checkpoint {argument(str(file))}", "dim")


def _read(file: Path) -> history.Checkpoint:
    name = visible(str(file))
    try:
        with file.open("rb") as opened:
            return history.Checkpoint.model_validate(json.loads(opened.read(_LARGEST)))
    except OSError as error:
        raise BadInput(f"The checkpoint {name} cannot be read: {error.strerror}.") from error
    except (ValueError, RecursionError, BadInput) as error:
        raise BadInput(
            f"{name} is not a checkpoint, or is damaged. `wardfs checkpoint NEW-FILE` writes one."
        ) from error
