"""fleet policy."""

from pathlib import Path
from typing import Annotated, NamedTuple

import typer

from wardfs.cli import session
from wardfs.cli.arguments import AsJson, DryRun
from wardfs.cli.commands.edit import losses_under
from wardfs.cli.commands.fleet import needs, results
from wardfs.cli.commands.fleet.needs import Every, SomeWards
from wardfs.cli.commands.fleet.results import Result
from wardfs.cli.commands.fleet.sessions import Expires, RemoteSession, sessions
from wardfs.cli.render import diffs
from wardfs.cli.render.output import say
from wardfs.client import BadInput, NoDaemon, ProposedFile, Refused, WardError
from wardfs.messages import history, requests
from wardfs.text import counted, some, visible

_POLICY = "ward.toml"


class _Plan(NamedTuple):
    ward: RemoteSession
    current: history.Content
    losses: list[str]


def policy(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="The new ward.toml.")],
    wards: SomeWards = None,
    every: Every = False,
    yes: Annotated[bool, typer.Option("--yes", help="Apply it without asking.")] = False,
    dry_run: DryRun = False,
    expires: Expires = "1d",
    as_json: AsJson = False,
) -> None:
    """Give the chosen wards one ward.toml, after showing what each would lose."""
    from wardfs.setup import given_policy

    needs.must_choose(wards, every)
    text = given_policy.read(file, "Nothing was changed", "Name a ward.toml.").data
    lasts = needs.seconds(expires)
    with needs.as_owner() as fleet:
        found = [_planned(x, text) for x in sessions(fleet, needs.chosen(fleet, wards), lasts)]
        due = [each for each in found if isinstance(each, _Plan)]
        if due and not as_json:
            _show(due, text)
        if due and not (dry_run or yes):
            _must_be_agreed(len(due))
        done = [_carried_out(x, text, dry_run) if isinstance(x, _Plan) else x for x in found]
    results.report(done, as_json)


def _planned(ward: RemoteSession, text: bytes) -> _Plan | Result:
    try:
        if (current := ward.content(_POLICY)).data == text:
            return Result(ward, "unchanged", facts={"losses": []})
        return _Plan(ward, current, losses_under(ward, text))
    except WardError as error:
        later = " What it would lose cannot be shown, so run this again later."
        told = f"{error}{later if isinstance(error, NoDaemon) else ''}"
        return Result(ward, "failed", error=told, facts={"losses": []})


def _show(due: list[_Plan], text: bytes) -> None:
    """Show one diff for all the wards that have the same policy now, and each ward's losses."""
    for before in dict.fromkeys(each.current.data for each in due):
        say(some([x.ward.standing.label for x in due if x.current.data == before]), "bold")
        diffs.show(ProposedFile(path=_POLICY, before=before, after=text, mode=None))
        say()
    for each in due:
        label = visible(each.ward.standing.label)
        say(f"{label} would lose:" if each.losses else f"{label} would lose no protection.", "bold")
        for line in each.losses:
            say(f"  {visible(line)}", "yellow")
    say()


def _must_be_agreed(count: int) -> None:
    if not session.at_terminal():
        raise BadInput("Nothing was changed. Run this in a terminal, or give --yes.")
    if not typer.confirm(f"Apply it to {counted(count, 'ward')}?", err=True):
        raise Refused("Nothing was changed.")


def _carried_out(plan: _Plan, text: bytes, dry_run: bool) -> Result:
    command = requests.Put(path=_POLICY, data=text, base=plan.current.hash)
    done = Result(plan.ward, "would change") if dry_run else results.of_order(plan.ward, command)
    done.warnings = [each for each in done.warnings if each not in plan.losses]
    done.facts = {"losses": plan.losses}
    return done
