"""rebuild."""

from functools import partial
from typing import Annotated

import typer
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from wardfs import home, signing
from wardfs.cli import session
from wardfs.cli.arguments import AsJson, DryRun, WardFolder
from wardfs.cli.commands import mount
from wardfs.cli.commands.protect import stages
from wardfs.cli.render import output
from wardfs.cli.render.output import say, warn
from wardfs.client import BadInput, Refused, keyfile
from wardfs.home import Record
from wardfs.setup import rebuild as rebuilding
from wardfs.setup.rebuild_plan import RebuildPlan
from wardfs.text import counted, some, visible

Yes = Annotated[bool, typer.Option("--yes", help="Rebuild without asking.")]


def rebuild(
    ctx: typer.Context,
    folder: WardFolder = None,
    dry_run: DryRun = False,
    yes: Yes = False,
    as_json: AsJson = False,
) -> None:
    """Make a new store from the vault, if the old one is damaged. History starts afresh."""
    ward = session.chosen(ctx, folder)
    record = ward.record
    record.must_be_in_reach()
    if ward.is_running():
        raise Refused(
            f"No store is rebuilt while its daemon runs. Run {record.command('unmount')} first. "
            f"If the damage stops that too, run `kill {record.listener()}`."
        )
    if dry_run and rebuilding.is_interrupted(record):
        raise Refused(f"A rebuild was interrupted. Run {record.command('rebuild')} to finish it.")
    plan = rebuilding.rebuild(record, partial(_agree, dry_run, yes, as_json), stages)
    if dry_run:
        output.print_json(plan) if as_json else say("\nNothing was changed.")
        return
    if not as_json:
        _tell_of_new_store(record, plan)
    mount.ensure_mounted(ward)
    found = ward.status()
    guarded = counted(len(found.surfaces), "file")
    told = f"{visible(found.directory)} is rebuilt and mounted, with {guarded} guarded."
    output.report(as_json, found.model_dump() | plan.model_dump(), told, "green")
    mount.warn_of(record, found)


def _agree(
    dry_run: bool, yes: bool, as_json: bool, plan: RebuildPlan, trusted: list[str]
) -> Ed25519PrivateKey | None:
    if not as_json:
        _show(plan)
    if dry_run:
        return None
    if not (yes or session.at_terminal()):
        raise BadInput("Nothing was changed: there is no terminal to ask. To go ahead, add --yes.")
    if not (yes or typer.confirm("\nRebuild it?", err=True)):
        raise Refused("Nothing was changed.")
    key = keyfile.choose(home.key_file(), session.asker(), lambda: trusted)
    if key is None or (trusted and signing.fingerprint(key.public_key()) not in trusted):
        whose = f"one of the ward's keys, {some(trusted)}" if trusted else "a key to trust"
        raise Refused(f"Nothing was changed: this needs {whose}. Name its file in WARDFS_KEY.")
    return key


def _show(plan: RebuildPlan) -> None:
    say(f"Damage: {plan.damage}.\n", "red")
    facts: list[tuple[str, output.Cell]] = [
        (label, (told.format(count=counted(len(names), "file"), names=some(names)), style))
        for label, names, told, style in (
            ("Checked", plan.checked, "{count}, as last committed", ""),
            ("Restored", plan.restored, "from the old store: {names}", ""),
            ("Unchecked", plan.unchecked, "{count}, as found in the vault: {names}", "yellow"),
            ("No copy left", plan.lost, "{names}", "bold red"),
            ("Set aside", plan.set_aside, "what the vault has at {names}", "yellow"),
            ("Read-only", plan.snapped, "as before: {names}", ""),
        )
        if names
    ]
    gone = "every older version, the ledger, all proposals, and trust in any key but yours"
    output.labelled([*facts, ("Lost", (gone, "yellow"))])
    say("\nThe damaged store is kept. If you have a backup, `wardfs recover` keeps its history.")


def _tell_of_new_store(record: Record, plan: RebuildPlan) -> None:
    say(f"\nThe damaged store is in {plan.old_store}")
    if plan.proposals:
        count = counted(len(plan.proposals), "pending proposal")
        say(f"The text of {count} is in `proposals` there.")
    if plan.set_aside:
        say(f"What was set aside is in {record.state / 'set-aside'}")
    for public in plan.dropped_keys:
        warn(f"No longer trusted. If it is yours: {record.command(f'key add {public}')}")
    if plan.unchecked:
        warn("Read the unchecked files: a change behind the mount would now count as committed.")
