"""fleet policy."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated

import typer

from wardfs.cli import session
from wardfs.cli.arguments import AsJson, DryRun
from wardfs.cli.commands.fleet import needs
from wardfs.cli.commands.fleet.needs import SomeWards
from wardfs.cli.commands.fleet.sessions import Expires, RemoteSession, sessions
from wardfs.cli.render import diffs, output
from wardfs.cli.render.output import say
from wardfs.client import BadInput, NoDaemon, ProposedFile, Refused, WardError
from wardfs.client.ward import send_signed
from wardfs.fleet import Queued
from wardfs.messages import LONGEST_UNANNOUNCED, requests
from wardfs.text import counted, some, visible

_POLICY = "ward.toml"
_LARGEST_POLICY = 1 << 20


@dataclass(slots=True)
class _Change:
    """What a new policy means for one ward, and then what became of it."""

    ward: RemoteSession
    result: str = "would change"  # or unchanged, changed, queued or failed
    before: bytes = b""
    base: str = ""
    losses: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    error: str | None = None

    def fail(self, error: WardError) -> None:
        self.result, self.error = "queued" if isinstance(error, Queued) else "failed", str(error)


def policy(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="The new ward.toml.")],
    wards: SomeWards = None,
    every: Annotated[bool, typer.Option("--all", help="Every ward of the fleet.")] = False,
    yes: Annotated[bool, typer.Option("--yes", help="Apply it without asking.")] = False,
    dry_run: DryRun = False,
    expires: Expires = "1d",
    as_json: AsJson = False,
) -> None:
    """Give the chosen wards one ward.toml, after showing what each would lose."""
    if bool(wards) == every:
        raise BadInput("Name the wards, as HOST or HOST:FOLDER, or give --all, but not both.")
    text, lasts = _policy_in(file), needs.seconds(expires)
    with needs.as_owner() as fleet:
        changes = [_planned(x, text) for x in sessions(fleet, needs.chosen(fleet, wards), lasts)]
        due = [each for each in changes if each.result == "would change"]
        if not as_json:
            _show_plans(due, text)
        if due and not dry_run:
            _must_be_agreed(len(due), yes)
            for each in due:
                _apply(each, text)
    if as_json:
        fields = ("result", "losses", "warnings", "error")
        output.print_json([x.ward.place | {k: getattr(x, k) for k in fields} for x in changes])
    else:
        _show_results(changes)
    raise typer.Exit(any(each.result == "failed" for each in changes))


def _policy_in(file: Path) -> bytes:
    from wardfs.policy import load

    with file.open("rb") as source:
        text = source.read(_LARGEST_POLICY + 1)
    load(text, max_bytes=_LARGEST_POLICY)
    return text


def _planned(ward: RemoteSession, text: bytes) -> _Change:
    change, query = _Change(ward), requests.Losses(data=text)
    try:
        current = ward.content(_POLICY)
        change.before, change.base = current.data, current.hash
        if current.data == text:
            change.result = "unchanged"
        else:
            is_large = len(text) > LONGEST_UNANNOUNCED // 2
            change.losses = send_signed(ward, query) if is_large else ward.ask(query)
    except WardError as error:
        change.fail(error)
        if isinstance(error, NoDaemon):
            change.error = f"{error} What it would lose cannot be shown, so run this again later."
    return change


def _show_plans(due: list[_Change], text: bytes) -> None:
    """Show one diff for all the wards that have the same policy now, and each ward's losses."""
    for before in dict.fromkeys(each.before for each in due):
        say(some([each.ward.standing.label for each in due if each.before == before]), "bold")
        diffs.show(ProposedFile(path=_POLICY, before=before, after=text, mode=None))
        say()
    for each in due:
        label = visible(each.ward.standing.label)
        say(f"{label} would lose:" if each.losses else f"{label} would lose no protection.", "bold")
        for line in each.losses:
            say(f"  {visible(line)}", "yellow")
    if due:
        say()


def _must_be_agreed(count: int, yes: bool) -> None:
    if yes:
        return
    if not session.at_terminal():
        raise BadInput("Nothing was changed. Run this in a terminal, or give --yes.")
    if not typer.confirm(f"Apply it to {counted(count, 'ward')}?", err=True):
        raise Refused("Nothing was changed.")


def _apply(change: _Change, text: bytes) -> None:
    try:
        outcome = change.ward.order(requests.Put(path=_POLICY, data=text, base=change.base))
    except WardError as error:
        change.fail(error)
        return
    change.result = "changed"
    change.warnings = [each for each in outcome.warnings if each not in change.losses]


def _show_results(changes: list[_Change]) -> None:
    styles = {"changed": "green", "failed": "bold red", "queued": "yellow"}
    rows = (
        (
            x.ward.standing.label,
            (x.result, styles.get(x.result, "")),
            x.error or " ".join(x.warnings),
        )
        for x in changes
    )
    output.table(("WARD", "RESULT", "NOTE"), rows) if changes else say("There is no such ward yet.")
