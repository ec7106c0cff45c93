"""prune."""

import re
import time
from typing import Annotated, Any

import typer

from wardfs.cli import session, times
from wardfs.cli.arguments import AnyPath, AsJson, DryRun, Reason
from wardfs.cli.render import output
from wardfs.cli.render.output import say
from wardfs.cli.versions import named, spelled
from wardfs.client import BadInput
from wardfs.client.ward import send_signed
from wardfs.messages import history, timestamp
from wardfs.text import argument, counted, size, visible

_OLD = "1 year ago"
_LISTED = 20


def prune(
    ctx: typer.Context,
    path: AnyPath = None,
    before: Annotated[
        str | None,
        typer.Option(metavar="TIME", help=f"What was replaced by then. By default '{_OLD}'."),
    ] = None,
    proposal: Annotated[
        int | None, typer.Option(metavar="ID", help="The text of a closed proposal.")
    ] = None,
    dry_run: DryRun = False,
    reason: Reason = None,
    as_json: AsJson = False,
) -> None:
    """Erase old text from history for good, or PATH@N that holds a secret."""
    ward = session.chosen(ctx)
    which = named(ward, path)
    if (which.span and before is not None) or (proposal is not None and (path or before)):
        raise BadInput("Name one thing to prune: PATH@N, --proposal ID, or [PATH] --before TIME.")
    by_age = not which.span and proposal is None
    moment = _cutoff(_OLD if before is None else before) if by_age else None
    asked: dict[str, Any] = {"path": which.path, "versions": which.span, "proposal": proposal}
    asked |= {"before": moment, "reason": reason}
    with output.progress() as update:

        def told(done: int, total: int) -> None:
            update("Pruning", done, total)

        if dry_run:
            answer = ward.ask(history.PlanPrune(**asked), told)
        else:
            answer = send_signed(ward, history.Prune(**asked), told)
    found = history.Pruning.model_validate(answer)
    if as_json:
        at = None if moment is None else timestamp(moment)
        output.print_json({**found.model_dump(), "before": at, "dry_run": dry_run})
    else:
        _report(found, moment, dry_run)


def _cutoff(given: str) -> int:
    """Read a time, but refuse `m`: elsewhere it is minutes, and a wrong guess here is final."""
    if short := re.match(r"\s*([\d.]+) ?m\b", given, re.IGNORECASE):
        raise BadInput(
            f"'{visible(given)}' can be read two ways. "
            f"Write '{short[1]} months' or '{short[1]} minutes'."
        )
    return times.read(given, time.time_ns()).first


def _report(found: history.Pruning, moment: int | None, dry_run: bool) -> None:
    number = sum(last - first + 1 for spans in found.versions.values() for first, last in spans)
    amounts = [counted(number, "version")] if number else []
    if found.proposals:
        amounts.append(f"the text of {counted(len(found.proposals), 'proposal')}")
    age = "" if moment is None else f" replaced or closed before {times.shown(moment)}"
    if amounts:
        freed = f", which freed {size(found.freed_bytes)}" if found.freed_bytes else ""
        say(
            f"{'Would prune' if dry_run else 'Pruned'} {' and '.join(amounts)}{age}{freed}:", "bold"
        )
        _list(_names(found.versions) + [f"proposal {each}" for each in found.proposals])
    else:
        say(f"Nothing to prune{' that was' + age if age else ': that text is gone already'}.")
    if found.kept:
        say(f"{counted(found.kept, 'old version')} kept, for `keep` or for a proposal.")
    if found.resets_baseline:
        say("`keep` measured the day's losses against that text, and forgets it too.")
    _tell_of(found.lost_text_in, "Lines of it that the file no longer has are still in:")
    _tell_of(found.added_text_in, "The file still has lines of it. If the secret is there, see to:")
    if amounts and moment is None:
        say("Current files, backups and exports are not touched. Revoke a leaked secret.", "dim")


def _tell_of(holders: history.Holders, heading: str) -> None:
    lines = [
        f"{visible(path)}, as it is now: wardfs edit {argument(path)}" for path in holders.current
    ]
    lines += [
        f"{visible(name)}: wardfs prune {argument(name)}" for name in _names(holders.versions)
    ]
    lines += [f"proposal {each}: wardfs prune --proposal {each}" for each in holders.proposals]
    if lines:
        say(heading, "yellow")
        _list(lines)


def _names(versions: dict[str, history.Spans]) -> list[str]:
    return [spelled(path, span) for path, spans in versions.items() for span in spans]


def _list(lines: list[str]) -> None:
    for line in lines[:_LISTED]:
        say(f"  {visible(line)}")
    if len(lines) > _LISTED:
        say(f"  and {len(lines) - _LISTED:,} more, which --json lists")
