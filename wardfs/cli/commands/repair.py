"""repair, snap, reweave."""

from typing import Annotated

import typer

from wardfs.cli import session
from wardfs.cli.arguments import AsJson, FilePath, Reason
from wardfs.cli.render import output
from wardfs.cli.render.output import say
from wardfs.client import Outcome
from wardfs.text import argument, visible

Adopt = Annotated[bool, typer.Option("--adopt", help="Keep the changed bytes, as a new version.")]
NeededReason = Annotated[str, typer.Option(metavar="TEXT", help="Why, for the record.")]


def repair(
    ctx: typer.Context, path: FilePath, adopt: Adopt = False, as_json: AsJson = False
) -> None:
    """Put back a file that was changed behind the mount."""
    ward = session.chosen(ctx)
    path = ward.path(path)
    outcome = ward.repair(path, adopt=adopt)
    if outcome.changed:
        how = "with the change adopted as" if adopt else "at"
        told = f"{visible(path)} holds again, {how} version {outcome.version}."
    elif outcome.set_aside or outcome.version is None:
        told = f"{visible(path)} is out of the vault."
    else:
        told = f"{visible(path)} is intact. There is nothing to repair."
    _report(told, outcome, as_json)


def snap(
    ctx: typer.Context, path: FilePath, reason: Reason = None, as_json: AsJson = False
) -> None:
    """Make a guarded file read-only at once, for everyone."""
    ward = session.chosen(ctx)
    path = ward.path(path)
    outcome = ward.snap(path, reason=reason)
    undo = f"`wardfs reweave {argument(path)} --reason ...`"
    _report(f"{visible(path)} is snapped: read-only until you run {undo}.", outcome, as_json)


def reweave(
    ctx: typer.Context, path: FilePath, reason: NeededReason, as_json: AsJson = False
) -> None:
    """Start a snapped file afresh from its last committed version."""
    ward = session.chosen(ctx)
    path = ward.path(path)
    outcome = ward.reweave(path, reason=reason)
    told = f"{visible(path)} holds again, with new threads, at version {outcome.version}."
    _report(told, outcome, as_json)


def _report(told: str, outcome: Outcome, as_json: bool) -> None:
    if as_json:
        output.print_json(outcome)
        return
    say(told, "green")
    if outcome.set_aside:
        say(f"What stood in the vault is kept as {visible(outcome.set_aside)}")
