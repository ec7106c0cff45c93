"""unlock, lock."""

import re
import time
from typing import Annotated

import typer

from wardfs import home
from wardfs.cli import session, times
from wardfs.cli.arguments import AsJson
from wardfs.cli.render import lease_summary, output
from wardfs.cli.render.output import say
from wardfs.cli.session import Session
from wardfs.client import BadInput
from wardfs.client.ward import send_signed
from wardfs.messages import leases
from wardfs.paths import is_within
from wardfs.text import some, visible


def unlock(
    ctx: typer.Context,
    paths: Annotated[
        list[str], typer.Argument(metavar="PATH...", help="Files or folders in the ward.")
    ],
    span: Annotated[
        str, typer.Option("--for", metavar="TIME", help="Such as 90s or 30m. At most 1h.")
    ] = "10m",
    as_json: AsJson = False,
) -> None:
    """Let anyone change these files for a while: an open editor, or the agent itself."""
    home.must_be_in_sight()
    ward = session.chosen(ctx)
    asked = leases.Unlock(paths=leased_paths(ward, paths), seconds=_seconds(span))
    lease = leases.Lease.model_validate(send_signed(ward, asked))
    if as_json:
        output.print_json(lease)
        return
    names, until = some(lease.paths) or "all but ward.toml", lease_summary.clock(lease.until or "")
    say(f"Unlocked {names} until {until}, for any program and for the agent.", "bold")
    say("Save now, or tell the agent to. Every version is kept.")
    for each in ward.proposals():
        if any(is_within(each.path, path) for path in lease.paths or [""]):
            say(f"Proposal {each.id}, for {visible(each.path)}, still waits for you.", "yellow")
    say(f"To finish early, and see what changed: {lease_summary.command(ward.record, 'lock')}")


def lock(
    ctx: typer.Context,
    every: Annotated[bool, typer.Option("--all", help="End the leases of as-owner too.")] = False,
    as_json: AsJson = False,
) -> None:
    """End every unlock now, and say what was changed."""
    ward = session.chosen(ctx)
    said = send_signed(ward, leases.Lock(commands_too=every))
    summaries = [leases.Summary.model_validate(each) for each in said]
    if as_json:
        output.print_json(summaries)
        return
    for each in summaries:
        lease_summary.show(ward.record, each, say)
    if not summaries:
        say("Nothing was unlocked.")
    for lease in ward.status().leases:
        say(f"Still, {lease_summary.terms(dict(lease))}. `wardfs lock --all` ends that.", "yellow")


def leased_paths(ward: Session, given: list[str]) -> list[str]:
    """The paths for a request, in which none stands for the whole ward."""
    if "" in given:  # an unset variable must not open everything
        raise BadInput("A path is empty. Name a file, such as SOUL.md, or . for this folder.")
    if len(given) > leases.MOST_PATHS:
        raise BadInput(f"A lease takes at most {leases.MOST_PATHS} paths. Name their folder.")
    return [] if any(map(ward.is_top, given)) else list(dict.fromkeys(map(ward.path, given)))


def _seconds(span: str) -> int:
    unreadable = BadInput(
        f"'{visible(span[:100])}' is no length of time. Give one like 90s or 10m."
    )
    if re.search(r"(?i)\bago\b|[-:]", span):
        raise unreadable
    try:
        now = time.time_ns()
        seconds = round((now - times.read(f"{span} ago", now).first) / 1e9)
    except BadInput:
        raise unreadable from None
    if not 1 <= seconds <= leases.LONGEST_UNLOCK:
        raise BadInput(
            "An unlock lasts from one second to one hour. For longer work, start the program by "
            "`wardfs as-owner -- CMD`."
        )
    return seconds
