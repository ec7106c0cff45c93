"""diff."""

import stat
import time
from typing import Annotated, Any

import typer

from wardfs.cli import session, times
from wardfs.cli.arguments import AnyPath, AsJson
from wardfs.cli.render import diffs, output
from wardfs.cli.render.output import say
from wardfs.cli.session import Session
from wardfs.cli.versions import named
from wardfs.client import BadInput, NoDaemon, ProposedFile, WardError
from wardfs.messages import history
from wardfs.text import argument, visible


def diff(
    ctx: typer.Context,
    path: AnyPath = None,
    other: Annotated[
        str | None, typer.Argument(metavar="[PATH@M]", help="The version to compare with.")
    ] = None,
    since: Annotated[
        str | None, typer.Option(metavar="TIME", help="All that has changed since then.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Show the last change, or all since PATH@N or a time."""
    ward = session.chosen(ctx)
    start, end = named(ward, path), named(ward, other) if other else None
    if start.span and since is not None:
        raise BadInput("Give a version or --since, not both.")
    if end and not (start.span and end.span and start.path == end.path):
        one, two = (argument(f"{start.path or 'SOUL.md'}@{number}") for number in (1, 2))
        raise BadInput(f"Give two versions of one file, as in `wardfs diff {one} {two}`.")
    moment = None if since is None else times.read(since, time.time_ns()).first
    to = end.number if end else None
    asked = history.Diff(path=start.path, version=start.number, to=to, since=moment)
    found = history.Differences.model_validate(ward.ask(asked))
    if moment is not None and not as_json:
        early = ", when the ward was made" if moment < found.began else ""
        output.warn(f"Changes since {times.shown(max(moment, found.began))}{early}.", "dim")
    listed: list[dict[str, Any]] = []
    is_whole = True
    for each in found.files:
        try:
            texts = _texts(ward, each)
        except NoDaemon:
            raise
        except WardError as error:  # one pruned version does not hide the other files
            output.warn(str(error), "red")
            is_whole = False
            continue
        listed.append(_as_json(each, texts)) if as_json else _show(each, texts)
    if as_json:
        output.print_json(listed)
    elif not found.files:
        say("Nothing has changed.")
    raise typer.Exit(0 if is_whole else 1)


def _texts(ward: Session, each: history.Difference) -> ProposedFile:
    before, after = (
        None if number is None else ward.content(each.path, number).data
        for number in (each.before, each.after)
    )
    mode = None if each.mode_after == each.mode_before else each.mode_after
    was, now = (stat.S_ISLNK(bits or 0) for bits in (each.mode_before, each.mode_after))
    return ProposedFile(
        path=each.path, before=before, after=after, mode=mode, was_link=was, is_link=now
    )


def _show(each: history.Difference, texts: ProposedFile) -> None:
    ends = (f"version {number}" if number else "no file" for number in (each.before, each.after))
    say(f"{visible(each.path)}: {' to '.join(ends)}", "bold cyan")
    diffs.show(texts)


def _as_json(each: history.Difference, texts: ProposedFile) -> dict[str, Any]:
    return {
        **each.model_dump(),
        "text_before": None if texts.before is None else texts.before.decode(errors="replace"),
        "text_after": None if texts.after is None else texts.after.decode(errors="replace"),
    }
