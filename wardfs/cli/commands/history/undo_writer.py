"""undo --process and undo --session."""

import typer

from wardfs.cli import session, times
from wardfs.cli.render import diffs, output
from wardfs.cli.render.output import say
from wardfs.cli.session import Session
from wardfs.client import BadInput, Refused
from wardfs.client.ward import send_signed
from wardfs.messages import provenance
from wardfs.messages.provenance import UndoPlan, Who
from wardfs.text import counted, some, visible

_LONGEST_ID = 200


def run(
    ward: Session, kind: str, given: str, reason: str | None, *, dry_run: bool, as_json: bool
) -> None:
    if not 0 < len(given) <= _LONGEST_ID:
        raise BadInput(f"That is no {kind}'s id. `wardfs blame PATH` shows the ids.")
    who = Who.model_validate({"kind": kind, "id": given})
    plan = UndoPlan.model_validate(ward.ask(provenance.PlanUndo(**who.model_dump())))
    name, done = visible(f"{who.kind} {who.id}"), None
    asks = session.at_terminal() and not dry_run and bool(plan.files)
    if not as_json:
        _show(plan)
    if asks and not typer.confirm(f"Take back what {name} wrote?", err=True):
        raise Refused("Nothing was changed.")
    if plan.files and not dry_run:
        texts = list(map(provenance.NewText.of, plan.files))
        command = provenance.Undo(**who.model_dump(), files=texts, reason=reason)
        done = provenance.Undone.model_validate(send_signed(ward, command))
        output.warnings(done.warnings)
    undo_at, files = done and times.exact(done.undo_at), counted(len(plan.files), "file")
    if as_json:
        output.print_json({**plan.model_dump(), "undo_at": undo_at, "dry_run": dry_run})
    elif not plan.files:
        say(f"Nothing to undo: no guarded file would differ without {name}.")
    elif dry_run:
        say(f"Would take back what {name} wrote, in {files}.")
    else:
        say(f"Took back what {name} wrote, in {files}.", "bold")
        say(f"To take this back: wardfs restore --at {undo_at}", "dim")


def _show(plan: UndoPlan) -> None:
    for file in plan.files:
        diffs.show(file)
        say()
    if plan.unsettled:
        say("This it cannot settle:", "yellow")
        for each in plan.unsettled:
            say(visible(f"  {each.path}: {each.why}{f': {each.text}' if each.text else '.'}"))
    if plan.copies:
        say("These later lines look like copies of what it wrote, and stay:", "yellow")
        for copy in plan.copies:
            say(visible(f"  {copy.path}:{copy.line}: {copy.text}"))
    if plan.free_files:
        say(f"It also wrote free files, which have no history: {some(plan.free_files)}.", "yellow")
    if plan.children:
        say(f"Processes that it started wrote too, and stay: {some(plan.children)}.", "yellow")
