"""restore, undo."""

import stat
import time
from typing import Annotated, Any

import typer

from wardfs.cli import session, times
from wardfs.cli.arguments import AnyPath, AsJson, DryRun, Reason
from wardfs.cli.commands.history import undo_writer
from wardfs.cli.commands.history.undo_lease import undo_lease
from wardfs.cli.render import output
from wardfs.cli.render.output import say
from wardfs.cli.session import Session
from wardfs.cli.versions import named
from wardfs.client import BadInput
from wardfs.client.ward import send_signed
from wardfs.messages import history, timestamp
from wardfs.text import argument, counted, visible


def restore(
    ctx: typer.Context,
    path: AnyPath = None,
    at: Annotated[
        str | None, typer.Option(metavar="TIME", help="Such as '2h ago', yesterday or a date.")
    ] = None,
    dry_run: DryRun = False,
    reason: Reason = None,
    as_json: AsJson = False,
) -> None:
    """Put back PATH@N, or a file, a folder or the ward as it was at a time."""
    ward = session.chosen(ctx)
    which = named(ward, path)
    if (which.span is None) == (at is None):
        name = which.path or "SOUL.md"
        raise BadInput(
            f"Give either a version or a time: `wardfs restore {argument(f'{name}@1')}`, or "
            "`wardfs restore [PATH] --at '2h ago'`. `wardfs log` shows both."
        )
    moment = None if at is None else _in_the_wards_life(ward, at)
    found = _ask(ward, dry_run, path=which.path, version=which.number, at=moment, reason=reason)
    if not as_json:
        name = visible(which.path or "the ward")
        then = f"version {which.number}" if moment is None else times.shown(moment)
        if not found.files:
            say(f"Nothing to restore: {name} is as it was at {then}.")
        else:
            say(f"{'Would restore' if dry_run else 'Restored'} {name} to {then}.", "bold")
            output.table(("", ""), ((each.path, _what(each)) for each in found.files))
    _finish(found, which.path, moment, dry_run, as_json)


def undo(
    ctx: typer.Context,
    path: AnyPath = None,
    lease: Annotated[
        int | None, typer.Option(metavar="ID", min=1, help="All that was changed under a lease.")
    ] = None,
    process: Annotated[
        str | None, typer.Option(metavar="ID", help="All that one process wrote, in every file.")
    ] = None,
    session_id: Annotated[
        str | None, typer.Option("--session", metavar="ID", help="All that one session wrote.")
    ] = None,
    dry_run: DryRun = False,
    reason: Reason = None,
    as_json: AsJson = False,
) -> None:
    """Take back a file's last change, or the one that made PATH@N. Later ones stay."""
    ward = session.chosen(ctx)
    if sum(each is not None for each in (path, lease, process, session_id)) != 1:
        raise BadInput(
            "Give one of a file, `--process ID`, `--session ID` and `--lease ID`, as in "
            "`wardfs undo SOUL.md`. `wardfs blame PATH` shows who wrote each line."
        )
    if lease is not None:
        undo_lease(ward, lease, dry_run, reason, as_json)
    if path is None:
        kind = "session" if process is None else "process"
        undo_writer.run(
            ward, kind, process or session_id or "", reason, dry_run=dry_run, as_json=as_json
        )
        return
    which = named(ward, path)
    name = which.path or ward.path(path)
    found = _ask(ward, dry_run, path=name, without=which.span or "last", reason=reason)
    if not as_json:
        what = f"the change that made {path}" if which.span else f"the last change of {name}"
        if not found.files:
            say(f"Nothing to undo: {visible(name)} would be just as it is.")
        elif dry_run:
            say(f"Would undo {visible(what)}.")
        else:
            say(f"Undid {visible(what)}. `wardfs diff {argument(name)}` shows how.", "bold")
    _finish(found, name, None, dry_run, as_json)


def _in_the_wards_life(ward: Session, given: str) -> int:
    moment = times.read(given, time.time_ns()).last
    began = history.Differences.model_validate(ward.ask(history.Diff(path="ward.toml"))).began
    if moment < began:
        raise BadInput(
            f"'{visible(given)}' is {times.shown(moment)}, before the ward was made. "
            f"Its history begins at {times.shown(began)}."
        )
    return moment


def _ask(ward: Session, dry_run: bool, **asked: Any) -> history.Restoration:
    if dry_run:
        return history.Restoration.model_validate(ward.ask(history.PlanRestore(**asked)))
    return history.Restoration.model_validate(send_signed(ward, history.Restore(**asked)))


def _what(each: history.Difference) -> output.Cell:
    if each.after is None:
        return "made since: deleted, and kept in history", "red"
    if each.before is None:
        return f"deleted since: back, as version {each.after} was", "green"
    if stat.S_ISLNK(each.mode_before or 0) or stat.S_ISLNK(each.mode_after or 0):
        kind = "symlink" if stat.S_ISLNK(each.mode_after or 0) else "file"
        return f"version {each.before} to the {kind} of version {each.after}"
    mode = f"mode {each.mode_before:o} to {each.mode_after:o}"
    if each.before == each.after:
        return mode
    text = f"version {each.before} to the text of version {each.after}"
    return text if each.mode_before == each.mode_after else f"{text}, {mode}"


def _finish(
    found: history.Restoration, path: str | None, moment: int | None, dry_run: bool, as_json: bool
) -> None:
    output.warnings(found.warnings)
    undo_at = times.exact(found.undo_at) if found.undo_at and found.files else None
    if as_json:
        at = None if moment is None else timestamp(moment - moment % 10**9)
        output.print_json({**found.model_dump(), "at": at, "undo_at": undo_at, "dry_run": dry_run})
        return
    if found.left:
        say(f"Left as it is, though it differs ({counted(len(found.left), 'file')}):", "yellow")
        output.table(("", ""), found.left.items())
    if found.files and not dry_run:
        name = f" {argument(path)}" if path else ""
        way = f"restore{name} --at {undo_at}" if undo_at else f"rm{name}"
        say(f"To take this back: wardfs {way}", "dim")
